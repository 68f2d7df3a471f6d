// Servers as people reach them: by a pasted address, on any port, and through proxies.
import { describe, expect, test } from "vitest";
import { workspace } from "../support/cli.ts";
import { errorOf, everythingIn, load } from "./recordings.ts";
import { driver, serve } from "./server.ts";
import { tinyLog } from "./tiny-log.ts";
import { zipOf } from "./zip.ts";

const CRASH = "replicated-executor-crash";
const SECRET = "hunter2hunter2";

const behind = (prefix, inner) => (request, response) =>
  request.url.startsWith(`${prefix}/api/`)
    ? inner({ url: request.url.slice(prefix.length) }, response)
    : response.writeHead(404).end();

/** Its app-1 has two attempts, whose logs differ in the application's name. */
function twoAttempts({ url }, response) {
  const app = { id: "app-1", attempts: ["2", "1"].map((attemptId) => ({ attemptId, completed: true })) };
  const answer = {
    "/api/v1/applications": JSON.stringify([app, { ...app, id: "app-2" }]),
    "/api/v1/applications/app-1": JSON.stringify(app),
    "/api/v1/applications/app-1/1/logs": zipOf({ "app-1_1": tinyLog({ name: "first" }) }),
    "/api/v1/applications/app-1/2/logs": zipOf({ "app-1_2": tinyLog({ name: "second" }) }),
  }[url];
  response.writeHead(answer ? 200 : 404).end(answer);
}

describe.each(["", "/gateway/jobs/42/ui", "/jobs", "/history", "/api/v1/namespaces/x/services/ui:4040/proxy"])(
  "under the prefix '%s'",
  (prefix) => {
    test.each([
      "",
      "/jobs/",
      "/jobs/job/?id=3",
      "/stages/stage/?id=3&attempt=0&task.sort=Task+ID&task.desc=true#tasksTitle",
      "/executors/threadDump/?executorId=driver",
      "/SQL/execution/?id=0",
      "/StreamingQuery/statistics/?id=8e0c-11",
      "/api/v1/applications",
    ])("a driver is found from '%s'", async (page) => {
      const { url } = await serve(behind(prefix, driver(CRASH)));
      expect((await load(url + prefix + page)).result.rdds).toHaveLength(3);
    });

    test.each([
      ["/history/app-1/1/jobs/", "first"],
      ["/history/app-1/1", "first"],
      ["/history/app-1/2/storage/rdd/?id=1", "second"],
      ["/history/app-1/jobs/", "second"],
      ["/api/v1/applications/app-1", "second"],
      ["/api/v1/applications/app-1/1/logs", "first"],
      ["/api/v1/applications/app-1/jobs/1", "second"],
    ])("%s of a History Server is the %s attempt", async (page, name) => {
      const { url } = await serve(behind(prefix, twoAttempts));
      expect((await load(url + prefix + page)).result.name).toBe(name);
    });
  },
);

test("an attempt that was not asked for is mentioned, and a wrong one is refused", async () => {
  const { url } = await serve(twoAttempts);
  expect((await load(url, "--app app-1")).result.notes.join()).toContain("2 attempts; this is the last");
  expect((await load(`${url}/history/app-1/1/`)).result.notes.join()).not.toContain("attempts");
  expect((await load(`${url}/history/app-1/1/`, "--app app-1")).result.name).toBe("first");
  expect(await errorOf(`${url}/history/app-1/3/jobs/`)).toBe("app-1 has no attempt 3.\nIt has 2, 1.");
});

test.each([`?id=1&token=${SECRET}`, `#access_token=${SECRET}`])(
  "an address that ends in %s is refused",
  async (end) => {
    const { url, requests } = await serve(driver(CRASH));
    expect(await errorOf(`${url}/jobs/job/${end}`)).toContain("would be saved");
    expect(requests).toEqual([]);
  },
);

