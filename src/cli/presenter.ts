import { type Application, Cluster } from "../cluster/cluster.ts";
import { eventNameOf } from "../cluster/happenings.ts";
import { Changes, type Touched } from "../cluster/placement.ts";
import type { Call, Command, CommonOptions, Format } from "../commands/define/command.ts";
import { Context } from "../commands/define/context.ts";
import { actsOnCluster } from "../session/language/traits.ts";
import type { Emulator, Observer } from "../session/session.ts";
import { type TraceOutput, traced, wantsTrace } from "../session/trace.ts";
import { BlockctlError } from "../support/errors.ts";
import { withoutRepeats } from "../views/notes.ts";
import type { Output } from "../views/output.ts";
import { abridged, type StepTables, stepTables } from "../views/step.ts";
import { narrate } from "../views/story.ts";
import { errorJson, formatOf } from "./format.ts";
import { Printer } from "./printer.ts";
import { type Layout, layoutFor, leastHeightOf } from "./screenful.ts";
import { Sitting } from "./sitting.ts";
import { heightOf, type Sink, Transcript } from "./stream.ts";

/** Below this width a step's tables leave out what can be had from `executors`. */
const ROOMY_COLUMNS = 110;

/** For a step that has no screen to fit. */
const USUAL = { events: 24, rows: 12 };

/** The application that a call acts on, unless it has ended or not yet begun. */
function runningApp(cluster: Cluster, { options }: Call): Application | undefined {
  const named = options.app === undefined ? undefined : cluster.apps.get(options.app);
  const app = named ?? cluster.latestApp;
  return app?.driver.env.alive ? app : undefined;
}

/** What a line's tables are about. It has none if it left its application alone. */
function scopeOf(
  context: Context,
  now: Cluster,
  changes: Changes | undefined,
): { app: Application; touched: readonly Touched[]; nodes: ReadonlySet<string> } | undefined {
  const { command, args } = context.call;
  const app = runningApp(now, context.call);
  if (app === undefined) return undefined;
  if (now !== context.cluster) return command.rewinds && { app, touched: [], nodes: new Set(app.executors.keys()) };
  if (changes === undefined || (command.effect !== "change" && context.eventCount === 0)) return undefined;
  const events = context.events().filter(({ what }) => eventNameOf(what) !== "fault");
  const touched = changes.touched();
  const affected = command.movesMemory || touched.length > 0 || events.some((event) => event.app === app.name);
  const named = [args.on ?? []].flat().map(String);
  return affected ? { app, touched, nodes: new Set([...events.map(({ node }) => node), ...named]) } : undefined;
}

/** `!` runs its command as part of its own line, so nobody else tells what that did. */
const tellsStory = (command: Command): boolean => actsOnCluster(command) || command.nesting === "part";

/** What there is to show of a line, before it is cut to size. */
interface Step {
  readonly story: (events: number) => readonly Output[];
  readonly answer: readonly Output[];
  readonly tables: (rows: number) => StepTables | undefined;
}

/** Shows each line as it runs: as JSON, or as a story with tables. */
export class Presenter implements Observer {
  private readonly printer: Printer;
  private depth = 0;
  /** The height of the output when the current line began, less the rows that the line was typed on. */
  private top = 0;

  constructor(
    private readonly out: Sink,
    private readonly err: Sink,
    private readonly defaults: CommonOptions,
    /** Whether to print each command before its output, as in a script. */
    private readonly echo: boolean,
    private readonly sitting = new Sitting(),
  ) {
    this.printer = new Printer(out, err);
  }

