import type { ListenerEvent, PlanInfo } from "../protocol/listener.ts";
import type { Operation, PlanOutline } from "../protocol/plan.ts";
import { plainSection, Section } from "../support/snapshot.ts";
import { type Instant, knownBy } from "./instant.ts";

/** One query. Adaptive execution and broadcasts make several jobs of it. */
export interface SqlExecution {
  readonly id: number;
  /** The execution that the user's action started, which is this one unless it is nested. */
  readonly rootId: number;
  /** The job's description if one was set, and otherwise the action's call site. */
  readonly description: string | null;
  /** Whether MLlib or the like started it. */
  readonly byLibrary: boolean;
  /** Of its first plan, each with the stages that ran it or its inputs. */
  readonly operations: readonly { readonly operation: Operation; readonly stageIds: number[] }[];
  /** The name of the table or folder that it writes. */
  readonly target: string | null;
  readonly started: Instant;
  ended: Instant | null;
  error: string | null;
}

/** A table that the driver built for a join, with its size as an executor stores it. */
export interface BroadcastTable extends Instant {
  readonly executionId: number;
  readonly size: number;
}

/** What stays the same when adaptive execution plans again. */
const identityOf = ({ signature, filters, functions }: Operation): string =>
  [signature, ...filters, ...functions].join();

export const emptySqlTable = (): Section<Map<number, SqlExecution>> => plainSection(new Map());

/** Spark's SQLAppStatusListener. Only a log has queries. */
export class SqlTable {
  /** These are not saved: they become steps of the workload. */
  readonly broadcasts: BroadcastTable[] = [];
  private readonly broadcastSizeIds = new Set<number>();
  /** The latest of each running execution. Adaptive execution gives new nodes new accumulators. */
  private readonly outlines = new Map<number, PlanOutline>();

  constructor(private readonly section: Section<Map<number, SqlExecution>>) {}

  get byId(): ReadonlyMap<number, SqlExecution> {
    return this.section.read;
  }

  started(event: ListenerEvent<"SQLExecutionStart">, started: Instant): void {
    const { executionId: id, rootExecutionId: rootId, description, byLibrary, plan } = event;
    this.planned(id, plan);
    if (this.byId.has(id)) return;
    const operations = plan.outline?.operations.map(({ operation }) => ({ operation, stageIds: [] })) ?? [];
    const outline = { byLibrary, operations, target: plan.outline?.target ?? null };
    this.section.write.set(id, { id, rootId, description, ...outline, started, ended: null, error: null });
  }

  planned(executionId: number, { broadcastSizeIds, outline }: PlanInfo): void {
    if (outline) this.outlines.set(executionId, outline);
    for (const id of broadcastSizeIds) this.broadcastSizeIds.add(id);
  }

  stageCompleted(executionId: number, { stageId, metricIds }: ListenerEvent<"StageCompleted">): void {
    const outline = this.outlines.get(executionId);
    if (outline === undefined) return;
    const updated = new Set(metricIds);
    const places = [...outline.metricIds.keys()].filter((at) => updated.has(outline.metricIds[at] as number));
    const ran = outline.operations.filter(({ from, to }) => places.some((at) => from <= at && at < to));
    const identities = new Set(ran.map(({ operation }) => identityOf(operation)));
    for (const { operation, stageIds } of this.section.write.get(executionId)?.operations ?? [])
      if (identities.has(identityOf(operation)) && !stageIds.includes(stageId)) stageIds.push(stageId);
  }

  accumulated({ executionId, updates }: ListenerEvent<"DriverAccumUpdates">, at: Instant): void {
    for (const [id, size] of updates)
      if (size > 0 && this.broadcastSizeIds.has(id)) this.broadcasts.push({ ...at, executionId, size });
  }

  ended({ executionId, error }: ListenerEvent<"SQLExecutionEnd">, ended: Instant): void {
    const execution = this.section.write.get(executionId);
    this.outlines.delete(executionId);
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
