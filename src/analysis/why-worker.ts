// Why a worker runs what it runs, and no more.

import type { Cluster } from "../cluster/cluster.ts";
import type { Master } from "../cluster/deploy/master.ts";
import type { WorkerInfo } from "../cluster/deploy/master-state.ts";
import { leaderOf } from "../cluster/deploy/operator.ts";
import { leastExecutor, type Size } from "../cluster/deploy/placement.ts";
import type { ClusterEvent } from "../cluster/happenings.ts";
import type { WorkerState } from "../protocol/messages/deploy.ts";
import { type Holder, holdersOn, type Room, roomOn, type Shortage, shortageOn } from "./room.ts";
import { type Limit, limitReached, type MasterTrouble, standingOf, troubleOf, type WaitingFor } from "./why-app.ts";

/** Why one application has nothing more on this worker. */
export interface Refusal {
  readonly app: string;
  readonly awaitsDriver: boolean;
  /** Whether the application is waiting at all. */
  readonly waits: boolean;
  readonly obstacle: Limit | MasterTrouble | { readonly kind: "shortage"; readonly shortage: Shortage };
}

export interface WorkerStanding {
  readonly worker: string;
  readonly running: boolean;
  readonly paused: boolean;
  /** As the leader lists it. Null, like `room`, if it does not. */
  readonly state: WorkerState | null;
  readonly room: Room | null;
  readonly waitingFor: WaitingFor;
  readonly trouble: MasterTrouble | null;
  readonly holders: Holder[];
  /** Those that wait come first. */
  readonly refusals: Refusal[];
}

export const isWorker = (cluster: Cluster, id: string): boolean =>
  cluster.workers.has(id) || leaderOf(cluster)?.state.workers.has(id) === true;

export function workerStandingOf(cluster: Cluster, worker: string): WorkerStanding {
  const leader = leaderOf(cluster);
  const info = leader?.state.workers.get(worker);
  const running = cluster.workers.has(worker);
  const paused = cluster.workers.get(worker)?.env.state.paused === true;
  const idle = { worker, running, paused, state: info?.state ?? null, room: null, holders: [], refusals: [] };
  if (leader === undefined) return { ...idle, waitingFor: "master", trouble: { kind: "no-leader" } };
  if (!running && info?.state === "DEAD") return { ...idle, waitingFor: null, trouble: null };
  const trouble = troubleOf(leader) ?? null;
  if (info?.state === "DEAD") return { ...idle, waitingFor: "master", trouble };
  if (info === undefined)
    return { ...idle, waitingFor: "master", trouble: trouble ?? { kind: "unregistered", master: leader.env.node } };
  const room = roomOn(info);
  const listed = { ...idle, room, holders: holdersOn(leader, [info], "cores"), trouble };
  if (trouble) return { ...listed, waitingFor: "master" };
  const refusals = info.state === "ALIVE" ? refusalsOn(cluster, leader, info) : [];
  return { ...listed, refusals, waitingFor: waitingFor(refusals, room) };
}

function refusalsOn(cluster: Cluster, leader: Master, worker: WorkerInfo): Refusal[] {
  const lackOfRoom = (size: Size): Refusal["obstacle"] => {
    const shortage = shortageOn(leader, [worker], size);
    return shortage ? { kind: "shortage", shortage } : { kind: "unscheduled", master: leader.env.node };
  };
  const refusals = [...cluster.apps.values()].flatMap((app): Refusal[] => {
    const [info, driver] = [leader.activeApp(app.name), leader.drivers.byId.get(app.name)];
    const { awaitsDriver, waitingFor: wanted, obstacle } = standingOf(cluster, app);
    const who = { app: app.name, awaitsDriver, waits: wanted !== null };
    if (info) return [{ ...who, obstacle: limitReached(app, info) ?? lackOfRoom(leastExecutor(info.description)) }];
    if (driver?.state !== "SUBMITTED") return [];
    return [{ ...who, obstacle: obstacle.kind === "driver-cap" ? obstacle : lackOfRoom(driver) }];
  });
  return refusals.sort((a, b) => Number(b.waits) - Number(a.waits));
}

/** A worker whose cores are all in use has nothing to explain, unless an application waits for them. */
function waitingFor(refusals: readonly Refusal[], { free }: Room): WaitingFor {
  const telling = refusals.filter(({ waits }) => waits || free.cores > 0);
  for (const { obstacle } of telling) {
    if (obstacle.kind === "shortage") return obstacle.shortage.of;
    if (obstacle.kind === "unscheduled") return "master";
  }
  return telling.length > 0 ? "limit" : null;
}

export const eventsOfWorker = ({ journal }: Cluster, worker: string): ClusterEvent[] =>
  journal
    .since(0)
    .filter(
      ({ app, node, what }) => (app === null && node === worker) || ("workerId" in what && what.workerId === worker),
    );
