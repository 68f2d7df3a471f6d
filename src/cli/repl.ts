import { basename } from "node:path";
import { createInterface, type Interface } from "node:readline";
import type { Call } from "../commands/define/command.ts";
import { MissingArgument } from "../session/language/parser.ts";
import { parseWords } from "../session/language/script.ts";
import { commandOf, onlyLooksAtLast } from "../session/language/traits.ts";
import { continuedPart, isQuit, splitWords } from "../session/language/words.ts";
import { DEFAULT_STATE, type StateFile } from "../session/saved/file.ts";
import { LastResultInMemory } from "../session/saved/last-result.ts";
import { usageError } from "../support/errors.ts";
import { count, printable } from "../support/text.ts";
import { formatDuration } from "../support/units.ts";
import { complete, hint } from "./completion.ts";
import { interrupted, reportFailure } from "./failure.ts";
import { type Invocation, stateFileOf } from "./invocation.ts";
import { formatOf } from "./presenter.ts";
import { load } from "./progress.ts";
import { HISTORY_LINES, loadHistory, remember } from "./repl-history.ts";
import { executeSaved, mayPrompt } from "./shell.ts";
import { wrap } from "./tables.ts";

const wordsIn = (text: string): string[] => text.split(/\s+/).filter(Boolean);

/** The prompt. It locks the state only while a command runs, so a shell beside it can work on the same cluster. */
export class Repl {
  private readonly state: StateFile;
  private readonly results = new LastResultInMemory();
  private history = loadHistory();
  private readline: Interface | undefined;
  /** Lines that were pasted or typed ahead. */
  private readonly lines: string[] = [];
  private ended = false;
  private wake: (() => void) | undefined;
  /** Counts presses of Ctrl-C at the prompt, each of which abandons a continued line. */
  private cancellations = 0;
  private hinted = false;

  constructor(
    private readonly invocation: Invocation,
    /** The program's commands that work on no saved cluster, such as `run`, each with what to try instead. */
    private readonly shellOnly: ReadonlyMap<string, string>,
  ) {
    this.state = stateFileOf(invocation);
  }

  async run(): Promise<void> {
    const { out, err, options } = this.invocation;
    const executors = this.state.open().cluster.latestApp?.executors.size ?? 0;
    const banner = [
      printable(`Spark's block managers, emulated. The cluster is saved in ${this.state.path}.`),
      "Tab completes, help lists the commands, Ctrl-D leaves.",
      executors > 0
        ? `The cluster has ${count(executors, "executor")}.`
        : "Start with: register-executor e{1..3} --memory 8m",
    ];
    for (const line of banner) err.line(wrap(line, err.columns));
    err.flush();
    for (let line; (line = await this.readCommand()) !== undefined; ) {
      try {
        const words = splitWords(line);
        if (isQuit(words)) break;
        if (words.length > 0) await this.execute(words);
      } catch (error) {
        if (!onlyLooksAtLast(commandOf(line))) this.results.forget();
        reportFailure(error, out, err, formatOf(options) === "json" ? (wordsIn(line)[0] ?? "") : undefined);
      }
    }
    this.closeReadline();
  }

  private async execute(words: string[]): Promise<void> {
    const { invocation, state } = this;
    const name = words[words[0] === "blockctl" ? 1 : 0] ?? "";
    const advice = this.shellOnly.get(name);
    if (advice !== undefined) throw usageError(`${name} works only from a shell, as \`blockctl ${name}\`.${advice}`);
    let call: Call;
    try {
      call = parseWords(words);
    } catch (error) {
      if (!(error instanceof MissingArgument) || !mayPrompt(invocation) || this.lines.length > 0) throw error;
      // Left open, readline would also take the answers as commands.
      this.closeReadline();
      call = await (await import("./prompts.ts")).askForMissing(words, state.open().cluster, invocation.err);
    }
    // Out of raw mode, Ctrl-C is a signal, which can stop a running command.
    process.stdin.setRawMode(false);
    let cancel = (): void => {};
    const cancelled = new Promise<never>((_, reject) => (cancel = () => reject(interrupted())));
    cancelled.catch(() => {});
    process.on("SIGINT", cancel);
    try {
      await Promise.race([load(call, invocation.err), cancelled]);
      await executeSaved(call, state, this.results, invocation);
    } finally {
      process.off("SIGINT", cancel);
      if (this.readline) process.stdin.setRawMode(true);
    }
  }

