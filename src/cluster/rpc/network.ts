import TinyQueue from "tinyqueue";
import { DISCONNECTED } from "../../protocol/catalogue.ts";
import type { EndpointRef, Protocol } from "../../protocol/message.ts";
import type { Conf } from "../../protocol/settings.ts";
import type { TimerName, Trigger } from "../../protocol/trigger.ts";
import { fileError } from "../../support/errors.ts";
import { Future, RpcFailure } from "../../support/future.ts";
import { beat } from "../../support/progress.ts";
import { quoted } from "../../support/text.ts";
import { Envelope, Request } from "./envelope.ts";
import { type Fault, strike } from "./faults.ts";
import type { Probe } from "./probe.ts";
import { type RpcEnv, Timer } from "./rpc-env.ts";
import { TURN, type Turn } from "./turn.ts";

/** Something for a process to do: take a message, fire a timer, go on with a procedure. */
export interface Job {
  readonly env: RpcEnv | undefined;
  /** The command or event that set it off. It passes on to whatever the job does. */
  readonly cause: Trigger;
  /** True once a timeout or an alarm is no longer needed. */
  readonly done?: boolean;
  run(): void;
}

interface Scheduled {
  readonly at: number;
  readonly turn: Turn;
  readonly order: number;
  readonly job: Job;
}

export interface NetworkState {
  now: number;
  faults: Fault[];
  /** Pairs of addresses between which nothing passes. */
  partitions: [string, string][];
  /** In firing order. Only a snapshot fills this; a running network keeps them in its heap. */
  timers: { at: number; address: string; name: TimerName; argument: string }[];
}

export const emptyNetwork = (): NetworkState => ({ now: 0, faults: [], partitions: [], timers: [] });

export type Fate = "delivered" | "dropped" | "held" | "stuck" | "undeliverable";

const inTimeOrder = (a: Scheduled, b: Scheduled): number => a.at - b.at || a.turn - b.turn || a.order - b.order;

/** The one queue and the one clock that all processes share. */
export class Network {
  now: number;
  cause: Trigger = "";
  readonly faults: Fault[];
  readonly partitions: [string, string][];
  /** The live processes, by address. */
  readonly processes = new Map<string, RpcEnv>();
  /** By name. An application's processes follow these settings in place of the cluster's. */
  readonly appConfs = new Map<string, Conf>();
  readonly held: Envelope[] = [];
  /** Sent across a partition. As with TCP, they arrive in order if the link comes back. */
  readonly stuck: Envelope[] = [];
  /** When a task last started or ended; a command that waits for a job is not stuck while they do. */
  lastWorkAt = 0;
  /** When the last lagging message will arrive. */
  lagUntil = 0;
  /** Set only while somebody is tracing. */
  probe: Probe | undefined = undefined;
  /** Goes up whenever a process may have ceased to answer at once. */
  upsets = 0;
  /** Decides how long each message lags, in place of `lag` faults. */
  jitter: ((envelope: Envelope) => number) | undefined = undefined;
  /** For a replay: how long a task of the stage that ends in an RDD takes to get going. */
  taskDelay: ((executorId: string, rddId: number) => number) | undefined = undefined;

  private ready: (Job | undefined)[] = [];
  private head = 0;
  private tail = 0;
  private readonly heap = new TinyQueue<Scheduled>([], inTimeOrder);
  private order = 0;
  /** The latest turn that has begun in this instant. */
  private turn: Turn = TURN.command;
  /** Requests sent since the clock last moved. Most are answered before it moves again, and never need a timer. */
  private readonly unarmed: Request<unknown>[] = [];
  /** The requests that have a timer, until it fires. */
  readonly unanswered = new Set<Request<unknown>>();
  private readonly idleWaiters: Future<void>[] = [];
  private readonly lastArrival = new Map<string, number>();

  constructor(
    readonly conf: Conf,
    state: NetworkState,
  ) {
    ({ now: this.now, faults: this.faults, partitions: this.partitions } = state);
  }

  /** Call once the processes of a snapshot exist again. */
  restoreTimers({ timers }: NetworkState): void {
    for (const { at, address, name, argument } of timers) {
      const env = this.processes.get(address);
      // Passing over it would leave a cluster that looks sound and, say, never sends a heartbeat again.
      if (!env?.timerHandlers.has(name))
        throw fileError(`The saved cluster has a timer ${quoted(name)} for ${address}, which blockctl does not know.`);
      env.setTimerAt(name, at, argument);
    }
  }

