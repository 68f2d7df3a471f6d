#!/usr/bin/env node
// npm run accuracy:time -- [PATH…]: holds replay's run times against Spark's. A folder that record-timed.mjs has filled
// is predicted under each of its settings. Any other path is an event log, which is replayed under its own.
import { existsSync, readdirSync, readFileSync, statSync } from "node:fs";
import { basename, join, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { createCluster } from "../../dist/library.js";

const given = process.argv.slice(2).map((path) => resolve(process.env.INIT_CWD ?? ".", path));
const kept = ["timed/tuned", "timed/held-out"].map((name) => fileURLToPath(new URL(name, import.meta.url)));

const errorOf = (predicted, real) => Number((100 * (predicted / real - 1)).toFixed(1));

async function imported(log) {
  const cluster = createCluster();
  await cluster.runAsync(`import '${log}'`);
  return cluster;
}

function summarize(rows, column) {
  const sizes = rows.map((row) => Math.abs(row[column])).sort((a, b) => a - b);
  const mean = sizes.reduce((sum, size) => sum + size) / sizes.length;
  console.log(
    `${column}: mean ${mean.toFixed(1)}, median ${sizes[sizes.length >> 1]}, worst ${sizes.at(-1)}, of ${sizes.length}`,
  );
}

async function predictions(folder) {
  const cluster = await imported(join(folder, "log.zstd"));
  // The first run is the logged one.
  const [, ...runs] = JSON.parse(readFileSync(join(folder, "runs.json"), "utf8"));
  return runs.map((run) => {
    const { jobs, executorMs } = cluster.run(`replay ${run.flags}`);
    const spanMs = Math.max(...jobs.map(({ endMs }) => endMs)) - jobs[1].startMs;
    return {
      application: basename(folder),
      flags: run.flags.replaceAll("--conf spark.dynamicAllocation.", ""),
      "run time %": errorOf(spanMs, run.spanMs),
      "executor time %": errorOf(executorMs, run.executorMs),
    };
  });
}

const recordingsIn = (path) =>
  statSync(path).isDirectory()
    ? readdirSync(path).flatMap((name) => (existsSync(join(path, name, "runs.json")) ? join(path, name) : []))
    : [];

const logs = [];
for (const path of given.length > 0 ? given : kept) {
  const rows = [];
  for (const folder of recordingsIn(path)) rows.push(...(await predictions(folder)));
  if (rows.length > 0) {
    console.log(path);
    console.table(rows);
    for (const column of ["run time %", "executor time %"]) summarize(rows, column);
    continue;
  }
  try {
    const { replayedMs, loggedMs } = (await imported(path)).run("replay").fidelity;
    logs.push({ log: basename(path), "run time %": errorOf(replayedMs, loggedMs) });
  } catch (error) {
    console.error(`${basename(path)}: ${error.message}`);
  }
}
if (logs.length > 0) {
  console.table(logs);
  summarize(logs, "run time %");
}
