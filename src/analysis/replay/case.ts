// The runs of one variant as figures: time, cost and recomputation.

import type { Application } from "../../cluster/cluster.ts";
import { executorContainer } from "../../protocol/container.ts";
import type { Conf } from "../../protocol/settings.ts";
import { mean, quantile } from "../../support/numbers.ts";
import { GiB, HOUR } from "../../support/units.ts";
import { heapToSet } from "../changes.ts";
import { type Figure, isImport } from "../evidence.ts";
import { loggedRun } from "../imported.ts";
import type { Suffering } from "../log-check.ts";
import { isGuesswork } from "../sizing.ts";
import type { Original } from "./original.ts";
import type { JobTimes, Outcome } from "./outcome.ts";
import type { Measured } from "./replayer.ts";
import type { Variant } from "./variant.ts";

export interface Price {
  readonly perCoreHour: number;
  readonly perGibHour: number;
}

export interface Bill {
  /** Null, like the rest, if the times are unknown or a job fails. */
  durationMs: Figure;
  /** The sum of the executors' lifetimes. */
  executorMs: Figure;
  coreHours: Figure;
  /** Null without a price. */
  cost: Figure;
}

export interface SpotRuns {
  runs: number;
  /** Those in which a job failed. The figures leave them out. */
  failedRuns: number;
  meanReclaims: number;
  /** What all but a twentieth of the runs stay within. */
  worst: Bill;
}

export interface Case extends Bill {
  /** The most that run at once. */
  executors: number;
  cores: number;
  memory: number;
  executorMemory: number;
  /** Whether it has the application's own executors. */
  isOriginal: boolean;
  /** Null if too many sizes are unknown; `atLeast` then has what the known ones cause. */
  recomputedPartitions: Figure;
  spilledBlocks: Figure;
  /** Null also if the log has no execution memory. */
  taskSpillBytes: Figure;
  atLeast: Suffering | undefined;
  range: [number, number] | null;
  runs: number;
  tasks: number;
  failedJobs: number;
  rdds: { rdd: number; recomputedPartitions: number }[];
  jobs: JobTimes[] | null;
  spot: SpotRuns | undefined;
}

interface Setting {
  readonly app: Application;
  readonly conf: Conf;
  readonly original: Original;
  readonly price: Price | undefined;
}

const UNKNOWN_BILL: Bill = { durationMs: null, executorMs: null, coreHours: null, cost: null };

export function caseOf(
  setting: Setting,
  run: { variant: Variant; heap: number | undefined; measured: Measured },
): Case {
  const { app, conf, original } = setting;
  const { variant, measured } = run;
  const { recomputedPartitions, spilledBlocks, taskSpillBytes, range, runs, first, usual, all } = measured;
  const { size, typical } = original.fleet;
  const logged = loggedRun(app);
  const { memory = typical?.onHeap ?? 0, cores = typical?.cores ?? 1, executors = size } = variant;
  const heap = run.heap ?? (variant.memory === undefined ? logged?.heap : undefined) ?? heapToSet(app, memory, conf);
  const guesswork = isGuesswork(app);
  // With the sizes unknown, nothing says what less memory would drop.
  const isTimed = original.hasTimes && !(guesswork && memory < (typical?.onHeap ?? 0));
  const paidMemory = executorContainer(conf, heap, variant.offHeap ?? typical?.offHeap ?? 0);
  const billOf = (outcomes: readonly Outcome[], pick: (figures: number[]) => number | undefined): Bill =>
    isTimed ? billFor(outcomes, pick, setting.price, paidMemory) : UNKNOWN_BILL;
  // The jobs after one that failed would not have run.
  const finished = (variant.spot ? all : [usual]).filter(({ failedJobs }) => failedJobs <= ownFailures(app));
  return {
    executors: variant.timed ? usual.executors : executors,
    cores,
    memory,
    executorMemory: heap,
    isOriginal: executors === size && cores === typical?.cores && memory === typical.onHeap,
    ...billOf(finished, mean),
    recomputedPartitions: guesswork ? null : recomputedPartitions,
    spilledBlocks: guesswork ? null : spilledBlocks,
    taskSpillBytes: guesswork || logged?.executionMemoryLogged === false ? null : taskSpillBytes,
    atLeast: guesswork ? { recomputedPartitions, spilledBlocks } : undefined,
    range: guesswork ? null : range,
    runs,
    tasks: first.tasks,
    failedJobs: usual.failedJobs,
    rdds: Array.from(first.byRdd, ([rdd, count]) => ({ rdd, recomputedPartitions: count })).sort(
      (a, b) => a.rdd - b.rdd,
    ),
    jobs:
      isTimed && finished.includes(usual)
        ? Array.from(usual.jobs.values(), inWholeMs).sort((a, b) => a.job - b.job)
        : null,
    spot: variant.spot && {
      runs,
      failedRuns: all.length - finished.length,
      meanReclaims: mean(all.map(({ reclaims }) => reclaims)) ?? 0,
      worst: billOf(finished, (figures) => quantile(figures, 0.95)),
    },
  };
}

/** A script went on after these. Of a log's failed jobs, only what they finished is run again. */
const ownFailures = (app: Application): number =>
  isImport(app)
    ? 0
    : [...app.driver.status.jobs.byId.values()].filter(({ summary }) => summary.status === "FAILED").length;

const inWholeMs = ({ job, startMs, endMs }: JobTimes): JobTimes => ({
  job,
  startMs: Math.round(startMs),
  endMs: Math.round(endMs),
});

/** The driver's own machine is not on it. */
function billFor(
  outcomes: readonly Outcome[],
  pick: (figures: number[]) => number | undefined,
  price: Price | undefined,
  paidMemory: number,
): Bill {
  if (outcomes.length === 0) return UNKNOWN_BILL;
  const figure = (name: "durationMs" | "executorMs" | "coreMs"): number =>
    Math.round(pick(outcomes.map((outcome) => outcome[name])) ?? 0);
  const [executorMs, coreHours] = [figure("executorMs"), figure("coreMs") / HOUR];
  const gibHours = (executorMs / HOUR) * (paidMemory / GiB);
  const cost = price ? coreHours * price.perCoreHour + gibHours * price.perGibHour : null;
  return { durationMs: figure("durationMs"), executorMs, coreHours, cost };
}
