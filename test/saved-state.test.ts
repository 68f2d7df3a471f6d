// A file of each format, beside what it answered when it was saved. Format 1 has no masters, workers or jobs.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { records } from "./reference/answers.mjs";
import { ROOT, workspace } from "./support/cli.ts";

const STATE = { env: { BLOCKCTL_STATE: "old.state" } };
const fixture = (name) => readFileSync(join(ROOT, "test", "states", name));

describe.each(["format-1", "format-1-in-flight"])("%s", (name) => {
  const expected = JSON.parse(String(fixture(`${name}.json`))).result;

  function open() {
    const folder = workspace({ "old.state": fixture(`${name}.state`) });
    return { folder, result: (line) => folder.result(line, STATE) };
  }

  test("opens whole, and its export rebuilds it", () => {
    const { folder, result } = open();
    expect(result("state")).toEqual(expected);
    folder.write("again.blk", `${folder.ok("export", STATE)}state\n`);
    expect(folder.result("run again.blk")).toEqual(expected);
  });

  test("undo takes back a new command, and then one from before the save", () => {
    const { result } = open();
    result("kill-executor e1");
    result("undo");
    expect(result("state")).toEqual(expected);
    result("undo");
    expect(result("state")).not.toEqual(expected);
  });

  test("what was started ends, and its executors run jobs", () => {
    const { result } = open();
    result("heal");
    expect(result("wait").finished).toHaveLength(name.endsWith("in-flight") ? 1 : 0);
    result("create-rdd 7 --partitions 4 --size 1k --task-time 1s");
    result("create-rdd 8 --shuffle 7 --size 1k");
    expect(result("run-job 8")).toMatchObject({ status: "SUCCEEDED", tasks: 8 });
    expect(result("map-outputs").mapOutputs).toHaveLength(3 + 4);
  });

  test("a standalone application runs beside the old one", () => {
    const { result } = open();
    for (const line of ["heal", "start-master m1", "register-worker w1", "submit-app demo"]) result(line);
    expect(result("apps").apps).toMatchObject([{ app: "app" }, { app: "demo", executors: [{ worker: "w1" }] }]);
  });
});

describe.each(["format-2", "format-2-in-flight", "format-2-import"])("%s", (name) => {
  test("opens whole, and undo returns to it", () => {
    const folder = workspace({ "old.state": fixture(`${name}.state`) });
    const saved = records(String(fixture(`${name}.jsonl`)));
    const answers = () => saved.map(({ command }) => folder.result(command, STATE));
    expect(saved.map(({ command }) => command)).toEqual(["state", "jobs", "apps"]);
    expect(answers()).toMatchObject(saved.map(({ result }) => result));
    folder.result("advance 1h", STATE);
    folder.result("undo", STATE);
    expect(answers()).toMatchObject(saved.map(({ result }) => result));
  });
});

test("a job that was running when format 2 was saved ends", () => {
  const folder = workspace({ "old.state": fixture("format-2-in-flight.state") });
  expect(folder.result("wait", STATE)).toMatchObject({ job: 1, status: "SUCCEEDED", tasks: 4, durationMs: 1000 });
});

test("the current format has a saved file here", () => {
  const folder = workspace();
  folder.result("register-executor e1", STATE);
  const [, version] = /^blockctl state (\d+)/.exec(folder.read("old.state"));
  expect(String(fixture(`format-${version}.state`))).toMatch(`blockctl state ${version} `);
});
