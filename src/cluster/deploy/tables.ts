// The tables of the Master and the Worker, under Spark's names. Memory is in bytes.
import { MiB } from "../../support/units.ts";
import { entriesOf, type TableMap, type Tables } from "../rpc/table-changes.ts";
import type { MasterState } from "./master.ts";
import { isActive } from "./master-drivers.ts";
import { type ApplicationInfo, type DriverInfo, hasEnded, type WorkerInfo } from "./master-state.ts";
import type { Size } from "./placement.ts";
import type { WorkerState } from "./worker.ts";

const INT_MAX = 2 ** 31 - 1;

const sizeFields = ({ cores, memory }: Size): Tables => ({ cores, memory: memory * MiB });

export const workerInfoFields = (worker: WorkerInfo): Tables => ({
  state: worker.state,
  host: worker.host,
  port: worker.port,
  ...sizeFields(worker),
  executors: entriesOf(worker.executors, sizeFields),
  coresUsed: worker.coresUsed,
  memoryUsed: worker.memoryUsed * MiB,
  lastHeartbeat: worker.lastHeartbeat,
});

export const applicationInfoFields = (app: ApplicationInfo): Tables => ({
  state: app.state,
  executors: entriesOf(app.executors, (executor) => ({
    state: executor.running ? "RUNNING" : "LAUNCHING",
    worker: executor.workerId,
    ...sizeFields(executor),
  })),
  coresGranted: app.coresGranted,
  nextExecutorId: app.nextExecutorId,
  _retryCount: app.retryCount,
  // There is only the default resource profile.
  targetNumExecutorsPerResourceProfileId: new Map([["0", Math.min(app.executorLimit, INT_MAX)]]),
});

export const driverInfoFields = (driver: DriverInfo): Tables => ({
  state: driver.state,
  worker: driver.workerId,
  ...sizeFields(driver),
});

const keysWhere = <Value>(map: ReadonlyMap<string, Value>, test: (value: Value) => boolean): string[] =>
  [...map].filter(([, value]) => test(value)).map(([key]) => key);

const setOf = (keys: readonly string[]): TableMap => new Map(keys.map((key) => [key, true]));

export function masterTables({ status, workers, apps, drivers }: MasterState): Tables {
  const activeApps = keysWhere(apps, (app) => !hasEnded(app));
  const endedDrivers = keysWhere(drivers, (driver) => !isActive(driver));
  return {
    state: status,
    workers: entriesOf(workers, workerInfoFields),
    idToWorker: setOf(keysWhere(workers, ({ state }) => state !== "DEAD")),
    apps: entriesOf(apps, applicationInfoFields, activeApps),
    completedApps: entriesOf(apps, ({ state }) => ({ state }), keysWhere(apps, hasEnded)),
    drivers: entriesOf(drivers, driverInfoFields, keysWhere(drivers, isActive)),
    completedDrivers: entriesOf(drivers, ({ state }) => ({ state }), endedDrivers),
  };
}

export const workerTables = (state: WorkerState): Tables => ({
  master: state.master,
  registered: state.registered,
  connected: state.connected,
  decommissioned: state.decommissioned,
  connectionAttemptCount: state.retry?.attempts ?? 0,
  executors: entriesOf(state.executors, sizeFields),
  drivers: new Map(Array.from(state.drivers.values(), ({ driverId, killed }) => [driverId, { killed }])),
});
