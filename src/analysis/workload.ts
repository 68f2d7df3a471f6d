// An application's steps, with the executors that they ran on.

import type { Application } from "../cluster/cluster.ts";
import { type ExecutorPlan, isDeparture, type WorkloadStep } from "../cluster/workload.ts";
import { DRIVER } from "../protocol/block-manager-id.ts";
import type { ExecutorSummary } from "../status/executor-table.ts";
import { knownBy } from "../status/instant.ts";
import type { Span } from "../support/spans.ts";

/** The executor that stands for the driver of an application in local mode. */
export const LOCAL = "local";

export const planOf = ({ id, host, port, cores, onHeap, offHeap }: ExecutorPlan): ExecutorPlan => ({
  id,
  host,
  port,
  cores,
  onHeap,
  offHeap,
});

/** From its start to its end, or to now. The clock of an import starts with the application. */
export function lifespanOf({ driver: { state, status, env }, imported }: Application): Span {
  const endMs = Math.min(status.state.ended?.timeMs ?? Infinity, state.endedMs ?? env.network.now);
  if (imported) return [0, endMs];
  const driver = status.executors.all().find(({ id }) => id === DRIVER);
  return [Math.min(driver?.added.timeMs ?? endMs, endMs), endMs];
}

/** Those that run now, and enough of those that have gone to be as many as any job had. */
function scriptedFleet({ driver, executors }: Application): ExecutorPlan[] {
  const local = driver.localExecutor?.state.spec;
  const specs = local ? [{ ...local, id: LOCAL }] : Array.from(executors.values(), ({ state }) => state.spec);
  const running = specs.map((spec) => planOf({ ...spec, onHeap: spec.memory }));
  const known = driver.status.executors.all().filter(({ id }) => id !== DRIVER);
  if (local || known.every(({ id }) => executors.has(id))) return running;
  let most: ExecutorSummary[] = [];
  for (const { started, ended } of driver.status.jobs.byId.values())
    for (const { seq } of ended ? [started, ended] : [started]) {
      const present = known.filter(({ added, removed }) => added.seq <= seq && !knownBy(seq, removed));
      if (present.length >= most.length) most = present;
    }
  const gone = most.filter(({ id }) => !executors.has(id));
  return [...running, ...gone.slice(0, Math.max(0, most.length - running.length)).map(planOf)];
}

/** Times count from the application's start. Executors that came after its first job stand in from the beginning. */
function scriptedSteps(app: Application, recorded: readonly WorkloadStep[]): WorkloadStep[] {
  const [startMs, endMs] = lifespanOf(app);
  const addedMs = new Map(app.driver.status.executors.all().map(({ id, added }) => [id, added.timeMs]));
  const firstEndMs = recorded.find((step) => step.step === "await")?.atMs ?? Infinity;
  const arrivals = scriptedFleet(app).map((executor): WorkloadStep => {
    const atMs = addedMs.get(executor.id) ?? startMs;
    return { step: "add", executor, afterTasks: null, atMs: atMs < firstEndMs ? atMs : startMs };
  });
  const steps: WorkloadStep[] = [...arrivals, ...recorded, { step: "end", atMs: endMs }];
  if (startMs === 0) return steps;
  return steps.map((step) =>
    "atMs" in step && step.atMs ? { ...step, atMs: Math.max(0, step.atMs - startMs) } : step,
  );
}

/** The first `count` of them, or all. In local mode the executor is the driver. */
export function stepsOf(app: Application, count?: number): WorkloadStep[] {
  const recorded = app.workload.read.slice(0, count);
  if (app.imported === null) return scriptedSteps(app, recorded);
  const isDriver = (step: WorkloadStep): boolean => step.step === "add" && step.executor.id === DRIVER;
  if (recorded.some((step) => step.step === "add" && !isDriver(step)))
    return recorded.filter((step) => !isDriver(step));
  return recorded.map((step) => (step.step === "add" ? { ...step, executor: { ...step.executor, id: LOCAL } } : step));
}

export interface Fleet {
  /** The most executors that ran at once, and one that stands for them. */
  readonly size: number;
  readonly typical: ExecutorPlan | undefined;
  /** From 0 to `size`. An executor that comes after another has gone takes its place. */
  readonly places: ReadonlyMap<string, number>;
  /** In order of arrival. */
  readonly plans: readonly ExecutorPlan[];
  /** When those came that the application began with. */
  readonly firstArrivalsMs: readonly number[];
}

export function fleetOf(steps: readonly WorkloadStep[]): Fleet {
  const places = new Map<string, number>();
  const running = new Set<string>();
  const vacant: number[] = [];
  let size = 0;
  for (const step of steps) {
    if (step.step === "add" && !running.has(step.executor.id)) {
      running.add(step.executor.id);
      places.set(step.executor.id, vacant.pop() ?? size++);
    } else if (isDeparture(step) && running.delete(step.id)) vacant.push(places.get(step.id) as number);
  }
  const arrivals = steps.filter((step) => step.step === "add");
  const plans = [...new Map(arrivals.map(({ executor }) => [executor.id, executor])).values()];
  // Later ones were asked for later.
  const firstEnd = steps.find((step) => step.step === "await")?.atMs ?? Infinity;
  const first = arrivals.slice(0, size).filter(({ atMs }, index) => index === 0 || (atMs ?? 0) <= firstEnd);
  const firstArrivalsMs = first.map(({ atMs }) => atMs ?? 0);
  return { size, typical: arrivals[0]?.executor, places, plans, firstArrivalsMs };
}
