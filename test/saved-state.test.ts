// Files that each release wrote, beside what they answered when they were saved.
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { beforeAll, describe, expect, test } from "vitest";
import { Cluster } from "../src/cluster/cluster.ts";
import { preload, readScript } from "../src/session/language/script.ts";
import { decodeState, FORMAT_VERSION } from "../src/session/saved/format.ts";
import { Emulator } from "../src/session/session.ts";
import { TIMERS } from "../src/views/story.ts";
import { records } from "./reference/answers.mjs";
import { ROOT, workspace } from "./support/cli.ts";
import { addShapeOf } from "./support/shape.ts";

const FOLDER = join(ROOT, "test", "states");
const STATE = { env: { BLOCKCTL_STATE: "old.state" } };
const NAMES = readdirSync(FOLDER).flatMap((file) => /^(.*)\.state$/.exec(file)?.[1] ?? []);

const fixture = (name) => readFileSync(join(FOLDER, name));

function open(name) {
  const folder = workspace({ "old.state": fixture(`${name}.state`) });
  return { folder, result: (line) => folder.result(line, STATE) };
}

/** Where this release rightly says something else of the same state. The recorded answers stay as they were written. */
function underTodaysRules(name, answers) {
  const resultOf = (wanted) => answers.find(({ command }) => command === wanted).result;
  if (name === "format-2-script") {
    // It has no snapshot, so its jobs run again: reducers prefer their input's hosts, and a running task holds 1 MiB to unroll.
    for (const task of resultOf("timeline").tasks) if (task.stage === "2.0") task.locality = "NODE_LOCAL";
    for (const store of resultOf("state").stores) if (store.executor !== "driver") store.onHeapUsed += 2 ** 20;
  }
  // Their logs are of applications that had ended.
  if (name === "format-2-import" || name === "format-2-inferred") resultOf("apps").apps[0].state = "FINISHED";
  if (name === "format-2-inferred") {
    const [replay, fit] = [resultOf("replay"), resultOf("fit")];
    for (const { notes } of [replay, fit]) notes[1] = expect.stringContaining("It leaves out");
    replay.notes.push(expect.stringContaining("without their times"));
    // That release's answer was too low: it had no margin, and had blocks unroll one at a time.
    const { memory } = fit;
    fit.memory = expect.toSatisfy((now) => now > memory && now < 1.5 * memory);
    Object.assign(fit, { setting: null, curve: expect.any(Array) });
  }
  return answers;
}

describe.each(NAMES)("%s", (name) => {
  const saved = underTodaysRules(name, records(String(fixture(`${name}.jsonl`))));

  test("opens whole, and undo returns to it", () => {
    const { result } = open(name);
    const answers = () => saved.map(({ run, command }) => result(run ?? command));
    expect(saved.length).toBeGreaterThanOrEqual(3);
    expect(answers()).toMatchObject(saved.map((each) => each.result));
    result("advance 1h");
    result("undo");
    expect(answers()).toMatchObject(saved.map((each) => each.result));
  });

  test("runs on for an hour and a job without losing a block", () => {
    const { result } = open(name);
    const apps = result("apps").apps.flatMap(({ app, executors }) => (executors.length > 0 ? `--app ${app}` : []));
    const cached = () =>
      apps.flatMap((app) => result(`blocks rdd_* ${app}`).blocks.map(({ block }) => `${block} ${app}`));
    const before = cached();
    expect(before).not.toEqual([]);
    result("advance 1h");
    for (const app of apps) {
      result(`create-rdd 900 --partitions 4 --size 1k --task-time 1s ${app}`);
      result(`create-rdd 901 --shuffle 900 --size 1k ${app}`);
      expect(result(`run-job 901 ${app}`)).toMatchObject({ status: "SUCCEEDED", tasks: 8 });
    }
    expect(cached()).toEqual(expect.arrayContaining(before));
  });

  test("undo goes back through the steps from before it was saved", () => {
    const { folder } = open(name);
    const script = () => folder.ok("export", STATE);
    const whole = script();
    let steps = 0;
    while (folder.run("undo", STATE).code === 0) {
      steps++;
      folder.ok("state", STATE);
    }
    expect(folder.run("undo", STATE).err).toMatch(/nothing( more)? to undo/);
    expect(steps).toBeGreaterThan(0);
    expect(script().length).toBeLessThan(whole.length);
  });
});

test("a job that was running when format 2 was saved ends", () => {
  const { result } = open("format-2-in-flight");
  expect(result("wait")).toMatchObject({ job: 1, status: "SUCCEEDED", tasks: 4, durationMs: 1000 });
});

describe("the current format", () => {
  // Not every timer can be pending at a quiet moment of one script.
  const shape = new Set(Object.keys(TIMERS).map((name) => `timer ${name}`));
  let last;
  beforeAll(async () => {
    const emulator = new Emulator();
    for (const call of readScript(join(FOLDER, `format-${FORMAT_VERSION}.blk`))) {
      await preload(call);
      emulator.execute(call);
      last = emulator.cluster.snapshot();
      if (last) addShapeOf(last, shape);
    }
  });

  test("has a saved file here", () => {
    expect(String(fixture(`format-${FORMAT_VERSION}.state`))).toMatch(`blockctl state ${FORMAT_VERSION} `);
  });

  test("has the shape on record; once it is released, another shape needs a new format and a migration", async () => {
    await expect(`${[...shape].sort().join("\n")}\n`).toMatchFileSnapshot(
      join(FOLDER, `format-${FORMAT_VERSION}.shape`),
    );
  });

  test.each(NAMES)("is what every object of %s has once it is migrated", (name) => {
    const { origin, steps } = decodeState(name, fixture(`${name}.state`)).history;
    const migrated = new Set<string>();
    for (const snapshot of [origin, ...steps.map(({ after }) => after)]) if (snapshot) addShapeOf(snapshot, migrated);
    // Only a migration makes a note.
    const strangers = [...migrated].filter(
      (line) => line.endsWith("}") && !line.includes("(note)") && !shape.has(line),
    );
    expect(strangers).toEqual([]);
  });

  test("refuses a timer that it does not know", () => {
    const core = { text: last.core.text.replace('"name":"heartbeat"', '"name":"a beat"') };
    expect(() => new Cluster({ ...last, core })).toThrow('timer "a beat"');
  });
});
