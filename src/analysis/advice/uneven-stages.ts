// Stages that leave cores idle: by having too few tasks, or one that takes far longer than the rest.

import { groupBy } from "../../support/maps.ts";
import { mean, median, sum } from "../../support/numbers.ts";
import { placeOfJob } from "../places.ts";
import type { Candidate, Mistake } from "./finding.ts";
import { type Inquiry, slotsOf, whereabouts } from "./inquiry.ts";
import type { StageRun } from "./program.ts";
import { type Retime, retimed, taskTimesOf } from "./stage-times.ts";
import { UNUSED_CORES } from "./trials.ts";

/** A straggler takes this many times as long as the median task. */
const STRAGGLER_FACTOR = 3;

/** A shorter task gains nothing from being split. */
const LEAST_TASK_MS = 2000;

interface Flaw {
  readonly stage: StageRun;
  readonly mistake: Mistake;
  readonly retime: Retime;
  readonly gainMs: number;
}

/** Stages with the same flaw at the same line are one finding, and so are those that have no line. */
export function unevenStages(inquiry: Inquiry): Candidate[] {
  const { app, original, program, trials } = inquiry;
  const flaws = program.stages
    .filter((stage) => !isSparksOwn(inquiry, stage))
    .flatMap((stage) => flawOf(stage, slotsOf(inquiry)) ?? []);
  const keyOf = ({ stage, mistake }: Flaw): string =>
    `${mistake.kind} ${placeOfJob(app.driver.status, stage.job.job).line}`;
  const gainOf = (some: readonly Flaw[]): number => sum(some.map(({ gainMs }) => gainMs));
  const groups = [...groupBy(flaws, keyOf).values()];
  const matters = (group: readonly Flaw[]): boolean => gainOf(group) >= trials.leastMs(UNUSED_CORES);
  // What does not matter at any one line may do so in all.
  const rest = groupBy(groups.filter((group) => !matters(group)).flat(), ({ mistake }) => mistake.kind);
  return [...groups, ...rest.values()].filter(matters).map((group) => ({
    promiseMs: gainOf(group) * slotsOf(inquiry),
    attempt() {
      const worstFirst = group.toSorted((a, b) => b.gainMs - a.gainMs);
      const changed = retimed(original, new Map(group.map(({ stage, retime }) => [stage, retime])), true);
      const saving = trials.timeSaved(trials.run({ original: changed }), UNUSED_CORES, gainOf(group));
      const where = whereabouts(
        inquiry,
        null,
        worstFirst.map(({ stage }) => stage),
      );
      // The same work is done, on more cores, and dynamic allocation would pay for those.
      const cost = app.conf.dynamicAllocation ? { savesExecutorMs: null } : {};
      return saving && { ...(worstFirst[0] as Flaw).mistake, ...where, ...saving, ...cost, isUpperBound: true };
    },
  }));
}

/** To list files or to read their schemas, Spark parallelizes a list within the one call of the user's. */
function isSparksOwn({ app }: Inquiry, { computes, top, action }: StageRun): boolean {
  const siteOf = (id: number): string | null => app.driver.status.stages.rdds.get(id)?.callSite ?? null;
  const list = [...computes.keys()].find(({ name }) => name === "ParallelCollectionRDD");
  if (list === undefined || list === top || action.queries.size > 0) return false;
  return siteOf(list.id) !== null && siteOf(list.id) === siteOf(top.id);
}

function flawOf(stage: StageRun, slots: number): Flaw | undefined {
  const timesMs = taskTimesOf(stage);
  const tasks = timesMs.length;
  const longestMs = timesMs.reduce((most, ms) => Math.max(most, ms), 0);
  // take and show choose to run few tasks.
  if (slots === 1 || longestMs < LEAST_TASK_MS || tasks < stage.top.partitions) return undefined;
  const [medianMs, evenMs] = [median(timesMs) ?? 0, sum(timesMs) / slots];
  if (tasks > 2 && longestMs >= STRAGGLER_FACTOR * medianMs) {
    const mistake = { kind: "straggler", longestMs: Math.round(longestMs), medianMs: Math.round(medianMs) } as const;
    // The long task may have started last.
    const gainMs = longestMs - (mean(timesMs) ?? 0);
    return { stage, mistake, retime: (list) => [mean(list) ?? 0], gainMs };
  }
  if (tasks >= slots) return undefined;
  const retime: Retime = (list) => [((mean(list) ?? 0) * tasks) / slots];
  return { stage, mistake: { kind: "too-few-tasks", tasks, slots }, retime, gainMs: longestMs - evenMs };
}
