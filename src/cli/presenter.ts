import { type Application, Cluster } from "../cluster/cluster.ts";
import { eventNameOf } from "../cluster/happenings.ts";
import { Changes, type Touched } from "../cluster/placement.ts";
import type { Call, Command, CommonOptions, Format } from "../commands/define/command.ts";
import { Context } from "../commands/define/context.ts";
import type { Emulator, Observer } from "../session/session.ts";
import { type TraceOutput, traced, wantsTrace } from "../session/trace.ts";
import { BlockctlError } from "../support/errors.ts";
import { printable } from "../support/text.ts";
import { fenced, markdownOf } from "../views/markdown.ts";
import { isHint, type Output } from "../views/output.ts";
import { stepTables } from "../views/step.ts";
import { narrate } from "../views/story.ts";
import type { Sink } from "./stream.ts";
import { drawTable, wrap } from "./tables.ts";

/** Below this width a step's tables leave out what can be had from `executors`. */
const ROOMY_COLUMNS = 110;

export const formatOf = ({ json, output }: CommonOptions): Format => (json ? "json" : (output ?? "table"));

export const errorJson = ({ code, message, details }: BlockctlError) => ({
  code,
  message,
  details: details.length > 0 ? details : undefined,
});

/** The application that a call acts on, unless it has ended or not yet begun. */
function runningApp(cluster: Cluster, { options }: Call): Application | undefined {
  const named = options.app === undefined ? undefined : cluster.apps.get(options.app);
  const app = named ?? cluster.latestApp;
  return app?.driver.env.alive ? app : undefined;
}

const actsOnCluster = ({ effect }: Command): boolean => effect === "change" || effect === "query";

/** `!` runs its command as part of its own line, so nobody else tells what that did. */
const tellsStory = (command: Command): boolean => actsOnCluster(command) || command.nesting === "part";

/** Reads as part of the line before it, whose result it tests. */
const testsLastResult = ({ asserts, result }: Command): boolean => asserts === true && result === "transparent";

/** Shows each line as it runs: as JSON, or as a story with tables. */
export class Presenter implements Observer {
  private depth = 0;

  constructor(
    private readonly out: Sink,
    private readonly err: Sink,
    private readonly defaults: CommonOptions,
    /** Whether to print each command before its output, as in a script. */
    private readonly echo: boolean,
  ) {}

  around(call: Call, run: () => object, emulator: Emulator): object {
    if (this.out.closed) return run();
    const { json, output, quiet, limit } = call.options;
    const options =
      (json ?? output ?? quiet ?? limit) === undefined && !wantsTrace(call.options)
        ? this.defaults
        : { ...this.defaults, ...call.options };
    const asJson = formatOf(options) === "json";
    if (!asJson && !options.quiet && (this.echo || this.depth > 0)) this.announce(call, formatOf(options));
    const work = wantsTrace(options)
      ? () => traced(emulator, options, this.traceOutput(call, formatOf(options)), run)
      : run;
    this.depth++;
    try {
      return asJson ? this.asJson(call, work) : this.asText(call, work, emulator, options);
    } finally {
      this.depth--;
    }
  }

  note(text: string): void {
    this.out.flush();
    this.err.line(this.err.paint.dim(wrap(printable(text), this.err.columns)));
    this.err.flush();
  }

  private asJson(call: Call, run: () => object): object {
    const { line } = call;
    const command = call.command.name;
    const file = this.depth > 1 ? call.file : undefined;
    try {
      const result = run();
      this.out.line(JSON.stringify({ line, command, file, result }));
      return result;
    } catch (error) {
      if (error instanceof BlockctlError) {
        this.out.line(JSON.stringify({ line, command, file, error: errorJson(error) }));
        error.shownAsJson = true;
      }
      throw error;
    }
  }

