// Lets a copy of the cluster run on, until what a command has set off is over.

import type { Cluster } from "../cluster/cluster.ts";
import { Changes, type Touched } from "../cluster/placement.ts";
import { Envelope } from "../cluster/rpc/envelope.ts";
import type { Job } from "../cluster/rpc/network.ts";
import { Timer } from "../cluster/rpc/rpc-env.ts";
import { executorTimeoutOf } from "../protocol/settings.ts";
import type { TimerName } from "../protocol/trigger.ts";
import { MINUTE } from "../support/units.ts";

/** Longer than a worker goes on looking for a master. An executor that cannot migrate its blocks waits for ever. */
const LONGEST_AFTERMATH = 20 * MINUTE;

/** These go on for as long as their process lives. */
const ROUTINE: ReadonlySet<TimerName> = new Set([
  "allocation-review",
  "expiry-check",
  "heartbeat",
  "revive-offers",
  "worker-check",
  "worker-heartbeat",
]);

function isConsequence(job: Job): boolean {
  const { cause } = job;
  const isRoutine = typeof cause === "object" && cause.by === "timer" && ROUTINE.has(cause.timer);
  return (job instanceof Timer || job instanceof Envelope) && !isRoutine;
}

/** The messages and timers, other than routine ones, that wait for a time. */
export const pendingIn = ({ network }: Cluster): Set<Job> =>
  new Set(network.later().flatMap(({ job }) => (isConsequence(job) ? job : [])));

/** Whether something is wrong that only a heartbeat, or the lack of one, will bring to light. */
function isDisturbed({ network, apps }: Cluster): boolean {
  if (network.faults.length + network.partitions.length > 0) return true;
  if ([...network.processes.values()].some(({ state }) => state.paused)) return true;
  return [...apps.values()].some(
    ({ driver, executors }) => driver.env.alive && [...executors.keys()].some((id) => !driver.directory.infos.has(id)),
  );
}

const runsJobs = ({ apps }: Cluster): boolean => [...apps.values()].some(({ driver }) => driver.dag.jobs.length > 0);

/** Whether it can lose blocks with no further command. */
export function isRestless(cluster: Cluster): boolean {
  const allocates = [...cluster.apps.values()].some(({ driver }) => driver.allocation !== undefined);
  return allocates || isDisturbed(cluster) || runsJobs(cluster) || pendingIn(cluster).size > 0;
}

/** The longest that a process can be silent before it has expired. */
function longestSilence({ network }: Cluster): number {
  const confs = [network.conf, ...network.appConfs.values()];
  const ofExecutors = confs.map((conf) => executorTimeoutOf(conf) + 2 * conf.expiryCheckMs);
  return Math.max(...ofExecutors, 2 * network.conf.workerTimeoutMs);
}

export interface Aftermath {
  /** What was pending before the command, and so is none of its doing. */
  readonly earlier: ReadonlySet<Job>;
  /** Whether to wait out the timeouts even though nothing is visibly wrong. */
  readonly patient: boolean;
}

/** Returns what was lost on the way and may since have been made again by a running job. */
export function playOut(copy: Cluster, { earlier, patient }: Aftermath): Touched[] {
  const { network } = copy;
  const lostOnTheWay: Touched[][] = [];
  const advanceTo = (time: number): void => void lostOnTheWay.push(lostWhileAdvancing(copy, time));
  if (patient || isDisturbed(copy)) advanceTo(network.now + longestSilence(copy));
  const limit = network.now + LONGEST_AFTERMATH;
  for (;;) {
    const next = network.later().find(({ job }) => isConsequence(job) && !earlier.has(job));
    if (next === undefined || next.at > limit) return lostOnTheWay.flat();
    advanceTo(next.at);
  }
}

/** Returns what became unreadable while a job ran. A block that a job has had to make again was lost all the same. */
export function lostWhileAdvancing(cluster: Cluster, time: number): Touched[] {
  const lost: Touched[][] = [];
  for (let moved = true; moved && runsJobs(cluster); ) {
    const changes = new Changes(cluster);
    moved = cluster.network.tick(time);
    lost.push(changes.stop().lost());
  }
  cluster.network.advanceTo(time);
  return lost.flat();
}

/** What is lost by now, if a running job may make it again. */
export const lostToJobs = (cluster: Cluster, changes: Changes): Touched[] => (runsJobs(cluster) ? changes.lost() : []);
