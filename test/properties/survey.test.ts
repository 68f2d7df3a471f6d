// To hunt for bugs: PROPERTY_RUNS=5000 PROPERTY_SEED=7 npx vitest run test/properties/survey.test.ts --testTimeout 0
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { foresight } from "../../src/analysis/foresight.ts";
import { unitsOf } from "../../src/analysis/survey.ts";
import { Context } from "../../src/commands/define/context.ts";
import { killerOf } from "../../src/commands/define/copies.ts";
import { parseLine } from "../../src/session/language/script.ts";
import { Emulator } from "../../src/session/session.ts";
import { BlockctlError } from "../../src/support/errors.ts";
import * as storage from "./commands.ts";
import { level, line, maybe, size } from "./commands.ts";
import * as standalone from "./standalone-commands.ts";

const numRuns = Number(process.env.PROPERTY_RUNS ?? 60);
const seed = Number(process.env.PROPERTY_SEED ?? 1);
const oneOf = fc.constantFrom;

/** Checks every loss that is foreseen against the same loss on a copy. Returns the names of both kinds. */
function compare(lines) {
  const emulator = new Emulator();
  for (const each of lines) {
    try {
      emulator.execute(parseLine(each));
    } catch (error) {
      if (!(error instanceof BlockctlError)) throw error;
    }
  }
  const { cluster } = emulator;
  const cases = { foreseen: [], tried: [] };
  for (const app of cluster.apps.values()) {
    const context = new Context(emulator, parseLine(`what-if --each host --app ${app.name}`));
    for (const unit of ["executor", "host", "rack"]) {
      const foresee = foresight(cluster, app, unit);
      for (const { name: lost } of unitsOf(cluster, [app], unit)) {
        const foreseen = foresee(lost);
        cases[foreseen ? "foreseen" : "tried"].push(lost);
        if (foreseen === undefined) continue;
        const { losses, lucky } = killerOf(context, unit)({ app, name: lost });
        expect(foreseen, `${unit} ${lost}`).toEqual({ losses, lucky });
      }
    }
  }
  return cases;
}

const settings = fc.subarray([
  "set spark.shuffle.service.enabled true",
  "set spark.shuffle.service.fetch.rdd.enabled true",
  "set spark.storage.replication.policy BasicBlockReplicationPolicy",
  "set spark.storage.decommission.fallbackStorage.path s3a://bucket/",
]);

const work = fc.oneof(
  {
    weight: 4,
    arbitrary: line`put-block rdd_${oneOf(7, 8, 9)}_${oneOf("0", "{1..3}", "{0..7}")} --size ${size} --level ${level}${maybe(oneOf(" --records 40", " --on driver"))}`,
  },
  { weight: 2, arbitrary: line`put-block rdd_${oneOf(10, 11)}_{0..3} --size ${size} --level MEMORY_ONLY_2` },
  line`put-block shuffle_9_{0..3}_0 --size ${size}${maybe(fc.constant(" --on driver"))}`,
  line`persist ${oneOf(1, 2, 3, 4)} --level ${level}`,
  { weight: 2, arbitrary: line`run-job ${oneOf(3, 4, 5)}` },
);

const LINEAGE = [
  "create-rdd 1 --partitions 6 --size 1m,300k --task-time 1s,2s",
  "create-rdd 2 --from 1 --size 500k --task-time 3s",
  "create-rdd 3 --from 2 --size 700k --task-time 5s",
  "create-rdd 4 --shuffle 3 --partitions 4 --size 1m --task-time 7s --local-checkpoint",
  "create-rdd 5 --shuffle 2,4 --partitions 4 --size 1m",
];

/** Mostly calm, unlike the other properties' scripts, so that most losses are foreseen. */
const calm = (fleet, other) =>
  fc
    .tuple(
      fc.nat(99),
      settings,
      fleet,
      fc.array(fc.oneof({ weight: 5, arbitrary: work }, other), { maxLength: 14, size: "max" }),
    )
    .map(([draw, set, start, lines]) => [`set blockctl.seed ${draw}`, ...set, ...start, ...LINEAGE, ...lines]);

const byHand = line`register-executor e{1..6} --per-host 2 --per-rack 2 --off-heap 9m --memory ${oneOf("8m", "16m", "99m")}`;

const underMaster = fc
  .tuple(oneOf(1, 2, 10), oneOf("m1", "m1 m2 --host h1"), oneOf(2, 4), oneOf(0.05, 0.5))
  .map(([retries, masters, cores, fraction]) => [
    `set spark.deploy.maxExecutorRetries ${retries}`,
    `set spark.memory.fraction ${fraction}`,
    `start-master ${masters}`,
    "register-worker w1 --cores 3 --memory 2g --host h1 --rack /r1",
    "register-worker w{2..3} --cores 3 --memory 2g --rack /r2",
    "submit-app first --executor-memory 512m --executor-cores 1 --total-executor-cores 1",
    "put-block rdd_7_{0..1} --size 1m --level DISK_ONLY",
    "put-block shuffle_9_0_0 --size 1m",
    `submit-app demo --executor-memory 512m --executor-cores 1 --total-executor-cores ${cores}`,
  ]);

describe("a loss that is foreseen equals the same loss on a copy", () => {
  test.each([
    [
      "of executors started by hand",
      calm(
        byHand.map((start) => [start]),
        storage.command,
      ),
      0.3,
    ],
    ["under a master, with two applications", calm(underMaster, standalone.command), 0.2],
    ["among faults", storage.script, 0],
    ["among faults under a master", standalone.script, 0],
  ])("%s", (_, scripts, leastShare) => {
    let [foreseen, all] = [0, 0];
    const holds = (lines) => {
      const cases = compare(lines);
      foreseen += cases.foreseen.length;
      all += cases.foreseen.length + cases.tried.length;
    };
    fc.assert(fc.property(scripts, holds), { numRuns, seed });
    expect(foreseen / all).toBeGreaterThanOrEqual(leastShare);
  });
});

describe("a loss is tried on a copy", () => {
  const start = ["register-executor e{1..3} --memory 8m", "put-block rdd_1_0 --on e1 --size 3m --level MEMORY_ONLY_2"];

  test("not while every replica has room", () => {
    expect(compare(start).tried).toEqual([]);
  });

  test("if a replica to restore might evict", () => {
    const { tried } = compare([...start, "put-block rdd_2_{0..2} --size 5m"]);
    expect(tried).toContain("e1");
  });

  test.each(["pause e3", "drop RemoveExecutor", "set blockctl.network.latency 5ms", "decommission e3"])(
    "after %s",
    (fault) => {
      expect(compare([...start, fault]).foreseen).toEqual([]);
    },
  );
});
