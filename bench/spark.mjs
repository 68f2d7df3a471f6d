// Real Spark's side of the ratios. It needs Java; see test/reference/README.md.
import { appendFileSync, existsSync, mkdirSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { DIR, exec, inRepo } from "./measure.mjs";

const reference = (main, args) => exec(inRepo("test/reference/run"), args, { stdout: "pipe", env: { MAIN: main } });

const lastTime = ({ stdout, stderr }) => Number([...(stdout + stderr).matchAll(/ (\d+) ms$/gm)].at(-1)[1]);

/** Milliseconds for the commands alone, in a JVM that has run `warmUp`. Writes Spark's answers beside the script. */
export const sparkScript = (warmUp, script) => lastTime(reference("Reference", [warmUp, script]));

export const historyServer = (log) => lastTime(reference("Replay", [log, log, log]));

/** A real event log of 50,000 tasks. It takes a minute to make, so it is kept. */
export function realLog() {
  const folder = join(process.env.XDG_CACHE_HOME ?? join(homedir(), ".cache"), "blockctl-reference", "bench-log");
  const finished = () =>
    existsSync(folder) && readdirSync(folder, { recursive: true }).some((name) => /appstatus_[\w-]+$/.test(name));
  if (!finished()) {
    rmSync(folder, { recursive: true, force: true });
    mkdirSync(folder, { recursive: true });
    reference("MakeLog", [folder, "25"]);
  }
  return join(folder, readdirSync(folder)[0]);
}

/** Needs the zstd program. */
export function linesOf(log) {
  const parts = readdirSync(log).filter((name) => name.startsWith("events_"));
  const plain = join(DIR, "plain-log");
  exec("sh", ["-c", 'zstd -dc "$@" > "$0"', plain, ...parts.toSorted().map((name) => join(log, name))]);
  return readFileSync(plain, "utf8").trimEnd().split("\n");
}

/** The log's jobs `times` over, under new ids. Each round first unpersists what the last one left. */
export function repeatedLog(lines, times) {
  const path = join(DIR, `log-${times}`);
  const start = lines.findIndex((line) => line.includes("SparkListenerJobStart"));
  const jobs = lines.slice(start, -1).join("\n");
  const steps = { "Task ID": 1e6, Time: 1e6 };
  appendFileSync(path, `${lines.slice(0, start).join("\n")}\n`);
  for (let round = 0; round < times; round++) {
    const shifted = jobs.replace(
      /((Task ID|Time)(?=":\d{13})":|(Task ID)":|(?:Job|Stage|RDD) ID":|IDs":\[|"rdd_|"broadcast_)(\d+)/g,
      (_, head, time, task, id) => `${head}${Number(id) + round * (steps[time ?? task] ?? 100)}`,
    );
    for (let rdd = (round - 1) * 100; rdd >= 0 && rdd < round * 100; rdd++)
      appendFileSync(path, `{"Event":"SparkListenerUnpersistRDD","RDD ID":${rdd}}\n`);
    appendFileSync(path, `${shifted}\n`);
  }
  appendFileSync(path, `${lines.at(-1)}\n`);
  return path;
}

/** From the logged start and end of each job. */
export function sparkTasksPerSecond(lines) {
  const sum = (event, field) =>
    lines.filter((line) => line.startsWith(`{"Event":"${event}"`)).reduce((total, line) => total + field(line), 0);
  const ms =
    sum("SparkListenerJobEnd", (line) => JSON.parse(line)["Completion Time"]) -
    sum("SparkListenerJobStart", (line) => JSON.parse(line)["Submission Time"]);
  return (sum("SparkListenerTaskEnd", () => 1) / ms) * 1000;
}
