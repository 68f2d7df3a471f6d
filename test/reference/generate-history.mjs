#!/usr/bin/env node
// generate-history.mjs DIR COUNT SEED: writes COUNT scripts with faults to DIR, for history.mjs.
// They are those of the other layers in turn, and a kind of its own in which anything may strike a running job.
import { execFileSync } from "node:child_process";
import { copyFileSync, mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename, join } from "node:path";
import { fileURLToPath } from "node:url";
import { scriptsIn } from "./answers.mjs";
import { mix } from "./mix.mjs";

const [dir, count, seed] = [process.argv[2], Number(process.argv[3]), Number(process.argv[4])];

const LEVELS = ["MEMORY_ONLY", "MEMORY_ONLY_2", "MEMORY_AND_DISK", "MEMORY_AND_DISK_SER_2", "DISK_ONLY", "OFF_HEAP"];

function storm(state) {
  const int = (low, high) => low + ((state = (state + 0x9e3779b9) | 0), mix(state) % (high - low + 1));
  const pick = (items) => items[int(0, items.length - 1)];
  const executor = () => `e${int(1, 5)}`;
  const join = (id) => `register-executor ${id} --host h${int(1, 3)} --cores ${int(1, 3)} --memory 24m --off-heap 16m`;
  const shape = () => `--size ${int(1, 5)}m,${int(500, 4000)}k --task-time ${int(100, 4000)}ms,${int(100, 9000)}ms`;
  const lines = [
    ...(int(0, 2) === 0 ? ["set spark.shuffle.service.enabled true"] : []),
    ...[1, 2, 3, 4, 5].map((number) => join(`e${number}`)),
    `create-rdd 1 --partitions ${int(4, 12)} ${shape()} --name "source <1>"`,
    `persist 1 --level ${pick(LEVELS)}`,
    `create-rdd 2 --shuffle 1 --partitions ${int(2, 8)} ${shape()}`,
    `persist 2 --level ${pick(LEVELS)}`,
    `create-rdd 3 --shuffle 2 --partitions ${int(2, 8)} ${shape()} --execution-memory ${int(1, 30)}m`,
  ];
  const faults = [
    () => `kill-executor ${executor()}`,
    () => `kill-host h${int(1, 3)}`,
    () => `decommission ${executor()}`,
    () => `remove-executor ${executor()}`,
    () => `pause ${executor()}`,
    () => join(executor()),
    () => join(`e${int(6, 9)}`),
    () => `remove-block rdd_${int(1, 2)}_${int(0, 3)}`,
    () => `put-block rdd_9_${int(0, 3)} --on ${executor()} --size ${int(1, 9)}m --level ${pick(LEVELS)}`,
    () => `unpersist ${int(1, 2)}`,
    () => `persist ${int(1, 2)} --level ${pick(LEVELS)}`,
    () => "undo",
  ];
  for (let round = int(3, 6); round > 0; round--) {
    lines.push(`run-job ${int(1, 3)} --no-wait`, `advance ${int(1, 9000)}ms`, pick(faults)());
    if (int(0, 1)) lines.push(`advance ${int(1, 200)}s`);
  }
  return [...lines, join("e10"), "advance 30m"].join("\n");
}

mkdirSync(dir, { recursive: true });
const others = ["generate.mjs", "generate-jobs.mjs", "generate-scheduler.mjs", "generate-standalone.mjs"];
const share = Math.floor(count / 6);
for (const generator of share > 0 ? others : []) {
  const scratch = mkdtempSync(join(tmpdir(), "blockctl-history-"));
  execFileSync(process.execPath, [fileURLToPath(new URL(generator, import.meta.url)), scratch, `${share}`, `${seed}`]);
  const scripts = scriptsIn(scratch);
  for (let index = 0; index < share; index++) {
    const script = scripts[Math.floor((index * scripts.length) / share)];
    copyFileSync(script, join(dir, basename(script)));
  }
  rmSync(scratch, { recursive: true });
}
for (let index = 0; index < count - share * others.length; index++)
  writeFileSync(join(dir, `storm-${seed}-${index}.blk`), `${storm(mix(seed + index * 7919))}\n`);
