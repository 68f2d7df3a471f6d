// Spark SQL's listener events. Vendors reshape them freely, so one that cannot be read is passed over.

import type { ListenerEvent, PlanInfo } from "../../protocol/listener.ts";
import { isId, items, type Json, part } from "../fields.ts";
import type { Clock } from "./json.ts";
import { description, failure, isLibraryCall } from "./labels.ts";
import { outlineOf } from "./plan-outline.ts";

const PREFIX = "org.apache.spark.sql.execution.ui.SparkListener";

/** Where the node has no name, or a vendor's, a broadcast is known by a metric that nothing else has. */
function broadcastSizeIdsIn(list: unknown, nodeName?: unknown): number[] {
  const metrics = items(list).map(part);
  const named = (start: string): Json[] =>
    metrics.filter(({ name }) => typeof name === "string" && name.startsWith(start));
  const isBroadcast = nodeName === "BroadcastExchange" || named("time to broadcast").length > 0;
  return isBroadcast
    ? named("data size")
        .map(({ accumulatorId }) => accumulatorId)
        .filter(isId)
    : [];
}

function planInfo(root: unknown): PlanInfo {
  const nodes = [part(root)];
  for (const { children } of nodes) for (const child of items(children)) nodes.push(part(child));
  return {
    broadcastSizeIds: nodes.flatMap(({ metrics, nodeName }) => broadcastSizeIdsIn(metrics, nodeName)),
    outline: outlineOf(root),
  };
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
        byLibrary: isLibraryCall(event.details),
        plan: planInfo(event.sparkPlanInfo),
      };
    case "SQLAdaptiveExecutionUpdate":
      return { type: "SQLAdaptiveExecutionUpdate", time: clock(), executionId, plan: planInfo(event.sparkPlanInfo) };
    // The plan of a subquery or a cached table comes as a bare list, in which a shuffle's size is harmless: only tasks report it.
    case "SQLAdaptiveSQLMetricUpdates": {
      const plan = { broadcastSizeIds: broadcastSizeIdsIn(event.sqlPlanMetrics), outline: null };
      return { type: "SQLAdaptiveExecutionUpdate", time: clock(), executionId, plan };
    }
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
