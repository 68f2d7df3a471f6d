// The standalone master's /json, as Spark's JsonProtocol writes it. Memory is in MiB. No resource such as a GPU is emulated.
import type { Master } from "../../cluster/deploy/master.ts";
import { isActive } from "../../cluster/deploy/master-drivers.ts";
import { type ApplicationInfo, type DriverInfo, hasEnded, type WorkerInfo } from "../../cluster/deploy/master-state.ts";
import { coresFree, memoryFree } from "../../cluster/deploy/placement.ts";
import { USER } from "../../protocol/listener.ts";
import { epochOf } from "../../protocol/wall-clock.ts";
import { sum } from "../../support/numbers.ts";

const MASTER_PORT = 7077;
const WORKER_UI_PORT = 8081;

/** `segment` is what follows /json/ in the address. Spark takes the letters at its start for the name of a field. */
export function masterJson(master: Master, segment = ""): object {
  const state = masterState(master);
  const field = /^[a-z]+/i.exec(segment)?.[0];
  if (field === undefined) return state;
  if (field === "clusterutilization") return utilization(state);
  return { [field]: new Map(Object.entries(state)).get(field) ?? "" };
}

function masterState(master: Master) {
  const { host, status, workers, apps, drivers } = master.state;
  const alive = [...workers.values()].filter(({ state }) => state === "ALIVE");
  const total = (key: "cores" | "coresUsed" | "memory" | "memoryUsed"): number =>
    sum(alive.map((worker) => worker[key]));
  const completed = [...apps.values()].filter(hasEnded).sort((a, b) => (a.endTime ?? 0) - (b.endTime ?? 0));
  const ofApp = (app: ApplicationInfo) => applicationJson(app, master.env.network.now);
  return {
    url: `spark://${host}:${MASTER_PORT}`,
    workers: Array.from(workers.values(), workerJson),
    aliveworkers: alive.length,
    cores: total("cores"),
    coresused: total("coresUsed"),
    memory: total("memory"),
    memoryused: total("memoryUsed"),
    resources: alive.map(() => ({})),
    resourcesused: alive.map(() => ({})),
    activeapps: master.activeApps().map(ofApp),
    completedapps: completed.map(ofApp),
    activedrivers: [...drivers.values()].filter(isActive).map(driverJson),
    completeddrivers: [...drivers.values()].filter((driver) => !isActive(driver)).map(driverJson),
    status,
  };
}

function utilization({ activedrivers, cores, coresused, memory, memoryused }: ReturnType<typeof masterState>): object {
  const percent = (used: number, all: number): number => (all === 0 ? 100 : Math.floor((100 * used) / all));
  return {
    waitingDrivers: activedrivers.filter(({ state }) => state === "SUBMITTED").length,
    cores,
    coresused,
    coresutilization: percent(coresused, cores),
    memory,
    memoryused,
    memoryutilization: percent(memoryused, memory),
  };
}

const workerJson = (worker: WorkerInfo) => ({
  id: worker.workerId,
  host: worker.host,
  port: worker.port,
  webuiaddress: `http://${worker.host}:${WORKER_UI_PORT}`,
  cores: worker.cores,
  coresused: worker.coresUsed,
  coresfree: coresFree(worker),
  memory: worker.memory,
  memoryused: worker.memoryUsed,
  memoryfree: memoryFree(worker),
  resources: {},
  resourcesused: {},
  resourcesfree: {},
  state: worker.state,
  lastheartbeat: epochOf(worker.lastHeartbeat),
});

function applicationJson(app: ApplicationInfo, now: number) {
  const { description, startTime, endTime } = app;
  const start = startTime === null ? null : epochOf(startTime);
  return {
    id: description.name,
    starttime: start,
    name: description.name,
    cores: app.coresGranted,
    user: USER,
    memoryperexecutor: description.memoryPerExecutor,
    memoryperslave: description.memoryPerExecutor,
    resourcesperexecutor: [],
    resourcesperslave: [],
    submitdate: start === null ? null : javaDate(start),
    state: app.state,
    duration: start === null ? null : epochOf(endTime ?? now) - start,
  };
}

const driverJson = (driver: DriverInfo) => ({
  id: driver.driverId,
  // Unlike an application's, Spark writes it as text.
  starttime: String(epochOf(driver.startTime)),
  state: driver.state,
  cores: driver.cores,
  memory: driver.memory,
  resources: {},
  submitdate: javaDate(epochOf(driver.startTime)),
  worker: driver.workerId ?? "None",
  mainclass: "",
});

/** Java's Date.toString, such as `Mon Jan 04 16:38:45 UTC 2027`. */
function javaDate(epochMs: number): string {
  const [weekday, day, month, year, time] = new Date(epochMs).toUTCString().split(/,? /);
  return `${weekday} ${month} ${day} ${time} UTC ${year}`;
}
