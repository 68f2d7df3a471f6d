// To hunt for bugs: PROPERTY_RUNS=5000 PROPERTY_SEED=7 npx vitest run test/properties --testTimeout 0
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { Context } from "../../src/commands/define/context.ts";
import { parseLine, parseScript } from "../../src/session/language/script.ts";
import { openState, saveState } from "../../src/session/saved/state.ts";
import { Emulator } from "../../src/session/session.ts";
import { BlockctlError } from "../../src/support/errors.ts";
import * as storage from "./commands.ts";
import * as standalone from "./standalone-commands.ts";

const numRuns = Number(process.env.PROPERTY_RUNS ?? 60);
const seed = Number(process.env.PROPERTY_SEED ?? 1);

const holds = (...parts) => fc.assert(fc.property(...parts), { numRuns, seed });

/** A line's result as --json gives it. Any error but a BlockctlError is a bug, and fails the property. */
function outcome(emulator, line) {
  try {
    const call = parseLine(line);
    const context = new Context(emulator, call);
    const result = emulator.execute(call);
    if (!call.options.noWait) call.command.show?.(result, call.args, context);
    return JSON.stringify(result);
  } catch (error) {
    if (!(error instanceof BlockctlError)) throw error;
    return `${error.code}: ${error.message}`;
  }
}

function after(lines) {
  const emulator = new Emulator();
  for (const line of lines) outcome(emulator, line);
  return emulator;
}

const VIEWS = [
  "state",
  "driver-tables",
  "events --all",
  "messages",
  "endpoints",
  "settings",
  "workers",
  "apps",
  "jobs",
  "timeline",
].map(parseLine);

/** With each section written out in place, because whether two equal ones are shared is no part of the state. */
const contentsOf = ({ core, sections }) =>
  JSON.parse(core.text, (_, value) => (value?.$ === "section" ? sections[value.index].text : value));

/** All that can be seen of a cluster. Requests in flight have no snapshot, so the views stand in for it. */
function picture(emulator) {
  const snapshot = emulator.cluster.snapshot();
  return {
    now: emulator.cluster.network.now,
    views: VIEWS.map((call) => JSON.stringify(emulator.perform(call))),
    snapshot: snapshot && contentsOf(snapshot),
  };
}

/** What a shell command does between one process and the next. */
function savedAndLoaded(emulator) {
  const { emulator: loaded, divergence } = openState("state", saveState(emulator));
  expect(divergence).toBeUndefined();
  loaded.last = emulator.last && { ...emulator.last };
  return loaded;
}

function checkStores({ cluster }) {
  for (const { env, blockManager } of cluster.processes()) {
    if (blockManager === undefined) continue;
    const table = blockManager.state.blocks.read;
    const idle = env.fibers.length === 0;
    for (const mode of ["onHeap", "offHeap"]) {
      const { max, storageUsed, executionUsed } = blockManager.state[mode];
      const inBlocks = [...table[mode]].reduce((sum, { size }) => sum + size, 0);
      expect(storageUsed + executionUsed).toBeLessThanOrEqual(max);
      expect(inBlocks).toBeLessThanOrEqual(storageUsed);
      if (idle) expect(storageUsed).toBe(inBlocks);
    }
    if (!idle) continue;
    const entries = [...table.entries.values()];
    expect(entries.filter(({ writing, readers }) => writing || readers !== 0)).toEqual([]);
    expect(entries.filter(({ id, inMemory }) => !inMemory && !blockManager.disk.contains(id))).toEqual([]);
  }
}

