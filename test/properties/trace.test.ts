import fc from "fast-check";
import { expect, test } from "vitest";
import { Probe } from "../../src/cluster/rpc/probe.ts";
import { directoryTables } from "../../src/cluster/storage/directory-tables.ts";
import { parseLine } from "../../src/session/language/script.ts";
import { Emulator } from "../../src/session/session.ts";
import { BlockctlError } from "../../src/support/errors.ts";
import * as storage from "./commands.ts";
import * as standalone from "./standalone-commands.ts";

const numRuns = Number(process.env.PROPERTY_RUNS ?? 60);
const seed = Number(process.env.PROPERTY_SEED ?? 1);

/** The whole tables of each running process. */
function tablesOf({ network, apps }) {
  const tables = new Map([...network.processes.values()].filter((env) => env.tables).map((env) => [env, env.tables()]));
  for (const { driver } of apps.values())
    if (driver.env.alive)
      tables.set(driver.env, { ...directoryTables(driver.directory), ...driver.mapOutputs.tables() });
  return tables;
}

/** Each change must start from what the last one left. */
function apply(tables, { path, before, after }) {
  const at = (parent, part) => (typeof part === "string" ? parent[part] : parent.get(part.key));
  const parent = path.slice(0, -1).reduce(at, tables);
  const last = path.at(-1);
  expect(at(parent, last), JSON.stringify(path)).toEqual(before);
  if (typeof last === "string") parent[last] = structuredClone(after);
  else if (after === undefined) parent.delete(last.key);
  else parent.set(last.key, structuredClone(after));
}

function attempt(emulator, line) {
  try {
    return JSON.stringify(emulator.execute(parseLine(line)));
  } catch (error) {
    if (!(error instanceof BlockctlError)) throw error;
    return error.message;
  }
}

test.each([
  ["blocks", storage.script],
  ["a standalone cluster", standalone.script],
])("the changes in a trace of %s add up to the tables, and tracing changes no result", (_, script) => {
  let applied = 0;
  const addsUp = (lines) => {
    const [emulator, untraced] = [new Emulator(), new Emulator()];
    for (const line of lines) {
      const { cluster } = emulator;
      const rebuilt = tablesOf(cluster);
      const steps = [];
      const probe = new Probe(
        (more) => steps.push(...more),
        () => true,
      );
      cluster.network.probe = probe;
      expect(attempt(emulator, line)).toEqual(attempt(untraced, line));
      probe.flush();
      if (emulator.cluster !== cluster) continue;
      for (const [env, tables] of tablesOf(cluster)) {
        if (!rebuilt.has(env)) continue;
        const changes = steps.filter((step) => step.env === env).flatMap((step) => step.changes);
        for (const change of changes) apply(rebuilt.get(env), change);
        applied += changes.length;
        expect(rebuilt.get(env), `${env.node} after ${line}`).toEqual(tables);
      }
    }
  };
  fc.assert(fc.property(script, addsUp), { numRuns, seed });
  expect(applied).toBeGreaterThan(numRuns);
});
