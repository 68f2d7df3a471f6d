import type { Trigger } from "../../protocol/trigger.ts";
import { Future, type Procedure, RpcFailure } from "../../support/future.ts";
import type { Job, Network } from "./network.ts";
import type { RpcEnv } from "./rpc-env.ts";

/** A running procedure, which stands for one of Spark's threads. It is also the future of its own result. */
export class Fiber<T> extends Future<T> implements Job {
  readonly cause: Trigger;
  private blockedOn: Future<unknown> | undefined = undefined;

  constructor(
    private readonly network: Network,
    /** Undefined for a command's own procedure, which no fault can pause or kill. */
    readonly env: RpcEnv | undefined,
    readonly name: string,
    private readonly procedure: Procedure<T>,
  ) {
    super();
    this.cause = network.cause;
  }

  override get awaited(): string {
    return this.env?.state.paused ? `${this.env.node}, which is paused` : (this.blockedOn?.awaited ?? "its turn");
  }

  start(): this {
    if (this.env?.alive === false) this.fail(new RpcFailure("unreachable", `${this.env.node} is no longer running`));
    else this.env?.fibers.push(this);
    this.wake();
    return this;
  }

  wake(): void {
    this.network.dispatch(this);
  }

  run(): void {
    let step: IteratorResult<Future<unknown>, T>;
    try {
      step = this.procedure.next();
    } catch (error) {
      if (!(error instanceof RpcFailure)) throw error;
      this.leave();
      this.fail(error);
      return;
    }
    if (step.done) {
      this.leave();
      this.resolve(step.value);
    } else {
      this.blockedOn = step.value;
      step.value.whenDone(this);
    }
  }

  private leave(): void {
    const fibers = this.env?.fibers;
    if (fibers?.at(-1) === this) fibers.pop();
    else if (fibers?.includes(this)) fibers.splice(fibers.indexOf(this), 1);
  }
}
