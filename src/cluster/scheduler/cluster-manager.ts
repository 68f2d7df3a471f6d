import type { Future } from "../../support/future.ts";

/** What a driver can ask of whoever starts its executors. Each gives whether the request was accepted. */
export interface ClusterManager {
  /** Sets how many executors the application may have. A lower total kills none. */
  requestTotal(total: number): Future<boolean>;
  /** They are replaced, unless the total was lowered first. */
  kill(executorIds: readonly string[]): Future<boolean>;
}
