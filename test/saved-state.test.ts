// A file of each format, beside what it answered when it was saved.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { records } from "./reference/answers.mjs";
import { ROOT, workspace } from "./support/cli.ts";

const STATE = { env: { BLOCKCTL_STATE: "old.state" } };
const fixture = (name) => readFileSync(join(ROOT, "test", "states", name));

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
