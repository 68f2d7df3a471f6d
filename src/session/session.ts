import { Cluster } from "../cluster/cluster.ts";
import { Fiber } from "../cluster/rpc/fiber.ts";
import type { Call } from "../commands/define/command.ts";
import { Context } from "../commands/define/context.ts";
import type { LastResult, Session } from "../commands/define/session.ts";
import { TOPICS } from "../commands/registry.ts";
import { BlockctlError } from "../support/errors.ts";
import { Future, isProcedure } from "../support/future.ts";
import { type TraceEntry, traceEntry } from "../views/messages.ts";
import { History } from "./history.ts";
import { locate, parseScript, parseWords } from "./language/script.ts";
import { failureError, stalled, waitFor, waitForLag } from "./waiting.ts";

/** Sees each line as it runs. `run` runs it and returns its result, or throws. */
export interface Observer {
  around(call: Call, run: () => object, emulator: Emulator): object;
  note(text: string): void;
}

/** These look at the last result, so they do not become it. */
const TRANSPARENT = new Set(["expect", "diagram", "source"]);

/** Every event that a command sets off carries this, so a line that lists a million blocks must be cut. */
const causeOf = (text: string): string => (text.length > 200 ? `${text.slice(0, 200)}…` : text);

/** Runs commands on one cluster, and remembers how it came to be. */
export class Emulator implements Session {
  readonly topics = TOPICS;
  cluster = new Cluster();
  last: LastResult | undefined = undefined;
  started: { command: string; future: Future<object> }[] = [];
  replaying = false;
  observer: Observer | undefined = undefined;
  /** Goes up with every change, so that a caller can tell whether there is anything to save. */
  revision = 0;
  private recorded = false;
  /** While replaying, how many steps of the history the cluster has behind it. */
  private position: number | undefined = undefined;

  constructor(readonly history = new History()) {
    if (history.origin || history.steps.length > 0) this.rewind(history.steps.length);
  }

  execute(call: Call): object {
    try {
      return this.observer ? this.observer.around(call, () => this.executeLine(call), this) : this.executeLine(call);
    } catch (error) {
      throw locate(error, call);
    }
  }

  perform(call: Call): object {
    const { cluster } = this;
    const { network, journal } = cluster;
    const { effect } = call.command;
    const context = new Context(this, call);
    const hadApp = cluster.latestApp !== undefined;
    const undisturbed = network.isCalm;
    const now = network.now;
    const events = journal.total;
    network.cause = causeOf(call.text);
    let outcome: object;
    try {
      outcome = call.command.run(call.args as never, context);
      if (isProcedure(outcome)) outcome = new Fiber(network, undefined, call.text, outcome).start();
    } catch (error) {
      this.forgetUnusedApp(cluster, hadApp);
      throw error;
    }
    if (effect === "view" || effect === "session") {
      this.forgetUnusedApp(cluster, hadApp);
      return outcome;
    }
    network.settle();
    if (outcome instanceof Future) {
      const future = outcome as Future<object>;
      if (call.options.noWait) outcome = this.background(call, future);
      else {
        if (!future.done) this.finish(call, future);
        if (future.failure) {
          this.record(`! ${call.text}`);
          throw failureError(future.failure);
        }
        outcome = future.value;
      }
    }
    if (network.lagUntil > network.now && !call.options.noWait) waitForLag(network);
    const disturbed =
      !undisturbed || network.now !== now || (hadApp && journal.total !== events) || call.options.noWait === true;
    if (disturbed && effect === "query" ? true : (context.leavesTrace ?? effect === "change")) this.record(call.text);
    else this.forgetUnusedApp(cluster, hadApp);
    // A command that loads its input cannot be run again from the history.
    if (call.command.load && this.cluster !== cluster) this.checkpoint();
    return outcome;
  }

  parse(words: readonly string[]): Call {
    return parseWords(words);
  }

  note(text: string): void {
    if (!this.replaying) this.observer?.note(text);
  }

  /** Keeps a snapshot with the last step, unless something is under way. Returns whether there is one. */
  checkpoint(): boolean {
    const step = this.history.steps.at(-1);
    if (step && !this.replaying && this.started.length === 0) step.after ??= this.cluster.snapshot();
    return step === undefined || step.after !== undefined;
  }

  fork(count?: number): Emulator {
    if (count === undefined) this.checkpoint();
    const { snapshot, steps } = this.history.route(count ?? this.position ?? this.history.steps.length);
    const copy = new Emulator(
      new History(
        [],
        snapshot,
        steps.map((step) => ({ ...step })),
      ),
    );
    copy.last = this.last;
    return copy;
  }

  replace(cluster: Cluster): void {
    this.checkpoint();
    this.adopt(cluster);
  }

  /** Takes over another emulator's cluster, as one step that `undo` can take back. */
  continueFrom(other: Emulator): void {
    this.record("reset");
    for (const step of other.history.steps) this.history.steps.push({ ...step, joined: true });
    ({ cluster: this.cluster, started: this.started, last: this.last } = other);
  }

  asOneStep(work: () => void): void {
    const before = this.history.steps.slice();
    try {
      work();
    } catch (error) {
      const { steps } = this.history;
      steps.length = 0;
      for (const step of before) steps.push(step);
      this.rewind(steps.length);
      throw error;
    }
    const { steps } = this.history;
    const firstNew = steps.findIndex((step, at) => step !== before[at]);
    if (firstNew >= 0) for (const step of steps.slice(firstNew + 1)) step.joined = true;
  }