  private asText(call: Call, run: () => object, emulator: Emulator, options: CommonOptions): object {
    const context = new Context(emulator, call);
    const { cluster } = context;
    const { command } = call;
    const changes = !options.quiet && tellsStory(command) ? new Changes(cluster) : undefined;
    const start = cluster.network.now;
    const tell = (): void => {
      if (changes === undefined || cluster !== emulator.cluster) return;
      const events = context.events();
      this.show(
        narrate(events, this.room(24), cluster.network.now > start, { cut: events.length < context.eventCount }),
        options,
      );
    };
    let result: object;
    try {
      result = run();
    } catch (error) {
      tell();
      throw error;
    } finally {
      changes?.stop();
    }
    tell();
    if (!options.quiet) this.show(command.story?.(result) ?? [], options);
    if (call.options.noWait && actsOnCluster(command)) this.show(["Started. To collect its result: wait"], options);
    else this.show(command.show?.(result, call.args as never, context) ?? [], options);
    if (options.quiet) return result;
    if (cluster !== emulator.cluster) {
      if (command.rewinds) this.showWhole(emulator.cluster, call, options);
    } else if (changes && (command.effect === "change" || context.eventCount > 0))
      this.showChanges(context, changes, options);
    return result;
  }

  private showWhole(cluster: Cluster, call: Call, options: CommonOptions): void {
    const app = runningApp(cluster, call);
    if (app) this.showTables(app, [], app.executors.keys(), options);
  }

  private showChanges(context: Context, changes: Changes, options: CommonOptions): void {
    const { command, args } = context.call;
    const app = runningApp(context.cluster, context.call);
    if (app === undefined) return;
    const events = context.events().filter(({ what }) => eventNameOf(what) !== "fault");
    const touched = changes.touched();
    const affected = command.movesMemory || touched.length > 0 || events.some((event) => event.app === app.name);
    if (!affected) return;
    const named = [args.on ?? []].flat().map(String);
    this.showTables(app, touched, [...events.map(({ node }) => node), ...named], options);
  }

  private showTables(
    app: Application,
    touched: readonly Touched[],
    nodes: Iterable<string>,
    options: CommonOptions,
  ): void {
    const compact = this.out.columns < ROOMY_COLUMNS && formatOf(options) !== "wide";
    const tables = stepTables(app, touched, new Set(nodes), options.limit ?? this.room(12), compact);
    this.show(tables, { ...options, limit: undefined });
  }

  /** Rows for one part of a step, so that the whole step fits the screen. */
  private room(most: number): number {
    return Math.max(6, Math.min(most, Math.floor((this.out.rows - 16) / 4)));
  }

  private show(outputs: readonly Output[], options: CommonOptions): void {
    const format = options.quiet && options.output === undefined ? "plain" : formatOf(options);
    if (format === "markdown") return this.showBlocks(markdownOf(outputs, options.limit));
    for (const output of outputs) {
      if (typeof output === "string") this.out.line(wrap(printable(output), this.out.columns));
      else if (isHint(output)) this.out.line(wrap(printable(output.hint), this.out.columns));
      else if (output.rows.length > 0) drawTable(output, this.out, format, options.limit);
      else if (output.empty) this.note(output.empty);
    }
  }

  private showBlocks(blocks: readonly string[]): void {
    for (const block of blocks) this.out.line(`${block}\n`);
  }

  private announce({ comments = [], source, command }: Call, format: Format): void {
    const { out } = this;
    if (format === "markdown") return this.showBlocks([fenced([...comments, `blockctl> ${source.trim()}`])]);
    if (!testsLastResult(command) || comments.length > 0) out.line("");
    for (const comment of comments)
      out.line(out.paint.dim(wrap(printable(comment), out.columns, 2).replaceAll("\n  ", "\n# ")));
    out.line(`${out.paint.cyan("blockctl>")} ${out.paint.bold(printable(source.trim()))}`);
  }

  private traceOutput(call: Call, format: Format): TraceOutput {
    const { out } = this;
    // A flag for a whole script may name a process that a later line starts.
    const checksNames = !this.echo || call.options.traceProcess !== undefined;
    return {
      record: format === "json" ? (trace) => out.line(JSON.stringify({ line: call.line, trace })) : undefined,
      note: checksNames ? (text) => this.note(text) : undefined,
      lines: (lines) => {
        if (format === "markdown") return this.showBlocks([fenced(lines.map(({ text }) => text))]);
        for (const { text, hang, tone } of lines) {
          const line = wrap(text, out.columns, hang);
          out.line(tone ? out.paint[tone](line) : line);
        }
      },
    };
  }
}
