import { nodeAt } from "../../protocol/message.ts";
import type { Trigger } from "../../protocol/trigger.ts";
import { Future, RpcFailure } from "../../support/future.ts";
import { formatDuration } from "../../support/units.ts";
import type { Job } from "./network.ts";
import type { RpcEnv } from "./rpc-env.ts";

export type EnvelopeKind = "send" | "ask" | "reply" | "failure" | "net";

/** One message on its way. Bodies are shared between sender and receiver, so nobody may change one. */
export class Envelope implements Job {
  readonly cause: Trigger;
  /** When the last of its bytes has left the sender; a transfer is lost if the sender dies before that. */
  departsAt = 0;

  constructor(
    readonly kind: EnvelopeKind,
    /** A reply has the name of its request. */
    readonly name: string,
    readonly body: unknown,
    readonly from: RpcEnv,
    /** The receiving process. */
    readonly env: RpcEnv,
    /** The endpoint that receives it, or that answers. */
    readonly endpoint: string,
    readonly request: Request<unknown> | undefined,
    /** Bytes that take time at the set bandwidth. */
    readonly bytes: number,
  ) {
    this.cause = from.network.cause;
  }

  get isAnswer(): boolean {
    return this.kind === "reply" || this.kind === "failure";
  }

  get isCutOff(): boolean {
    return this.departsAt > this.from.diedAt;
  }

  run(): void {
    if (this.isCutOff) return;
    if (this.kind === "reply") this.request?.resolve(this.body);
    else if (this.kind === "failure") this.request?.fail(this.body as RpcFailure);
    else this.env.receive(this);
  }
}

/** An ask that waits for its reply. */
export class Request<T> extends Future<T> implements Job {
  readonly cause: Trigger;
  /** When the reply has left. From then on it arrives even if its sender dies. */
  answeredAt = Infinity;
  deadline: number;

  constructor(
    /** The asking process. */
    readonly env: RpcEnv,
    readonly name: string,
    readonly address: string,
    readonly target: RpcEnv | undefined,
    readonly timeoutMs: number,
  ) {
    super();
    this.cause = env.network.cause;
    this.deadline = env.network.now + timeoutMs;
  }

  override get awaited(): string {
    return `the reply to ${this.name} from ${nodeAt(this.address)}`;
  }

  /** Of one that has just failed. A paused process still accepts connections. */
  get couldNotConnect(): boolean {
    return this.target === undefined || this.env.network.isPartitioned(this.env.address, this.address);
  }

  /** The timeout. A transfer pushes the deadline back, because Spark times out only a silent connection. */
  run(): void {
    const { network } = this.env;
    network.unanswered.delete(this);
    if (this.done) return;
    if (network.now < this.deadline) network.arm(this);
    else
      this.fail(
        new RpcFailure(
          "timeout",
          `${this.name} from ${this.env.node} to ${nodeAt(this.address)} timed out: no reply in ${formatDuration(this.timeoutMs)}`,
        ),
      );
  }
}
