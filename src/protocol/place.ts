// What a user can find in their own source, as far as a log shows it.

/** Of a job, or of the operation that made an RDD. */
export interface Place {
  /** As given to setJobDescription. */
  readonly description: string | null;
  /** Such as `collect`. */
  readonly operation: string | null;
  /** Such as `etl.py:20`. PySpark gives none for `count`, `show` and writes. */
  readonly line: string | null;
}

/** What a cached DataFrame computes. */
export interface QueryOutline {
  readonly operator: "join" | "aggregation" | "window" | null;
  /** The tables, files and folders that it reads. */
  readonly sources: readonly string[];
}

export interface RddOrigin {
  /** The table or view that it caches. */
  readonly table: string | null;
  readonly query: QueryOutline | null;
  /** As given to setName, or the file that it reads. */
  readonly givenName: string | null;
  readonly place: Place;
  /** Whether the place is only that of the first job to use it. */
  readonly byFirstUse: boolean;
}

/** These sample their input in a job of their own before they sort it, as a query does within its execution. */
export const SAMPLES = /^(sortByKey|sortBy|RangePartitioner) at /;

/** Frames of the JVM, of py4j and of Spark's own threads, which stand where the user's line should. */
const NOT_A_LINE =
  /:0$|^<unknown>|^(?:NativeMethodAccessorImpl|DirectMethodHandleAccessor|CompletableFuture|ThreadPoolExecutor|FutureTask|Thread|Gateway|PythonRDD|SerDeUtil)\./;

/** Reads Spark's short call site, such as `collect at /jobs/etl.py:20`. Undefined for any other text. */
export function readCallSite(text: string | null): Omit<Place, "description"> | undefined {
  const [, operation = "", path] = /^(\S+) at (.+:-?\d+)$/.exec(text ?? "") ?? [];
  if (path === undefined) return undefined;
  const line = path.slice(Math.max(path.lastIndexOf("/"), path.lastIndexOf("\\")) + 1);
  const isSparksOwn = /^(?:\$anonfun|run$|RDD$|apply$)/.test(operation);
  return { operation: isSparksOwn ? null : operation, line: NOT_A_LINE.test(line) ? null : line };
}
