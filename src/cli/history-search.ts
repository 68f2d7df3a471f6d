// Ctrl-R, which Node's readline lacks.
import type { Interface, Key } from "node:readline";

export function replaceLine(readline: Interface, text: string): void {
  readline.write(null, { ctrl: true, name: "e" });
  readline.write(null, { ctrl: true, name: "u" });
  readline.write(text);
}

interface Search {
  /** What to go back to. */
  readonly prompt: string;
  readonly line: string;
  query: string;
  /** The index in the history of the last line that was found. */
  found: number | undefined;
  failing: boolean;
}

/**
 * As in bash: typing narrows the search, and Ctrl-R goes further back. Any other key acts on the line that was found.
 * Readline acts on every key too, so `before` decides what a key means and `after` draws over what readline made of it.
 */
export class HistorySearch {
  private search: Search | undefined;

  constructor(
    private readonly readline: Interface,
    /** Newest first. */
    private readonly history: () => readonly string[],
  ) {}

  readonly before = (text: string | undefined, { ctrl, meta, name }: Key = {}): void => {
    const { readline, search } = this;
    const again = ctrl === true && name === "r";
    if (search === undefined) {
      if (again)
        this.search = {
          prompt: readline.getPrompt(),
          line: readline.line,
          query: "",
          found: undefined,
          failing: false,
        };
    } else if (again) this.find(search, search.query, (search.found ?? -1) + 1);
    else if (name === "backspace") this.find(search, search.query.slice(0, -1), 0);
    else if (text !== undefined && !ctrl && !meta && /^\P{Cc}+$/u.test(text))
      this.find(search, search.query + text, search.found ?? 0);
    else {
      this.search = undefined;
      this.draw(search.prompt, ctrl && name === "g" ? search.line : readline.line);
    }
  };

  readonly after = (): void => {
    if (this.search === undefined) return;
    const { query, found, failing, line } = this.search;
    this.draw(`(${failing ? "failed " : ""}search) '${query}': `, this.history()[found ?? -1] ?? line);
  };

  private find(search: Search, query: string, from: number): void {
    const found = this.history().findIndex(
      (line, at) => at >= from && line.toLowerCase().includes(query.toLowerCase()),
    );
    Object.assign(search, { query, found: found < 0 ? search.found : found, failing: found < 0 });
  }

  private draw(prompt: string, line: string): void {
    this.readline.setPrompt(prompt);
    replaceLine(this.readline, line);
  }
}
