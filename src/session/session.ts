import { ownSettingsOf } from "../analysis/settings.ts";
import { Cluster } from "../cluster/cluster.ts";
import type { Call } from "../commands/define/command.ts";
import type { LastResult, Session, Started } from "../commands/define/session.ts";
import { TOPICS } from "../commands/registry.ts";
import { mustFail, reset, set } from "../commands/scripts.ts";
import { BlockctlError } from "../support/errors.ts";
import type { MessageListener } from "../views/messages.ts";
import { History, isComment, linesOf } from "./history.ts";
import { locate, parseWords, relocated } from "./language/script.ts";
import { commandOf, isRepeatable, onlyLooksAtLast } from "./language/traits.ts";
import { carryOut, type Ending } from "./perform.ts";
import { type Divergence, describeDivergence, type Restore, rebuild } from "./rerun.ts";
import { listenToLast, listenToScript, retrace } from "./retrace.ts";

/** Sees each line as it runs. `run` runs it and returns its result, or throws. */
export interface Observer {
  around(call: Call, run: () => object, emulator: Emulator): object;
  note(text: string): void;
}

/** Runs commands on one cluster, and remembers how it came to be. */
export class Emulator implements Session {
  readonly topics = TOPICS;
  cluster: Cluster;
  last: LastResult | undefined = undefined;
  started: Started[];
  observer: Observer | undefined = undefined;
  /** Hears that the cluster has been taken back to how it was after this many steps. */
  onRewind: ((steps: number) => void) | undefined = undefined;
  /** Goes up with every change, so that a caller can tell whether there is anything to save. */
  revision = 0;
  /** How the history that it was given departed from its record, when it was run again. */
  readonly divergence: Divergence | undefined;

  constructor(
    readonly history = new History(),
    readonly replaying = false,
  ) {
    const rebuilt = history.steps.length > 0 ? rebuild(history, restore) : undefined;
    this.cluster = rebuilt?.copy.cluster ?? new Cluster(history.origin);
    this.started = rebuilt?.copy.started ?? [];
    this.divergence = rebuilt?.divergence;
  }

  execute(call: Call): object {
    try {
      return this.observer ? this.observer.around(call, () => this.executeLine(call), this) : this.executeLine(call);
    } catch (error) {
      throw locate(error, call);
    }
  }

  perform(call: Call): object {
    const { cluster, revision } = this;
    const hadApp = cluster.latestApp !== undefined;
    try {
      return this.conclude(call, carryOut(call, this, this.started));
    } finally {
      // The default application starts on first use. A command that changes nothing must not leave it started.
      const startedApp = !hadApp && cluster === this.cluster && cluster.latestApp !== undefined;
      if (startedApp && revision === this.revision) this.rewind();
    }
  }

  parse(words: readonly string[]): Call {
    return parseWords(words);
  }

  note(text: string): void {
    this.observer?.note(text);
  }

  /** Keeps a snapshot with the last step, unless something is under way. Returns whether there is one. */
  checkpoint(): boolean {
    const step = this.history.steps.at(-1);
    if (step && this.started.length === 0) step.after ??= this.cluster.snapshot();
    return step === undefined || step.after !== undefined;
  }

  /** `count` is how many steps the copy has behind it, if not all. */
  fork(count?: number): Emulator {
    if (count === undefined) this.checkpoint();
    const { snapshot, steps } = this.history.route(count);
    // The present has been checked against its digest already.
    const copies = steps.map((step) => ({ ...step, digest: count === undefined ? undefined : step.digest }));
    const copy = new Emulator(new History([], snapshot, copies));
    this.report(copy.divergence);
    copy.last = this.last && { ...this.last };
    return copy;
  }

  forkWith(settings: ReadonlyMap<string, string>): Emulator {
    const copy = this.fork();
    for (const [key, value] of settings) {
      const owners = [...copy.cluster.apps.values()].filter((app) => ownSettingsOf(app).has(key));
      for (const scope of [[], ...owners.map(({ name }) => ["--app", name])])
        copy.execute(parseWords([set.name, key, value, ...scope]));
    }
    return copy;
  }

  over(cluster: Cluster): Emulator {
    return Object.assign(restore(undefined), { cluster });
  }

  startingFrom(cluster: Cluster): Emulator {
    return restore(cluster.snapshot());
  }

