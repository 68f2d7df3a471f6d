import type { Call, Command, CommonOptions, Format } from "../commands/define/command.ts";
import { printable } from "../support/text.ts";
import { fenced, markdownOf } from "../views/markdown.ts";
import { isHint, type Output } from "../views/output.ts";
import type { TraceLine } from "../views/trace.ts";
import { formatOf } from "./format.ts";
import type { Sink } from "./stream.ts";
import { drawTable, wrap } from "./tables.ts";

/** Reads as part of the line before it, whose result it tests. */
const testsLastResult = ({ asserts, result }: Command): boolean => asserts === true && result === "transparent";

/** Writes what it is given, for a terminal or as Markdown. */
export class Printer {
  constructor(
    private readonly out: Sink,
    private readonly err: Sink,
  ) {}

  show(outputs: readonly Output[], options: CommonOptions, dense = false): void {
    const { out } = this;
    const format = options.quiet && options.output === undefined ? "plain" : formatOf(options);
    if (format === "markdown") return this.showBlocks(markdownOf(outputs, options.limit));
    for (const output of outputs) {
      if (typeof output === "string") out.line(wrap(printable(output), out.columns));
      else if (isHint(output)) out.line(out.paint.dim(wrap(printable(output.hint), out.columns)));
      else if (output.rows.length > 0) drawTable(output, out, format, options.limit, dense);
      else if (output.empty) this.note(output.empty);
    }
  }

  announce({ comments = [], source, command }: Call, format: Format): void {
    const { out } = this;
    if (format === "markdown") return this.showBlocks([fenced([...comments, `blockctl> ${source.trim()}`])]);
    if (!testsLastResult(command) || comments.length > 0) out.line("");
    for (const comment of comments)
      out.line(out.paint.dim(wrap(printable(comment), out.columns, 2).replaceAll("\n  ", "\n# ")));
    out.line(`${out.paint.cyan("blockctl>")} ${out.paint.bold(printable(source.trim()))}`);
  }

  trace(lines: readonly TraceLine[], format: Format): void {
    const { out } = this;
    if (format === "markdown") return this.showBlocks([fenced(lines.map(({ text }) => text))]);
    for (const { text, hang, tone } of lines) {
      const line = wrap(text, out.columns, hang);
      out.line(tone ? out.paint[tone](line) : line);
    }
  }

  note(text: string): void {
    this.out.flush();
    this.err.line(this.err.paint.dim(wrap(printable(text), this.err.columns)));
    this.err.flush();
  }

  private showBlocks(blocks: readonly string[]): void {
    for (const block of blocks) this.out.line(`${block}\n`);
  }
}
