import type { Procedure } from "../../support/future.ts";
import type { RpcEnv } from "../rpc/rpc-env.ts";

const WORKER_LOST = 255;

type Exit = (code: number, why: string) => void;

/** Spark's WorkerWatcher: a process that a worker has started exits when its connection to that worker closes. */
export function exitWithWorker(child: RpcEnv, exit: Exit): void {
  child.spawn("exiting after its worker", shutDown(child, exit));
}

/** A JVM takes a moment to exit, so a master that is there has told the driver of the loss by then. */
function* shutDown(child: RpcEnv, exit: Exit): Procedure<void> {
  yield* child.sleep(0);
  exit(WORKER_LOST, "its connection to its worker closed");
}
