import type { Body, MessageName, Protocol, Reply } from "../../protocol/message.ts";
import { Future, isProcedure, type Procedure, RpcFailure } from "../../support/future.ts";
import type { Envelope } from "./envelope.ts";
import type { RpcEnv } from "./rpc-env.ts";

/**
 * A handler returns its reply; or a procedure, which holds up the inbox until it ends; or a future, which answers
 * later and holds up nothing, like the work that Spark hands to a thread pool.
 */
type Outcome<T> = T | Procedure<T> | Future<T>;

/** An endpoint's behaviour. A missing handler, a wrong body or a wrong reply fails to compile. */
export interface Endpoint<P extends Protocol, Self> {
  readonly protocol: P;
  readonly receive: {
    readonly [Name in MessageName<P>]: (self: Self, body: Body<P, Name>, envelope: Envelope) => Outcome<Reply<P, Name>>;
  };
  /** The size of a reply that takes time to transfer. */
  readonly replyBytes?: (reply: unknown) => number;
  onStart?(self: Self): void;
  onStop?(self: Self): void;
  onDisconnected?(self: Self, address: string): void;
}

type Handler = (self: unknown, body: unknown, envelope: Envelope) => unknown;

/** Feeds one endpoint its messages, one at a time. */
export class Inbox {
  readonly waiting: Envelope[] = [];
  /** The message whose handler is waiting for something. */
  current: Envelope | undefined = undefined;
  /** The procedure of that handler. */
  handling: Future<unknown> | undefined = undefined;
  private readonly handlers: Readonly<Record<string, Handler>>;

  constructor(
    private readonly env: RpcEnv,
    readonly endpoint: Endpoint<Protocol, unknown>,
    readonly self: unknown,
  ) {
    this.handlers = endpoint.receive as Record<string, Handler>;
  }

  post(envelope: Envelope): void {
    if (this.current === undefined) return this.process(envelope);
    this.env.took("inboxBusy");
    this.waiting.push(envelope);
  }

  private process(envelope: Envelope): void {
    if (envelope.kind === "net") return this.endpoint.onDisconnected?.(this.self, envelope.from.address);
    let outcome: unknown;
    try {
      outcome = (this.handlers[envelope.name] as Handler)(this.self, envelope.body, envelope);
    } catch (error) {
      if (!(error instanceof RpcFailure)) throw error;
      return this.env.answer(envelope, "failure", error, 0);
    }
    if (typeof outcome !== "object") this.env.answer(envelope, "reply", outcome, 0);
    else if (outcome instanceof Future) outcome.whenDone({ wake: () => this.answerWith(envelope, outcome) });
    else if (isProcedure(outcome)) this.block(envelope, outcome);
    else this.reply(envelope, outcome);
  }

  private block(envelope: Envelope, procedure: Procedure<unknown>): void {
    this.current = envelope;
    const fiber = this.env.spawn(`handling ${envelope.name}`, procedure);
    this.handling = fiber;
    fiber.whenDone({
      wake: () => {
        this.answerWith(envelope, fiber);
        if (this.waiting.length === 0) this.current = undefined;
        else this.env.network.enqueue(this.env.job(() => this.drain()));
      },
    });
  }

  private drain(): void {
    this.current = undefined;
    while (this.current === undefined && this.waiting.length > 0 && this.env.alive) {
      const next = this.waiting.shift() as Envelope;
      this.env.network.cause = next.cause;
      this.env.during({ kind: "resume", envelope: next }, () => this.process(next));
    }
  }

  private answerWith(envelope: Envelope, result: Future<unknown>): void {
    if (result.failure) this.env.answer(envelope, "failure", result.failure, 0);
    else this.reply(envelope, result.value);
  }

  private reply(envelope: Envelope, value: unknown): void {
    this.env.answer(envelope, "reply", value, this.endpoint.replyBytes?.(value) ?? 0);
  }
}
