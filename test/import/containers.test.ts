import { createHash } from "node:crypto";
import { readFileSync } from "node:fs";
import { gzipSync } from "node:zlib";
import { describe, expect, test } from "vitest";
import { workspace } from "../support/cli.ts";
import { copies, fileOf, load, loadContent, logOf, textOf, trueCopies } from "./recordings.ts";
import { zipOf } from "./zip.ts";

const NAME = "memory-evictions";
const text = await textOf(NAME);
const lines = text.split(/(?<=\n)/);

/** The log in this many parts. */
const split = (parts) =>
  Array.from({ length: parts }, (_, n) =>
    lines.slice(Math.floor((n * lines.length) / parts), Math.floor(((n + 1) * lines.length) / parts)).join(""),
  );
const rolling = (parts) => Object.fromEntries(parts.map((part, n) => [`log/events_${n + 1}_app`, part]));
const loadFiles = (files, flags = "") => load(workspace(files).path("log"), flags);

const [older, old, current] = split(3);

test.each([
  ["gzip", { log: gzipSync(text) }],
  ["gzip in several members", { log: Buffer.concat(split(3).map((part) => gzipSync(part))) }],
  ["a History Server zip", { log: zipOf({ "app-1.zstd": readFileSync(fileOf(NAME)) }) }],
  ["a zip of a rolling folder", { log: zipOf({ "log/": "", "log/appstatus_app": "", ...rolling(split(2)) }) }],
  ["a zip of two attempts", { log: zipOf({ application_1_1_1: older, application_1_1_2: text }) }],
  ["eleven parts, in the order of their numbers", rolling(split(11))],
  ["a rolling folder with clutter", { ...rolling(split(2)), "log/.events_1_app.crc": "x", "log/notes.txt": "x" }],
  ["a rolling folder whose newest part is empty", rolling([text, ""])],
  [
    "the Databricks layout",
    {
      "log/eventlog": current,
      "log/eventlog-2024-06-15--15-00.gz": gzipSync(older),
      "log/eventlog-2024-06-15--16-00.gz": gzipSync(old),
    },
  ],
  ["a log under another codec's name", { "log/app.lz4": readFileSync(fileOf(NAME)) }],
  ["a log in progress", { "log/app.inprogress": text }],
  ["CRLF and a byte-order mark", { log: `\ufeff${text.replaceAll("\n", "\r\n")}` }],
  ["a log without its last newline", { log: text.trim() }],
  ["unknown events and blank lines", { log: lines.join('{"Event":"com.example.Custom","Task Info":7}\n\n') }],
])("reads %s", async (_, files) => {
  const { cluster, result } = await loadFiles(files);
  expect(copies(cluster)).toEqual(trueCopies(NAME));
  expect(result.notes.join()).not.toMatch(/breaks off|no end/);
});

test("a folder of several logs needs --app", async () => {
  const { app } = (await load(logOf(NAME))).result;
  const files = { [`log/${app}`]: text, "log/app-2": older };
  await expect(loadFiles(files)).rejects.toThrow("holds several logs");
  expect(copies((await loadFiles(files, `--app ${app}`)).cluster)).toEqual(trueCopies(NAME));
  await expect(loadContent(text, "--app app-2")).rejects.toThrow("not of app-2");
});

