// Masters, workers, and applications under a master.

import { verdictOnWorkers, workersSwitchedOffBy } from "../analysis/drain.ts";
import { watchKnockOnLosses } from "../analysis/losses.ts";
import { leaderOf, registerWorkers, stopApplication } from "../cluster/deploy/operator.ts";
import type { Registration } from "../cluster/deploy/worker.ts";
import { KILLED } from "../cluster/exit-codes.ts";
import { refTo } from "../protocol/message.ts";
import { master as masterProtocol } from "../protocol/messages/deploy.ts";
import { BlockctlError, usageError } from "../support/errors.ts";
import { Future, type Procedure } from "../support/future.ts";
import { count } from "../support/text.ts";
import { MiB } from "../support/units.ts";
import { describeSwitchedOff, showLosses } from "../views/losses.ts";
import { onlyIf } from "../views/output.ts";
import { appsTable, driversTable, showRegistration, showReleased, workersTable } from "../views/standalone.ts";
import {
  checkDistinct,
  checkHasManager,
  checkHasMaster,
  checkNameIsFree,
  findAll,
  MAX_EXECUTORS,
  MAX_WORKER_CORES,
  MAX_WORKERS,
} from "./define/checks.ts";
import { defaulted, defineCommand, oneOrMore, optional, required } from "./define/command.ts";
import * as kind from "./define/kinds.ts";

export const startMaster = defineCommand({
  name: "start-master",
  summary: "Start masters, or restart dead ones. The first leads, and the rest stand by.",
  args: { names: oneOrMore(kind.masterName, "Their names") },
  flags: { host: optional(kind.host, "Their host; by default each has one named after it") },
  examples: ["start-master m1", "start-master m1 m2"],
  effect: "change",
  run({ names, host }, { cluster }) {
    for (const name of names) checkNameIsFree(cluster, name);
    for (const name of new Set(names)) cluster.startMaster(name, host ?? name);
    return { leader: cluster.recovery.leader };
  },
  show: ({ leader }, { names }) => names.filter((name) => name !== leader).map((name) => `${name} stands by.`),
});

export const killMaster = defineCommand({
  name: "kill-master",
  summary: "Kill masters. If the leader dies, a standby recovers its workers and applications.",
  args: { names: oneOrMore(kind.masterName, "Their names") },
  examples: ["kill-master m1"],
  effect: "change",
  kills: true,
  *run({ names }, { cluster }) {
    const losses = yield* watchKnockOnLosses(cluster, () =>
      cluster.end(findAll(cluster.masters, "master", names), KILLED, "was killed"),
    );
    return { leader: cluster.recovery.leader, ...losses };
  },
  show: (result) => [
    ...(result.leader === null
      ? ["No master is left. Applications get no new executors, and lose those they have when the workers give up."]
      : []),
    ...showLosses(result),
  ],
});

export const registerWorker = defineCommand({
  name: "register-worker",
  summary: "Start workers, which register with every master.",
  details:
    "For a worker that is running, it sends the duplicate RegisterWorker, whose answer follows blockctl.sparkVersion.",
  args: { ids: oneOrMore(kind.workerName, "Worker ids") },
  flags: {
    cores: defaulted(kind.integer(1, MAX_WORKER_CORES), "4", "Cores for executors"),
    memory: defaulted(kind.size, "16g", "Memory for executors' heaps"),
    host: optional(kind.host, "The host; by default each gets a new one"),
    port: optional(kind.port, "The port; several workers on one host count up from it"),
    rack: optional(kind.rack, "The rack of their hosts"),
  },
  examples: ["register-worker w{3..5} --cores 8 --memory 32g"],
  effect: "change",
  check({ ids, memory }) {
    if (memory < MiB) throw usageError("A worker needs at least 1m of memory. A size with no unit is in bytes.");
    checkDistinct(ids, "worker");
  },
  *run({ ids, ...plan }, { cluster }): Procedure<Registration & { refused: number }> {
    checkHasMaster(cluster);
    if (cluster.workers.size + ids.length > MAX_WORKERS)
      throw new BlockctlError("conflict", `A cluster can have at most ${MAX_WORKERS} workers.`);
    for (const id of ids) if (!cluster.workers.has(id)) checkNameIsFree(cluster, id);
    const results = yield* registerWorkers(cluster, ids, plan);
    const refused = results.filter(({ registered }) => !registered);
    return { ...(refused[0] ?? (results[0] as Registration)), refused: refused.length };
  },
  show: (result, { ids }) => showRegistration(result, ids),
});