test("an import from a page with a query can be exported and run again", async () => {
  const [space, { url }] = [workspace(), await serve(driver(CRASH))];
  await space.start(["import", `${url}/jobs/job/?id=3`]).ended;
  space.ok("export again.blk");
  expect(await space.start("run again.blk").ended).toMatchObject({
    code: 0,
    out: expect.stringContaining("3 executors"),
  });
});

test.each(["10.0.0.9", undefined])("an executor at %s, with no block manager yet, is left out", async (hostPort) => {
  const starting = { id: "9", hostPort, isActive: true, maxMemory: 0, totalCores: 4 };
  const withStarting = (text) => (text.includes("hostPort") ? JSON.stringify([...JSON.parse(text), starting]) : text);
  const { result } = await load((await serve(driver(CRASH, undefined, withStarting))).url);
  expect(result.executors.map(({ executor }) => executor).sort()).toEqual(["0", "2", "3", "driver"]);
});

test("a driver on port 4045, which browsers refuse, is reached", async ({ skip }) => {
  const server = await serve(driver(CRASH), 4045).catch(() => skip("Port 4045 is in use."));
  expect((await load(server.url)).result.rdds).toHaveLength(3);
});

describe("a proxy", () => {
  /** It answers for the driver itself, so the driver's own server hears only what goes direct. */
  async function start(answer = driver(CRASH)) {
    const proxy = await serve((request, response) => answer({ url: new URL(request.url).pathname }, response));
    const [space, direct] = [workspace(), await serve(driver(CRASH))];
    const importWith = (env, url = direct.url) => {
      Object.assign(space.env, env);
      return space.start(`import ${url} --timeout 20s`).ended;
    };
    return { space, proxy, direct, importWith, address: proxy.url.replace("//", `//me:${SECRET}@`) };
  }

  test("in HTTP_PROXY is used, and is given its credentials", async () => {
    const { space, proxy, direct, importWith, address } = await start();
    expect(await importWith({ HTTP_PROXY: address })).toMatchObject({ code: 0, err: "" });
    expect(direct.requests).toEqual([]);
    expect(proxy.requests[0].url).toBe(`${direct.url}/api/v1/applications`);
    expect(proxy.requests[0].headers["proxy-authorization"]).toBe(`Basic ${btoa(`me:${SECRET}`)}`);
    expect(everythingIn(space.path(".."))).not.toContain(SECRET);
  });

  test("is passed by for a host in NO_PROXY", async () => {
    const { proxy, importWith, address } = await start();
    expect(await importWith({ HTTP_PROXY: address, NO_PROXY: "example.com,127.0.0.1" })).toMatchObject({ code: 0 });
    expect(proxy.requests).toEqual([]);
  });

  test("in HTTPS_PROXY is asked for a tunnel", async () => {
    const { proxy, direct, importWith, address } = await start();
    const asked = [];
    proxy.server.on("connect", ({ url }, socket) => {
      asked.push(url);
      socket.end("HTTP/1.1 403 Forbidden\r\n\r\n");
    });
    const { err } = await importWith({ HTTPS_PROXY: address }, direct.url.replace("http", "https"));
    expect(asked).toEqual([new URL(direct.url).host]);
    expect(err).toMatch(/403.*NO_PROXY/s);
    expect(err).not.toContain(SECRET);
  });

  test.each([407, 502])("that answers %i is named, without its credentials", async (status) => {
    const { proxy, importWith, address } = await start((_, response) => response.writeHead(status).end());
    const { err } = await importWith({ HTTP_PROXY: address });
    expect(err).toMatch(new RegExp(`${status}.*${new URL(proxy.url).host}`, "s"));
    expect(err).not.toContain(SECRET);
  });

  test.each([`socks5://me:${SECRET}@127.0.0.1:1`, `http://me:${SECRET}%@127.0.0.1:1`])(
    "at %s is refused, without its credentials",
    async (address) => {
      const { code, err } = await (await start()).importWith({ HTTP_PROXY: address });
      expect([code, err]).toEqual([4, expect.stringContaining("Correct HTTP_PROXY")]);
      expect(err).not.toContain(SECRET);
    },
  );
});
