// `fit` takes a run that was never short of memory to go the same way with any less that covers its demand.
import fc from "fast-check";
import { expect, test } from "vitest";
import { originalOf } from "../../src/analysis/replay/original.ts";
import { Replay } from "../../src/analysis/replay/replay.ts";
import { clusterAfter } from "../support/cluster.ts";

const numRuns = Number(process.env.PROPERTY_RUNS ?? 60);
const seed = Number(process.env.PROPERTY_SEED ?? 1);

const number = (min, max) => fc.integer({ min, max });
const level = fc.constantFrom("MEMORY_ONLY", "MEMORY_AND_DISK", "MEMORY_ONLY_2", "MEMORY_AND_DISK_SER");

const shape = fc
  .tuple(number(100, 9000), number(100, 9000), number(1, 500), fc.constantFrom(0, 0, 3, 20), number(0, 3000))
  .map(
    ([a, b, records, memory, ms]) =>
      `--size ${a}k,${b}k --records ${records} --execution-memory ${memory}m --task-time ${ms}ms,1s`,
  );

const script = fc
  .tuple(number(1, 3), number(1, 4), shape, shape, shape, level, level)
  .map(([executors, cores, first, second, third, one, other]) => [
    `register-executor e{1..${executors}} --cores ${cores} --memory 1g`,
    `create-rdd 1 --partitions 7 ${first}`,
    `persist 1 --level ${one}`,
    `create-rdd 2 --from 1 ${second}`,
    `persist 2 --level ${other}`,
    `create-rdd 3 --shuffle 2 --partitions 5 ${third}`,
    "run-job 1",
    "run-job 3",
    "unpersist 1",
    "run-job 2",
  ]);

test("a run goes the same way with its ample memory as with any more, and is short with less", () => {
  const holds = (lines) => {
    const original = originalOf(clusterAfter(...lines).emulator.cluster.latestApp, new Map());
    const at = (memory) => new Replay(original, { memory, losses: false, timed: true }, 0).run();
    const roomy = at(2 ** 40);
    expect(at(roomy.ampleMemory)).toEqual(roomy);
    expect(at(roomy.ampleMemory - 1).ampleMemory).toBeNull();
  };
  fc.assert(fc.property(script, holds), { numRuns, seed });
});