export const killWorker = defineCommand({
  name: "kill-worker",
  summary: "Kill workers' processes. What they have started exits, and their shuffle services die with them.",
  args: { ids: oneOrMore(kind.workerName, "Worker ids") },
  examples: ["kill-worker w1"],
  effect: "change",
  kills: true,
  run: ({ ids }, { cluster }) =>
    watchKnockOnLosses(cluster, () => cluster.end(findAll(cluster.workers, "worker", ids), KILLED, "was killed")),
  show: showLosses,
});

export const decommissionWorker = defineCommand({
  name: "decommission-worker",
  summary: "Signal workers to leave: their executors migrate their blocks, and exit as time passes.",
  args: { ids: oneOrMore(kind.workerName, "Worker ids") },
  examples: ["decommission-worker w1"],
  effect: "change",
  *run({ ids }, { cluster }): Procedure<{ switchedOffBy?: string }> {
    const workers = findAll(cluster.workers, "worker", ids);
    const switchedOffBy = workersSwitchedOffBy(cluster);
    if (switchedOffBy) return { switchedOffBy };
    const signals = workers.map((worker) => worker.env.run("decommissioning", () => worker.decommission()));
    for (const signal of signals) yield* signal;
    return {};
  },
  show: ({ switchedOffBy }) =>
    switchedOffBy ? [`Nothing happens, because ${describeSwitchedOff(switchedOffBy)}.`] : [],
  verdict: (_, { cluster }) => verdictOnWorkers(cluster),
});

export const requestExecutors = defineCommand({
  name: "request-executors",
  summary: "Set how many executors the application may have. A lower total kills none.",
  args: { total: required(kind.integer(0, MAX_EXECUTORS), "The new total") },
  examples: ["request-executors 4"],
  effect: "change",
  run({ total }, context) {
    if (context.app.driver.state.ended !== null) return { accepted: false };
    return checkHasManager(context.driver)
      .requestTotal(total)
      .map((accepted) => ({ accepted }));
  },
  show: ({ accepted }, { total }, { app }) => [
    accepted
      ? `${app.name} may have ${count(total, "executor")}, and has ${app.executors.size}.`
      : `Refused: the master has no running application ${app.name}.`,
  ],
});

export const releaseExecutor = defineCommand({
  name: "release-executor",
  summary:
    "Have the driver ask its cluster manager to kill executors. They are replaced unless the total is lowered first.",
  args: { ids: oneOrMore(kind.executor, "Executor ids") },
  examples: ["release-executor 0"],
  effect: "change",
  befallsReplay: true,
  run({ ids }, context) {
    const { driver } = context;
    checkHasManager(driver);
    for (const id of ids) context.executor(id);
    return watchKnockOnLosses(context.cluster, function* () {
      yield* driver.backend.requestKill(ids) as Future<boolean>;
    });
  },
  show: (losses, { ids }, { app }) => showReleased(losses, ids, app.driver),
});

export const stopApp = defineCommand({
  name: "stop-app",
  summary: "Stop an application: its driver and executors exit, and its resources are free again.",
  args: { name: required(kind.app, "The application") },
  examples: ["stop-app demo"],
  effect: "change",
  *run({ name }, context) {
    const app = context.appNamed(name);
    if (app.driver.state.ended !== null)
      throw new BlockctlError("not-found", `The application ${name} has ended already.`, { word: name });
    yield* stopApplication(context.cluster, app);
    return {};
  },
});

export const masterState = defineCommand({
  name: "master-state",
  summary: "Ask the leading master for its workers and applications.",
  examples: ["master-state"],
  effect: "query",
  run(_, { cluster }) {
    checkHasMaster(cluster);
    const env = leaderOf(cluster)?.env;
    if (env === undefined)
      throw new BlockctlError("not-found", "No master is the leader. Restart one with start-master.");
    return env
      .ask(refTo(masterProtocol, env.address), "RequestMasterState", {})
      .map((state) => ({ ...state, master: env.node }));
  },
  show: (result) => [
    `${result.master} leads, and is ${result.status}.`,
    workersTable(result.workers),
    appsTable(result.applications),
    ...onlyIf(result.drivers.length > 0, driversTable(result.drivers)),
  ],
});
