import type { ListenerEvent, RddInfo, StageInfo } from "../protocol/listener.ts";
import { groupBy, sameItems } from "../support/maps.ts";
import { plainSection, Section } from "../support/snapshot.ts";
import { type Instant, knownBy, surplus } from "./instant.ts";
import { addTask, noTotals, type StageTotals } from "./stage-totals.ts";
import type { TaskTable } from "./task-table.ts";

export interface PlannedStage extends Omit<StageInfo, "rddInfos"> {
  /** The RDD that its tasks compute comes first. */
  readonly rddIds: readonly number[];
}

/** The stages that a job may need, skipped ones included. */
export interface JobPlan extends Instant {
  readonly jobId: number;
  readonly stages: readonly PlannedStage[];
  /** Only those that are new or have changed, since an iterative program lists its whole lineage with every job. */
  readonly rddInfos: readonly RddInfo[];
}

/** One attempt of a stage. */
export interface StageData {
  readonly stageId: number;
  readonly attempt: number;
  readonly jobId: number;
  readonly rddId: number;
  readonly name: string | null;
  readonly numTasks: number;
  readonly submitted: Instant;
  completed: Instant | null;
  failureReason: string | null;
  totals: StageTotals;
  /** Only its tasks' ends show that it is a map stage. */
  wroteOutputs: boolean;
}

export interface StageTableState {
  plans: JobPlan[];
  attempts: StageData[];
  /** Each RDD as the latest plan has it. */
  readonly rdds: Map<number, RddInfo>;
}

export const emptyStageTable = (): Section<StageTableState> =>
  plainSection({ plans: [], attempts: [], rdds: new Map() });

const UNFINISHED = { completed: null, failureReason: null };

const sameRdd = (a: RddInfo, b: RddInfo): boolean =>
  a.name === b.name && a.level === b.level && sameItems(a.parentIds, b.parentIds);

function plannedStage(stage: StageInfo): PlannedStage {
  const { stageId, attempt, name, numTasks, submissionTime, completionTime, parentIds, rddInfos } = stage;
  return {
    stageId,
    attempt,
    name,
    numTasks,
    submissionTime,
    completionTime,
    parentIds,
    rddIds: rddInfos.map(({ id }) => id),
  };
}

export class StageTable {
  constructor(private readonly section: Section<StageTableState>) {}

  get plans(): readonly JobPlan[] {
    return this.section.read.plans;
  }

  /** In order of submission. */
  get attempts(): readonly StageData[] {
    return this.section.read.attempts;
  }

  /** Each RDD as the latest job saw it, with its call site, scope and table. */
  get rdds(): ReadonlyMap<number, RddInfo> {
    return this.section.read.rdds;
  }

  /** Of an RDD that some plan has. It may have been given its name after it was first used. */
  latestInfo(rddId: number): RddInfo {
    return this.section.read.rdds.get(rddId) as RddInfo;
  }

  planned({ jobId, stageInfos }: ListenerEvent<"JobStart">, { seq, timeMs }: Instant): void {
    const { plans, rdds } = this.section.write;
    const changed: RddInfo[] = [];
    for (const { rddInfos } of stageInfos) {
      for (const info of rddInfos) {
        const known = rdds.get(info.id);
        if (known && sameRdd(known, info)) continue;
        rdds.set(info.id, info);
        changed.push(info);
      }
    }
    plans.push({ seq, timeMs, jobId, stages: stageInfos.map(plannedStage), rddInfos: changed });
  }

  submitted({ stageId, attempt, name, numTasks, rddInfos: [top] }: StageInfo, jobId: number, submitted: Instant): void {
    if (top === undefined) return;
    this.section.write.attempts.push({
      stageId,
      attempt,
      jobId,
      rddId: top.id,
      name,
      numTasks,
      submitted,
      completed: null,
      failureReason: null,
      totals: noTotals(),
      wroteOutputs: false,
    });
  }

  completed({ stageId, attempt, failureReason }: ListenerEvent<"StageCompleted">, completed: Instant): void {
    const stage = this.find(stageId, attempt);
    if (stage?.completed === null) Object.assign(stage, { completed, failureReason });
  }

  /** For changing. Attempts that are still of interest are among the latest. */
  find(stageId: number, attempt: number): StageData | undefined {
    return this.section.write.attempts.findLast((each) => each.stageId === stageId && each.attempt === attempt);
  }

  trim(retained: number): void {
    const { plans, attempts } = this.section.write;
    attempts.splice(0, surplus(attempts.length, retained));
    let planned = plans.reduce((sum, { stages }) => sum + stages.length, 0);
    while (plans.length > 1 && planned > retained) planned -= (plans.shift() as JobPlan).stages.length;
  }

  /** `tasks` have been cut already. */
  cutAfter(seq: number, tasks: TaskTable): void {
    const state = this.section.write;
    state.plans = state.plans.filter((plan) => plan.seq <= seq);
    state.attempts = state.attempts.filter(({ submitted }) => submitted.seq <= seq);
    for (const stage of state.attempts) {
      stage.totals = noTotals();
      if (!knownBy(seq, stage.completed)) Object.assign(stage, UNFINISHED);
    }
    const byId = groupBy(state.attempts, ({ stageId }): number | null => stageId);
    for (let row = 0; row < tasks.size; row++) {
      const task = tasks.at(row);
      const stage = byId.get(task.stageId)?.findLast(({ attempt }) => attempt === task.stageAttempt);
      if (stage && task.endSeq !== null) addTask(stage.totals, task.startMs, task);
    }
    state.rdds.clear();
    for (const { rddInfos } of state.plans) for (const info of rddInfos) state.rdds.set(info.id, info);
  }
}
