import type { Procedure } from "../../support/future.ts";
import type { Platform, Process } from "../platform.ts";

const WORKER_LOST = 255;

/** Spark's WorkerWatcher: a process that a worker has started exits when its connection to that worker closes. */
export function exitWithWorker(platform: Platform, child: Process): void {
  child.env.spawn("exiting after its worker", shutDown(platform, child));
}

/** A JVM takes a moment to exit, so a master that is there has told the driver of the loss by then. */
function* shutDown(platform: Platform, child: Process): Procedure<void> {
  yield* child.env.sleep(0);
  platform.exit(child, WORKER_LOST, "its connection to its worker closed");
}