describe.each([
  ["plain", Buffer.from(text)],
  ["gzip", gzipSync(text)],
  ["zstd", readFileSync(fileOf("shuffle"))],
  ["lz4", readFileSync(fileOf("serialized-and-off-heap"))],
  ["lzf", readFileSync(fileOf("disk-only-unpersist"))],
  ["snappy", readFileSync(fileOf("replicated-executor-crash"))],
])("%s", (codec, bytes) => {
  const places = [0.31, 0.43, 0.52, 0.67, 0.74, 0.89].map((share) => Math.floor(bytes.length * share));

  test("a cut tail loads up to the cut, and says so", async () => {
    let tasks = 0;
    for (const at of places) {
      const { result } = await loadContent(bytes.subarray(0, at));
      expect(result.notes.join()).toMatch(/breaks off at .*log, line \d+/);
      expect(result.tasks).toBeGreaterThanOrEqual(tasks);
      tasks = result.tasks;
    }
    expect(tasks).toBeGreaterThan(0);
  });

  test("damage in the middle is an error that names the file and the place", async () => {
    // Plain text has no checksum, so it cannot show damage that leaves a valid JSON string.
    const fillers = codec === "plain" ? [0] : [0, 0xff];
    for (const at of places)
      for (const filler of fillers)
        await expect(loadContent(Buffer.from(bytes).fill(filler, at, at + 600))).rejects.toThrow(
          /damaged at .*log, line \d+/,
        );
  });
});

describe("damage that still decodes", () => {
  const changed = (bytes, at, value) => Buffer.from(bytes).fill(value, at, at + 1);
  const lz4 = readFileSync(fileOf("serialized-and-off-heap"));

  test("is caught by lz4's checksum", () =>
    expect(loadContent(changed(lz4, lz4.indexOf("4.1.2"), "3"))).rejects.toThrow("checksum"));

  test("is caught by a zip's checksum", () => {
    const zip = zipOf({ app: text });
    return expect(loadContent(changed(zip, zip.indexOf("4.1.2"), "3"))).rejects.toThrow(/app.*checksum/);
  });

  test("a block's length that points past the end is not taken for a cut", async () => {
    await expect(loadContent(changed(lz4, lz4.indexOf("LZ4Block", lz4.length / 2) + 11, 9))).rejects.toThrow("damaged");
    const snappy = readFileSync(fileOf("replicated-executor-crash"));
    let at = 16;
    while (at < snappy.length / 2) at += 4 + snappy.readInt32BE(at);
    await expect(loadContent(changed(snappy, at + 1, 9))).rejects.toThrow("damaged");
  });
});

test.each([
  ["a broken line", { log: lines.with(20, '{"Event":"SparkLi\n').join("") }, /log, line 21/],
  ["a field of the wrong type", { log: text.replace('"Job ID":0', '"Job ID":"x"') }, /line \d+: its "Job ID"/],
  ["a missing part", { "log/events_1_app": older, "log/events_3_app": current }, /lacks part 2/],
  ["a part that breaks off", rolling([older, old.slice(0, -30), current]), /events_2_app, line \d+.*others follow/],
  ["an emptied part", rolling([older, "", current]), /events_2_app.*empty/],
  ["one later part alone", { log: current }, /import the whole folder/],
  ["a cut zip", { log: zipOf({ app: text }).subarray(0, 9000) }, /Cannot unzip/],
  ["an empty file", { log: "" }, /no events/],
  ["a web page", { log: "<!DOCTYPE html>\n<p>Sign in" }, /login page/],
  ["no file", {}, /Cannot read .*log/],
])("refuses %s", (_, files, message) => expect(loadFiles(files)).rejects.toThrow(message));

describe("a compressed log that is large enough for a second thread", () => {
  const noise = (n) => createHash("shake256", { outputLength: 24_000 }).update(String(n)).digest("base64");
  const packed = gzipSync(lines.map((line, n) => `${line}{"Event":"Noise","x":"${noise(n)}"}\n`).join(""));

  test("gives the same blocks", () => {
    expect(packed.length).toBeGreaterThan(2 * 1024 * 1024);
    const space = workspace({ log: packed });
    space.ok("import log");
    expect(copies({ run: space.result })).toEqual(trueCopies(NAME));
  });

  test("tells a cut from damage", () => {
    const space = workspace({ cut: packed.subarray(0, -200_000), bad: Buffer.from(packed).fill(0xff, 1e6, 1.1e6) });
    expect(space.ok("import cut")).toContain("breaks off");
    expect(space.run("import bad").err).toContain("damaged at bad");
  });
});
