import { once } from "node:events";
import { basename } from "node:path";
import type { Call } from "../commands/define/command.ts";
import { help } from "../commands/scripts.ts";
import { parseWords } from "../session/language/script.ts";
import { commandOf, onlyLooksAtLast } from "../session/language/traits.ts";
import { continuedPart, isQuit, splitWords } from "../session/language/words.ts";
import { DEFAULT_STATE, type StateFile } from "../session/saved/file.ts";
import { LastResultInMemory } from "../session/saved/last-result.ts";
import { wantsTrace } from "../session/trace.ts";
import { usageError } from "../support/errors.ts";
import { count, printable } from "../support/text.ts";
import { formatDuration } from "../support/units.ts";
import { onlyIf, shortened } from "../views/output.ts";
import { describeFaults } from "../views/traffic.ts";
import { complete, matching } from "./completion.ts";
import { exampleNames, runExamples } from "./examples.ts";
import { interrupted, reportFailure } from "./failure.ts";
import { formatOf } from "./format.ts";
import { type Invocation, stateFileOf } from "./invocation.ts";
import { LineEditor, wordsIn } from "./line-editor.ts";
import { page } from "./pager.ts";
import type { OwnCommand } from "./program.ts";
import { load } from "./progress.ts";
import { remember } from "./repl-history.ts";
import { executeSaved, mayAskFor } from "./shell.ts";
import { Sitting } from "./sitting.ts";
import { heightOf } from "./stream.ts";
import { wrap } from "./tables.ts";

/** The words that only the prompt has. */
const OWN_WORDS = ["clear", "examples", "quit"];

const CLEAR_SCREEN = "\x1b[H\x1b[2J";

/** It leaves half of 80 columns to type in. */
const FAULT_WIDTH = 24;

/** Reads `?`, `? drop` and `drop ?` as requests for help. The prompt's own words share a page. */
function withHelpSpeltOut(words: string[]): string[] {
  const asks = words[0] === help.name || words.includes("?");
  if (!asks || words.length > 2) return words;
  const subject = words.filter((word, at) => word !== "?" && (at > 0 || word !== help.name));
  return [help.name, ...subject.map((word) => (OWN_WORDS.includes(word) ? "prompt" : word))];
}

/** The prompt. It locks the state only while a command runs, so a shell beside it can work on the same cluster. */
export class Repl {
  private readonly state: StateFile;
  private readonly results = new LastResultInMemory();
  private readonly sitting = new Sitting();
  private readonly editor: LineEditor;

  constructor(
    private readonly invocation: Invocation,
    /** The program's commands that work on no saved cluster, such as `run`. */
    private readonly shellOnly: readonly OwnCommand[],
  ) {
    this.state = stateFileOf(invocation);
    this.editor = new LineEditor(invocation.out, (words, partial) => this.offer(words, partial));
  }

  async run(): Promise<void> {
    const { out, err, options } = this.invocation;
    const executors = this.state.open().cluster.latestApp?.executors.size ?? 0;
    const banner = [
      printable(`Spark's block managers, emulated. The cluster is saved in ${this.state.path}.`),
      "? gives help, Tab completes, Ctrl-R searches, Ctrl-D leaves.",
      executors > 0
        ? `The cluster has ${count(executors, "executor")}.`
        : "Watch `examples tour`, or start with: register-executor e{1..3} --memory 8m",
    ];
    for (const line of banner) err.line(wrap(line, err.columns));
    err.flush();
    for (let line; (line = await this.readCommand()) !== undefined; ) {
      try {
        const words = splitWords(line);
        if (isQuit(words)) break;
        if (words.length > 0) await this.dispatch(words);
      } catch (error) {
        if (!onlyLooksAtLast(commandOf(line))) this.results.forget();
        reportFailure(error, out, err, formatOf(options) === "json" ? (wordsIn(line)[0] ?? "") : undefined);
      }
    }
    this.editor.close();
  }

  private async dispatch(typed: string[]): Promise<void> {
    const words = withHelpSpeltOut(typed);
    const [first = "", second = "", ...rest] = words[0] === "blockctl" ? words.slice(1) : words;
    if (first === "clear") return void process.stderr.write(CLEAR_SCREEN);
    if (first === "examples") return this.examples([second, ...rest].filter(Boolean));
    const name = first === help.name ? second : first;
    const own = this.shellOnly.find(({ command }) => command.name() === name);
    if (own)
      throw usageError(`${name} works only from a shell, as \`blockctl ${name}\`. ${own.instead ?? ""}`.trimEnd());
    const call = await this.parse(words);
    await this.editor.suspended(() => this.execute(call));
  }

