// The recordings, and logs made from them.
import { readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { inflateRawSync } from "node:zlib";
import { decodeHere } from "../../src/io/event-log/decode.ts";
import { createCluster } from "../../src/session/library.ts";
import { ROOT, workspace } from "../support/cli.ts";

const FOLDER = join(ROOT, "test", "recordings");

export const NAMES = readdirSync(FOLDER).filter((name) => !name.includes("."));

export const folderOf = (name) => join(FOLDER, name);
export const expected = (name) => JSON.parse(readFileSync(join(FOLDER, name, "expected.json"), "utf8"));
export const logOf = (name) => join(FOLDER, name, expected(name).log);

/** The one file that holds its events. */
export function fileOf(name) {
  const log = logOf(name);
  return statSync(log).isFile() ? log : join(log, readdirSync(log).find((part) => part.startsWith("events_")) ?? "");
}

export async function textOf(name) {
  const chunks = [];
  for await (const piece of decodeHere(fileOf(name))) if ("bytes" in piece) chunks.push(piece.bytes);
  return Buffer.concat(chunks).toString();
}

export const eventsIn = async (name) =>
  (await textOf(name))
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));

export const asLog = (events) => events.map((event) => `${JSON.stringify(event)}\n`).join("");

export const withoutUpdates = (events) => events.filter(({ Event }) => Event !== "SparkListenerBlockUpdated");

export function withSettings(events, settings) {
  for (const event of events) if (event["Spark Properties"]) Object.assign(event["Spark Properties"], settings);
  return events;
}

export async function load(source, flags = "") {
  const cluster = createCluster();
  const result = await cluster.runAsync(`import '${source}' ${flags}`);
  return { cluster, result };
}

/** An error's message and its advice. */
export const errorOf = (source, flags = "") =>
  load(source, flags).then(
    () => "no error",
    ({ message, details }) => [message, details].join("\n"),
  );

/** Imports a file with this content. */
export const loadContent = (content, flags = "") => load(workspace({ log: content }).path("log"), flags);

export const loadEvents = (events, flags = "") => loadContent(asLog(events), flags);

const sorted = (rows) => rows.map((row) => row.join(" ")).sort();

/** Each copy of a cached block, as "executor block memory disk". */
export const copies = (cluster) =>
  sorted(
    cluster.run("blocks rdd_*").blocks.map(({ executor, block, memory, disk }) => [executor, block, memory, disk]),
  );

export const trueCopies = (name) =>
  sorted(
    Object.entries(expected(name).executors).flatMap(([executor, { blocks }]) =>
      Object.entries(blocks).map(([block, { memory, disk }]) => [executor, block, memory, disk]),
    ),
  );

export const placeOf = (copy) => copy.split(" ", 2).join(" ");

/** Every file under a folder as text, along with whatever can be inflated from any offset in it. */
export function everythingIn(folder) {
  const texts = [];
  for (const entry of readdirSync(folder, { recursive: true, withFileTypes: true })) {
    if (!entry.isFile()) continue;
    const bytes = readFileSync(join(entry.parentPath, entry.name));
    texts.push(bytes.toString());
    for (let at = 0; entry.name.startsWith("state") && at < bytes.length; at++) {
      try {
        texts.push(inflateRawSync(bytes.subarray(at)).toString());
      } catch {}
    }
  }
  return texts.join("\n");
}

/** A log whose names, hosts and reasons would act on a terminal, a page, XML or a script. */
export async function hostileLog() {
  const hostile = "<img src=x>\x1b[2J\x9b\u202e]]>'\"$(id)</title><script>document.title='ran'</script>\nreset";
  const fields = ["App Name", "Name", "Host", "Removed Reason", "Spark Version"];
  const events = await eventsIn("replicated-executor-crash");
  const edit = (field, value) => (fields.includes(field) ? `${hostile}${value}` : value);
  return events.map((event) => `${JSON.stringify(event, edit)}\n`).join("");
}
