import { seededRandom } from "../../protocol/jvm.ts";
import { refTo } from "../../protocol/message.ts";
import { type DriverResponse, type DriverRow, type DriverStatus, worker } from "../../protocol/messages/deploy.ts";
import { compareText } from "../../support/text.ts";
import { MiB } from "../../support/units.ts";
import type { Master } from "./master.ts";
import type { DriverDescription, DriverInfo, StoredDriver, WorkerInfo } from "./master-state.ts";
import { hasRoom } from "./placement.ts";

export const END_STATES = ["FINISHED", "FAILED", "KILLED", "ERROR"] as const;

export const isActive = ({ state }: DriverInfo): boolean => state === "SUBMITTED" || state === "RUNNING";

/** The part of Spark's Master that runs drivers on workers, for cluster deploy mode. */
export class MasterDrivers {
  constructor(
    private readonly master: Master,
    /** In order of submission, with those that have ended. */
    readonly byId: Map<string, DriverInfo>,
  ) {}

  inState(state: DriverStatus): DriverInfo[] {
    return [...this.byId.values()].filter((driver) => driver.state === state);
  }

  runningOn(workerId: string): DriverInfo[] {
    return this.inState("RUNNING").filter((driver) => driver.workerId === workerId);
  }

  get isAtLimit(): boolean {
    return this.inState("RUNNING").length >= (this.master.platform.conf.maxDrivers ?? Infinity);
  }

  submit(description: DriverDescription): DriverResponse {
    const { master } = this;
    const { driverId } = description;
    if (master.state.status !== "ALIVE") return this.notAlive();
    if (this.byId.has(driverId)) return { success: false, message: `there has been a driver ${driverId} already` };
    const stored = { ...description, startTime: master.env.network.now };
    this.add(stored);
    master.platform.recovery.drivers.set(driverId, stored);
    master.record({ type: "driver-submitted", appId: driverId });
    master.schedule();
    return { success: true, message: `submitted ${driverId}` };
  }

  kill(driverId: string): DriverResponse {
    const { master } = this;
    const driver = this.byId.get(driverId);
    if (master.state.status !== "ALIVE") return this.notAlive();
    if (driver === undefined || !isActive(driver))
      return { success: false, message: `${master.env.node} knows of no driver ${driverId} that has yet to end` };
    const host = master.liveWorker(driver.workerId ?? "");
    if (host) master.env.send(refTo(worker, host.worker), "KillDriver", { driverId });
    else this.remove(driverId, "KILLED");
    return { success: true, message: `killing ${driverId}` };
  }

  add(stored: StoredDriver): void {
    this.byId.set(stored.driverId, { ...stored, state: "SUBMITTED", workerId: null });
  }

  /** Takes over the drivers that a worker reports to a new leader. */
  claim(host: WorkerInfo, driverIds: readonly string[]): void {
    for (const driver of this.inState("SUBMITTED")) if (driverIds.includes(driver.driverId)) this.place(driver, host);
  }

  /** removeDriver. */
  remove(driverId: string, state: (typeof END_STATES)[number]): void {
    const { master } = this;
    const driver = this.byId.get(driverId);
    if (driver === undefined || !isActive(driver)) return;
    driver.state = state;
    master.platform.recovery.drivers.delete(driverId);
    master.record({ type: "driver-removed", appId: driverId, state });
    const host = master.state.workers.get(driver.workerId ?? "");
    if (host) {
      host.coresUsed -= driver.cores;
      host.memoryUsed -= driver.memory;
      master.index.gainedRoom(host);
    }
    master.schedule();
  }

  /** Spread out, they go round the workers in a random order. Otherwise each takes the first by id that has room. */
  schedule(): void {
    const { master } = this;
    const { seed, spreadOutDrivers } = master.platform.conf;
    const waiting = this.inState("SUBMITTED");
    if (waiting.length === 0) return;
    let order = master.liveWorkers().filter(({ state }) => state === "ALIVE");
    order.sort((a, b) => compareText(a.workerId, b.workerId));
    if (spreadOutDrivers) seededRandom(seed, `driver of ${waiting[0]?.driverId}`).shuffle(order);
    for (const driver of waiting) {
      const at = order.findIndex((each) => hasRoom(each, driver));
      const host = order[at];
      if (host === undefined || this.isAtLimit) {
        master.env.took(host ? "driverLimitReached" : "noRoomForDriver");
        continue;
      }
      this.launch(driver, host);
      if (spreadOutDrivers) order = [...order.slice(at + 1), ...order.slice(0, at + 1)];
    }
  }

  describe(): DriverRow[] {
    return Array.from(this.byId.values(), ({ driverId, state, workerId, cores, memory }) => ({
      app: driverId,
      state,
      worker: workerId,
      cores,
      memory: memory * MiB,
    }));
  }

  private launch(driver: DriverInfo, host: WorkerInfo): void {
    const { driverId, cores, memory } = driver;
    const { workerId } = host;
    this.place(driver, host);
    this.master.record({ type: "driver-placed", appId: driverId, workerId, cores, memory: memory * MiB });
    this.master.env.send(refTo(worker, host.worker), "LaunchDriver", { driverId, cores, memory });
  }

  private place(driver: DriverInfo, host: WorkerInfo): void {
    driver.state = "RUNNING";
    driver.workerId = host.workerId;
    host.coresUsed += driver.cores;
    host.memoryUsed += driver.memory;
  }

  private notAlive(): DriverResponse {
    const { env, state } = this.master;
    return { success: false, message: `${env.node} is ${state.status}` };
  }
}
