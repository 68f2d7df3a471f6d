// What the report says, read from its file. test/browser has the page at work.
import { describe, expect, test } from "vitest";
import { createCluster } from "../src/session/library.ts";
import { asLog, copies, eventsIn, load, logOf, NAMES, placeOf, withoutUpdates } from "./import/recordings.ts";
import { driver, serve } from "./import/server.ts";
import { workspace } from "./support/cli.ts";

async function reportOf(cluster, flags = "") {
  const space = workspace();
  await cluster.runAsync(`report '${space.path("page.html")}' ${flags}`);
  const page = space.read("page.html");
  const text = page
    .replace(/<(script|style)[^]*?<\/\1>/g, "")
    .replace(/<[^>]*>/g, " ")
    .replace(/&#(\d+);/g, (_, code) => String.fromCharCode(code))
    .replace(/\s+/g, " ");
  const scene = JSON.parse(/id="scene">(.*?)<\/script>/.exec(page)?.[1] ?? "null");
  return { text, scene, sections: Array.from(page.matchAll(/<section id="(\w+)"/g), ([, id]) => id) };
}

function scripted(...script) {
  const cluster = createCluster();
  for (const line of script) cluster.run(line);
  return cluster;
}

/** Each copy of a cached block at a moment, as "executor block". */
function heldAt({ holdings, executors, groups }, moment) {
  const held = holdings
    .filter(([first, after, , group]) => first <= moment && moment < after && groups[group].rdd !== null)
    .flatMap(([, , executor, group, , , partitions]) => {
      const id = executors[executor].name.replace("Executor ", "").replace("Driver", "driver");
      return partitions.map((partition) => `${id} rdd_${groups[group].rdd}_${partition}`);
    });
  return [...new Set<string>(held)].sort();
}

const listedBy = (cluster) => copies(cluster).map(placeOf).sort();

describe.each(NAMES)("%s", (name) => {
  test("holds at each moment what an import at that moment holds, and says each thing once", async () => {
    const { scene, text } = await reportOf(createCluster(), `--from '${logOf(name)}'`);
    const { opensAt, moments } = scene;
    for (const moment of [opensAt, Math.floor((opensAt + moments.length) / 2), moments.length - 1]) {
      const at = moment === moments.length - 1 ? "end" : moments[moment].name.replace("At ", "");
      const { cluster } = await load(logOf(name), `--at ${at}`);
      expect(heldAt(scene, moment)).toEqual(listedBy(cluster));
    }
    const sentences = text.split(/(?<=\.) /).filter((sentence) => sentence.length > 40);
    expect(sentences).toEqual([...new Set(sentences)]);
    expect(text).not.toMatch(/undefined|NaN|null|Infinity|\[object |--[a-z]|`|run: /);
  });
});

test("its findings are advise's, and its curve is replay's", async () => {
  const { cluster } = await load(logOf("memory-evictions"));
  const { text } = await reportOf(cluster, "--price 2");
  const { findings } = await cluster.runAsync("advise");
  expect(text).toContain(`${findings.length} changes would help`);
  for (const { change } of findings) expect(text).toContain(change.slice(1));
  for (const { executors, durationMs, coreHours, cost } of cluster.run("replay --executors 1,12 --price 2").cases) {
    const figures = [coreHours, cost].map((figure) => Number(figure.toPrecision(3))).join(" ");
    expect(text).toContain(` ${executors} ${Math.round(durationMs / 100) / 10}s ${figures} `);
  }
  expect((await reportOf(cluster)).text).toContain("Cost in core-hours");
});

test("a log with no cache has no storage and no curve of memory", async () => {
  const log = asLog(withoutUpdates(await eventsIn("shuffle"))).replace(/("Use (?:Memory|Disk)":)true/g, "$1false");
  const { text, sections } = await reportOf(createCluster(), `--from '${workspace({ log }).path("log")}'`);
  expect(sections).toEqual(expect.arrayContaining(["verdict", "timeline", "scaling"]));
  expect(sections).not.toContain("memory");
  expect(text).not.toMatch(/Storage|inferred|What each executor held/);
});

test("evictions are called inferred unless the log shows them", async () => {
  const observed = await reportOf(createCluster(), `--from '${logOf("memory-evictions")}'`);
  expect(observed.text).toContain(" 5 evictions");
  expect(observed.text).not.toMatch(/inferred/i);
  const space = workspace({ log: asLog(withoutUpdates(await eventsIn("memory-evictions"))) });
  const { text } = await reportOf(createCluster(), `--from '${space.path("log")}'`);
  expect(text).toMatch(/\d+ inferred evictions?/);
  expect(text).not.toMatch(/\d evictions?/);
  expect(text.split("logBlockUpdates")).toHaveLength(2);
});

test("a block that migrates is neither evicted nor lost", async () => {
  const { text, scene } = await reportOf(createCluster(), `--from '${logOf("decommission-migration")}'`);
  expect(scene.events.map(([, event]) => event)).toEqual([expect.stringMatching(/^executor \d decommissioned$/)]);
  expect(text).not.toMatch(/evict|\d loss/);
});

test("an import that stops early has the whole timeline, and says what its figures cover", async () => {
  const { cluster } = await load(logOf("memory-evictions"), "--at job:0");
  const { text, scene } = await reportOf(cluster);
  expect(scene.jobs).toHaveLength(5);
  expect(text).toMatch(/as of [\d.]+s, of 11.5s/);
});

test("a running driver has its blocks, and no history or prediction", async () => {
  const { cluster } = await load((await serve(driver("memory-evictions"))).url);
  const { text, scene, sections } = await reportOf(cluster);
  expect(heldAt(scene, 0)).toEqual(listedBy(cluster));
  expect(scene.moments).toHaveLength(1);
  expect(sections).toEqual(["verdict", "timeline", "holdings", "notes"]);
  expect(text).toContain("3 executors hold 15 cached partitions of 3 RDDs.");
});

describe("a script", () => {
  const SCRIPT = [
    "register-executor e{1..3} --memory 8m",
    "put-block rdd_1_{0..1} --on e1 --size 3m",
    "put-block rdd_2_0 --on e1 --size 3m --level MEMORY_ONLY_2",
    "put-block rdd_3_0 --on e2 --size 1m --level DISK_ONLY",
    "remove-block rdd_3_0",
    "kill-executor e1",
    "remove-rdd 2",
  ];

  test("holds after each command what the driver then listed", async () => {
    const { scene } = await reportOf(scripted(...SCRIPT));
    for (let done = 1; done <= SCRIPT.length; done++) {
      const moment = scene.moments.findIndex(({ name }) => name.startsWith(`After command ${done},`));
      expect(heldAt(scene, moment)).toEqual(listedBy(scripted(...SCRIPT.slice(0, done))));
    }
  });

  test("loses only last copies, and a removal is no eviction", async () => {
    const { scene, text } = await reportOf(scripted(...SCRIPT));
    expect(scene.events.map(([, event]) => event)).toEqual([
      "executor e1 lost, with the last copy of 1 block",
      "1 eviction on executor e1",
    ]);
    expect(text).toContain("1 executor was lost.");
  });

  test("with a failed job opens with that", async () => {
    const cluster = scripted("register-executor e1", "create-rdd 1 --partitions 2 --size 1k --fail-partition 0");
    expect(() => cluster.run("run-job 1")).toThrow("Job 0 failed");
    expect((await reportOf(cluster)).text).toContain("1 of 1 job failed.");
  });
});

test("an empty cluster has only a verdict", async () => {
  const { text, sections } = await reportOf(createCluster());
  expect(sections).toEqual(["verdict"]);
  expect(text).toContain("No executor is running, and nothing is cached.");
});

test("the verdict says that a job is still running", async () => {
  const cluster = scripted(
    "register-executor e1",
    "create-rdd 1 --partitions 4 --size 1m --task-time 5s",
    "run-job 1 --no-wait",
    "advance 7s",
  );
  expect((await reportOf(cluster)).text).toContain("1 job has not ended.");
});