  /** Undefined while a message or a procedure is under way, because a suspended generator cannot be saved. */
  save(): NetworkState | undefined {
    const later = this.later();
    // A link stays taken, or lagging, even after the receiver of what is on it has died.
    const busy =
      this.lagUntil > this.now ||
      [...this.processes.values()].some(
        (env) => env.fibers.length > 0 || env.backlog.length > 0 || env.linkFreeAt > this.now || env.isBusy(),
      );
    if (
      busy ||
      this.head < this.tail ||
      this.held.length + this.stuck.length > 0 ||
      later.some(({ job }) => !(job instanceof Timer))
    )
      return undefined;
    const timers = later.map(({ at, job }) => {
      const { env, name, argument } = job as Timer;
      return { at, address: env.address, name, argument };
    });
    return { now: this.now, faults: this.faults, partitions: this.partitions, timers };
  }

  /** Whether every request is answered at once, so that asking a question leaves no trace. */
  get isCalm(): boolean {
    return (
      this.faults.length === 0 && this.partitions.length === 0 && this.conf.latencyMs === 0 && this.jitter === undefined
    );
  }

  /** A new process under the name of an old one does not listen at the old one's socket. */
  processAt({ address, socket }: EndpointRef<Protocol>): RpcEnv | undefined {
    const found = this.processes.get(address);
    return socket === undefined || (socket.host === found?.host && socket.port === found.transferPort)
      ? found
      : undefined;
  }

  /** Everything that waits for a time, soonest first. */
  later(): Scheduled[] {
    this.armTimeouts();
    const overdue = [...this.processes.values()].flatMap((env) => env.overdue as Scheduled[]);
    const stillWanted = ({ job }: Scheduled): boolean => job.env?.alive !== false && !job.done;
    return [...overdue, ...this.heap.data].filter(stillWanted).sort(inTimeOrder);
  }

  enqueue(job: Job): void {
    this.ready[this.tail++] = job;
  }

  /** Within a turn, jobs go by `order`, which by default is the order in which they were scheduled. */
  schedule(at: number, job: Job, turn: Turn = TURN.timer, order = this.order++): void {
    this.heap.push({ at, turn, order, job });
  }

  /** When something that takes this turn at each multiple of a period is next due, which can be in this instant. */
  nextTurn(turn: Turn, periodMs: number): number {
    const last = Math.floor(this.now / periodMs) * periodMs;
    return last === this.now && this.turn < turn ? last : last + periodMs;
  }

  arm(request: Request<unknown>): void {
    this.unanswered.add(request);
    this.schedule(request.deadline, request);
  }

  /** Names the cause of whatever `work` sets off. */
  because<T>(cause: Trigger, work: () => T): T {
    const outer = this.cause;
    this.cause = cause;
    const result = work();
    this.cause = outer;
    return result;
  }

  /** Runs a job now, unless its process is dead or paused. */
  dispatch(job: Job): void {
    beat();
    const { env } = job;
    if (env !== undefined) {
      if (!env.alive) return job instanceof Envelope ? this.probe?.missed(job, "undeliverable") : undefined;
      if (env.state.paused) return void env.backlog.push(job);
    }
    const outer = this.cause;
    this.cause = job.cause;
    if (this.probe === undefined) job.run();
    else this.probe.run(job);
    this.cause = outer;
  }

  /** Runs everything that is due now. Messages go before timers, so a process that wakes reads its inbox first. */
  settle(): void {
    for (;;) {
      while (this.head < this.tail) {
        const job = this.ready[this.head] as Job;
        this.ready[this.head++] = undefined;
        if (this.head === this.tail) this.head = this.tail = 0;
        this.dispatch(job);
      }
      if (this.unarmed.length > 0) this.armTimeouts();
      const next = this.heap.peek();
      if (next !== undefined && next.at <= this.now) {
        this.fire(this.heap.pop() as Scheduled);
        continue;
      }
      this.turn = TURN.command;
      if (this.idleWaiters.length === 0) return this.probe?.flush();
      this.idleWaiters.shift()?.resolve();
    }
  }

  /** Moves the clock to the next event and settles. Returns false, and stays, if there is none up to `limit`. */
  tick(limit: number): boolean {
    const next = this.heap.peek();
    if (next === undefined || next.at > limit) return false;
    if (next.at > this.now) {
      this.now = next.at;
      this.turn = TURN.launch;
    }
    this.settle();
    return true;
  }

  advanceTo(time: number): void {
    this.settle();
    while (this.tick(time));
    this.now = Math.max(this.now, time);
  }

  /** Resolves once all that is due now has settled. */
  idle(): Future<void> {
    const future = new Future<void>();
    this.idleWaiters.push(future);
    return future;
  }

  post(envelope: Envelope): void {
    if (envelope.kind === "ask") this.unarmed.push(envelope.request as Request<unknown>);
    if (this.isCalm && this.lagUntil <= this.now && (envelope.bytes === 0 || envelope.from.bandwidth === 0))
      this.enqueue(envelope);
    else this.route(envelope);
  }

