import { Context } from "../../src/commands/define/context.ts";
import { parseScript } from "../../src/session/language/script.ts";
import { BlockctlError, createCluster } from "../../src/session/library.ts";
import { Emulator } from "../../src/session/session.ts";
import { cellText, isHint } from "../../src/views/output.ts";

const KiB = 1024;
export const MiB = 1024 * KiB;

/** A new cluster on which these lines have run. */
export function clusterAfter(...lines) {
  const cluster = createCluster();
  cluster.script(lines.join("\n"));
  return cluster;
}

/** The error of a line that must fail. */
export function failureOf(cluster, line) {
  try {
    cluster.run(line);
  } catch (error) {
    if (error instanceof BlockctlError) return error;
    throw error;
  }
  throw new Error(`Expected this to fail: ${line}`);
}

function linesOf(output) {
  if (typeof output === "string") return [output];
  return isHint(output) ? [output.hint] : output.rows.map((row) => row.map(cellText).join(" | "));
}

/** What the last of these lines shows to a person, with a table's cells joined by bars. */
export function shownBy(...lines) {
  const emulator = new Emulator();
  const calls = parseScript(lines.join("\n"), "");
  const last = calls.pop();
  for (const call of calls) emulator.execute(call);
  const context = new Context(emulator, last);
  return last.command.show(emulator.execute(last), last.args, context).flatMap(linesOf).join("\n");
}

export const now = (cluster) => cluster.run("advance 0s").now;

/** The block managers that the driver lists, other than its own. */
export const listed = (cluster) =>
  cluster
    .run("executors")
    .executors.map(({ executor }) => executor)
    .filter((id) => id !== "driver");

/** Reads the driver's table from outside, so no fault applies. */
export const holders = (cluster, block) => cluster.run(`blocks ${block}`).blocks.map(({ executor }) => executor);

/** The blocks that are really in a store. */
export const stored = (cluster, id) =>
  cluster
    .run("state")
    .stores.find(({ executor }) => executor === id)
    .blocks.map(({ block }) => block);

export const mapOutputPlaces = (cluster) => cluster.run("map-outputs").mapOutputs.map(({ at }) => at);

export const eventsOf = (cluster, type) => cluster.run("events --all").events.filter(({ event }) => event === type);

export const problems = (cluster) =>
  cluster
    .run("check")
    .problems.map(({ problem, executor, block }) => [problem, executor, block ?? []].flat().join(" "));

/** The requests and one-way messages of the last command. */
export const sent = (cluster, name) =>
  cluster.run("diagram").messages.filter(({ kind, message }) => /^(ask|send)$/.test(kind) && message === name);
