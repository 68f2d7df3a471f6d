import { readFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { explainableNames } from "../../src/analysis/catalogue.ts";
import { INSTANCES } from "../../src/analysis/instances.ts";
import { messageNames } from "../../src/protocol/catalogue.ts";
import { glossary } from "../../src/protocol/glossary/glossary.ts";
import { clusterAfter, failureOf, MiB, shownBy } from "../support/cluster.ts";
import { recordsOf } from "../support/trace.ts";

const setup = (name) => readFileSync(new URL(`../../examples/setup/${name}-cluster.blk`, import.meta.url), "utf8");
const [SMALL, STANDALONE] = [setup("small"), setup("standalone")];

const explained = (words, ...lines) => clusterAfter(...lines).run(`explain ${words}`);

/** The traces of the last of these commands, on each setup on which they all run. */
function tracesOf(see) {
  const errors = [];
  const traces = [SMALL, STANDALONE, ""].flatMap((lines) => {
    try {
      return [recordsOf(lines, ...see.split("; "))];
    } catch (error) {
      errors.push(error.message);
      return [];
    }
  });
  expect(traces.length, errors.join("\n")).toBeGreaterThan(0);
  return traces;
}

describe("names", () => {
  test.each(
    `BlockStatus BlockId RDDBlockId ShuffleBlockId BroadcastBlockId StreamBlockId StorageLevel ToBlockManagerMaster
    ToBlockManagerMasterStorageEndpoint ToBlockManagerSlave SparkEnv RpcEndpoint RpcAddress Outbox onStart TopologyMapper
    ExternalBlockStoreClient Application Driver SparkContext ClusterManager SchedulerBackend SparkDeploySchedulerBackend
    TaskSet Stage tryRegisterAllMasters startExecutorsOnWorkers`.split(/\s+/),
  )("%s is known in any letter case", (name) => {
    for (const typed of [name.toLowerCase(), name.toUpperCase()]) expect(shownBy(`explain ${typed}`)).toContain(name);
  });

  test("each map that driver-tables prints has live entries", () => {
    for (const table of Object.keys(clusterAfter().run("driver-tables")))
      expect(shownBy(`explain ${table}`)).toContain(`explain ${table} `);
  });

  test("every name leads somewhere, and every live object has a term", () => {
    const cluster = clusterAfter();
    for (const name of explainableNames()) {
      const { messages, components } = cluster.run(`explain ${name}`);
      expect(messages.length + components.length, name).toBeGreaterThan(0);
    }
    expect(glossary().map(({ name }) => name)).toEqual(expect.arrayContaining(Object.keys(INSTANCES)));
  });

  test("an old name says when it changed, and an old behaviour is told with its backports", () => {
    expect(explained("SparkDeploySchedulerBackend").components).toMatchObject([
      {
        component: "StandaloneSchedulerBackend",
        older: expect.arrayContaining([expect.stringMatching(/^Before 2\.0/)]),
      },
    ]);
    expect(shownBy("explain RegisterBlockManager")).toMatch(
      /Older: +Before Spark 3\.4 \(and 3\.3\.2, 3\.2\.4\), a removed/,
    );
  });
});

describe("the commands that explain gives", () => {
  const terms = glossary().filter(({ see }) => see !== null);

  test.each(terms.map(({ name, see }) => [name, see]))("run, for %s", (_, see) => {
    const traces = tracesOf(see);
    if (see.includes("--trace")) expect(traces.flat()).not.toEqual([]);
  });

  test.each(messageNames())("send %s", (name) => {
    const [{ see }] = explained(name).messages;
    expect(tracesOf(see).flatMap((records) => records.map(({ message }) => message))).toContain(name);
  });
});

describe("a live object", () => {
  test("has Spark's fields, as data and as text", () => {
    expect(explained("BlockManagerInfo e1", SMALL).live).toEqual({
      maxOnHeapMem: 8 * MiB,
      maxOffHeapMem: 0,
      _blocks: { rdd_1_0: { storageLevel: "Memory Deserialized 1x Replicated", memSize: 2 * MiB, diskSize: 0 } },
      _remainingMem: 6 * MiB,
      _lastSeenMs: 0,
    });
    expect(shownBy(SMALL, "explain BlockManagerInfo e1")).toMatch(/rdd_1_0 +storageLevel=MEMORY_ONLY, memSize=2 MiB/);
  });

  test.each([
    ["blockLocations rdd_1_0", SMALL, ["e1"]],
    ["BlockManagerId e2", SMALL, { executorId: "e2", host: "h2", topologyInfo: "/r2" }],
    ["BlockStatus rdd_1_0", SMALL, { e1: { memSize: 2 * MiB } }],
    ["MemoryStore e1", SMALL, { entries: { rdd_1_0: { size: 2 * MiB } } }],
    ["UnifiedMemoryManager e1", SMALL, { onHeapStorageMemoryPool: { poolSize: 4 * MiB, memoryUsed: 2 * MiB } }],
    ["StorageLevel memory_and_disk_ser_2", "", { useDisk: true, deserialized: false, replication: 2 }],
    ["WorkerInfo w1", STANDALONE, { state: "ALIVE", coresUsed: 2, memoryUsed: 1024 * MiB }],
    ["Worker w1", STANDALONE, { master: "m1", registered: true }],
    ["ApplicationInfo demo", STANDALONE, { state: "RUNNING", coresGranted: 4 }],
    ["RDD 6", STANDALONE, { dependencies: ["shuffle 0 of 5"] }],
    ["Stage 0", STANDALONE, { rdd: 5, latestInfo: { numTasks: 4 } }],
    ["RpcEnv w1", STANDALONE, { endpoints: { Worker: "Worker" } }],
  ])("%s", (words, lines, fields) => expect(explained(words, lines).live).toMatchObject(fields));

  test("that is not there is an error with advice", () => {
    const cluster = clusterAfter(SMALL);
    expect(failureOf(cluster, "explain BlockManagerInfo e11").message).toContain("Did you mean e1?");
    expect(failureOf(cluster, "explain Outbox e1").message).toContain("no live object");
  });
});
