import type { Branch } from "../../protocol/branches.ts";
import {
  type Body,
  type EndpointRef,
  type MessageName,
  nodeAt,
  type Protocol,
  type Reply,
  type RequestName,
} from "../../protocol/message.ts";
import { askTimeoutOf, type Conf } from "../../protocol/settings.ts";
import type { TimerName, Trigger } from "../../protocol/trigger.ts";
import { Future, type Procedure, RpcFailure } from "../../support/future.ts";
import { SECOND } from "../../support/units.ts";
import { Alarm } from "./alarm.ts";
import { Envelope, Request } from "./envelope.ts";
import { Fiber } from "./fiber.ts";
import { type Endpoint, Inbox } from "./inbox.ts";
import type { Job, Network } from "./network.ts";
import type { Activity } from "./probe.ts";
import type { Tables } from "./table-changes.ts";
import { TURN, type Turn } from "./turn.ts";

export interface EnvState {
  paused: boolean;
  stoppedEndpoints: string[];
  /** Replaces blockctl.network.bandwidth for what this process sends. */
  bandwidth: number | null;
}

export const newEnvState = (): EnvState => ({ paused: false, stoppedEndpoints: [], bandwidth: null });

/** `dueAt` is earlier than the clock when the process was paused. */
type TimerHandler = (argument: string, dueAt: number) => void;

const TIMER_TURNS: Partial<Record<TimerName, Turn>> = {
  "revive-offers": TURN.revive,
  "allocation-review": TURN.review,
};

/** A timer is only a name and an argument, so that it can be saved. */
export class Timer implements Job {
  constructor(
    readonly env: RpcEnv,
    readonly name: TimerName,
    readonly argument: string,
    private readonly dueAt: number,
  ) {}

  get cause(): Trigger {
    return { by: "timer", timer: this.name };
  }

  run(): void {
    this.env.timerHandlers.get(this.name)?.(this.argument, this.dueAt);
  }
}

/** One emulated process: its endpoints, procedures and timers, and its only way to reach any other. */
export class RpcEnv {
  readonly node: string;
  /** The application that a driver or an executor belongs to. */
  readonly app: string | null;
  /** The port of its block manager, if it has one. */
  transferPort = 0;
  alive = true;
  diedAt = Infinity;
  readonly exited = new Future<void>("a process to exit");
  /** Spark's Dispatcher: the inboxes by endpoint name. */
  readonly inboxes = new Map<string, Inbox>();
  readonly timerHandlers = new Map<TimerName, TimerHandler>();
  readonly fibers: Fiber<unknown>[] = [];
  /** What has arrived, and what has come due, while it is paused. */
  readonly backlog: Job[] = [];
  readonly overdue: unknown[] = [];
  linkFreeAt = 0;
  readonly conf: Conf;
  /** Whether it has work under way that is neither a message nor a procedure, and that no snapshot would hold. */
  isBusy = (): boolean => false;
  /** For a process whose tables are small enough for a trace to read whole. */
  tables: (() => Tables) | undefined = undefined;

  constructor(
    readonly network: Network,
    readonly address: string,
    readonly host: string,
    readonly state: EnvState,
  ) {
    this.node = nodeAt(address);
    this.app = address === this.node ? null : address.slice(0, -this.node.length - 1);
    this.conf = network.appConfs.get(this.app ?? "") ?? network.conf;
    network.processes.set(address, this);
  }

  get bandwidth(): number {
    return this.state.bandwidth ?? this.network.conf.bandwidth;
  }

  limitBandwidth(bandwidth: number | null): void {
    this.state.bandwidth = bandwidth;
    this.network.upsets++;
  }

  pause(): void {
    this.state.paused = true;
    this.network.upsets++;
  }

  setupEndpoint<P extends Protocol, Self>(endpoint: Endpoint<P, Self>, self: Self): void {
    const name = endpoint.protocol.endpoint;
    if (!this.state.stoppedEndpoints.includes(name))
      this.inboxes.set(name, new Inbox(this, endpoint as Endpoint<Protocol, unknown>, self));
  }

  /** Starts a new process. One that comes back from a snapshot has started already. */
  start(): void {
    for (const { endpoint, self } of this.inboxes.values())
      this.inHook("onStart", endpoint.protocol, () => endpoint.onStart?.(self));
  }

  /** RpcEnv.shutdown, before an orderly exit. No endpoint has anything left to do, so only a trace shows it. */
  shutdown(): void {
    for (const { endpoint } of this.inboxes.values()) this.inHook("onStop", endpoint.protocol, () => {});
  }

  /** Tells a trace why the process is doing what it does. */
  took(branch: Branch): void {
    this.network.probe?.took(this, branch);
  }

  /** Names some work for a trace. */
  during(activity: Activity, work: () => void): void {
    if (this.network.probe) this.network.probe.during(this, activity, work);
    else work();
  }

