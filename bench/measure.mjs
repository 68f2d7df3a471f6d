// Times whole processes, on inputs in a temporary folder.
import { spawnSync } from "node:child_process";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

export const inRepo = (path) => fileURLToPath(new URL(`../${path}`, import.meta.url));
export const PROGRAM = inRepo("bin/blockctl.js");
export const DIR = mkdtempSync(join(tmpdir(), "blockctl-bench-"));
process.on("exit", () => rmSync(DIR, { recursive: true }));

// Node spends longer reading extra certificates than blockctl spends on a command.
const { NODE_EXTRA_CA_CERTS: _, ...inherited } = process.env;
export const ENV = { ...inherited, BLOCKCTL_HISTORY: join(DIR, "history"), PAGER: "" };

export function file(name, text) {
  writeFileSync(join(DIR, name), text);
  return join(DIR, name);
}

/** Output goes to nowhere unless `stdout` is "pipe". */
export function exec(program, args, { stdout = "ignore", env = {} } = {}) {
  const began = performance.now();
  const options = { cwd: DIR, env: { ...ENV, ...env }, encoding: "utf8", maxBuffer: Infinity };
  const done = spawnSync(program, args, { ...options, stdio: ["ignore", stdout, "pipe"] });
  if (done.status !== 0) throw new Error(`${[program, ...args].join(" ")} failed: ${done.error ?? done.stderr}`);
  return { ms: performance.now() - began, stdout: done.stdout, stderr: done.stderr };
}

export const node = (args, options) => exec(process.execPath, args, options);

export const blockctl = (...args) => node([PROGRAM, ...args]).ms;

export const median = (values) => values.toSorted((a, b) => a - b)[values.length >> 1];

export const typical = (runs, once) => median(Array.from({ length: runs }, (_, run) => once(run)));

/** Takes turns, so that a busy moment on the machine costs both sides alike. */
export function sideBySide(runs, first, second) {
  const pairs = Array.from({ length: runs }, (_, run) => [first(run), second(run)]);
  return [0, 1].map((side) => median(pairs.map((pair) => pair[side])));
}

export function peakMiB(...args) {
  const probe = file("peak.cjs", 'process.on("exit", () => console.error(`peak ${process.resourceUsage().maxRSS}`));');
  const peaks = [...node(["--require", probe, PROGRAM, ...args]).stderr.matchAll(/peak (\d+)/g)];
  return Math.max(...peaks.map(([, kib]) => Number(kib))) / 1024;
}

export function workload(name, executors, commands, seed = 1) {
  const args = [name, executors, commands, seed].map(String);
  return file(
    `${args.join("-")}.blk`,
    node([inRepo("test/reference/workload.mjs"), ...args], { stdout: "pipe" }).stdout,
  );
}
