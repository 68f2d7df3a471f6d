#!/usr/bin/env node
// Records each program that has a twin in fixed/, and the twin, on real Spark. Prints the predicted and the real saving.
import { execFileSync } from "node:child_process";
import { existsSync, mkdtempSync, readdirSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename, join } from "node:path";
import { fileURLToPath } from "node:url";
import { createCluster } from "../../../dist/library.js";

const here = fileURLToPath(new URL(".", import.meta.url));
const work = mkdtempSync(join(tmpdir(), "pairs-"));

function adviceOn(program) {
  execFileSync(join(here, "..", "recorder", "record"), [program, work], { stdio: "pipe" });
  return createCluster().runAsync(`advise '${join(work, "default.zstd")}'`);
}

try {
  for (const twin of readdirSync(join(here, "fixed"))) {
    const name = basename(twin, ".py");
    const program = ["first", "held-out"].map((set) => join(here, set, name, "program.py")).find(existsSync);
    const before = await adviceOn(program);
    const after = await adviceOn(join(here, "fixed", twin));
    const [best] = before.findings;
    const predicted = best
      ? `${best.kind} saves ${best.isUpperBound ? "at most " : ""}${best.savesMs} ms`
      : "no finding";
    const [was, is] = [before.time.totalMs, after.time.totalMs];
    const left = after.findings.map(({ kind }) => kind).join(", ") || "none";
    console.log(`${name}: ${predicted}; Spark saved ${was - is} ms (${was} to ${is}). Findings left: ${left}.`);
  }
} finally {
  rmSync(work, { recursive: true });
}
