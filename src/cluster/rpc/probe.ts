import type { Branch } from "../../protocol/branches.ts";
import type { TimerName } from "../../protocol/trigger.ts";
import { Envelope } from "./envelope.ts";
import { Fiber } from "./fiber.ts";
import type { Fate, Job } from "./network.ts";
import { type RpcEnv, Timer } from "./rpc-env.ts";
import { changesBetween, type TableChange, type Tables } from "./table-changes.ts";

/** What a process is doing. `resume` is the handling of a message that arrived earlier, and `local` is all other work. */
export type Activity =
  | { readonly kind: "message"; readonly envelope: Envelope; readonly fate: Fate }
  | { readonly kind: "resume"; readonly envelope: Envelope }
  | { readonly kind: "lifecycle"; readonly hook: "onStart" | "onStop"; readonly endpoint: string }
  | { readonly kind: "local"; readonly procedure?: string; readonly timer?: TimerName };

export interface Step {
  readonly env: RpcEnv;
  readonly time: number;
  readonly activity: Activity;
  readonly changes: TableChange[];
  readonly branches: Branch[];
  /** Whether the handler of a request had answered it by the time it returned. */
  answered: boolean;
}

interface Watch {
  readonly step: Step;
  readonly read: () => Tables;
  readonly before: Tables;
}

/** Watches the processes for a trace. It finds changes by reading tables before and after, so it cannot misreport one. */
export class Probe {
  private steps: Step[] = [];
  private readonly open: Step[] = [];
  /** One for each process, so that no change is seen twice. */
  private readonly watches = new Map<RpcEnv, Watch>();
  private readonly ended = new WeakSet<RpcEnv>();

  constructor(
    /** Hears the steps in order, whenever the cluster has settled. */
    private readonly hear: (steps: readonly Step[]) => void,
    /** Spares the reading of a process's whole tables where nobody will look. */
    private readonly looksInside: (activity: Activity) => boolean,
  ) {}

  run(job: Job): void {
    const { env } = job;
    if (env === undefined || this.isPartOfOpenStep(job) || (job instanceof Envelope && job.isCutOff)) job.run();
    else this.during(env, activityOf(job, env), () => job.run());
  }

  during(env: RpcEnv, activity: Activity, work: () => void): void {
    const step = this.add(env, activity);
    this.open.push(step);
    this.watchWhole(step);
    try {
      work();
    } finally {
      this.compare(env);
      this.open.pop();
    }
    if (activity.kind === "message") step.answered = Number.isFinite(activity.envelope.request?.answeredAt);
    const outer = this.open.findLast((each) => each.env === env);
    if (outer) this.watchWhole(outer);
  }

  /** For a message that no handler gets, or not yet. */
  missed(envelope: Envelope, fate: Fate): void {
    this.add(envelope.env, { kind: "message", envelope, fate });
  }

  /** Call just before changing the entries that `read` gives. */
  watch(env: RpcEnv, read: () => Tables): void {
    this.compare(env);
    if (!this.ended.has(env)) this.watches.set(env, { step: this.stepOf(env), read, before: read() });
  }

  /** The tables of a process die with it, which is no handler's doing. */
  stopWatching(env: RpcEnv): void {
    this.compare(env);
    this.ended.add(env);
  }

  took(env: RpcEnv, branch: Branch): void {
    const { branches } = this.stepOf(env);
    if (!branches.includes(branch)) branches.push(branch);
  }

  flush(): void {
    if (this.open.length > 0) return;
    for (const env of this.watches.keys()) this.compare(env);
    const steps = this.steps.filter(isWorthTelling);
    this.steps = [];
    if (steps.length > 0) this.hear(steps);
  }

  /** A procedure that a handler starts is part of that handler. One that a reply wakes is not part of the reply. */
  private isPartOfOpenStep(job: Job): boolean {
    const step = this.open.at(-1);
    if (step === undefined || step.env !== job.env || job instanceof Envelope) return false;
    return step.activity.kind !== "message" || !step.activity.envelope.isAnswer;
  }

  private watchWhole({ env, activity }: Step): void {
    if (env.tables && this.looksInside(activity)) this.watch(env, env.tables);
    else this.compare(env);
  }

  private compare(env: RpcEnv): void {
    const watch = this.watches.get(env);
    this.watches.delete(env);
    if (watch) for (const change of changesBetween(watch.before, watch.read())) watch.step.changes.push(change);
  }

  private stepOf(env: RpcEnv): Step {
    const last = this.steps.at(-1);
    const goesOn = last?.env === env && last.activity === OUTSIDE_HANDLERS;
    return this.open.findLast((step) => step.env === env) ?? (goesOn ? last : this.add(env, OUTSIDE_HANDLERS));
  }

  private add(env: RpcEnv, activity: Activity): Step {
    const step = { env, time: env.network.now, activity, changes: [], branches: [], answered: false };
    this.steps.push(step);
    return step;
  }
}

const OUTSIDE_HANDLERS: Activity = { kind: "local" };

function activityOf(job: Job, env: RpcEnv): Activity {
  if (job instanceof Envelope) return { kind: "message", envelope: job, fate: "delivered" };
  if (job instanceof Timer) return { kind: "local", timer: job.name };
  if (!(job instanceof Fiber)) return { kind: "local" };
  const envelope = [...env.inboxes.values()].find(({ handling }) => handling === job)?.current;
  return envelope ? { kind: "resume", envelope } : { kind: "local", procedure: job.name };
}

const isWorthTelling = ({ activity: { kind }, changes, branches }: Step): boolean =>
  kind === "message" || kind === "lifecycle" || changes.length + branches.length > 0;
