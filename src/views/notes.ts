// The wording of caveats and advice.
import type { CachingAdvice, Caveat } from "../analysis/imported.ts";
import { count, some } from "../support/text.ts";
import { formatDuration, formatSize } from "../support/units.ts";
import { type Hint, type Output, onlyIf } from "./output.ts";

export const RECORD_SIZES = "To record them, set spark.eventLog.logBlockUpdates.enabled to true.";

export function describeCaveat(caveat: Caveat): string {
  switch (caveat.kind) {
    case "attempts":
      return `The application has ${caveat.count} attempts; this is the last.`;
    case "compacted":
      return "The History Server has compacted this log, which drops finished jobs and unpersists. Blocks and map outputs may be missing, and those shown may have gone.";
    case "breaks-off":
      return `The log breaks off at ${caveat.file}, line ${caveat.line}; it is loaded up to there.`;
    case "long-line":
      return `The event at ${caveat.file}, line ${caveat.line} is over 128 MiB and was passed over. If it is a query's plan, that query's broadcast tables and repeated work are not known.`;
    case "no-end":
      return "The log has no end, so the application was still running or has crashed.";
    case "inferred":
      return `The log has no block updates, so its blocks are inferred from what tasks read. ${RECORD_SIZES}`;
    case "unsized-blocks":
      return `The size of ${count(caveat.count, "block")} is unknown, because a size shows only when a task reads that block alone.`;
    case "evictions":
      return `Up to here, the log shows ${count(caveat.count, "eviction")} of cached blocks from memory.`;
    case "missing-tasks":
      return `The log lacks ${count(caveat.count, "task")} of stages that finished, so it cannot show what they cached or computed again. A busy driver drops events, and so does spark.eventLog.excludedPatterns.`;
    case "unclear-tasks":
      return `The metrics of ${count(caveat.count, "task")} do not tell a read from a computation, so more may have been computed again than is counted. ${RECORD_SIZES}`;
    case "migrated-outputs":
      return "Only block updates show where a decommissioned executor's map outputs went, so they are left out.";
    case "rest":
      return "The REST API shows where cached blocks are, but not broadcasts, map outputs, lineage or history. For those, set spark.eventLog.enabled to true and import the log.";
    case "rest-disk":
      return "It counts a block that was evicted to disk twice at twice its size there.";
    case "unmapped-hosts":
      return `--nodes names no node for ${count(caveat.names.length, "executor")} (${some(caveat.names, 3)}), so each counts as a host of its own.`;
    case "unusable-settings":
      return `blockctl cannot follow the application's value of ${some(caveat.names)}, and uses the default.`;
    case "note":
      return caveat.text;
    case "inferred-blocks":
      return `These blocks are inferred from tasks. ${RECORD_SIZES}`;
    case "no-map-outputs":
      return "The REST API does not show map outputs, so their loss is unknown. For it, import the event log (spark.eventLog.enabled).";
    case "hosts-are-pods":
      return "On Kubernetes the hosts are pods, so losing a host here loses one executor. To lose whole nodes, import with --nodes FILE.";
    case "no-allocation":
      return "Dynamic allocation does not run on an import, so executors that Spark would release stay here.";
    case "no-times":
      return "An earlier release saved these jobs without their times, so the run time is unknown. Import or run them again.";
    case "logged-times":
      return "A task is taken to need as long as it did, whatever runs beside it, and adaptive plans stay as logged.";
    case "untimed-spills":
      return "The time that spilling to disk adds or saves is not known, and is left out.";
    case "notice-unheeded":
      return "Decommissioning is off, so the notice saves nothing. Add --conf spark.decommission.enabled=true --conf spark.storage.decommission.enabled=true.";
    case "no-strike":
      return "The run ended before the moment of the fault, so that was never tried.";
    case "unmeasured-cache":
      return `The log has neither the size nor the time of RDD ${some(caveat.rdds.map(String))}. It is taken to fit, and to be all of its lightest stage, so the saving is at most this.`;
    case "below-peak": {
      const { cachedBytes, peakBytes, peakMs } = caveat;
      const figures =
        cachedBytes === null || peakBytes === null
          ? "it held more"
          : `${formatSize(cachedBytes)}, against ${formatSize(peakBytes)}`;
      return `The cache is below its peak here: ${figures} at ${formatDuration(peakMs)}. To look at that moment, import with --at peak.`;
    }
    case "jobs-only":
      return "It runs the jobs and their broadcasts only: faults, and blocks or memory taken by hand, are left out.";
    case "unsized": {
      const remedy = caveat.neverFitted
        ? "They never fitted, so only a run with more memory can show them."
        : RECORD_SIZES;
      const standIn =
        caveat.unfounded > 0
          ? "each counts as its size on disk, its RDD's mean, or as empty"
          : "each is taken to be in proportion to the rest of its RDD";
      return `The sizes in memory of ${caveat.unsized} of its ${count(caveat.cached, "cached partition")} are unknown; ${standIn}. ${remedy}`;
    }
    case "sized-on-disk":
      return `${count(caveat.count, "cached partition")} went straight to disk, and ${caveat.count === 1 ? "counts" : "count"} at the size there. A table that compresses well takes more in memory; the log of a run with more memory would show how much.`;
    case "assumed-records":
      return "For an RDD without --records it assumes the worst: that a block reserves nearly 1.5 times its size as it unrolls. `replay` takes each as one piece.";
    case "inferred-sizes":
      return `Sizes are inferred from what tasks read. ${RECORD_SIZES}`;
    case "unfinished":
      return "The log has no end. Later jobs are left out, and a running one is finished at the pace of its tasks so far.";
    case "logged-execution-memory":
      return "It leaves out the program's own broadcast variables, and memory outside Spark's pools.";
    case "no-execution-memory":
      return "It leaves out the program's own broadcast variables, and tasks' execution memory, which this log does not have.";
    case "local-mode":
      return "In local mode the driver runs the tasks. On a cluster, the setting is spark.executor.memory.";
    case "unavoidable":
      return `Even with unlimited heap, ${caveat.recomputedPartitions} are recomputed and ${caveat.spilledBlocks} spilled, as off-heap blocks can be.`;
    case "losses-ignored":
      return "It assumes that every executor is there from the start and none is lost, since no memory prevents that.";
    case "unsized-history":
      return "A block's size shows only when a task reads that block alone. In the timeline's charts, one of unknown size counts as its RDD's mean, or as empty.";
    case "no-refusals-shown":
      return "A log does not show the blocks that were refused for want of memory. Broadcast blocks under 1 MiB are left out.";
    case "no-chronicle":
      return "An earlier release imported this log, and kept no history of its blocks. Import it again for a timeline.";
  }
}

