// Repeats runs that reference/Memory.scala recorded on Spark's memory manager. MEMORY_CASES names a folder of others.
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { BlockInfo } from "../src/cluster/storage/block-table.ts";
import { LEVELS } from "../src/protocol/storage-level.ts";
import { parseScript } from "../src/session/language/script.ts";
import { Emulator } from "../src/session/session.ts";
import { records } from "./reference/answers.mjs";

const CASES = process.env.MEMORY_CASES ?? join(import.meta.dirname, "cases", "memory");

function executorWith({ memory, storageFraction }) {
  const emulator = new Emulator();
  const script = `set spark.memory.storageFraction ${storageFraction}\nregister-executor e1 --memory ${memory}`;
  for (const call of parseScript(script, "")) emulator.execute(call);
  return emulator.cluster.currentApp().executors.get("e1");
}

class Run {
  waiting = new Set();
  unrolls = new Map();

  constructor(private readonly manager) {}

  *acquire({ task, bytes }) {
    this.waiting.add(task);
    yield* this.manager.memory.execution.acquire(task, bytes);
    this.waiting.delete(task);
  }

  release({ task }) {
    this.manager.memory.execution.release(task);
  }

  begin({ block, level, size, records }) {
    const info = new BlockInfo(block, LEVELS[level], size, size, records, { how: "computed" });
    this.manager.locks.tryLockNew(info);
    this.unrolls.set(block, { info, unrolling: this.manager.memory.beginUnrolling(info) });
    return this.feed({ block, seen: 0 });
  }

  /** Gives whether the block was stored, or null while it wants more records. */
  *feed({ block, seen }) {
    const { manager } = this;
    const { info, unrolling } = this.unrolls.get(block);
    while (unrolling.due <= seen / info.records) yield* unrolling.advance();
    if (seen < info.records && unrolling.refusal === undefined) return null;
    const { stored, refusal } = yield* manager.write(info, false, unrolling);
    if (stored) manager.locks.unlockWrite(info);
    else manager.memory.release(info.level, refusal.heldBytes);
    return stored;
  }

  state() {
    const { memory, state, table } = this.manager;
    return {
      waiting: [...this.waiting],
      held: [0, 1, 2, 3].map((task) => memory.execution.heldBy(task)),
      storageUsed: state.onHeap.storageUsed,
      blocks: Array.from(table.onHeap, ({ id }) => id),
    };
  }
}

test.each(readdirSync(CASES))("%s", (name) => {
  const [setup, ...steps] = records(readFileSync(join(CASES, name), "utf8"));
  const { env, blockManager } = executorWith(setup);
  const run = new Run(blockManager);
  expect(steps).not.toEqual([]);
  for (const [index, step] of steps.entries()) {
    const procedure = run[step.op](step);
    const fiber = procedure && env.spawn(step.op, procedure);
    env.network.settle();
    const ours = { stored: fiber?.value, after: run.state() };
    expect(ours, `line ${index + 2}`).toEqual({ stored: step.stored, after: step.after });
  }
});
