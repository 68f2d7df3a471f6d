import { readFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { failureOf } from "../support/cluster.ts";
import { copies, errorOf, expected, fileOf, load, placeOf, trueCopies } from "./recordings.ts";
import { driver, historyServer, serve } from "./server.ts";

const CRASH = "replicated-executor-crash";

describe("a running driver", () => {
  test.each([CRASH, "memory-evictions"])("gives the exact placement of %s", async (name) => {
    const { cluster, result } = await load((await serve(driver(name))).url);
    expect(copies(cluster).map(placeOf)).toEqual(trueCopies(name).map(placeOf));
    expect(result).toMatchObject({ source: "rest", evidence: "observed", sparkVersion: "4.1.2" });
    for (const { executor, maxMemory } of result.executors)
      expect(maxMemory).toBe(expected(name).executors[executor].maxMemory);
  });

  test("leaves unknown what its API does not show", async () => {
    const { url } = await serve(driver(CRASH));
    const { cluster, result } = await load(url);
    expect(result).toMatchObject({ jobs: null, recomputation: null });
    expect(cluster.run("what-if kill-executor 0")).toMatchObject({
      lostBlocks: 6,
      lostMapOutputs: null,
      recomputeMs: null,
    });
    expect(failureOf(cluster, "expect lostMapOutputs == 0").message).toContain("unknown");
    expect(failureOf(cluster, "fit").message).toContain("spark.eventLog.enabled");
    expect(await errorOf(url, "--at peak")).toContain("only the present");
  });

  test("is found from a page's address, behind a proxy that refuses logs", async () => {
    const inner = driver(CRASH, (response) => response.writeHead(404).end());
    const { url } = await serve((request, response) => inner({ url: request.url.replace("/proxy/a", "") }, response));
    expect((await load(`${url}/proxy/a/storage/rdd/`)).result.rdds).toHaveLength(3);
  });
});

describe("a History Server", () => {
  const start = () => serve(historyServer(readFileSync(fileOf(CRASH))));

  test("hands out the log of the application that --app or the address names", async () => {
    const { url } = await start();
    expect(copies((await load(url, "--app app-1")).cluster)).toEqual(trueCopies(CRASH));
    expect((await load(`${url}/history/app-1/2/jobs/`, "--at job:0")).result.jobs).toBe(1);
  });

  test("lists its applications when the choice is missing or wrong", async () => {
    const { url } = await start();
    expect(await errorOf(url)).toMatch(/--app ID.*app-1, app-2/s);
    expect(await errorOf(url, "--app app-9")).toContain("no application app-9");
  });

  test("that fails to hand out a log is not read as an empty cache", async () => {
    const failing = driver(CRASH, (response) => response.writeHead(500).end());
    const { url } = await serve((request, response) =>
      request.url.endsWith("/rdd") ? response.end("[]") : failing(request, response),
    );
    expect(await errorOf(url)).toContain("answered 500");
  });
});

test.each([
  ["a 401", (response) => response.writeHead(401).end(), /401.*--header/s],
  ["a login page", (response) => response.end("<html>Sign in"), /login page.*--header/s],
  ["other JSON", (response) => response.end('{"ok":true}'), /did not answer as Spark/],
  ["a loop of redirects", (response) => response.writeHead(302, { location: "/login" }).end(), /redirects to/],
  ["a dropped connection", (response) => response.destroy(), /Cannot reach.*event log/s],
])("%s gets an error that says what to do", async (_, answer, message) => {
  expect(await errorOf((await serve((_request, response) => answer(response))).url)).toMatch(message);
});

test.each([
  ["from the start", () => {}],
  ["in the middle of an answer", (_, response) => response.write("[")],
])("silence %s times out", async (_, answer) => {
  expect(await errorOf((await serve(answer)).url, "--timeout 100ms")).toMatch(/timed out.*--timeout/s);
});

test("headers follow a redirect within the origin, and never leave it", async () => {
  const inner = driver(CRASH);
  const other = await serve(inner);
  const { url, requests } = await serve((request, response) => {
    const [, prefix, rest] = /^(\/moved|\/away)?(.*)/.exec(request.url) ?? [];
    if (prefix) response.writeHead(302, { location: `${prefix === "/away" ? other.url : ""}${rest}` }).end();
    else inner(request, response);
  });
  await load(`${url}/moved`, "--header 'Cookie: a=b'");
  expect(new Set(requests.map(({ headers }) => headers.cookie))).toEqual(new Set(["a=b"]));
  expect(await errorOf(`${url}/away`, "--header 'Cookie: a=b'")).toContain("not followed");
  expect(other.requests).toEqual([]);
});

test.each([
  ["s3://bucket/logs/app", "aws s3 cp"],
  ["s3a://bucket/logs/app", "aws s3 cp"],
  ["hdfs:///logs/app", "hdfs dfs -get"],
])("%s says how to download it", async (source, advice) => expect(await errorOf(source)).toContain(advice));