  /** An example runs on a cluster of its own, even when the prompt's was named with --state. */
  private examples(words: readonly string[]): Promise<void> {
    const [name, extra] = words.filter((word) => word !== "--print");
    if (extra !== undefined) throw usageError("Write: examples [NAME] [--print]");
    const options = { ...this.invocation.options, ...this.sitting.options, state: undefined };
    return this.editor.suspended(() =>
      runExamples(name, words.includes("--print"), { ...this.invocation, options }, ""),
    );
  }

  private async parse(words: string[]): Promise<Call> {
    const { invocation, editor } = this;
    try {
      return parseWords(words);
    } catch (error) {
      if (editor.isAhead || !(await mayAskFor(error, words, invocation))) throw error;
      // Left open, readline would also take the answers as commands.
      editor.close();
      return (await import("./prompts.ts")).askForMissing(words, this.state.open().cluster, invocation.err);
    }
  }

  private async execute(call: Call): Promise<void> {
    const { invocation } = this;
    const { out, err } = invocation;
    const loading = new AbortController();
    const cancel = (): void => {
      loading.abort();
      err.status("");
    };
    // A server that has gone silent gives the loading no turn in which to notice.
    const cancelled = once(loading.signal, "abort").then(() => Promise.reject(interrupted()));
    cancelled.catch(() => {});
    process.on("SIGINT", cancel);
    try {
      await Promise.race([load(call, err, loading.signal), cancelled]);
      const mark = out.height;
      executeSaved(call, this.state, this.results, invocation, this.sitting);
      if (this.editor.isAhead) out.flush();
      else await page(out, mark);
    } finally {
      process.off("SIGINT", cancel);
    }
  }

  /** It is read afresh, because a shell can change the cluster too. The next command reports an unreadable state. */
  private prompt(): string {
    const { state, invocation } = this;
    const { paint } = invocation.out;
    const options = { ...invocation.options, ...this.sitting.options };
    let [now, faults]: [number, string[]] = [0, []];
    try {
      const { network } = state.open().cluster;
      [now, faults] = [network.now, describeFaults(network)];
    } catch {}
    const where = [
      ...onlyIf(state.path !== DEFAULT_STATE, printable(basename(state.path))),
      formatDuration(now),
      ...onlyIf(wantsTrace(options), "trace"),
      ...onlyIf(options.quiet === true, "quiet"),
    ].join(" ");
    const [fault, ...others] = faults;
    const inForce =
      fault && `${shortened(printable(fault), FAULT_WIDTH)}${others.length > 0 ? ` +${others.length}` : ""}`;
    const status = inForce ? paint.dim(`[${where}, `) + paint.red(inForce) + paint.dim("]") : paint.dim(`[${where}]`);
    return `${status} ${paint.cyan("blockctl>")} `;
  }

  private async readCommand(): Promise<string | undefined> {
    const { editor, sitting } = this;
    const read = async (prompt: string): Promise<string | undefined> => {
      const text = await editor.read(prompt);
      // The cursor takes a column too.
      sitting.commandRows += heightOf(`${prompt}${text} `, this.invocation.out.columns);
      return text;
    };
    sitting.commandRows = 0;
    let line = await read(this.prompt());
    for (let part; line !== undefined && (part = continuedPart(line)) !== undefined; ) {
      const before = editor.cancellations;
      const next = await read("      ... ");
      line = next === undefined || before !== editor.cancellations ? next : part + next;
    }
    if (line?.trim()) remember(line);
    return line;
  }

  private offer(words: readonly string[], partial: string): string[] {
    const { state, results } = this;
    if (words[0] === "examples") return matching(words.length === 1 ? exampleNames() : ["--print"], partial);
    return complete(words[0] === "?" ? [help.name, ...words.slice(1)] : words, partial, {
      cluster: () => state.open().cluster,
      lastResult: () => results.read(state.stamp)?.result,
      extra: OWN_WORDS,
    });
  }
}
