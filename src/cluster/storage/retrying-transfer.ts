import { attempt, type Procedure, RpcFailure } from "../../support/future.ts";
import type { Request } from "../rpc/envelope.ts";
import type { BlockManager } from "./block-manager.ts";

interface Transfer<T> {
  again(): Request<T>;
  /** The executor whose death makes further attempts pointless. */
  readonly holder: string | null;
  isWanted?(): boolean;
}

/**
 * Spark's RetryingBlockTransferor. A refusal is final. Only an attempt that cannot connect asks the driver whether the
 * holder is dead, so one that is silent, or dies during the transfer, is always tried again.
 */
export function* retryTransfer<T>(
  { env, master, platform }: BlockManager,
  first: Request<T>,
  transfer: Transfer<T>,
): Procedure<T> {
  const { holder } = transfer;
  for (let retries = 0, request = first; ; retries++, request = transfer.again()) {
    const outcome = yield* attempt(request);
    if (!(outcome instanceof RpcFailure)) return outcome;
    if (outcome.kind === "refused") throw outcome;
    if (holder !== null && request.couldNotConnect) {
      const isAlive = yield* attempt(env.ask(master, "IsExecutorAlive", { executorId: holder }));
      if (isAlive === false) throw outcome;
    }
    if (retries >= platform.conf.maxFetchRetries || transfer.isWanted?.() === false) throw outcome;
    yield* env.sleep(platform.conf.fetchRetryWaitMs);
  }
}
