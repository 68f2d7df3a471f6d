// What `serve` answers, beside what a real master and driver did. reference/record-pages.py made the recordings.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { createCluster } from "blockctl";
import { describe, expect, test } from "vitest";
import { metricsOf } from "../src/io/rest/prometheus.ts";
import { records } from "./reference/answers.mjs";
import { ROOT } from "./support/cli.ts";
import { getJson, rawRequest, served, statusOfRaw } from "./support/http.ts";

const recorded = (name) => readFileSync(join(ROOT, "test", "pages", name), "utf8");

/** What was done to the real cluster. */
const AS_RECORDED = `
start-master m1
register-worker w1 w2 --cores 2 --memory 2g
kill-worker w2
submit-app large --deploy-mode cluster --driver-cores 64 --driver-memory 512m
submit-app failing --deploy-mode cluster --driver-memory 512m --no-wait
send DriverStateChanged --to m1 driverId=failing state=FAILED
submit-app first --executor-memory 8g
stop-app first
submit-app etl --executor-memory 1g
`;

const PARTICULAR = /^(url|id|name|user|host|port|webuiaddress|lastheartbeat|starttime|duration|mainclass)$/;

/** Keeps the order of fields. Of names, addresses and times it keeps only the form. */
const comparable = (json) =>
  JSON.stringify(
    json,
    (key, value) => {
      if (key === "submitdate") return value.replace(/[A-Z][a-z]{2}/g, "Www").replace(/\d/g, "0");
      return PARTICULAR.test(key) || (key === "worker" && value !== "None") ? typeof value : value;
    },
    1,
  );

describe("the master's /json", () => {
  test("is the real master's", async () => {
    const { url } = await served(AS_RECORDED);
    expect(comparable(await getJson(`${url}/json`))).toBe(comparable(JSON.parse(recorded("master.json"))));
  });

  test("keeps an application's start through a failover, and stops its duration at its end", async () => {
    const { cluster, url } = await served(
      "start-master m1\nstart-master m2\nregister-worker w1\nadvance 5s\nsubmit-app a",
    );
    const before = await getJson(`${url}/json`);
    const { starttime, submitdate } = before.activeapps[0];
    expect(starttime - before.workers[0].lastheartbeat).toBe(5000);
    expect(Date.parse(submitdate)).toBe(starttime);
    expect(await getJson(`${url}/json?master=m2`)).toMatchObject({ status: "STANDBY", workers: [], activeapps: [] });

    cluster.script("advance 7s\nkill-master m1");
    expect(await getJson(`${url}/json`)).toMatchObject({
      status: "ALIVE",
      activeapps: [{ starttime, duration: 7000 }],
    });
    cluster.script("advance 1s\nstop-app a\nadvance 1m");
    expect((await getJson(`${url}/json`)).completedapps).toMatchObject([{ starttime, duration: 8000 }]);
  });

  test.each([
    ["register-executor e1", "", 404],
    ["start-master m1", "?master=m9", 404],
    ["start-master m1\nkill-master m1", "", 503],
  ])("after %j, /json%s is %d", async (script, query, status) => {
    expect((await fetch(`${(await served(script)).url}/json${query}`)).status).toBe(status);
  });
});

describe("the Prometheus page", () => {
  const real = recorded("prometheus.txt").trimEnd().split("\n");
  const executors = JSON.parse(recorded("executors.json"));
  const pageAt = async (url) =>
    (await (await fetch(`${url}/metrics/executors/prometheus`)).text()).trimEnd().split("\n");

  test("is the real driver's for the same executor, without the peaks that the JVM samples", () => {
    const id = /application_id="(.*?)"/.exec(real[1])[1];
    const lines = real.filter((line) => line.includes('executor_id="0"') && /^metrics_executor_[a-z]/.test(line));
    expect(lines).toHaveLength(19);
    expect(metricsOf({ id, name: "etl" }, executors[1])).toEqual(lines);
  });

  test("escapes its labels", () => {
    expect(metricsOf({ id: "a", name: 'say "hi"\\\n' }, executors[1])[0]).toContain(
      String.raw`application_name="say \"hi\"\\\n"`,
    );
  });

  test("has the live executors of the applications that are running", async () => {
    const { cluster, url } = await served("submit-app a --master yarn\nsubmit-app b --master yarn\nadvance 1m");
    cluster.run("put-block rdd_1_0 --on 2 --size 3m");
    const page = await pageAt(url);
    expect(page[0]).toMatch(/^spark_info\{version="4\.1\.\d", revision="\w*"\} 1\.0$/);
    expect(page).toContain(
      'metrics_executor_memoryUsed_bytes{application_id="b", application_name="b", executor_id="2"} 3145728',
    );
    expect(page).toHaveLength(1 + 6 * 19);
    cluster.run("stop-app a");
    expect(await pageAt(url)).toHaveLength(1 + 3 * 19);
  });

  test("leaves out what a log has not told", async () => {
    const { cluster, url } = await served();
    await cluster.runAsync(`import ${join(ROOT, "examples", "logs", "ranking")}`);
    const [, ...page] = await pageAt(url);
    expect(page.filter((line) => line.includes("_maxMemory_bytes"))).toHaveLength(4);
    expect(page.filter((line) => !/\} [\d.]+$/.test(line) || line.includes("GCTime"))).toEqual([]);
  });
});

test("each method and address gets the status that Spark gives", async () => {
  const { url } = await served(AS_RECORDED);
  // Spark redirects /json to /json/, which we answer at once. We refuse a method before we look for its page.
  const exchanges = records(recorded("exchanges.jsonl")).filter(
    ({ method, status }) => status !== 302 && (method === "GET" || (status !== 404 && status !== 400)),
  );
  for (const { method, path, status, json, "content-type": type } of exchanges) {
    expect(await statusOfRaw(url, rawRequest(path, method)), `${method} ${path}`).toBe(status);
    if (method === "GET" && status === 200)
      expect((await fetch(url + path)).headers.get("content-type")).toContain(type);
    if (json) expect(await getJson(url + path)).toEqual(json);
  }
});

test("import of our own server gives back the cluster", async () => {
  const { cluster, url } = await served(`
    register-executor e{1..3} --memory 8m --cores 2
    create-rdd 1 --partitions 4 --size 1m
    persist 1 --level MEMORY_ONLY_2
    create-rdd 2 --partitions 3 --size 2m
    persist 2 --level DISK_ONLY
    run-job 1
    run-job 2
    kill-executor e3`);
  const copy = createCluster();
  await copy.runAsync(`import ${url}`);
  const tablesOf = (each) => {
    const { blockManagers, locations } = each.run("state");
    // The API gives one level for a partition, so it does not say which copy is the replica, stored as 1x.
    const managers = JSON.parse(JSON.stringify(blockManagers).replace(/ \dx Replicated/g, ""));
    return { managers, locations: locations.map(({ block, at }) => [block, at.toSorted()]) };
  };
  expect(tablesOf(cluster).locations).toHaveLength(6);
  expect(tablesOf(copy)).toEqual(tablesOf(cluster));
});

test("close frees the port, and may be called twice", async () => {
  const cluster = createCluster();
  const first = await cluster.serve();
  const port = Number(new URL(first.url).port);
  await expect(cluster.serve({ port })).rejects.toMatchObject({ code: "conflict" });
  await first.close();
  await first.close();
  const second = await cluster.serve({ port });
  await second.close();
  expect(second.url).toBe(first.url);
});
