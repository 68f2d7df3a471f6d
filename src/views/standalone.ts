// Masters, workers and applications.

import type { LossReport } from "../analysis/losses.ts";
import type { AppRow, Demand, WorkerRow, WorkerRows } from "../analysis/standalone.ts";
import { Cluster } from "../cluster/cluster.ts";
import { leaderOf } from "../cluster/deploy/operator.ts";
import type { Registration } from "../cluster/deploy/worker.ts";
import { Driver } from "../cluster/driver.ts";
import type { DriverRow } from "../protocol/messages/deploy.ts";
import { sum } from "../support/numbers.ts";
import { some } from "../support/text.ts";
import { formatDuration, formatSize } from "../support/units.ts";
import { showLosses } from "./losses.ts";
import { bytes, left, type Output, onlyIf, right, type Table, table, wideIf } from "./output.ts";

export const workersTable = (rows: readonly WorkerRow[]) =>
  table(
    rows,
    [
      left("Worker Id", (it) => it.worker),
      left("Address", (it) => `${it.host}:${it.port}`),
      left("State", (it) => it.state),
      right("Cores", (it) => `${it.cores} (${it.coresUsed} used)`),
      right("Memory", (it) => `${formatSize(it.memory)} (${formatSize(it.memoryUsed)} used)`),
    ],
    "No workers. Start one with: register-worker w1",
  );

export const driversTable = (rows: readonly DriverRow[]): Table =>
  table(rows, [
    left("Driver Of", (it) => it.app),
    left("State", (it) => it.state),
    left("Worker", (it) => it.worker),
    right("Cores", (it) => it.cores),
    bytes("Memory", (it) => it.memory),
  ]);

/** A master's own list has no demand. */
export function appsTable(rows: readonly (AppRow & Partial<Demand>)[]): Table {
  const isMet = ({ targetExecutors, executors }: AppRow & Partial<Demand>): boolean =>
    (targetExecutors ?? executors.length) === executors.length;
  const demand = [
    wideIf(
      rows.every(isMet),
      right<Partial<Demand>>("Target", (it) => it.targetExecutors),
    ),
    wideIf(
      rows.every((it) => !it.pendingTasks),
      right<Partial<Demand>>("Pending Tasks", (it) => it.pendingTasks),
    ),
  ];
  return table(
    rows,
    [
      left("Application", (it) => it.app),
      left("State", (it) => it.state),
      right("Cores", (it) => sum(it.executors.map(({ cores }) => cores))),
      bytes("Memory", (it) => sum(it.executors.map(({ memory }) => memory))),
      ...(rows.some((it) => "pendingTasks" in it) ? demand : []),
      left("Executors", (it) =>
        some(
          it.executors.map(({ executor, worker }) => (worker ? `${executor} on ${worker}` : executor)),
          3,
        ),
      ),
    ],
    "No applications. Start one with: submit-app NAME",
  );
}

export function showWorkers({ workers, masters }: WorkerRows, cluster: Cluster): Output[] {
  const listed = masters.map(({ master, status }) => `${master} (${status})`).join(", ");
  const heading = `Masters: ${listed || "none. Start one with: start-master m1"}`;
  if (leaderOf(cluster)) return [heading, workersTable(workers)];
  const running = [...cluster.workers.keys()];
  return [heading, ...onlyIf(running.length > 0, `With no leader, nobody lists ${some(running)}.`)];
}

export function showRegistration(
  { refused, reason, duplicate }: Registration & { refused: number },
  ids: readonly string[],
): string[] {
  const who = ids.length > 1 ? `${refused} of ${ids.length} workers` : ids[0];
  if (refused > 0) return [`${who} did not register: ${reason}.`];
  return duplicate ? [`The master knew ${ids[0]} already, and answered RegisteredWorker with duplicate=true.`] : [];
}

export function showReleased(losses: LossReport, ids: readonly string[], { backend, platform }: Driver): Output[] {
  const listed = ids.filter((id) => backend.executors.get(id)?.pendingLossReason);
  const lingering = `The driver lists ${some(listed)} for ${formatDuration(platform.conf.removeDelayMs)} more, while it waits in vain for the master to report the exit.`;
  return [...showLosses(losses), ...onlyIf(listed.length > 0, lingering)];
}
