// The time in a log during which tasks could have run and did not.

import type { StageDelay } from "../../cluster/workload.ts";
import { DRIVER } from "../../protocol/block-manager-id.ts";
import type { Conf } from "../../protocol/settings.ts";
import type { AppStatus } from "../../status/app-status.ts";
import type { StageData } from "../../status/stage-table.ts";
import { ascending, latestIndexBy, median } from "../../support/numbers.ts";
import type { Launches } from "./launches.ts";
import { Occupancy } from "./occupancy.ts";

const latestBy = (time: number, sorted: Float64Array): number => sorted[latestIndexBy(time, sorted)] ?? -Infinity;

/** Those at which a task runs away from its input, once it has waited for a better place. */
const DISTANT = new Set(["RACK_LOCAL", "ANY"]);

/** The first executors also wait for the application to be admitted. In logs that show both, later ones take about this share. */
const LATER_START_SHARE = 0.5;

export class DriverTime {
  private readonly occupancy: Occupancy;
  private readonly successes: Float64Array;

  constructor(
    private readonly status: AppStatus,
    private readonly conf: Conf,
    private readonly launches: Launches,
  ) {
    this.occupancy = new Occupancy(status.executors.all(), launches.all, conf.taskCpus);
    const succeeded = launches.all.filter(({ reason }) => reason === "Success");
    this.successes = ascending(succeeded.map(({ endMs }) => endMs as number));
  }

  /** From when a stage could run to its first launch, less any wait for a core. */
  leadOf(stage: StageData): StageDelay {
    const submittedMs = stage.submitted.timeMs;
    const launchMs = this.launches.of(stage)[0]?.startMs ?? submittedMs;
    const readyMs = this.idleSince(stage.jobId, submittedMs);
    const ms = Math.max(submittedMs - readyMs, Math.min(launchMs - readyMs, this.occupancy.freeForMs(launchMs)));
    return { afterTasks: 0, ms };
  }

  /** A log does not say where a file's blocks were, so a replay cannot wait for those places by itself. */
  localityWaitsOf(stage: StageData): StageDelay[] {
    const tasks = this.launches.of(stage);
    const waits: StageDelay[] = [];
    tasks.forEach(({ startMs, locality }, afterTasks) => {
      const previous = tasks[afterTasks - 1];
      if (previous === undefined || locality === previous.locality || !DISTANT.has(locality)) return;
      const ms = Math.min(startMs - previous.startMs, this.occupancy.freeForMs(startMs));
      if (ms >= this.conf.localityWaitMs / 2) waits.push({ afterTasks, ms });
    });
    return waits;
  }

  /** From a job's last task to its end. */
  tailOf(jobId: number): number {
    const endMs = this.status.jobs.byId.get(jobId)?.ended?.timeMs;
    return endMs === undefined ? 0 : endMs - this.idleSince(jobId, endMs);
  }

  /** Executors are asked for when the driver starts, when one is lost, and when tasks have queued for a while. */
  get startupMs(): number {
    const all = this.status.executors.all();
    const arrivals = all.filter(({ id }) => id !== DRIVER).map(({ added }) => added.timeMs);
    const losses = all.flatMap(({ removed }) => removed?.timeMs ?? []);
    const requests = ascending(this.conf.dynamicAllocation ? this.backlogs() : losses);
    // Only the first to answer a request counts, since the others may have been asked for later.
    const delays = arrivals.flatMap((arrivalMs, at) => {
      const askedMs = requests[latestIndexBy(arrivals[at - 1] ?? -Infinity, requests) + 1] ?? Infinity;
      return askedMs < arrivalMs ? arrivalMs - askedMs : [];
    });
    const startedMs = all.find(({ id }) => id === DRIVER)?.added.timeMs ?? 0;
    return median(delays) ?? Math.round(Math.max(0, (arrivals[0] ?? 0) - startedMs) * LATER_START_SHARE);
  }

  private backlogs(): number[] {
    return this.status.stages.attempts.flatMap((stage) => {
      const askedMs = stage.submitted.timeMs + this.conf.backlogTimeoutMs;
      const isQueued = (this.launches.of(stage).at(-1)?.startMs ?? 0) > askedMs;
      return isQueued && stage.numTasks > this.occupancy.slotsAt(askedMs) ? askedMs : [];
    });
  }

  /** The job's start, or the end of the last task before this time. */
  private idleSince(jobId: number, timeMs: number): number {
    const startMs = this.status.jobs.byId.get(jobId)?.started.timeMs ?? timeMs;
    return Math.min(timeMs, Math.max(startMs, latestBy(timeMs, this.successes)));
  }
}
