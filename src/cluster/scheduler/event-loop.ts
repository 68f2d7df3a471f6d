import type { Trigger } from "../../protocol/trigger.ts";
import { attempt, type Procedure, RpcFailure } from "../../support/future.ts";
import type { RpcEnv } from "../rpc/rpc-env.ts";

const IN_LOOP = { kind: "local", procedure: "in the DAGScheduler's event loop" } as const;

/** A handler that has to wait returns a procedure, which holds up the loop until it ends. */
type Handler = () => Procedure<void> | void;

interface Owner {
  /** Called when the last event has been handled. */
  onIdle(): void;
  onFailure(failure: RpcFailure): void;
}

/** Spark's DAGSchedulerEventProcessLoop: one event at a time, and never within the step that posted it. */
export class EventLoop {
  private readonly events: { readonly handle: Handler; readonly cause: Trigger }[] = [];
  private busy = false;

  constructor(
    private readonly env: RpcEnv,
    private readonly owner: Owner,
  ) {}

  get isIdle(): boolean {
    return !this.busy;
  }

  post(handle: Handler): void {
    this.events.push({ handle, cause: this.env.network.cause });
    this.wake();
  }

  /** Has `onIdle` called soon, even if no event comes. */
  wake(): void {
    if (this.busy) return;
    this.busy = true;
    this.drainSoon();
  }

  private drainSoon(): void {
    this.env.network.enqueue(this.env.job(() => this.env.during(IN_LOOP, () => this.drain())));
  }

  private drain(): void {
    const { env, events } = this;
    for (let event; (event = events.shift()); ) {
      env.network.cause = event.cause;
      const rest = event.handle();
      if (rest) return void env.spawn("scheduling stages", this.finish(rest));
    }
    this.busy = false;
    this.owner.onIdle();
  }

  private *finish(rest: Procedure<void>): Procedure<void> {
    const failure = yield* attempt(rest);
    if (failure instanceof RpcFailure) this.owner.onFailure(failure);
    this.drainSoon();
  }
}
