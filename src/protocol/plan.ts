// What is kept of a query's plan: enough to tell when two queries do the same work. Expressions are kept only as digests.

/** The names of the node that reads a cached table, in a plan and in an RDD's scope. */
export const READS_TABLE = /^(?:InMemoryTableScan|Scan In-memory table)/;

export type Operator = "join" | "aggregation" | "window" | "udf";

/** A scan, or an operator with all that is below it. */
export interface Operation {
  /** Null for work that is not worth a cache of its own, such as a scan. */
  readonly operator: Operator | null;
  /** Alike for the same work on the same input, whatever the optimizer pruned or pushed down. */
  readonly signature: string;
  /** The conditions below it that could as well be applied to its result. */
  readonly filters: readonly string[];
  /** The functions that it computes, of which a query keeps those that it needs. */
  readonly functions: readonly string[];
  /** The conditions, and the new columns, between it and the next operation. */
  readonly laterFilters: readonly string[];
  readonly laterColumns: readonly string[];
  /** Whether it is the last operation of a cached plan, or one before that. */
  readonly cached: "result" | "input" | null;
  /** The names of its tables, files and folders. */
  readonly sources: readonly string[];
  /** The names of its keys, or of its UDFs. */
  readonly names: readonly string[];
}

export interface PlanOutline {
  /** Inputs first. Each has a range of `metricIds`: those of its own nodes and all below. */
  readonly operations: readonly { readonly operation: Operation; readonly from: number; readonly to: number }[];
  readonly metricIds: readonly number[];
  /** The name of the table or folder that it writes. */
  readonly target: string | null;
}
