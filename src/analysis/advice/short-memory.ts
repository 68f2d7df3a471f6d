// What want of memory costs: cached blocks that are computed again or go to disk, and tasks that spill.

import { sum } from "../../support/numbers.ts";
import { MiB } from "../../support/units.ts";
import { conditionsOf } from "../imported.ts";
import { suffers } from "../log-check.ts";
import type { Outcome } from "../replay/outcome.ts";
import { isGuesswork } from "../sizing.ts";
import { type Candidate, type Finding, UNKNOWN_SAVING } from "./finding.ts";
import { bytesOf, peakOf } from "./held-caches.ts";
import { type Inquiry, whereabouts } from "./inquiry.ts";
import { REPEATED_WORK } from "./trials.ts";

/** Where the model cannot time a cost, it matters if it touches this share of the blocks, or of the tasks' time. */
const LEAST_SHARE = 0.05;
const LEAST_SPILL_BYTES = MiB;

/** Unrolling, pages and uneven placement all take more than the data's own size. */
const HEADROOM = 4;

export function shortMemory(inquiry: Inquiry): Candidate[] {
  let ample: Outcome | undefined;
  const withAmpleMemory = (): Outcome => (ample ??= inquiry.trials.run({ variant: { memory: ampleMemory(inquiry) } }));
  return [cacheTooSmall, taskSpill].map((find) => ({ promiseMs: null, attempt: () => find(inquiry, withAmpleMemory) }));
}

function ampleMemory(inquiry: Inquiry): number {
  const { rdds, shuffles, fleet } = inquiry.original;
  let taskBytes = 0;
  for (const { executionBytes } of [...rdds.values(), ...shuffles.values()])
    for (const bytes of executionBytes) taskBytes = Math.max(taskBytes, bytes);
  const { onHeap = 0, cores = 1 } = fleet.typical ?? {};
  return HEADROOM * (onHeap + peakOf(inquiry) + cores * taskBytes);
}

function cacheTooSmall(inquiry: Inquiry, withAmpleMemory: () => Outcome): Finding | undefined {
  const { app, program, trials } = inquiry;
  const { before } = trials;
  const pressure = conditionsOf(app)?.pressure;
  // The model speaks only where the log cannot: a default log does not show evictions to disk.
  const isSilent = pressure?.isComplete === false && !suffers(pressure) && !isGuesswork(app);
  const logged = isSilent ? undefined : pressure;
  if (!suffers(logged ?? before)) return undefined;
  const after = withAmpleMemory();
  const spared = (figure: "recomputedPartitions" | "spilledBlocks"): number =>
    logged?.[figure] ?? before[figure] - after[figure];
  const [recomputedPartitions, spilledBlocks] = [spared("recomputedPartitions"), spared("spilledBlocks")];
  const workMs = app.imported?.findings?.recomputation.find(({ cause }) => cause === "eviction")?.taskTimeMs;
  const isModelled = before.recomputedPartitions > after.recomputedPartitions && !isGuesswork(app);
  const saving = isModelled && recomputedPartitions > 0 ? trials.timeSaved(after, REPEATED_WORK, workMs) : undefined;
  const untimed = spilledBlocks + (isModelled ? 0 : recomputedPartitions);
  if (!saving && untimed <= LEAST_SHARE * sum(program.caches.map(({ uses }) => uses.size))) return undefined;
  const lossOf = (id: number): number => (before.byRdd.get(id) ?? 0) - (after.byRdd.get(id) ?? 0);
  const [worst] = program.caches.toSorted((a, b) => lossOf(b.rdd.id) - lossOf(a.rdd.id) || bytesOf(b) - bytesOf(a));
  return {
    kind: "cache-too-small",
    recomputedPartitions,
    spilledBlocks,
    isInferred: isSilent,
    ...whereabouts(inquiry, worst?.rdd.id ?? null, []),
    ...(saving ?? UNKNOWN_SAVING),
  };
}

/** The model gives no time to a spill, so only its bytes are known. */
function taskSpill(inquiry: Inquiry, withAmpleMemory: () => Outcome): Finding | undefined {
  const { attempts } = inquiry.app.driver.status.stages;
  const spilling = attempts
    .map(({ stageId, jobId, rddId, totals }) => ({
      stageId,
      jobId,
      rddId,
      ...totals,
      bytes: totals.memoryBytesSpilled ?? 0,
    }))
    .filter(({ bytes }) => bytes > 0)
    .sort((a, b) => b.bytes - a.bytes);
  const spilledBytes = sum(spilling.map(({ bytes }) => bytes));
  const leastMs = LEAST_SHARE * sum(attempts.map(({ totals }) => totals.taskTimeMs));
  if (spilledBytes < LEAST_SPILL_BYTES || sum(spilling.map(({ taskTimeMs }) => taskTimeMs)) < leastMs) return undefined;
  const savesBytes = spilledBytes - withAmpleMemory().taskSpillBytes;
  if (savesBytes < LEAST_SPILL_BYTES) return undefined;
  const stages = spilling.flatMap(
    ({ jobId, rddId }) => inquiry.program.stages.find(({ job, top }) => job.job === jobId && top.id === rddId) ?? [],
  );
  return { kind: "task-spill", ...whereabouts(inquiry, null, stages), ...UNKNOWN_SAVING, savesBytes };
}
