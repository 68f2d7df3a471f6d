import type { ClusterState } from "./cluster.ts";
import { emptyRecoveryStore } from "./deploy/master-state.ts";
import { emptyJobLog } from "./scheduler/job-log.ts";
import { emptyGraph } from "./scheduler/rdd-graph.ts";

/** Brings a snapshot of format 1, which had no masters, workers or jobs, up to date. */
export function upgrade(state: ClusterState): ClusterState {
  if (state.masters !== undefined) return state;
  Object.assign(state.shared, { recovery: emptyRecoveryStore() });
  for (const { driver } of state.apps) {
    Object.assign(driver, {
      graph: emptyGraph(),
      jobLog: emptyJobLog(),
      reviving: false,
      client: null,
      allocation: null,
      ended: null,
    });
    driver.tracker.epoch = 0;
    for (const executor of driver.executors.values())
      Object.assign(executor, {
        pendingLossReason: false,
        workerHost: null,
        idleSince: state.network.now,
        shuffleIds: new Set(),
      });
  }
  return { ...state, masters: [], workers: [] };
}
