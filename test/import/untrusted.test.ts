import { describe, expect, test } from "vitest";
import { lines, workspace } from "../support/cli.ts";
import { CTRL_D, repl } from "../support/terminal.ts";
import { asLog, eventsIn, everythingIn, hostileLog, withSettings } from "./recordings.ts";
import { driver, serve } from "./server.ts";

const CRASH = "replicated-executor-crash";
const SECRET = "hunter2hunter2";

/** All that these commands print. They run in the background, since the server is in this process. */
async function printedBy(space, ...commands) {
  let printed = "";
  for (const command of commands) {
    const { out, err } = await space.start(command).ended;
    printed += out + err;
  }
  return printed;
}

describe("--header", () => {
  const header = `Authorization: Bearer ${SECRET}`;
  const guarded = () =>
    serve((request, response) =>
      request.headers.authorization === `Bearer ${SECRET}`
        ? driver(CRASH)(request, response)
        : response.writeHead(401).end(request.headers.authorization),
    );

  test("is sent, and reaches no state, export or error", async () => {
    const [space, { url }] = [workspace(), await guarded()];
    const printed = await printedBy(
      space,
      ["import", url, "--header", header],
      ["import", `--header=${header}`, url, "--json"],
      ["import", url, "--header", `${header}-expired`],
      ["import", url, "--header", SECRET],
      ["import", url, "--header", "Authorization:", "Bearer", SECRET],
      ["import", url, "--heder", header],
      ["import", url, `--heder=${header}`],
      ["imprt", url, "--header", header],
      ["import", url.replace("//", `//me:${SECRET}@`)],
      ["import", `${url}/?token=${SECRET}`],
      ["what-if", "import", url, "--header", header],
      ["!", "import", url, "--header", `${header}-expired`],
      "export",
      "diagram",
      "report report.html",
    );
    expect(space.executors()).toEqual(["0", "2", "3"]);
    const saved = everythingIn(space.path(".."));
    expect(saved).toContain(url);
    expect(printed + saved).not.toContain(SECRET);
  });

  test("reaches no echo, transcript or JUnit report of a script", async () => {
    const { url } = await guarded();
    const scripts = workspace({
      "good.blk": lines(`import ${url} --header "${header}"`, `! import ${url} --header "${header}-expired"`, "export"),
      "refused.blk": lines(`import ${url} --header "${header}-expired"`),
      "wrong.blk": lines(`import ${url} --header "${header}"`, "expect rdds.count == 9"),
      "open.blk": lines(`import ${url} --header "${header}`),
      "continued.blk": lines(`import ${url} --header \\`, `  "${header}" --bogus`),
    });
    const space = workspace();
    const names = ["good", "refused", "wrong", "open", "continued"];
    const printed = await printedBy(
      space,
      ...names.map((name) => ["run", scripts.path(`${name}.blk`), "--state", "state"]),
      ["source", scripts.path("good.blk")],
      ["test", scripts.dir, "--update", "--junit", "junit.xml"],
    );
    expect(space.read("junit.xml")).toContain("401");
    expect(printed + scripts.read("good.out") + everythingIn(space.path(".."))).not.toContain(SECRET);
  });

  test("reaches no history of the prompt", async () => {
    const [space, { url }] = [workspace(), await guarded()];
    const screen = await repl(space);
    expect(await screen.enter(`import ${url} --header "${header}"`)).toContain("3 executors");
    screen.type(`import ${url} --header \\\r"${header}"\r`);
    await screen.see("3 executors");
    await screen.prompt();
    await screen.enter("map-outputs");
    screen.type(CTRL_D);
    await screen.exited;
    const saved = everythingIn(space.path(".."));
    expect(saved).toContain("map-outputs\n");
    expect(saved).not.toContain(SECRET);
  });
});

const EVERY_VIEW = [
  ..."settings executors rdds jobs timeline state driver-tables replay fit export".split(" "),
  "events --all",
  "why 1",
  "what-if --each host",
  "report report.html",
];

test("secrets in a log's environment reach no state, output or report", async () => {
  const keys = `hadoop.fs.s3a.secret.key executorEnv.TOKEN driver.extraJavaOptions master executor.memory driver.memory
    memory.fraction storage.replication.policy storage.decommission.fallbackStorage.path`.split(/\s+/);
  const settings = Object.fromEntries(keys.map((key) => [`spark.${key}`, SECRET]));
  const events = withSettings(await eventsIn(CRASH), settings);
  for (const event of events) {
    for (const section of ["System Properties", "Hadoop Properties", "Properties"])
      if (event[section]) event[section].password = SECRET;
    if (event["Removed Reason"]) event["Removed Reason"] = `jdbc:mysql://db/x;password=${SECRET} failed`;
  }
  const log = asLog(events).replaceAll("single-copy", `s3a://key:${SECRET}@bucket/data`);
  const source = workspace({ log, broken: log.replace(`"${SECRET}"`, SECRET) });
  const space = workspace({ "views.blk": lines(`import ${source.path("log")}`, ...EVERY_VIEW) });
  const printed = [
    space.ok("run views.blk --json"),
    space.ok("source views.blk"),
    space.run(["import", source.path("broken")]).err,
  ].join();
  const saved = everythingIn(space.path(".."));
  expect(saved).toContain("bucket/data");
  expect(printed + saved).not.toContain(SECRET);
});

test("hostile names, hosts and reasons stay text", async () => {
  const space = workspace({
    log: await hostileLog(),
    "views.blk": lines("import log", ...EVERY_VIEW),
    "fails.blk": lines("import log", "expect name == other"),
  });
  for (const printed of [space.ok("run views.blk --state state -o wide"), space.run("run fails.blk").err]) {
    expect(printed).toContain("<img");
    expect(printed.replaceAll("\n", "")).not.toMatch(/[\p{Cc}\u202e]/u);
  }
  // Its own two: the timeline's data, and the code that shows it.
  expect(space.read("report.html").match(/<img|<script[^>]*>/g)).toEqual([
    '<script type="application/json" id="scene">',
    "<script>",
  ]);
  space.run("test fails.blk --junit junit.xml");
  const xml = space.read("junit.xml").replace(/<!\[CDATA\[.*?\]\]>/gs, "");
  expect(xml).not.toContain("<img");
  expect(space.read("junit.xml").replaceAll("\n", "")).not.toMatch(/\p{Cc}/u);
  const { host } = space.result("executors --state state").executors.find(({ executor }) => executor === "0");
  space.ok(["kill-host", host, "--state", "state"]);
  space.ok("export again.blk --state state");
  expect(space.json("run again.blk").map(({ command }) => command)).toEqual(["import", "kill-host"]);
});
