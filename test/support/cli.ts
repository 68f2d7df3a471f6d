// Runs the built program as a user does, in a folder of its own.
import { spawn, spawnSync } from "node:child_process";
import { existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, dirname, join } from "node:path";
import { expect, onTestFinished, TestRunner } from "vitest";
import { records } from "../reference/answers.mjs";

export const ROOT = join(import.meta.dirname, "..", "..");
export const PROGRAM = join(ROOT, "bin", "blockctl.js");

const HAS_BASH = spawnSync("bash", ["--version"]).error === undefined;

/** A string is split at spaces; a list is taken as it is. */
const wordsOf = (line) => (typeof line === "string" ? line.split(" ").filter(Boolean) : line);

export const lines = (...each) => `${each.join("\n")}\n`;

export const widest = (text) => Math.max(...text.split("\n").map((line) => line.length));

/** A working directory and a home, both removed when the test ends. */
export function workspace(files = {}) {
  const base = mkdtempSync(join(tmpdir(), "blockctl-test-"));
  onTestFinished(() => rmSync(base, { recursive: true, force: true }));
  const [dir, home, bin] = ["work", "home", "bin"].map((name) => join(base, name));
  for (const folder of [dir, home, bin]) mkdirSync(folder);
  symlinkSync(PROGRAM, join(bin, "blockctl"));
  // Nothing else is inherited, since the developer's own colour, width or state would change the output.
  const env = { HOME: home, PATH: [bin, dirname(process.execPath), process.env.PATH].join(delimiter) };
  const path = (name) => join(dir, name);

  function exec(command, args, { env: more = {}, input = "" } = {}) {
    const options = { cwd: dir, env: { ...env, ...more }, input, maxBuffer: 2 ** 28, timeout: 100_000 };
    const { status, stdout, stderr } = spawnSync(command, args, options);
    return { code: status, out: String(stdout), err: String(stderr) };
  }

  /** On a machine without bash, the test is skipped from here. */
  function bash(script) {
    TestRunner.getCurrentTest().context.skip(!HAS_BASH, "It needs bash.");
    return exec("bash", ["-c", script]);
  }

  const run = (line, options = {}) => exec(process.execPath, [PROGRAM, ...wordsOf(line)], options);

  /** Runs a command that must succeed, and returns what it printed. */
  function ok(line, options = {}) {
    const { code, out, err } = run(line, options);
    expect(code, err).toBe(0);
    return out;
  }

  /** Starts a command without waiting for it. */
  function start(line) {
    const child = spawn(process.execPath, [PROGRAM, ...wordsOf(line)], {
      cwd: dir,
      env,
      stdio: ["ignore", "pipe", "pipe"],
    });
    onTestFinished(() => void child.kill("SIGKILL"));
    const seen = { out: "", err: "" };
    child.stdout.setEncoding("utf8").on("data", (text) => (seen.out += text));
    child.stderr.setEncoding("utf8").on("data", (text) => (seen.err += text));
    const ended = new Promise((resolve) => child.on("close", (code, signal) => resolve({ code, signal, ...seen })));
    return { child, ended };
  }

  function write(name, content) {
    mkdirSync(dirname(path(name)), { recursive: true });
    writeFileSync(path(name), content);
  }

  const json = (line, options = {}) => records(ok([...wordsOf(line), "--json"], options));
  const result = (line, options = {}) => json(line, options).at(-1).result;

  for (const [name, content] of Object.entries(files)) write(name, content);
  return {
    dir,
    env,
    path,
    run,
    ok,
    start,
    write,
    json,
    result,
    bash,
    node: (...args) => exec(process.execPath, args),
    read: (name) => readFileSync(path(name), "utf8"),
    bytes: (name) => readFileSync(path(name)),
    has: (name) => existsSync(path(name)),
    executors: (flags = "") =>
      result(`executors ${flags}`)
        .executors.map(({ executor }) => executor)
        .filter((id) => id !== "driver"),
    blocks: () => result("blocks").blocks.map(({ block }) => block),
  };
}
