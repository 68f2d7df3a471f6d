#!/usr/bin/env node
// Generates fresh scripts, records real Spark's answers to them, and holds the current source against those.
import { spawnSync } from "node:child_process";
import { randomInt } from "node:crypto";
import { existsSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { Command, InvalidArgumentError, Option } from "commander";
import { scriptsIn } from "./answers.mjs";

const LAYERS = {
  storage: { generator: "generate.mjs", main: "Reference" },
  standalone: { generator: "generate-standalone.mjs", main: "Standalone" },
  jobs: { generator: "generate-jobs.mjs", main: "Jobs" },
  scheduler: { generator: "generate-scheduler.mjs", main: "Scheduler" },
  memory: { main: "Memory", test: "test/memory-conformance.test.ts" },
  history: { generator: "generate-history.mjs", judge: "history.mjs" },
};

const near = (path) => fileURLToPath(new URL(path, import.meta.url));

function positive(text) {
  if (!/^[1-9]\d{0,8}$/.test(text)) throw new InvalidArgumentError("It must be a whole number from 1 to 999999999.");
  return Number(text);
}

const program = new Command("npm run conformance --")
  .addOption(
    new Option("--layer <NAME...>", "Which layers; by default those that have a folder in test/cases").choices(
      Object.keys(LAYERS),
    ),
  )
  .option("--count <N>", "Scripts for each layer; for storage, for each of its seven profiles", positive, 10)
  .option("--seed <N>", "Chooses the scripts; by default a new one", positive)
  .option("--keep", "Keep the scripts and recordings even if they all match")
  .parse();
const {
  layer: layers = Object.keys(LAYERS).filter((name) => existsSync(near(`../cases/${name}`))),
  count,
  seed = randomInt(1, 1_000_000),
  keep,
} = program.opts();

const succeeds = (command, args, env) =>
  spawnSync(command, args, { cwd: near("../.."), env: { ...process.env, ...env }, stdio: "inherit" }).status === 0;
const node = (script, ...args) => succeeds(process.execPath, [near(script), ...args]);

function conforms(name, dir) {
  const { generator, main, test, judge } = LAYERS[name];
  console.log(`--layer ${name} --count ${count} --seed ${seed}`);
  // This layer draws its own steps, and they are not commands.
  if (test)
    return (
      succeeds(near("run"), [dir, String(count), String(seed)], { MAIN: main }) &&
      succeeds("npx", ["vitest", "run", "--project", "core", test], { MEMORY_CASES: dir })
    );
  if (!node(generator, dir, String(count), String(seed))) return false;
  if (judge) return node(judge, dir);
  if (!succeeds(near("run"), scriptsIn(dir), { MAIN: main })) {
    console.error("Spark did not record every script. It needs Java 17, and either SPARK_HOME or micromamba.");
    return false;
  }
  return node("compare.mjs", dir, process.execPath, near("../../bin/blockctl.js"));
}

if (!node("../../scripts/build.mjs", "--no-types")) program.error("The build failed.");
const work = mkdtempSync(join(tmpdir(), "blockctl-conformance-"));
const failed = layers.filter((name) => !conforms(name, join(work, name)));
if (failed.length > 0 || keep) console.log(`The scripts and Spark's answers are in ${work}`);
else rmSync(work, { recursive: true });
process.exitCode = failed.length > 0 ? 1 : 0;