/** As results have it: with its caveats in words, as the last field. */
export function withNotes<Found extends { caveats: readonly Caveat[] }>({ caveats, ...found }: Found) {
  return { ...found, notes: caveats.map(describeCaveat) };
}

export const hintAtAdvice = ({ cachedNeverRead, computedRepeatedly }: CachingAdvice): Hint[] =>
  onlyIf(cachedNeverRead.length + computedRepeatedly.length > 0, { hint: "Its caching may be worth a look: advise" });

/** Leaves out the caveats of a result that are in `said`, and the remedy that many of them share. It adds the rest to `said`. */
export function withoutRepeats(outputs: readonly Output[], result: object, said: Set<string>): readonly Output[] {
  const { notes } = result as { notes?: readonly string[] };
  if (!notes?.length) return outputs;
  const isCaveat = (output: Output): output is string => typeof output === "string" && notes.includes(output);
  const fresh = outputs.filter((output) => !(isCaveat(output) && said.has(output)));
  const repeats = outputs.length - fresh.length;
  const shown = fresh.map((output) => {
    if (!isCaveat(output)) return output;
    const text = said.has(RECORD_SIZES) ? output.replace(` ${RECORD_SIZES}`, "") : output;
    said.add(output);
    if (output.includes(RECORD_SIZES)) said.add(RECORD_SIZES);
    return text;
  });
  const hint = `${count(repeats, "earlier caveat holds", "earlier caveats hold")} here too. To see all again, add -o wide.`;
  return [...shown, ...onlyIf(repeats > 0, { hint })];
}
