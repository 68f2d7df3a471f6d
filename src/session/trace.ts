// Tracing a command as it runs: which steps are shown, and which are folded away.
import { knownChanges } from "../analysis/known-tables.ts";
import type { Cluster } from "../cluster/cluster.ts";
import { type Activity, Probe, type Step } from "../cluster/rpc/probe.ts";
import type { CommonOptions } from "../commands/define/command.ts";
import { nodeNames } from "../commands/define/context.ts";
import { didYouMean, quoted } from "../support/text.ts";
import { foldedLine, TraceLayout, type TraceLine, traceRecord } from "../views/trace.ts";

export const wantsTrace = ({ trace, traceMessage, traceProcess, traceHeartbeats }: CommonOptions): boolean =>
  Boolean(trace || traceMessage || traceProcess || traceHeartbeats);

export interface TraceOutput {
  /** Takes the steps as data, in place of `lines`. Nothing is then folded. */
  readonly record?: (record: ReturnType<typeof traceRecord>) => void;
  lines(lines: readonly TraceLine[]): void;
  /** Hears of a filter that names no process, once the command has had its chance to start one. */
  readonly note?: (text: string) => void;
}

const HEARTBEATS = new Set(["Heartbeat", "BlockManagerHeartbeat"]);

const CHECKS = new Set(["ExpireDeadHosts", "CheckForWorkerTimeOut"]);

/** Runs a command under a trace. The command may replace the cluster, and the probe is handed on. */
export function traced<T>(session: { cluster: Cluster }, options: CommonOptions, output: TraceOutput, run: () => T): T {
  const { network } = session.cluster;
  const outer = network.probe;
  const trace = new Trace(session, options, output);
  outer?.flush();
  network.probe = trace.probe;
  try {
    return run();
  } finally {
    session.cluster.network.probe = outer;
    trace.end();
  }
}

class Trace {
  readonly probe = new Probe(
    (steps) => this.hear(steps),
    (activity) => this.hasWantedName(activity) && !this.isRoutine(activity, HEARTBEATS),
  );
  private readonly layout: TraceLayout;
  private folded = 0;
  /** The routine requests that were shown all the same, as their replies will be. */
  private readonly unfolded = new WeakSet<object>();
  private readonly nodesSeen = new Set<string>();

  constructor(
    private readonly session: { readonly cluster: Cluster },
    private readonly options: CommonOptions,
    private readonly output: TraceOutput,
  ) {
    this.layout = new TraceLayout(session.cluster.network.now, options.output === "wide");
  }

  end(): void {
    const { cluster } = this.session;
    this.probe.flush();
    if (this.folded > 0) this.output.lines([foldedLine(this.folded)]);
    if (this.options.traceProcess === undefined) return;
    const departed = [...cluster.apps.values()].flatMap((app) => [...app.departed.keys()]);
    const known = new Set([...nodeNames(cluster), ...departed, ...this.nodesSeen]);
    for (const name of this.options.traceProcess)
      if (!known.has(name))
        this.output.note?.(`There is no process ${quoted(name)} to trace.${didYouMean(name, known)}`);
  }

  private hear(steps: readonly Step[]): void {
    const { record } = this.output;
    const shown = steps
      .filter((step) => this.involvesWantedProcess(step) && this.hasWantedName(step.activity) && !this.fold(step))
      .map((step) => ({
        ...step,
        changes: knownChanges(this.session.cluster.apps.get(step.env.app ?? ""), step.changes),
      }));
    if (record) for (const step of shown) record(traceRecord(step));
    else if (shown.length > 0) this.output.lines(this.layout.lines(shown));
  }

  private hasWantedName(activity: Activity): boolean {
    const { traceMessage: wanted } = this.options;
    if (wanted === undefined) return true;
    return activity.kind !== "local" && wanted.includes("hook" in activity ? activity.hook : activity.envelope.name);
  }

  private involvesWantedProcess({ env, activity }: Step): boolean {
    const { traceProcess: wanted } = this.options;
    if (wanted === undefined) return true;
    const nodes = "envelope" in activity ? [env.node, activity.envelope.from.node] : [env.node];
    for (const node of nodes) this.nodesSeen.add(node);
    return nodes.some((node) => wanted.includes(node));
  }

  /** Sent by a timer, delivered, and not asked for. */
  private isRoutine(activity: Activity, names: ReadonlySet<string>): boolean {
    const { traceHeartbeats, traceMessage } = this.options;
    if (traceHeartbeats || traceMessage || this.output.record || activity.kind !== "message") return false;
    const { name, cause, kind } = activity.envelope;
    const byTimer = typeof cause === "object" && cause.by === "timer";
    return names.has(name) && byTimer && activity.fate === "delivered" && kind !== "failure";
  }

  /** Returns whether the step is folded. One whose handler left its usual path never is. */
  private fold({ activity, branches }: Step): boolean {
    if (activity.kind !== "message" || !(this.isRoutine(activity, HEARTBEATS) || this.isRoutine(activity, CHECKS)))
      return false;
    const { request, isAnswer, name } = activity.envelope;
    if (isAnswer) return !(request && this.unfolded.has(request));
    if (branches.length > 0) {
      if (request) this.unfolded.add(request);
      return false;
    }
    // The driver passes an executor's heartbeat on to itself.
    if (name !== "BlockManagerHeartbeat") this.folded++;
    return true;
  }
}
