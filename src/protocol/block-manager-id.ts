import { caseClassHash, stringHash } from "./jvm.ts";

export const DRIVER = "driver";
export const SHUFFLE_SERVICE_PORT = 7337;

export interface BlockManagerId {
  readonly executorId: string;
  readonly host: string;
  readonly port: number;
  /** Spark's topologyInfo. */
  readonly rack: string | null;
  readonly hashCode: number;
}

export function blockManagerId(
  executorId: string,
  host: string,
  port: number,
  rack: string | null = null,
): BlockManagerId {
  const rackHash = rack === null ? stringHash("None") : caseClassHash(stringHash("Some"), stringHash(rack));
  const hashCode = [stringHash(host), port, rackHash].reduce(
    (hash, part) => (Math.imul(hash, 41) + part) | 0,
    stringHash(executorId),
  );
  return { executorId, host, port, rack, hashCode };
}

export const sameManager = (a: BlockManagerId, b: BlockManagerId): boolean =>
  a === b ||
  (a.hashCode === b.hashCode &&
    a.executorId === b.executorId &&
    a.host === b.host &&
    a.port === b.port &&
    a.rack === b.rack);

/** The shuffle service on an executor's host is listed under that executor's id, and with no rack. */
export const shuffleServiceOf = (id: BlockManagerId): BlockManagerId =>
  blockManagerId(id.executorId, id.host, SHUFFLE_SERVICE_PORT);

export const isShuffleService = (id: BlockManagerId): boolean => id.port === SHUFFLE_SERVICE_PORT;

export const locationName = (id: BlockManagerId): string =>
  isShuffleService(id) && !sameManager(id, FALLBACK_ID) ? `${id.executorId}/shuffle-service` : id.executorId;

/** Stands for spark.storage.decommission.fallbackStorage.path wherever a location is needed. */
export const FALLBACK_ID = blockManagerId("fallback", "remote", SHUFFLE_SERVICE_PORT);

/** The driver's answer to a block manager that may not register again. */
export const INVALID_EXECUTOR_ID = "invalid";
