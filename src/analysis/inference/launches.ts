// A log's tasks in order of launch, with only what tells of the time around them.

import type { TaskData, TaskTable } from "../../status/task-table.ts";
import { getOrInsert } from "../../support/maps.ts";

export interface Launch
  extends Pick<TaskData, "index" | "executorId" | "locality" | "startMs" | "endMs" | "endSeq" | "reason"> {
  /** Those of its stage attempt, itself among them. */
  readonly siblings: Launch[];
}

export class Launches {
  readonly all: Launch[] = [];
  private readonly byStage = new Map<number | null, Map<number, Launch[]>>();

  constructor(tasks: TaskTable) {
    for (let row = 0; row < tasks.size; row++) {
      const { stageId, stageAttempt, index, executorId, locality, startMs, endMs, endSeq, reason } = tasks.at(row);
      const attempts = getOrInsert(this.byStage, stageId, () => new Map());
      const siblings = getOrInsert(attempts, stageAttempt, () => []);
      this.all.push({ siblings, index, executorId, locality, startMs, endMs, endSeq, reason });
    }
    for (const launch of this.all.sort((a, b) => a.startMs - b.startMs)) launch.siblings.push(launch);
  }

  /** Those of each stage attempt. */
  get stages(): Launch[][] {
    return [...this.byStage.values()].flatMap((attempts) => [...attempts.values()]);
  }

  of({ stageId, attempt }: { stageId: number; attempt: number }): readonly Launch[] {
    return this.byStage.get(stageId)?.get(attempt) ?? [];
  }
}