  undo(): string[] {
    const { undoPoint, steps, archive } = this.history;
    if (undoPoint < 0)
      throw new BlockctlError(
        "failed",
        archive.length > 0
          ? "Older steps are no longer kept, so there is nothing more to undo."
          : "There is nothing to undo.",
      );
    const undone = steps.slice(undoPoint).flatMap(({ script }) => script.text.split("\n"));
    this.rewind(undoPoint);
    this.checkpoint();
    this.revision++;
    return undone;
  }

  script(): string[] {
    return this.history.lines();
  }

  messagesOf(script: readonly Call[] | undefined): TraceEntry[] {
    const { undoPoint, steps } = this.history;
    const again = (text: string): Call[] => parseScript(text, "");
    // An expectation makes a query count as recorded, though it starts no step of its own.
    const query =
      this.last && !(this.last.recorded && steps[undoPoint]?.script.text.split("\n", 1)[0] === this.last.command)
        ? again(this.last.command).filter(({ command }) => command.effect === "query")
        : [];
    const calls =
      script ??
      (query.length > 0 || undoPoint < 0 ? query : steps.slice(undoPoint).flatMap((step) => again(step.script.text)));
    const copy = script ? new Emulator() : query.length > 0 || undoPoint < 0 ? this.fork() : this.fork(undoPoint);
    const entries: TraceEntry[] = [];
    for (const call of calls) {
      copy.cluster.network.onMessage = (envelope, fate) => entries.push(traceEntry(envelope, fate));
      if (script || (isReplayed(call) && !call.command.load)) copy.execute(call);
    }
    return entries;
  }

  retrace(times: number, observe: (cluster: Cluster, commands: number) => void): void {
    const calls = parseScript(this.script().join("\n"), "").filter(isReplayed);
    const copy = new Emulator();
    const every = Math.ceil(calls.length / times);
    for (const [index, call] of calls.entries()) {
      if (call.command.load) return;
      copy.perform(call);
      if ((calls.length - 1 - index) % every === 0) observe(copy.cluster, index + 1);
    }
  }

  private executeLine(call: Call): object {
    this.recorded = false;
    const { name } = call.command;
    // If it fails, an `expect` must not test the command before it.
    if (!TRANSPARENT.has(name) && (call.command.effect !== "session" || name === "undo")) this.last = undefined;
    const result = this.perform(call);
    if (name === "expect") this.keepExpectation(call);
    if (!TRANSPARENT.has(name)) this.last = { command: call.text, result, recorded: this.recorded };
    return result;
  }

  /** For `export`. They change nothing, so they join the step before and need no saving of their own. */
  private keepExpectation(call: Call): void {
    const { last, history } = this;
    const previous = history.steps.at(-1);
    if (last === undefined || previous === undefined || /\b(undo|export|report|source|diagram)\b/.test(last.command))
      return;
    // A command that stalls is taken back by a replay, so it cannot be part of one.
    if ((last.result as { error?: { code?: string } }).error?.code === "stalled") return;
    history.steps.push({
      script: { text: last.recorded ? call.text : `${last.command}\n${call.text}` },
      joined: true,
      after: previous.after,
    });
    this.last = { ...last, recorded: true };
  }

  private record(text: string): void {
    if (this.replaying) return;
    this.history.add(text);
    this.recorded = true;
    this.revision++;
  }

  private background(call: Call, future: Future<object>): object {
    const entry = { command: call.text, future };
    const { started, cluster } = this;
    started.push(entry);
    const wake = (): void => {
      const { failure, value } = future;
      started.splice(started.indexOf(entry), 1);
      cluster.shared.finished.push(
        failure
          ? { command: call.text, error: { kind: failure.kind, message: failure.message } }
          : { command: call.text, result: value },
      );
    };
    future.whenDone({ wake });
    return { started: true, finished: future.done };
  }

  private finish(call: Call, future: Future<object>): void {
    const { network } = this.cluster;
    const since = network.now;
    if (waitFor(network, future, [call.text, ...this.started.map(({ command }) => command)].map(causeOf))) return;
    const error = stalled(network, future.awaited, network.now - since);
    this.rewind(this.history.steps.length);
    throw error;
  }

  /** The default application starts on first use. A command that changes nothing must not leave it started. */
  private forgetUnusedApp(cluster: Cluster, hadApp: boolean): void {
    if (!hadApp && cluster === this.cluster && cluster.latestApp && !this.recorded && !this.replaying)
      this.rewind(this.history.steps.length);
  }

  private adopt(cluster: Cluster): void {
    const { onMessage, jitter } = this.cluster.network;
    this.cluster = cluster;
    this.started = [];
    if (!this.replaying) Object.assign(cluster.network, { onMessage, jitter });
  }

  /** Returns to the cluster as it was after `count` steps, and forgets the rest. */
  private rewind(count: number): void {
    const { onMessage, jitter } = this.cluster.network;
    const { snapshot, steps } = this.history.route(count);
    this.history.steps.length = count;
    this.replaying = true;
    try {
      this.adopt(new Cluster(snapshot));
      for (const [index, { script }] of steps.entries()) {
        this.position = count - steps.length + index;
        for (const call of parseScript(script.text, "")) if (isReplayed(call)) this.perform(call);
      }
    } finally {
      this.replaying = false;
      this.position = undefined;
    }
    Object.assign(this.cluster.network, { onMessage, jitter });
  }
}

/** The history also holds the views and expectations that `export` wants, which need not run again. */
function isReplayed({ command, args }: Call): boolean {
  return (
    command.effect === "change" ||
    command.effect === "query" ||
    (command.name === "!" && isReplayed(args.command as Call))
  );
}
