// An application's events as a log that Spark's History Server opens.

import { existsSync, rmSync } from "node:fs";
import { join } from "node:path";
import type { Identity, Log } from "../../analysis/spark-ui.ts";
import { type ListenerEvent, USER } from "../../protocol/listener.ts";
import { epochOf } from "../../protocol/wall-clock.ts";
import { PUT_STAGE } from "../../status/ui/names.ts";
import { emptyStorage, type RddStorage, UiStorage } from "../../status/ui/storage.ts";
import { reportsOf } from "../../status/ui/storage-reports.ts";
import type { Json } from "../fields.ts";
import { isOurs, SIGNATURE, writeOutput } from "../write-output.ts";
import { EventFormatter, stageJson } from "./to-json.ts";

const IN_PROGRESS = ".inprogress";

/** Returns the path of the file. Like Spark's, its name says whether the application has ended. */
export function writeEventLog(folder: string, log: Log): string {
  // The History Server takes what follows a dot for a codec.
  const name = log.identity.id.replace(/[^\w-]/gu, (character) => `_${character.codePointAt(0)?.toString(16)}`);
  const [ended, running] = [join(folder, name), join(folder, name + IN_PROGRESS)];
  const [path, other] = log.events.some(({ type }) => type === "ApplicationEnd") ? [ended, running] : [running, ended];
  writeOutput(path, linesOf(log));
  // The History Server would show either of the two.
  if (existsSync(other) && isOurs(other)) rmSync(other);
  return path;
}

function* linesOf(log: Log): Iterable<string> {
  for (const json of eventsOf(log)) yield `${JSON.stringify(json)}\n`;
}

function* eventsOf(log: Log): Iterable<Json> {
  const formatter = new EventFormatter();
  const putByHand = firstBlocksPutByHand(log.events);
  for (const event of log.events) {
    if (event.type === "ApplicationStart") yield* opening(log.identity, event.time);
    const rdd = putByHand.get(event);
    if (rdd) yield* putStage(log.describeRdd(rdd));
    const json = formatter.format(event);
    if (json) yield json;
  }
}

function* opening({ id, name, sparkVersion, properties, executorResources, taskCpus }: Identity, time: number) {
  const requests = Object.entries(executorResources).map(([resource, amount]) => [
    resource,
    { "Resource Name": resource, Amount: amount, "Discovery Script": "", Vendor: "" },
  ]);
  yield { Event: "SparkListenerLogStart", "Spark Version": sparkVersion, Origin: SIGNATURE };
  yield {
    Event: "SparkListenerResourceProfileAdded",
    "Resource Profile Id": 0,
    "Executor Resource Requests": Object.fromEntries(requests),
    "Task Resource Requests": { cpus: { "Resource Name": "cpus", Amount: taskCpus } },
  };
  yield {
    Event: "SparkListenerEnvironmentUpdate",
    "JVM Information": {},
    "Spark Properties": Object.fromEntries(properties),
    "Hadoop Properties": {},
    "System Properties": {},
    "Metrics Properties": {},
    "Classpath Entries": {},
  };
  yield {
    Event: "SparkListenerApplicationStart",
    "App Name": name,
    "App ID": id,
    Timestamp: epochOf(time),
    User: USER,
  };
}

/** Each RDD is as it came to be in the end, since Spark keeps the first description that it gets. */
function firstBlocksPutByHand(events: readonly ListenerEvent[]): Map<ListenerEvent, RddStorage> {
  const storage = new UiStorage(emptyStorage());
  const found = new Map<ListenerEvent, RddStorage>();
  for (const event of events)
    reportsOf(event, (report) => {
      const rdd = storage.take(report);
      if (rdd) found.set(event, rdd);
    });
  return found;
}

/** A stage that ends without a time of submission counts as skipped. */
function* putStage(rdd: ReturnType<Log["describeRdd"]>): Iterable<Json> {
  const rddInfo = { ...rdd, parentIds: [], callSite: null, scope: null, tableName: null, query: null };
  const stage = { ...PUT_STAGE, attempt: 0, numTasks: 0, submissionTime: null, completionTime: null, parentIds: [] };
  yield { Event: "SparkListenerStageSubmitted", "Stage Info": stageJson({ ...stage, rddInfos: [rddInfo] }) };
  yield { Event: "SparkListenerStageCompleted", "Stage Info": stageJson({ ...stage, rddInfos: [] }) };
}
