import { once } from "node:events";
import { copyFileSync, readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { RunningClock } from "../../src/cli/running-clock.ts";
import { Emulator } from "../../src/session/session.ts";
import { ROOT, workspace } from "../support/cli.ts";
import { getJson, rawRequest, served, serveIn, socketTo, statusOfRaw } from "../support/http.ts";

const STATE = ".blockctl/state";

const workersAt = async (url) => (await getJson(`${url}/json`)).workers.map(({ id, state }) => `${id} ${state}`);

function withWorkers() {
  const space = workspace({ "setup.blk": "start-master m1\nregister-worker w1 w2 --cores 2 --memory 2g" });
  space.ok("source setup.blk");
  return space;
}

describe("the saved cluster", () => {
  test("is followed as commands change it, and take changes back", async () => {
    const space = withWorkers();
    const { url } = await serveIn(space);
    expect(url).toMatch(/^http:\/\/127\.0\.0\.1:[1-9]\d*$/);
    expect(await workersAt(url)).toEqual(["w1 ALIVE", "w2 ALIVE"]);
    space.ok("kill-host h2");
    expect(await workersAt(url)).toEqual(["w1 ALIVE", "w2 DEAD"]);
    space.ok("undo");
    expect(await workersAt(url)).toEqual(["w1 ALIVE", "w2 ALIVE"]);
  });

  test("is not created, and is served once a command has saved it", async () => {
    const space = workspace();
    const { url, child, ended } = await serveIn(space);
    expect(await getJson(`${url}/api/v1/applications`)).toEqual([]);
    expect(readdirSync(space.dir)).toEqual([]);
    space.ok("register-executor e1");
    expect(await getJson(`${url}/api/v1/applications`)).toMatchObject([{ id: "app" }]);
    rmSync(space.path(STATE));
    expect(await getJson(`${url}/api/v1/applications`)).toEqual([]);
    child.kill();
    expect((await ended).err).toContain(`There is no ${STATE} yet`);
  });

  test.each(["", "--speed 1"])("gives 503 while it is damaged, which is reported once %s", async (flags) => {
    const space = withWorkers();
    const whole = space.bytes(STATE);
    const { url, child, ended } = await serveIn(space, flags);
    space.write(STATE, "nonsense");
    for (const path of ["/json", "/api/v1/applications"]) {
      const response = await fetch(url + path);
      expect([response.status, await response.text()]).toEqual([503, expect.stringContaining(STATE)]);
    }
    space.write(STATE, whole);
    expect(await workersAt(url)).toHaveLength(2);
    child.kill();
    expect((await ended).err.match(/error:/g)).toHaveLength(1);
  });

  test("stops the server from starting if it cannot be opened", () => {
    expect(workspace({ [STATE]: "nonsense" }).run("serve --port 0")).toMatchObject({ code: 4, out: "" });
  });
});

describe("--speed", () => {
  test("lets a silent worker time out, on a copy that starts afresh with each change", async () => {
    const space = withWorkers();
    space.ok("pause w2");
    const saved = space.bytes(STATE);
    const { url } = await serveIn(space, "--speed 100000");
    await expect.poll(() => workersAt(url), { timeout: 60_000 }).not.toContain("w2 ALIVE");
    expect(space.bytes(STATE)).toEqual(saved);
    space.ok("resume w2");
    expect(await workersAt(url)).toEqual(["w1 ALIVE", "w2 ALIVE"]);
  });

  test("keeps the fractions of a slow clock", () => {
    let wallMs = 0;
    const clock = new RunningClock(0.25, () => wallMs);
    const { cluster } = new Emulator();
    for (; wallMs <= 42; wallMs++) clock.catchUp(cluster);
    expect(cluster.network.now).toBe(10);
  });

  test("falls behind, and does not make up for it, when there is more to do than time", () => {
    let [wallMs, step] = [0, 0];
    const clock = new RunningClock(1000, () => (wallMs += step));
    const emulator = new Emulator();
    emulator.execute(emulator.parse(["register-executor", "e1"]));
    clock.catchUp(emulator.cluster);
    const firstTimer = emulator.cluster.network.later()[0].at;
    [wallMs, step] = [1e6, 1000];
    clock.catchUp(emulator.cluster);
    const reached = emulator.cluster.network.now;
    expect(reached).toBe(firstTimer);
    step = 0;
    clock.catchUp(emulator.cluster);
    expect(emulator.cluster.network.now).toBe(reached + 1_000_000);
  });
});

describe("starting and stopping", () => {
  test.each(["SIGINT", "SIGTERM"])("%s ends it cleanly, even in the middle of a request", async (signal) => {
    const { url, child, ended } = await serveIn(withWorkers(), "--speed 1");
    const socket = socketTo(url);
    await once(socket, "connect");
    socket.write("GET /json HT");
    child.kill(signal);
    expect(await ended).toEqual({ code: 0, signal: null, out: `{"url":"${url}"}\n`, err: "" });
  });

  test("a port in use is named", async () => {
    const { port } = new URL((await served()).url);
    const { code, err } = workspace().run(`serve --port ${port}`);
    expect([code, err]).toEqual([3, expect.stringContaining(`127.0.0.1:${port}: the port is in use`)]);
  });

  test.each([
    [["--port", "65536"], "65536"],
    [["--port", "0", "--host", ""], "The host is empty"],
    [["--port", "0", "--speed", "0"], "is not a speed"],
    [["--port", "0", "--speed", "fast"], "is not a speed"],
  ])("%j is refused", (flags, message) => {
    expect(workspace().run(["serve", ...flags])).toMatchObject({ code: 2, err: expect.stringContaining(message) });
  });

  test("Tab offers it, and its flags", () => {
    const space = workspace();
    expect(space.ok("complete-words -- serv")).toBe("serve\n");
    expect(space.ok("complete-words -- serve --sp")).toBe("--speed\n");
  });
});

describe("requests", () => {
  test.each([
    ["localhost:4040", 200],
    ["LOCALHOST", 200],
    ["127.0.0.1:1", 200],
    ["[::1]:4040", 200],
    ["example.test", 403],
    ["localhost.example.test", 403],
    ["127.0.0.1.example.test:4040", 403],
    ["example.test@localhost", 403],
  ])("for the host %s get %d", async (host, status) => {
    expect(await statusOfRaw((await served()).url, rawRequest("/", "GET", host))).toBe(status);
  });

  test("that are broken leave the server running", async () => {
    const { url, child, ended } = await serveIn(withWorkers());
    const cases = [
      [rawRequest("/%"), 400],
      [rawRequest("/api/v1/applications/%ff"), 400],
      [rawRequest("*"), 400],
      [rawRequest("//json"), 200],
      [rawRequest("/json/constructor"), 200],
      [rawRequest("/../../.blockctl/state"), 404],
      [rawRequest("/api/v1/applications/__proto__/jobs"), 404],
      [rawRequest(`/${"a".repeat(20_000)}`), 431],
      ["GET / HTTP/1.0\r\n\r\n", 200],
      ["\0\x16\x03 not HTTP\r\n\r\n", 400],
      ["POST /json HTTP/1.1\r\nHost: localhost\r\nContent-Length: 999\r\n\r\nshort", 405],
    ];
    for (const [text, status] of cases) expect(await statusOfRaw(url, text), String(text).slice(0, 60)).toBe(status);
    const aborted = socketTo(url);
    await once(aborted, "connect");
    aborted.write(rawRequest("/json"), () => aborted.resetAndDestroy());
    await once(aborted, "close");
    expect(await workersAt(url)).toHaveLength(2);
    child.kill();
    expect(await ended).toMatchObject({ code: 0, err: "" });
  });

  test("for / say what is served", async () => {
    const text = await (await fetch((await served("register-executor e1\nadvance 5s")).url)).text();
    expect(text).toContain("It has 1 application, and its clock reads 5s.");
    expect(text).toContain("/metrics/executors/prometheus");
  });
});

const STATES = join(ROOT, "test", "states");

test.each(readdirSync(STATES).filter((name) => name.endsWith(".state")))("%s is served whole", async (name) => {
  const space = workspace();
  copyFileSync(join(STATES, name), space.path("state"));
  const { url } = await serveIn(space, "--state state");
  const apps = await getJson(`${url}/api/v1/applications`);
  expect(apps).not.toEqual([]);
  for (const { id } of apps)
    for (const page of ["jobs", "stages?details=true", "allexecutors", "storage/rdd"])
      expect(await getJson(`${url}/api/v1/applications/${id}/${page}`)).toBeInstanceOf(Array);
});
