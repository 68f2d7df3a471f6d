// Spark SQL's listener events. Vendors reshape them freely, so one that cannot be read is passed over.

import type { ListenerEvent, PlanInfo } from "../../protocol/listener.ts";
import type { Json } from "../fields.ts";
import type { Clock } from "./json.ts";
import { description, failure } from "./labels.ts";
import { part } from "./task-metrics.ts";

const PREFIX = "org.apache.spark.sql.execution.ui.SparkListener";

export const isId = (value: unknown): value is number => Number.isSafeInteger(value) && (value as number) >= 0;

const items = (value: unknown): readonly unknown[] => (Array.isArray(value) ? value : []);

function planInfo(root: unknown): PlanInfo {
  const broadcastSizeIds: number[] = [];
  const nodes = [part(root)];
  for (const { nodeName, children, metrics } of nodes) {
    for (const child of items(children)) nodes.push(part(child));
    if (typeof nodeName !== "string" || !nodeName.includes("BroadcastExchange")) continue;
    for (const { name, accumulatorId } of items(metrics).map(part))
      if (typeof name === "string" && name.startsWith("data size") && isId(accumulatorId))
        broadcastSizeIds.push(accumulatorId);
  }
  return { broadcastSizeIds };
}

const isUpdate = (pair: unknown): pair is [number, number] => Array.isArray(pair) && isId(pair[0]) && isId(pair[1]);

export function readSqlEvent(type: string, event: Json, clock: Clock): ListenerEvent | undefined {
  const { executionId, rootExecutionId } = event;
  if (!type.startsWith(PREFIX) || !isId(executionId)) return undefined;
  switch (type.slice(PREFIX.length)) {
    case "SQLExecutionStart":
      return {
        type: "SQLExecutionStart",
        time: clock(event.time),
        executionId,
        rootExecutionId: isId(rootExecutionId) ? rootExecutionId : executionId,
        description: description(event.description),
        plan: planInfo(event.sparkPlanInfo),
      };
    case "SQLAdaptiveExecutionUpdate":
      return { type: "SQLAdaptiveExecutionUpdate", time: clock(), executionId, plan: planInfo(event.sparkPlanInfo) };
    case "SQLExecutionEnd":
      return { type: "SQLExecutionEnd", time: clock(event.time), executionId, error: failure(event.errorMessage) };
    case "DriverAccumUpdates":
      return {
        type: "DriverAccumUpdates",
        time: clock(),
        executionId,
        updates: items(event.accumUpdates).filter(isUpdate),
      };
    default:
      return undefined;
  }
}
