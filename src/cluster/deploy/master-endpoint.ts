import { refTo } from "../../protocol/message.ts";
import { master, worker } from "../../protocol/messages/deploy.ts";
import type { Endpoint } from "../rpc/inbox.ts";
import type { Master } from "./master.ts";
import { END_STATES } from "./master-drivers.ts";
import { executorKey } from "./master-state.ts";

function refuseStranger({ env }: Master): false {
  env.took("unknownApplication");
  return false;
}

export const masterEndpoint: Endpoint<typeof master, Master> = {
  protocol: master,
  onStart: (self) => self.start(),
  receive: {
    ElectedLeader: (self) => self.becomeLeader(),
    CompleteRecovery: (self) => self.completeRecovery(),
    CheckForWorkerTimeOut: (self) => self.timeOutDeadWorkers(),
    RegisterWorker: (self, offer) => self.registerWorker(offer),
    Heartbeat({ env, state }, body) {
      const known = state.workers.get(body.workerId);
      if (known === undefined) env.took("unknownWorker");
      else if (known.state !== "DEAD") known.lastHeartbeat = env.network.now;
      else {
        env.took("deadWorkerBeats");
        env.send(refTo(worker, body.worker), "ReconnectWorker", { master: env.address });
      }
    },
    WorkerLatestState(self, { workerId, executors, driverIds }) {
      const known = self.liveWorker(workerId);
      if (known === undefined) return self.env.took("unknownWorker");
      const to = refTo(worker, known.worker);
      for (const { appId, execId } of executors) {
        if (known.executors.has(executorKey({ appId, execId }))) continue;
        self.env.took("strayProcess");
        self.env.send(to, "KillExecutor", { master: self.env.address, appId, execId });
      }
      const placed = self.drivers.runningOn(workerId).map(({ driverId }) => driverId);
      for (const driverId of driverIds) {
        if (placed.includes(driverId)) continue;
        self.env.took("strayProcess");
        self.env.send(to, "KillDriver", { driverId });
      }
    },
    WorkerSchedulerStateResponse(self, { workerId, executors, driverIds }) {
      const known = self.liveWorker(workerId);
      if (known?.state === "UNKNOWN") known.state = "ALIVE";
      for (const executor of executors) {
        const app = self.activeApp(executor.appId);
        // If the list comes late, its room may have been given away. Spark then overcommits the worker.
        if (known && app) self.place(app, known, executor, true);
      }
      if (known) self.drivers.claim(known, driverIds);
      self.completeRecoveryIfAllAnswered();
    },
    WorkerDecommissioning(self, body) {
      const known = self.liveWorker(body.workerId);
      if (self.state.status === "STANDBY") self.standBy(body.worker);
      else if (known) self.decommissionWorker(known);
      else self.env.took("unknownWorker");
    },
    ExecutorStateChanged: (self, body) => self.executorStateChanged(body),
    RequestSubmitDriver: ({ drivers }, description) => drivers.submit(description),
    RequestKillDriver: ({ drivers }, { driverId }) => drivers.kill(driverId),
    DriverStateChanged({ drivers }, { driverId, state }) {
      const end = END_STATES.find((each) => each === state);
      if (end) drivers.remove(driverId, end);
    },
    RegisterApplication: (self, description) => self.registerApplication(description),
    UnregisterApplication(self, { appId }) {
      const app = self.activeApp(appId);
      if (app) self.removeApplication(app, "FINISHED");
      else self.env.took("unknownApplication");
    },
    MasterChangeAcknowledged(self, { appId }) {
      const app = self.activeApp(appId);
      if (app?.state === "UNKNOWN") app.state = "WAITING";
      self.completeRecoveryIfAllAnswered();
    },
    RequestExecutors(self, { appId, total }) {
      const app = self.activeApp(appId);
      if (app === undefined) return refuseStranger(self);
      app.executorLimit = total;
      self.schedule();
      return true;
    },
    KillExecutors(self, { appId, executorIds }) {
      const app = self.activeApp(appId);
      if (app === undefined) return refuseStranger(self);
      for (const id of executorIds) {
        const executor = /^\d+$/.test(id) ? app.executors.get(Number(id)) : undefined;
        if (executor) self.killExecutor(app, executor);
      }
      self.schedule();
      return true;
    },
    RequestMasterState: (self) => self.describe(),
  },
  onDisconnected(self, address) {
    const gone = self.liveWorker(address);
    if (gone) {
      self.env.took("workerDisconnected");
      self.removeWorker(gone, "its connection closed");
    }
    for (const app of self.activeApps()) {
      if (app.description.driver !== address) continue;
      self.env.took("driverDisconnected");
      self.removeApplication(app, "FINISHED");
    }
    self.completeRecoveryIfAllAnswered();
  },
};
