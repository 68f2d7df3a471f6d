import type { Trigger } from "../../protocol/trigger.ts";
import { Future } from "../../support/future.ts";
import { formatDuration } from "../../support/units.ts";
import type { Job, Network } from "./network.ts";
import type { RpcEnv } from "./rpc-env.ts";
import type { Turn } from "./turn.ts";

/** A future that resolves after a time. Resolving it earlier cancels it. */
export class Alarm extends Future<void> implements Job {
  readonly cause: Trigger;

  constructor(
    network: Network,
    readonly env: RpcEnv | undefined,
    private readonly delayMs: number,
    turn?: Turn,
    order?: number,
  ) {
    super();
    this.cause = network.cause;
    network.schedule(network.now + delayMs, this, turn, order);
  }

  override get awaited(): string {
    return `${formatDuration(this.delayMs)} to pass`;
  }

  run(): void {
    this.resolve();
  }
}