  /** Delivers the oldest held messages. */
  release(most = Infinity): number {
    const released = this.held.splice(0, most);
    for (const envelope of released) this.enqueue(envelope);
    return released.length;
  }

  mendPartitions(): void {
    this.partitions.length = 0;
    for (const envelope of this.stuck.splice(0)) this.route(envelope);
  }

  resume(env: RpcEnv): void {
    env.state.paused = false;
    for (const job of env.backlog.splice(0)) this.enqueue(job);
    for (const entry of env.overdue.splice(0)) this.heap.push(entry as Scheduled);
  }

  /** Tells `watcher` that the connection to a dead process has closed. */
  notifyClosed(dead: RpcEnv, watcher: RpcEnv): void {
    this.post(new Envelope("net", DISCONNECTED, {}, dead, watcher, "*", undefined, 0));
  }

  /** Fails the requests of dead processes, and those whose answers had not wholly left a process when it died. */
  failRequestsOfDead(): void {
    this.armTimeouts();
    for (const request of this.unanswered) {
      const { env, target, name } = request;
      if (request.done || !env.alive) this.unanswered.delete(request);
      if (request.done) continue;
      if (!env.alive) {
        // A command may be waiting for it.
        const failure = new RpcFailure("unreachable", `${env.node} ended before ${name} was answered`);
        this.enqueue({ env: undefined, cause: request.cause, run: () => request.fail(failure) });
      } else if (target && request.answeredAt > target.diedAt) {
        request.answeredAt = 0;
        const failure = new RpcFailure(
          "unreachable",
          `the connection to ${target.node} closed before it answered ${name}`,
        );
        this.post(new Envelope("failure", name, failure, target, env, "*", request, 0));
      }
    }
  }

  isPartitioned(a: string, b: string): boolean {
    return this.partitions.some(([x, y]) => (x === a && y === b) || (x === b && y === a));
  }

  private route(envelope: Envelope): void {
    const { from, env: to, request } = envelope;
    if (this.isPartitioned(from.address, to.address)) {
      this.stuck.push(envelope);
      return this.probe?.missed(envelope, "stuck");
    }
    const fault = strike(this.faults, envelope, false);
    if (fault?.action === "drop") return this.drop(envelope);
    if (fault?.action === "hold") {
      this.held.push(envelope);
      return this.probe?.missed(envelope, "held");
    }
    let at = this.now;
    if (from !== to) {
      if (envelope.bytes > 0 && from.bandwidth > 0) {
        envelope.departsAt = at = from.transmit(envelope.bytes);
        if (request) request.deadline = at + request.timeoutMs;
        if (request && envelope.isAnswer) request.answeredAt = at;
      }
      at += this.conf.latencyMs;
    }
    const lagMs = strike(this.faults, envelope, true)?.delayMs ?? this.jitter?.(envelope) ?? 0;
    if (lagMs > 0 || this.lagUntil > this.now) at = this.keepOrder(envelope, at, lagMs);
    if (fault?.action === "delay") at += fault.delayMs;
    if (at > this.now) this.schedule(at, envelope);
    else this.enqueue(envelope);
  }

  private drop(envelope: Envelope): void {
    if (envelope.isAnswer && envelope.request) envelope.request.answeredAt = Infinity;
    this.probe?.missed(envelope, "dropped");
  }

  /** As with TCP, nothing overtakes a lagging message on its link. */
  private keepOrder({ from, env: to }: Envelope, due: number, lagMs: number): number {
    const link = `${from.address} ${to.address}`;
    const at = Math.max(due + lagMs, this.lastArrival.get(link) ?? 0);
    if (at > due) {
      this.lastArrival.set(link, at);
      this.lagUntil = Math.max(this.lagUntil, at);
    }
    return at;
  }

  private fire(entry: Scheduled): void {
    const { at, turn, job } = entry;
    if (at === this.now && turn > this.turn) this.turn = turn;
    if (!(job instanceof Envelope)) {
      if (job.env?.state.paused) job.env.overdue.push(entry);
      else this.dispatch(job);
      return;
    }
    // Messages that arrive together all join the queue before any is handled, so that none can be overtaken.
    this.enqueue(job);
    for (
      let next = this.heap.peek();
      next && next.at <= this.now && next.job instanceof Envelope;
      next = this.heap.peek()
    ) {
      this.enqueue((this.heap.pop() as Scheduled).job);
    }
  }

  private armTimeouts(): void {
    const { unarmed } = this;
    for (const request of unarmed) if (!request.done) this.arm(request);
    // Setting the length would free the array's store each time.
    while (unarmed.length > 0) unarmed.pop();
  }
}
