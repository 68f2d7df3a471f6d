// A reducer asks every holder only if someone could tell. A watcher of messages can, so it forces the long way.
import fc from "fast-check";
import { expect, test } from "vitest";
import { Probe } from "../../src/cluster/rpc/probe.ts";
import { parseLine } from "../../src/session/language/script.ts";
import { Emulator } from "../../src/session/session.ts";
import { BlockctlError } from "../../src/support/errors.ts";

const numRuns = Number(process.env.PROPERTY_RUNS ?? 150);
const seed = Number(process.env.PROPERTY_SEED ?? 1);

const number = (min, max) => fc.integer({ min, max });
const executor = number(1, 6).map((id) => `e${id}`);
const withOne = (arbitrary, line) => arbitrary.map(line);

const setting = fc.constantFrom(
  "spark.shuffle.service.enabled true",
  "spark.shuffle.readHostLocalDisk false",
  "spark.shuffle.io.maxRetries 0",
  "spark.storage.decommission.fallbackStorage.path s3://b/",
  "spark.shuffle.reduceLocality.enabled false",
);

const step = fc.oneof(
  { weight: 6, arbitrary: withOne(number(2, 3), (rdd) => `run-job ${rdd} --no-wait`) },
  {
    weight: 6,
    arbitrary: withOne(fc.constantFrom("1s", "1s", "2s", "3s", "500ms", "200s"), (time) => `advance ${time}`),
  },
  withOne(executor, (id) => `kill-executor ${id}`),
  withOne(executor, (id) => `pause ${id}`),
  withOne(executor, (id) => `resume ${id}`),
  withOne(executor, (id) => `decommission ${id}`),
  withOne(executor, (id) => `decommission ${id} --deadline 3s --bandwidth 1m --no-wait`),
  withOne(executor, (id) => `register-executor ${id} --host h1 --cores 2`),
  withOne(executor, (id) => `send RemoveShuffle shuffleId=0 --to ${id}`),
  withOne(number(1, 3), (host) => `kill-host h${host}`),
  fc.constantFrom("remove-shuffle 0", "lose-map-outputs 2", "drop FetchShuffleBlocks --times 1", "heal"),
);

const script = fc
  .tuple(
    fc.subarray(["0", "1"]),
    fc.array(setting, { maxLength: 2 }),
    number(1, 3),
    fc.array(step, { minLength: 8, maxLength: 24 }),
  )
  .map(([idle, settings, perHost, steps]) => [
    ...settings.map((each) => `set ${each}`),
    `register-executor e{1..6} --per-host ${perHost} --cores 2`,
    `create-rdd 1 --partitions 12 --size 1m,0,3m --task-time ${idle.includes("0") ? "0s" : "1s,2s"}`,
    `create-rdd 2 --shuffle 1 --partitions 20 --size 1m --task-time ${idle.includes("1") ? "0s" : "1s"}`,
    "create-rdd 3 --shuffle 2 --partitions 30 --size 1m --task-time 1s,500ms",
    "run-job 2",
    ...steps,
    "advance 10m",
    "timeline",
    "jobs",
    "stages",
    "map-outputs",
    "state",
    "events --all",
  ]);

function answers(lines, probe) {
  const emulator = new Emulator();
  emulator.cluster.network.probe = probe;
  return lines.map((line) => {
    const call = parseLine(line);
    try {
      return JSON.stringify(emulator.execute(call));
    } catch (error) {
      if (!(error instanceof BlockctlError)) throw error;
      return error.message;
    }
  });
}

test("a shuffle goes the same way whether or not each holder is asked", () => {
  let fetches = 0;
  const isFetch = ({ activity }) => activity.envelope?.name === "FetchShuffleBlocks";
  const watch = new Probe(
    (steps) => void (fetches += steps.filter(isFetch).length),
    () => false,
  );
  const agrees = (lines) => {
    expect(answers(lines, undefined)).toEqual(answers(lines, watch));
  };
  fc.assert(fc.property(script, agrees), { numRuns, seed });
  expect(fetches).toBeGreaterThan(100 * numRuns);
});
