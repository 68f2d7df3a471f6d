import type { ListenerEvent, PlanInfo } from "../protocol/listener.ts";
import { plainSection, Section } from "../support/snapshot.ts";
import { type Instant, knownBy } from "./instant.ts";

/** One query. Adaptive execution and broadcasts make several jobs of it. */
export interface SqlExecution {
  readonly id: number;
  /** The execution that the user's action started, which is this one unless it is nested. */
  readonly rootId: number;
  /** The job's description if one was set, and otherwise the action's call site. */
  readonly description: string | null;
  readonly started: Instant;
  ended: Instant | null;
  error: string | null;
}

/** A table that the driver built for a join, with its size as an executor stores it. */
export interface BroadcastTable extends Instant {
  readonly executionId: number;
  readonly size: number;
}

export const emptySqlTable = (): Section<Map<number, SqlExecution>> => plainSection(new Map());

/** Spark's SQLAppStatusListener. Only a log has queries. */
export class SqlTable {
  /** These are not saved: they become steps of the workload. */
  readonly broadcasts: BroadcastTable[] = [];
  private readonly broadcastSizeIds = new Set<number>();

  constructor(private readonly section: Section<Map<number, SqlExecution>>) {}

  get byId(): ReadonlyMap<number, SqlExecution> {
    return this.section.read;
  }

  started(event: ListenerEvent<"SQLExecutionStart">, started: Instant): void {
    const { executionId: id, rootExecutionId: rootId, description, plan } = event;
    this.planned(plan);
    if (!this.byId.has(id)) this.section.write.set(id, { id, rootId, description, started, ended: null, error: null });
  }

  planned({ broadcastSizeIds }: PlanInfo): void {
    for (const id of broadcastSizeIds) this.broadcastSizeIds.add(id);
  }

  accumulated({ executionId, updates }: ListenerEvent<"DriverAccumUpdates">, at: Instant): void {
    for (const [id, size] of updates)
      if (size > 0 && this.broadcastSizeIds.has(id)) this.broadcasts.push({ ...at, executionId, size });
  }

  ended({ executionId, error }: ListenerEvent<"SQLExecutionEnd">, ended: Instant): void {
    const execution = this.section.write.get(executionId);
    if (execution?.ended === null) Object.assign(execution, { ended, error });
  }

  cutAfter(seq: number): void {
    const executions = this.section.write;
    for (const [id, execution] of executions) {
      if (execution.started.seq > seq) executions.delete(id);
      else if (!knownBy(seq, execution.ended)) Object.assign(execution, { ended: null, error: null });
    }
  }
}
