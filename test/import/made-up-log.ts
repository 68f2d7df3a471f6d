// Small event logs in Spark's format, whose truth is known because the test states it.
import { MiB } from "../support/cluster.ts";
import { loadEvents } from "./recordings.ts";

const TASK_MS = 1000;

const storageLevel = (name) => ({
  "Use Disk": name.includes("DISK"),
  "Use Memory": name.includes("MEMORY"),
  "Use Off Heap": false,
  Deserialized: name.includes("MEMORY") && !name.includes("SER"),
  Replication: name.endsWith("_2") ? 2 : 1,
});

/** An RDD that reads its parents one to one. With none it reads nothing, unless its name is that of a file's reader. */
export function rdd(id, { from = [], partitions = 1, level = "MEMORY_ONLY", name = "" } = {}) {
  const usualName = ["ParallelCollectionRDD", "MapPartitionsRDD"][from.length] ?? "ZippedPartitionsRDD2";
  const info = {
    "RDD ID": id,
    Name: name || usualName,
    "Parent IDs": from.map((parent) => parent.id),
    "Storage Level": storageLevel(level),
    "Number of Partitions": partitions,
  };
  return { id, lineage: [...new Set([info, ...from.flatMap((parent) => parent.lineage)])] };
}

/** A log without block updates. Its executors are numbered from 0, and have a host each. */
export function madeUpLog({ executors = 1, cores = 1, memory = 100 * MiB, settings = {} } = {}) {
  const events = [];
  const post = (type, fields) => void events.push({ Event: `SparkListener${type}`, ...fields });
  const manager = (id) => ({ "Executor ID": String(id), Host: `host-${id}`, Port: 40_000 });
  let [time, jobs, tasks] = [1_700_000_000_000, 0, 0];

  function runTask(
    stage,
    index,
    {
      on = 0,
      partition = index,
      read = 0,
      records = Math.min(read, 1),
      execution = 0,
      ms = TASK_MS,
      type = "ResultTask",
    },
  ) {
    const info = {
      "Task ID": tasks++,
      Index: index,
      Attempt: 0,
      "Partition ID": partition,
      "Launch Time": time,
      "Executor ID": String(on),
      Host: manager(on).Host,
      Locality: "PROCESS_LOCAL",
    };
    post("TaskStart", { ...stage, "Task Info": info });
    time += ms;
    post("TaskEnd", {
      ...stage,
      "Task Type": type,
      "Task End Reason": { Reason: "Success" },
      "Task Info": { ...info, "Finish Time": time },
      "Task Metrics": {
        "Executor Run Time": ms,
        "Peak Execution Memory": execution,
        "Peak On Heap Execution Memory": execution,
        "Input Metrics": { "Bytes Read": read, "Records Read": records },
      },
    });
  }

  /** A job of one stage, whose tasks run one after another. `read` is a task's Bytes Read. */
  function job({ lineage, action = "count", properties = {} }, ...itsTasks) {
    const id = jobs++;
    const stage = { "Stage ID": id, "Stage Attempt ID": 0 };
    const info = {
      ...stage,
      "Stage Name": `${action} at job.py:1`,
      "Number of Tasks": itsTasks.length,
      "RDD Info": lineage,
      "Parent IDs": [],
      "Submission Time": time,
    };
    post("JobStart", {
      "Job ID": id,
      "Submission Time": time,
      "Stage Infos": [info],
      "Stage IDs": [id],
      Properties: properties,
    });
    post("StageSubmitted", { "Stage Info": info });
    for (const [index, task] of itsTasks.entries()) runTask(stage, index, task);
    post("StageCompleted", { "Stage Info": { ...info, "Completion Time": time } });
    post("JobEnd", { "Job ID": id, "Completion Time": time, "Job Result": { Result: "JobSucceeded" } });
  }

  /** A job whose map stages share the cores of executor 0, first come first served. Each side is an RDD and its tasks' times. */
  function join({ lineage: [top] }, sides) {
    const id = jobs++;
    const infoOf = (at, rdds, count, parents) => ({
      "Stage ID": id + at,
      "Stage Attempt ID": 0,
      "Stage Name": "join at job.py:1",
      "Number of Tasks": count,
      "RDD Info": rdds,
      "Parent IDs": parents,
    });
    const maps = sides.map(([{ lineage }, times], at) => infoOf(at, lineage, times.length, []));
    const ids = maps.map((info) => info["Stage ID"]);
    const last = infoOf(maps.length, [top], 1, ids);
    const submit = (info) => post("StageSubmitted", { "Stage Info": { ...info, "Submission Time": time } });
    const complete = (info) => post("StageCompleted", { "Stage Info": { ...info, "Completion Time": time } });
    const run = (info, index, task) => runTask({ "Stage ID": info["Stage ID"], "Stage Attempt ID": 0 }, index, task);
    post("JobStart", {
      "Job ID": id,
      "Submission Time": time,
      "Stage Infos": [...maps, last],
      "Stage IDs": [...ids, last["Stage ID"]],
    });
    maps.forEach(submit);
    const freeAt = Array(cores).fill(time);
    for (const [at, [, times]] of sides.entries())
      for (const [index, ms] of times.entries()) {
        time = Math.min(...freeAt);
        freeAt[freeAt.indexOf(time)] += ms;
        run(maps[at], index, { ms, type: "ShuffleMapTask" });
      }
    const ofTasks = events.splice(events.findLastIndex(({ Event }) => Event.endsWith("StageSubmitted")) + 1);
    const timeOf = ({ "Task Info": info }) => info["Finish Time"] ?? info["Launch Time"];
    events.push(...ofTasks.sort((a, b) => timeOf(a) - timeOf(b)));
    time = Math.max(...freeAt);
    maps.forEach(complete);
    submit(last);
    run(last, 0, {});
    complete(last);
    post("JobEnd", { "Job ID": id, "Completion Time": time, "Job Result": { Result: "JobSucceeded" } });
  }

  /** Between two jobs, and a minute from each. */
  function lose(id, reason) {
    time += 60_000;
    post("ExecutorRemoved", { Timestamp: time, "Executor ID": String(id), "Removed Reason": reason });
    post("BlockManagerRemoved", { Timestamp: time, "Block Manager ID": manager(id) });
    time += 60_000;
  }

  post("LogStart", { "Spark Version": "4.1.2" });
  post("EnvironmentUpdate", { "Spark Properties": { "spark.master": "spark://master:7077", ...settings } });
  post("ApplicationStart", { "App Name": "made-up", "App ID": "app-1", Timestamp: time });
  for (let id = 0; id < executors; id++) {
    const added = { Timestamp: time, "Executor ID": String(id) };
    post("ExecutorAdded", { ...added, "Executor Info": { Host: manager(id).Host, "Total Cores": cores } });
    post("BlockManagerAdded", { Timestamp: time, "Block Manager ID": manager(id), "Maximum Memory": memory });
  }
  const load = () => loadEvents([...events, { Event: "SparkListenerApplicationEnd", Timestamp: time }]);
  const wait = (ms) => void (time += ms);
  return { job, join, wait, lose, load, events };
}

export const DECOMMISSIONING = { "spark.decommission.enabled": "true", "spark.storage.decommission.enabled": "true" };
export const [DECOMMISSIONED, CRASHED] = [
  "Executor decommission: Finished decommissioning",
  "Command exited with code 137",
];