  around(call: Call, run: () => object, emulator: Emulator): object {
    if (this.out.closed) return run();
    const { sitting } = this;
    const options = { ...this.defaults, ...sitting.options, ...call.options };
    if (call.command.forSitting)
      sitting.options = { ...sitting.options, ...call.command.forSitting(call.args as never, call.options) };
    if (call.command.startsAfresh) sitting.said.clear();
    this.top = this.height - (this.echo || this.depth > 0 ? 0 : sitting.commandRows);
    const asJson = formatOf(options) === "json";
    if (!asJson && !options.quiet && (this.echo || this.depth > 0)) this.printer.announce(call, formatOf(options));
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
    this.printer.note(text);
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
    const story = (most: number): string[] => {
      if (changes === undefined || cluster !== emulator.cluster) return [];
      const events = context.events();
      return narrate(events, most, cluster.network.now > start, { cut: events.length < context.eventCount });
    };
    let result: object;
    try {
      result = run();
    } catch (error) {
      this.printer.show(story(Math.min(USUAL.events, Math.ceil(this.out.rows / 3))), options);
      throw error;
    } finally {
      changes?.stop();
    }
    const answer = this.answerOf(context, result, options);
    if (options.quiet) this.printer.show(answer, options);
    else {
      const compact = this.out.columns < ROOMY_COLUMNS && formatOf(options) !== "wide";
      const scope = scopeOf(context, emulator.cluster, changes);
      const tables = (rows: number) => scope && stepTables(scope.app, scope.touched, scope.nodes, rows, compact);
      this.showStep({ story, answer, tables }, options);
    }
    return result;
  }

  private answerOf(context: Context, result: object, options: CommonOptions): readonly Output[] {
    const { command, args, options: own } = context.call;
    const told = options.quiet ? [] : (command.story?.(result) ?? []);
    if (own.noWait && actsOnCluster(command)) return [...told, "Started. To collect its result: wait"];
    const outputs = [...told, ...(command.show?.(result, args as never, context) ?? [])];
    return withoutRepeats(outputs, result, this.hasScreen(options) ? this.sitting.said : new Set());
  }

  /** Whether somebody is watching, who has asked for neither a size nor a format to keep. */
  private hasScreen(options: CommonOptions): boolean {
    return this.out.rows < Infinity && options.limit === undefined && ["table", "plain"].includes(formatOf(options));
  }

  private get height(): number {
    return this.out.height + this.err.height;
  }

  private showStep(step: Step, options: CommonOptions): void {
    if (this.hasScreen(options) && this.showOnOneScreen(step, options)) return;
    const tables = step.tables(options.limit ?? USUAL.rows);
    this.printer.show([...step.story(USUAL.events), ...step.answer], options);
    if (tables) this.printer.show([tables.blocks, tables.stores, tables.executors], { ...options, limit: undefined });
  }

  /** Returns false, and shows nothing, if the step is too long however it is cut. */
  private showOnOneScreen({ story, answer, tables }: Step, options: CommonOptions): boolean {
    const { rows, columns } = this.out;
    const all = tables(rows);
    if (all === undefined && story(rows).length === 0) return false;
    const outputsOf = (layout: Layout): Output[] => [
      ...story(layout.events),
      ...answer,
      ...(all ? abridged(all, layout.rows, layout.stores) : []),
    ];
    // The last row is the next prompt's.
    const room = rows - 1 - (this.height - this.top);
    const fits = (layout: Layout): boolean => {
      const outputs = outputsOf(layout);
      if (leastHeightOf(outputs) > room) return false;
      const draft = new Transcript(columns);
      new Printer(draft, draft).show(outputs, options, layout.dense);
      return heightOf(draft.text, columns) - 1 <= room;
    };
    const layout = layoutFor(room, fits, wantsTrace(options));
    if (layout) this.printer.show(outputsOf(layout), options, layout.dense);
    return layout !== undefined;
  }

  private traceOutput(call: Call, format: Format): TraceOutput {
    const { out } = this;
    // A flag for a whole script may name a process that a later line starts, and `trace on` has had its own check.
    const lasts = this.echo || this.sitting.options.traceProcess !== undefined;
    const checksNames = !lasts || call.options.traceProcess !== undefined;
    return {
      record: format === "json" ? (trace) => out.line(JSON.stringify({ line: call.line, trace })) : undefined,
      note: checksNames ? (text) => this.note(text) : undefined,
      lines: (lines) => this.printer.trace(lines, format),
    };
  }
}