  replace(cluster: Cluster): void {
    this.checkpoint();
    this.adopt({ cluster, started: [] });
  }

  /** Takes over another emulator's cluster, as one step that `undo` can take back. */
  continueFrom(other: Emulator): void {
    this.record(reset.name);
    for (const step of other.history.steps) this.history.steps.push({ ...step, joined: true });
    this.adopt(other);
    this.last = other.last;
  }

  asOneStep(work: () => void): void {
    const { history } = this;
    const before = history.steps.slice();
    try {
      work();
    } catch (error) {
      history.steps = before;
      this.rewind();
      throw error;
    }
    const firstNew = history.steps.findIndex((step, at) => step !== before[at]);
    if (firstNew >= 0) for (const step of history.steps.slice(firstNew + 1)) step.joined = true;
  }

  /** Takes back a command that was stopped part-way. The cluster goes first, to make room for its rebuilding. */
  abandon(): void {
    this.adopt({ cluster: new Cluster(), started: [] });
    this.rewind();
  }

  undo(): { undone: string; commands: number } {
    const { undoPoint, steps, archive } = this.history;
    if (undoPoint < 0)
      throw new BlockctlError(
        "failed",
        archive.length > 0
          ? "Older steps are no longer kept, so there is nothing more to undo."
          : "There is nothing to undo.",
      );
    const [undone, ...rest] = steps.splice(undoPoint).flatMap(linesOf) as [string, ...string[]];
    this.rewind();
    this.checkpoint();
    this.revision++;
    // A step also holds the views and expectations that followed it, which changed nothing.
    return { undone, commands: 1 + rest.filter((line) => commandOf(line)?.effect === "change").length };
  }

  script(folder: string): { lines: string[]; commands: number } {
    const lines = this.history.lines().map((line) => relocated(line, folder));
    return { lines, commands: lines.filter((line) => !isComment(line)).length };
  }

  listenTo(script: readonly Call[] | undefined, hear: MessageListener): void {
    if (script) listenToScript(script, new Emulator(), hear);
    else listenToLast(this, hear);
  }

  retrace(observe: (cluster: Cluster, line: string) => void): void {
    retrace(this, restore(undefined), observe);
  }

  private executeLine(call: Call): object {
    const { command, text } = call;
    const { revision } = this;
    let result: object;
    try {
      result = this.perform(call);
    } catch (error) {
      // Otherwise an `expect` would test the command before the one that failed.
      if (!onlyLooksAtLast(command)) this.last = undefined;
      throw error;
    }
    if (command.result !== "transparent")
      this.last = { command: text, result, recorded: this.revision !== revision, repeatable: isRepeatable(call) };
    else if (command.asserts) this.keepExpectation(call);
    return result;
  }

  /** Brings the history up to date with how a command has ended. */
  private conclude({ command, text }: Call, ending: Ending): object {
    if (ending.kind === "done") {
      if (ending.leavesTrace) this.record(text);
      // A command that loads its input cannot be run again from the history.
      if (command.load) this.checkpoint();
      return ending.result;
    }
    if (ending.kind === "failed") this.record(`${mustFail.name} ${text}`);
    else this.rewind();
    throw ending.error;
  }

  private keepExpectation({ text }: Call): void {
    const { last, history } = this;
    if (!last?.repeatable || history.steps.length === 0) return;
    history.annotate(last.recorded ? text : `${last.command}\n${text}`);
    last.recorded = true;
  }

  private record(text: string): void {
    this.history.add(text);
    this.revision++;
  }

  /** Makes the cluster what the history says, which takes back whatever it does not hold. */
  private rewind(): void {
    const { copy, divergence } = rebuild(this.history, restore);
    this.adopt(copy);
    this.onRewind?.(this.history.steps.length);
    this.report(divergence);
  }

  private adopt({ cluster, started }: Pick<Emulator, "cluster" | "started">): void {
    const { probe, jitter } = this.cluster.network;
    Object.assign(cluster.network, { probe, jitter });
    cluster.journal.onListenerEvent = this.cluster.journal.onListenerEvent;
    this.cluster = cluster;
    this.started = started;
  }

  private report(divergence: Divergence | undefined): void {
    if (divergence) for (const line of describeDivergence(divergence)) this.note(line);
  }
}

export const restore: Restore = (snapshot) => new Emulator(new History([], snapshot), true);
