// An application's lineage, history and import, from format 2 to 3.
import { type SavedMap, type SectionRef, type Sections, savedMap } from "./sections.ts";
import type { OldDriver, OldImport, OldJob, OldRdd, OldTask } from "./shape.ts";

/** Format 2 went by the counts of partitions each time that a task ran. */
function dependencyOf({ name, partitions }: OldRdd, counts: readonly number[]): string {
  const isProduct = counts.length === 2 && counts.reduce((a, b) => a * b) === partitions;
  if (isProduct && name === "CartesianRDD") return "cartesian";
  if (counts.every((count) => count === partitions)) return "one-to-one";
  if (counts.reduce((a, b) => a + b) === partitions) return "union";
  return isProduct ? "cartesian" : "coalesce";
}

interface OldStep {
  step: string;
  shape?: object & Pick<OldRdd, "id" | "parents">;
  afterTasks?: number | null;
}

/** Format 2 ran one job after another and kept no times. An executor with `afterTasks` came or went during the job. */
function withAwaits(old: readonly Pick<OldStep, "step" | "afterTasks">[]): object[] {
  const steps: object[] = [];
  let [jobs, running] = [0, false];
  const finish = (): void => {
    if (running) steps.push({ step: "await", job: jobs - 1, atMs: null });
    running = false;
  };
  for (const step of old) {
    if (typeof step.afterTasks !== "number") finish();
    if (step.step === "job") steps.push({ ...step, job: jobs++, atMs: null, costs: null });
    else steps.push("afterTasks" in step ? { ...step, atMs: null } : step);
    running ||= step.step === "job";
  }
  finish();
  return steps;
}

export function convertLineage(
  { rdds: graph, shuffles }: OldDriver["graph"],
  workload: SectionRef,
  sections: Sections,
): void {
  const adderOfDependency = () => {
    const rdds = new Map(sections.read<SavedMap<number, OldRdd>>(graph).values.map((rdd) => [rdd.id, rdd]));
    return (shape: Pick<OldRdd, "id" | "parents">): object => {
      const counts = shape.parents.map((id) => (rdds.get(id) as OldRdd).partitions);
      return { ...shape, dependency: dependencyOf(rdds.get(shape.id) as OldRdd, counts) };
    };
  };
  sections.convert(graph, ({ keys, values }: SavedMap<number, OldRdd>) => {
    const withDependency = adderOfDependency();
    return savedMap(
      keys,
      values.map((rdd) => ({ ...withDependency(rdd), executionBytes: [rdd.executionBytes ?? 0] })),
    );
  });
  sections.convert(shuffles, ({ keys, values }: SavedMap<number, object>) =>
    savedMap(
      keys,
      values.map((shuffle) => ({ ...shuffle, executionBytes: [0] })),
    ),
  );
  sections.convert(workload, (steps: OldStep[]) => {
    const withDependency = adderOfDependency();
    return withAwaits(steps.map((step) => (step.shape ? { ...step, shape: withDependency(step.shape) } : step)));
  });
}

/** Format 2 numbered no events and kept no stages, so all that it has comes before the first event. */
export function withStatus(
  { jobLog, ...driver }: OldDriver,
  now: number,
  imported: boolean,
  sections: Sections,
): object {
  const at = (timeMs: number) => ({ seq: 0, timeMs });
  const { executors, directory } = driver;
  const cores = savedMap(
    executors.keys,
    executors.values.map(({ totalCores }) => totalCores),
  );
  const coresOf = new Map(cores.keys.map((id, index) => [id, cores.values[index]]));
  const current = directory.infos.values.map(
    ({ id: { host, port }, maxOnHeapMem: onHeap, maxOffHeapMem: offHeap }, index) => {
      const id = directory.infos.keys[index] as string;
      return {
        id,
        host,
        port,
        cores: coresOf.get(id) ?? 1,
        onHeap,
        offHeap,
        added: at(0),
        removed: null,
        removeReason: null,
      };
    },
  );
  const jobOf = (summary: OldJob) => ({
    summary: { ...summary, taskSpillBytes: imported ? null : 0 },
    labels: { callSite: null, description: null, group: null, sqlExecution: null, byLibrary: false },
    started: at(summary.submittedMs),
    ended: summary.status === "RUNNING" ? null : at(summary.submittedMs + summary.durationMs),
  });
  const status = {
    retained: { jobs: 1000, stages: 1000, tasks: 5000, deadExecutors: 100 },
    latest: at(now),
    application: { id: driver.app, name: driver.app },
    sparkVersion: null,
    ended: null,
    executors: sections.add({ current: savedMap(directory.infos.keys, current), former: [], cores }),
    jobs: sections.convert(jobLog.jobs, (jobs: OldJob[]) =>
      savedMap(
        jobs.map(({ job }) => job),
        jobs.map(jobOf),
      ),
    ),
    stages: sections.add({ plans: [], attempts: [], rdds: savedMap([], []) }),
    tasks: sections.convert(jobLog.tasks, taskColumns, "columns"),
    sql: sections.add(savedMap([], [])),
  };
  return {
    ...driver,
    status,
    ui: null,
    nextIds: { job: jobLog.nextJobId, stage: jobLog.nextStageId, task: jobLog.nextTaskId },
  };
}

const REASONS = { RUNNING: null, FINISHED: "Success", FAILED: "UnknownReason" };

function taskColumns(tasks: readonly OldTask[]): object {
  const unknown = tasks.map(() => null);
  return {
    taskId: tasks.map(({ task }) => task),
    jobId: tasks.map(({ job }) => job),
    stageId: tasks.map(({ stage }) => Number(stage.split(".")[0])),
    stageAttempt: tasks.map(({ stage }) => Number(stage.split(".")[1])),
    index: tasks.map(({ partition }) => partition),
    attempt: tasks.map(() => 0),
    partition: tasks.map(({ partition }) => partition),
    executorId: tasks.map(({ executor }) => executor),
    locality: tasks.map(({ locality }) => locality),
    startSeq: tasks.map(() => 0),
    startMs: tasks.map(({ startMs }) => startMs),
    endSeq: tasks.map(({ endMs }) => (endMs === null ? null : 0)),
    endMs: tasks.map(({ endMs }) => endMs),
    reason: tasks.map(({ status }) => REASONS[status]),
    error: unknown,
    runTimeMs: unknown,
    bytesRead: unknown,
    recordsRead: unknown,
    bytesWritten: unknown,
    shuffleBytesRead: unknown,
    shuffleRemoteBytesRead: unknown,
    shuffleBytesWritten: unknown,
    peakExecutionMemory: unknown,
    memoryBytesSpilled: unknown,
  };
}

export function provenanceOf(old: OldImport): object {
  const { source, app, name, sparkVersion, durationMs, finished, ...rest } = old;
  const { blockUpdatesLogged, blocks, heap, memoryRatio, hostsArePods, notes, storage: _, ...findings } = rest;
  return {
    source,
    run: { app, name, sparkVersion, durationMs, finished },
    blockUpdatesLogged,
    caveats: notes.map((text) => ({ kind: "note", text })),
    findings: source === "log" ? { ...findings, chronicle: null, conditions: null } : null,
    blocks,
    heap,
    memoryRatio,
    shufflesReadLater: null,
    hostsArePods,
  };
}