describe.each([
  ["storage", storage],
  ["standalone", standalone],
])("%s commands", (_, { script, command }) => {
  test("no store exceeds its memory, and an idle one accounts for exactly its blocks and holds no lock", () => {
    holds(script, (lines) => {
      const emulator = new Emulator();
      for (const line of [...lines, "heal", "advance 10m"]) {
        outcome(emulator, line);
        checkStores(emulator);
      }
    });
  });

  test("the same script and seed give the same bytes", () => {
    holds(script, (lines) => {
      const [one, other] = [new Emulator(), new Emulator()];
      expect(lines.map((line) => outcome(one, line))).toEqual(lines.map((line) => outcome(other, line)));
      expect(picture(one)).toEqual(picture(other));
    });
  });

  test("saving and loading after every command changes nothing", () => {
    holds(script, (lines) => {
      const kept = new Emulator();
      let reloaded = new Emulator();
      for (const line of [...lines, "heal", "advance 3m", "export"]) {
        expect(outcome(reloaded, line)).toBe(outcome(kept, line));
        reloaded = savedAndLoaded(reloaded);
      }
      expect(picture(reloaded)).toEqual(picture(kept));
    });
  });

  test("undo restores the state exactly, and a command that leaves nothing to undo has changed nothing", () => {
    holds(script, command, (lines, last) => {
      const emulator = after(lines);
      const { revision } = emulator;
      const before = picture(emulator);
      outcome(emulator, last);
      if (emulator.revision !== revision) emulator.execute(parseLine("undo"));
      expect(picture(emulator)).toEqual(before);
    });
  });

  test("what-if leaves the state as it was, and foretells the command's result", () => {
    holds(script, command, (lines, last) => {
      // A copy has no history to draw.
      fc.pre(last !== "diagram");
      const emulator = after(lines);
      const before = picture(emulator);
      outcome(emulator, "what-if --each host");
      const tried = outcome(emulator, `what-if ${last}`);
      expect(picture(emulator)).toEqual(before);
      expect(outcome(emulator, last)).toBe(tried.startsWith("{") ? JSON.stringify(JSON.parse(tried).result) : tried);
    });
  });

  test("export rebuilds the cluster", () => {
    holds(script, (lines) => {
      const emulator = after(lines);
      const rebuilt = new Emulator();
      for (const call of parseScript(emulator.execute(parseLine("export")).script, "")) rebuilt.execute(call);
      expect(picture(rebuilt)).toEqual(picture(emulator));
    });
  });
});

test("the shortest notice loses nothing, and a millisecond less does", () => {
  holds(storage.script, (lines) => {
    const emulator = after([...lines, "heal", "advance 5m"]);
    const within = (ms) => {
      const tried = outcome(emulator, `what-if decommission e1 --deadline ${ms}ms --bandwidth 1m`);
      return tried.startsWith("{") ? JSON.parse(tried).result : {};
    };
    const notice = within(1).shortestNoticeMs;
    if (notice > 1) expect([within(notice - 1).outcome, within(notice).outcome]).toEqual(["lost-blocks", "drained"]);
  });
});

test("no master gives out more than a worker has", () => {
  holds(standalone.script, (lines) => {
    const emulator = new Emulator();
    const workers = () => [...emulator.cluster.masters.values()].flatMap((master) => master.liveWorkers());
    // What a worker reports late is taken over even if it no longer fits, so the check comes with each grant.
    const checkGrant = ({ type, workerId }) => {
      if (type !== "placed") return;
      const { cores, memory, coresUsed, memoryUsed } = workers().find((each) => each.workerId === workerId);
      expect(coresUsed).toBeLessThanOrEqual(cores);
      expect(memoryUsed).toBeLessThanOrEqual(memory);
    };
    for (const line of [...lines, "heal", "advance 10m"]) {
      emulator.cluster.journal.tap = checkGrant;
      outcome(emulator, line);
      for (const { coresUsed, memoryUsed } of workers())
        expect(Math.min(coresUsed, memoryUsed)).toBeGreaterThanOrEqual(0);
    }
  });
});

test("once faults are healed every job ends, and gives back its cores", () => {
  holds(standalone.script, (lines) => {
    const emulator = after([...lines, "heal", "advance 5m"]);
    // A job needs an executor, and the script may have left no master or worker that would give it one.
    for (const app of Array.from(emulator.cluster.apps.keys()))
      outcome(emulator, `register-executor spare --memory 8m --app ${app}`);
    expect(outcome(emulator, "wait")).not.toMatch(/^stalled/);
    outcome(emulator, "advance 30m");
    for (const { driver } of emulator.cluster.apps.values()) {
      expect([...driver.status.jobs.byId.values()].filter(({ summary }) => summary.status === "RUNNING")).toEqual([]);
      if (!driver.env.alive) continue;
      expect(driver.tasks.running.size).toBe(0);
      for (const { freeCores, totalCores } of driver.backend.executors.values()) expect(freeCores).toBe(totalCores);
    }
  });
});
