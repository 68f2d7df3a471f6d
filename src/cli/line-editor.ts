import { createInterface, type Interface, type Key } from "node:readline";
import { hint, isUnfinished } from "./completion.ts";
import { HistorySearch, replaceLine } from "./history-search.ts";
import { HISTORY_LINES, loadHistory } from "./repl-history.ts";
import type { Stream } from "./stream.ts";

export const wordsIn = (text: string): string[] => text.split(/\s+/).filter(Boolean);

function commonStart([first = "", ...rest]: readonly string[]): string {
  let start = first;
  for (const word of rest) while (!word.startsWith(start)) start = start.slice(0, -1);
  return start;
}

type KeyListener = (text: string | undefined, key?: Key) => void;

/** Reads lines from the terminal, with history, completion and hints. */
export class LineEditor {
  /** Counts presses of Ctrl-C, each of which abandons a continued line. */
  cancellations = 0;
  private history = loadHistory();
  private readline: Interface | undefined;
  private listeners: KeyListener[] = [];
  /** Lines that were pasted or typed ahead. */
  private readonly lines: string[] = [];
  private ended = false;
  private wake: (() => void) | undefined;
  private hinted = false;

  constructor(
    private readonly out: Stream,
    private readonly offer: (words: readonly string[], partial: string) => string[],
  ) {}

  /** Whether more lines are waiting, which nothing should stop to ask or to page. */
  get isAhead(): boolean {
    return this.lines.length > 0;
  }

  /** Undefined at the end of the input. */
  async read(prompt: string): Promise<string | undefined> {
    if (this.lines.length === 0 && !this.ended) {
      this.readline ??= this.open();
      this.readline.setPrompt(prompt);
      this.readline.prompt(true);
      await new Promise<void>((resolve) => (this.wake = resolve));
    }
    return this.lines.shift();
  }

  /** Out of raw mode, Ctrl-C is a signal, which can stop a running command. */
  async suspended(work: () => Promise<unknown>): Promise<void> {
    process.stdin.setRawMode(false);
    try {
      await work();
    } finally {
      if (this.readline) process.stdin.setRawMode(true);
    }
  }

  /** Lets go of the keyboard until the next `read`. */
  close(): void {
    const { readline } = this;
    this.readline = undefined;
    for (const listener of this.listeners.splice(0)) process.stdin.off("keypress", listener);
    readline?.close();
  }

  private open(): Interface {
    const readline = createInterface({
      input: process.stdin,
      output: this.out.isTerminal ? process.stdout : process.stderr,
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
      replaceLine(readline, "\n");
    });
    readline.on("close", () => {
      if (this.readline !== readline) return;
      this.ended = true;
      process.stderr.write("\n");
      this.wake?.();
    });
    const search = new HistorySearch(readline, () => this.history);
    this.aroundKeys(search.before, search.after);
    // A hint that cannot be dimmed would look like typed text.
    if (this.out.paint.level > 0) this.aroundKeys(this.clearHint, this.showHint);
    return readline;
  }

  private aroundKeys(before: KeyListener, after: KeyListener): void {
    process.stdin.prependListener("keypress", before).on("keypress", after);
    this.listeners.push(before, after);
  }

  private complete(line: string): [string[], string] {
    const partial = /\S*$/.exec(line)?.[0] ?? "";
    let found: string[];
    try {
      found = this.offer(wordsIn(line.slice(0, line.length - partial.length)), partial);
    } catch {
      return [[], partial];
    }
    const start = commonStart(found);
    if (found.length === 1) return [[isUnfinished(start) ? start : `${start} `], partial];
    // Readline replaces the word with the common start, unless it is told that the word is that already.
    return [found, start.toLowerCase().includes(partial.toLowerCase()) ? partial : start];
  }

  private readonly clearHint = (): void => {
    if (this.hinted) process.stdout.write("\x1b[K");
    this.hinted = false;
  };

  /** After the key's effects, which for Tab come later, and not at all in the middle of a paste. */
  private readonly showHint = (): void => {
    setImmediate(() => {
      const { readline, out } = this;
      if (this.hinted || !readline?.line.endsWith(" ") || readline.cursor < readline.line.length) return;
      const text = hint(wordsIn(readline.line));
      this.hinted = text !== "" && readline.getCursorPos().cols + text.length < out.columns;
      if (this.hinted) process.stdout.write(`${out.paint.dim(text)}\x1b[${text.length}D`);
    });
  };
}
