import { Future } from "../../support/future.ts";
import type { RpcEnv } from "./rpc-env.ts";

/** Java's wait and notifyAll. A waiter checks its condition again when it wakes. */
export class Monitor {
  private waiters: Future<void>[] = [];

  constructor(private readonly env: RpcEnv) {}

  wait(awaited: string): Future<void> {
    const future = new Future<void>(awaited);
    this.waiters.push(future);
    return future;
  }

  notifyAll(): void {
    if (this.waiters.length === 0) return;
    // Through the queue, so that the notifier finishes its own step first.
    for (const waiter of this.waiters.splice(0)) this.env.network.enqueue(this.env.job(() => waiter.resolve()));
  }
}