  private inHook(hook: "onStart" | "onStop", { endpoint, outsideRpc }: Protocol, work: () => void): void {
    if (!outsideRpc) this.during({ kind: "lifecycle", hook, endpoint }, work);
  }

  stopEndpoint({ endpoint: name }: Protocol): void {
    const inbox = this.inboxes.get(name);
    this.inboxes.delete(name);
    this.network.upsets++;
    this.state.stoppedEndpoints.push(name);
    if (inbox) this.inHook("onStop", inbox.endpoint.protocol, () => inbox.endpoint.onStop?.(inbox.self));
  }

  /** Takes it off the network. */
  bury(): void {
    this.alive = false;
    this.network.upsets++;
    this.diedAt = this.network.now;
    this.network.processes.delete(this.address);
  }

  /** Ends the process where it stands. Its procedures never go on; whoever waits for one gets `reason`. */
  die(reason: string): void {
    this.bury();
    const failure = new RpcFailure("unreachable", reason);
    const run = (): void => {
      for (const fiber of this.fibers.splice(0)) fiber.fail(failure);
      this.exited.resolve();
    };
    this.network.enqueue({ env: undefined, cause: this.network.cause, run });
  }

  send<P extends Protocol, Name extends MessageName<P>>(to: EndpointRef<P>, name: Name, body: Body<P, Name>): void {
    const target = this.network.processes.get(to.address);
    if (target && this.alive)
      this.network.post(new Envelope("send", name, body, this, target, to.protocol.endpoint, undefined, 0));
  }

  /** Sends at once, whether or not the caller waits for the reply. */
  ask<P extends Protocol, Name extends RequestName<P>>(
    to: EndpointRef<P>,
    name: Name,
    body: Body<P, Name>,
    timeoutMs = askTimeoutOf(this.conf),
    bytes = 0,
  ): Request<Reply<P, Name>> {
    const target = this.network.processAt(to);
    const request = new Request<Reply<P, Name>>(this, name, to.address, target, timeoutMs);
    if (!this.alive) request.fail(new RpcFailure("unreachable", `${this.node} is no longer running`));
    else if (target)
      this.network.post(new Envelope("ask", name, body, this, target, to.protocol.endpoint, request, bytes));
    else if (this.network.isPartitioned(this.address, to.address)) this.network.arm(request);
    else
      request.fail(
        new RpcFailure(
          "unreachable",
          `${nodeAt(to.address)} is not running${this.network.processes.has(to.address) ? " there any more" : ""}, so ${name} from ${this.node} cannot reach it`,
        ),
      );
    return request;
  }

  spawn<T>(name: string, procedure: Procedure<T>): Future<T> {
    return new Fiber(this.network, this, name, procedure).start();
  }

  /** Does something that needs no waiting, once this process is able to. */
  run<T>(name: string, work: () => T): Future<T> {
    const now = new Future<void>();
    now.resolve();
    return this.spawn(
      name,
      (function* () {
        yield* now;
        return work();
      })(),
    );
  }

  /** For a task's own running time. Loops use timers instead, which a snapshot can hold. */
  sleep(ms: number): Future<void> {
    return new Alarm(this.network, this, ms);
  }

  /** Waits for a turn of this instant. Those that wait for the same one go by `order`. */
  awaitTurn(turn: Turn, order: number): Future<void> {
    return new Alarm(this.network, this, 0, turn, order);
  }

  onTimer(name: TimerName, handler: TimerHandler): void {
    this.timerHandlers.set(name, handler);
  }

  setTimer(name: TimerName, delayMs: number, argument = ""): void {
    this.setTimerAt(name, this.network.now + delayMs, argument);
  }

  setTimerAt(name: TimerName, at: number, argument = ""): void {
    this.network.schedule(at, new Timer(this, name, argument, at), TIMER_TURNS[name]);
  }

  job(run: () => void): Job {
    return { env: this, cause: this.network.cause, run };
  }

  /** Transfers share the sender's bandwidth by taking turns. Returns when this one will have left. */
  transmit(bytes: number): number {
    const { network } = this;
    this.linkFreeAt = Math.max(this.linkFreeAt, network.now) + (bytes / this.bandwidth) * SECOND;
    return this.linkFreeAt;
  }

  receive(envelope: Envelope): void {
    if (envelope.kind === "net") {
      for (const inbox of this.inboxes.values()) if (inbox.endpoint.onDisconnected) inbox.post(envelope);
      return;
    }
    const inbox = this.inboxes.get(envelope.endpoint);
    if (inbox) return inbox.post(envelope);
    this.took("noEndpoint");
    this.answer(
      envelope,
      "failure",
      new RpcFailure("refused", `${this.node} has no running endpoint ${envelope.endpoint}`),
      0,
    );
  }

  answer({ name, from, endpoint, request }: Envelope, kind: "reply" | "failure", body: unknown, bytes: number): void {
    if (request === undefined || !this.alive) return;
    request.answeredAt = this.network.now;
    this.network.post(new Envelope(kind, name, body, this, from, endpoint, request, bytes));
  }
}