  /** A failed command can move the clock too, and so can a shell. The next command reports an unreadable state. */
  private clockMs(): number {
    try {
      return this.state.open().cluster.network.now;
    } catch {
      return 0;
    }
  }

  private async readCommand(): Promise<string | undefined> {
    const { paint } = this.invocation.out;
    const clockMs = this.clockMs();
    const where = [
      this.state.path === DEFAULT_STATE ? "" : printable(basename(this.state.path)),
      clockMs > 0 ? formatDuration(clockMs) : "",
    ]
      .filter(Boolean)
      .join(" ");
    let line = await this.readLine(`${where && paint.dim(`[${where}] `)}${paint.cyan("blockctl>")} `);
    for (let part; line !== undefined && (part = continuedPart(line)) !== undefined; ) {
      const before = this.cancellations;
      const next = await this.readLine("      ... ");
      line = next === undefined || before !== this.cancellations ? next : part + next;
    }
    if (line?.trim()) remember(line);
    return line;
  }

  private async readLine(prompt: string): Promise<string | undefined> {
    if (this.lines.length === 0 && !this.ended) {
      this.readline ??= this.openReadline();
      this.readline.setPrompt(prompt);
      this.readline.prompt(true);
      await new Promise<void>((resolve) => (this.wake = resolve));
    }
    return this.lines.shift();
  }

  private openReadline(): Interface {
    const readline = createInterface({
      input: process.stdin,
      output: this.invocation.out.isTerminal ? process.stdout : process.stderr,
      history: this.history,
      historySize: HISTORY_LINES,
      removeHistoryDuplicates: true,
      completer: (line: string) => this.complete(line),
    });
    readline.on("history", (history) => (this.history = history));
    readline.on("line", (line) => {
      this.lines.push(line);
      this.wake?.();
    });
    readline.on("SIGINT", () => {
      this.cancellations++;
      readline.write(null, { ctrl: true, name: "e" });
      readline.write(null, { ctrl: true, name: "u" });
      readline.write("\n");
    });
    readline.on("close", () => {
      if (this.readline !== readline) return;
      this.ended = true;
      process.stderr.write("\n");
      this.wake?.();
    });
    // A hint that cannot be dimmed would look like typed text.
    if (this.invocation.out.paint.level > 0)
      process.stdin.prependListener("keypress", this.clearHint).on("keypress", this.showHint);
    return readline;
  }

  private closeReadline(): void {
    const { readline } = this;
    this.readline = undefined;
    process.stdin.off("keypress", this.clearHint).off("keypress", this.showHint);
    readline?.close();
  }

  private complete(line: string): [string[], string] {
    const partial = /\S*$/.exec(line)?.[0] ?? "";
    try {
      const found = complete(
        wordsIn(line.slice(0, line.length - partial.length)),
        partial,
        () => this.state.open().cluster,
        ["quit"],
      );
      return [found.length === 1 && !found[0]?.endsWith("/") ? [`${found[0]} `] : found, partial];
    } catch {
      return [[], partial];
    }
  }

  private readonly clearHint = (): void => {
    if (this.hinted) process.stdout.write("\x1b[K");
    this.hinted = false;
  };

  /** After the key's effects, which for Tab come later, and not at all in the middle of a paste. */
  private readonly showHint = (): void => {
    setImmediate(() => {
      const { readline, invocation } = this;
      if (this.hinted || !readline?.line.endsWith(" ") || readline.cursor < readline.line.length) return;
      const text = hint(wordsIn(readline.line));
      this.hinted = text !== "" && readline.getCursorPos().cols + text.length < invocation.out.columns;
      if (this.hinted) process.stdout.write(`${invocation.out.paint.dim(text)}\x1b[${text.length}D`);
    });
  };
}
