// Masters and workers, and what they know.

import { showLosses, watchLosses } from "../analysis/losses.ts";
import type { Cluster } from "../cluster/cluster.ts";
import type { Master } from "../cluster/deploy/master.ts";
import type { Registration, Worker } from "../cluster/deploy/worker.ts";
import { KILLED } from "../cluster/exit-codes.ts";
import { DRIVER } from "../protocol/block-manager-id.ts";
import { refTo } from "../protocol/message.ts";
import { type MasterStateResponse, master as masterProtocol } from "../protocol/messages/deploy.ts";
import { SETTINGS } from "../protocol/settings.ts";
import { BlockctlError, usageError } from "../support/errors.ts";
import type { Future, Procedure } from "../support/future.ts";
import { some } from "../support/text.ts";
import { formatSize, MiB } from "../support/units.ts";
import { bytes, left, right, table } from "../views/output.ts";
import { defaulted, defineCommand, oneOrMore, optional } from "./define/command.ts";
import { notFound } from "./define/context.ts";
import * as kind from "./define/kinds.ts";

const FIRST_WORKER_PORT = 7078;
const MAX_WORKERS = 10_000;
export const MAX_WORKER_CORES = 1024;

const masterName = kind.name("MASTER", (cluster) => cluster.recovery.masters);
const workerName = kind.name("WORKER", (cluster) => cluster.workers.keys());

/** A NODE must name one process, whichever application is meant. */
function checkNameIsFree(cluster: Cluster, name: string): void {
  const taken =
    name === DRIVER ||
    cluster.network.processes.has(name) ||
    [...cluster.apps.values()].some(({ executors }) => executors.has(name));
  if (taken) throw new BlockctlError("conflict", `${name} is already the name of a running process.`, { word: name });
}

export function checkHasMaster({ recovery }: Cluster): void {
  if (recovery.masters.length === 0)
    throw new BlockctlError("not-found", "There is no master. Start one with: start-master m1");
}

function findAll<T>(processes: ReadonlyMap<string, T>, what: string, names: readonly string[]): T[] {
  return [...new Set(names)].map((name) => {
    const found = processes.get(name);
    if (found === undefined) throw notFound(`running ${what}`, name, processes.keys());
    return found;
  });
}

function leaderOf({ masters, recovery }: Cluster): Master | undefined {
  const leader = masters.get(recovery.leader ?? "");
  return leader?.state.status === "STANDBY" ? undefined : leader;
}

export const startMaster = defineCommand({
  name: "start-master",
  summary: "Start masters, or restart dead ones. The first leads, and the rest stand by.",
  args: { names: oneOrMore(masterName, "Their names") },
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
  args: { names: oneOrMore(masterName, "Their names") },
  examples: ["kill-master m1"],
  effect: "change",
  *run({ names }, { cluster }) {
    const losses = yield* watchLosses(cluster, () =>
      cluster.end(findAll(cluster.masters, "master", names), KILLED, "was killed"),
    );
    return { leader: cluster.recovery.leader, ...losses };
  },
  show: (result) => [
    ...(result.leader === null ? ["No master is left. Running applications go on, but get no new executors."] : []),
    ...showLosses(result),
  ],
});

export const registerWorker = defineCommand({
  name: "register-worker",
  summary: "Start workers, which register with every master.",
  details:
    "For a worker that is running, it sends the duplicate RegisterWorker, whose answer follows blockctl.sparkVersion.",
  args: { ids: oneOrMore(workerName, "Worker ids") },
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
    if (new Set(ids).size < ids.length) throw usageError("The same worker id is given twice.");
  },
  *run({ ids, cores, memory, host, port, rack }, { cluster }): Procedure<Registration & { refused: number }> {
    checkHasMaster(cluster);
    if (cluster.workers.size + ids.length > MAX_WORKERS)
      throw new BlockctlError("conflict", `A cluster can have at most ${MAX_WORKERS} workers.`);
    for (const id of ids) if (!cluster.workers.has(id)) checkNameIsFree(cluster, id);
    const freePort = (at: string): number =>
      [...cluster.workers.values()].reduce(
        (next, { state: { offer } }) => (offer.host === at ? Math.max(next, offer.port + 1) : next),
        FIRST_WORKER_PORT,
      );
    const answers = ids.map((workerId, index): Future<Registration> => {
      const running: Worker | undefined = cluster.workers.get(workerId);
      const at = host ?? running?.state.offer.host ?? cluster.freshHost();
      const on =
        port === undefined
          ? (running?.state.offer.port ?? (host === undefined ? FIRST_WORKER_PORT : freePort(at)))
          : port + (host === undefined ? 0 : index);
      // A running worker has the cores and memory that it was started with, whatever this line says.
      const own = running?.state.offer ?? { cores, memory: Math.floor(memory / MiB) };
      const offer = { workerId, host: at, port: on, worker: workerId, cores: own.cores, memory: own.memory };
      if (rack !== undefined) cluster.racks.set(at, rack);
      running?.env.run("registering again", () => running.register(offer));
      return (running ?? cluster.startWorker(offer)).nextAnswer();
    });
    const results: Registration[] = [];
    for (const answer of answers) results.push(yield* answer);
    const refused = results.filter(({ registered }) => !registered);
    return { ...(refused[0] ?? (results[0] as Registration)), refused: refused.length };
  },
  show: ({ refused, reason, duplicate }, { ids }) =>
    refused > 0
      ? [`${ids.length > 1 ? `${refused} of ${ids.length} workers` : ids[0]} did not register: ${reason}.`]
      : duplicate
        ? [`The master knew ${ids[0]} already, and answered RegisteredWorker with duplicate=true.`]
        : [],
});

export const killWorker = defineCommand({
  name: "kill-worker",
  summary: "Kill workers' processes. Their executors run on until their drivers stop them.",
  args: { ids: oneOrMore(workerName, "Worker ids") },
  examples: ["kill-worker w1"],
  effect: "change",
  run: ({ ids }, { cluster }) =>
    watchLosses(cluster, () => cluster.end(findAll(cluster.workers, "worker", ids), KILLED, "was killed")),
  show: showLosses,
});

export const decommissionWorker = defineCommand({
  name: "decommission-worker",
  summary: "Signal workers to leave: their executors migrate their blocks, and exit as time passes.",
  args: { ids: oneOrMore(workerName, "Worker ids") },
  examples: ["decommission-worker w1"],
  effect: "change",
  *run({ ids }, { cluster }): Procedure<{ switchedOffBy?: string }> {
    const workers = findAll(cluster.workers, "worker", ids);
    if (cluster.conf.decommission === false) return { switchedOffBy: SETTINGS.decommission.key };
    for (const signalled of workers.map((worker) => worker.env.run("decommissioning", () => worker.decommission())))
      yield* signalled;
    return {};
  },
  show: ({ switchedOffBy }) => (switchedOffBy ? [`Nothing happens, because ${switchedOffBy} is false.`] : []),
});

const workersTable = (rows: MasterStateResponse["workers"]) =>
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

const appsTable = (rows: MasterStateResponse["applications"]) =>
  table(
    rows,
    [
      left("Application", (it) => it.app),
      left("State", (it) => it.state),
      right("Cores", (it) => it.executors.reduce((sum, { cores }) => sum + cores, 0)),
      bytes("Memory", (it) => it.executors.reduce((sum, { memory }) => sum + memory, 0)),
      left("Executors", (it) =>
        some(
          it.executors.map(({ executor, worker }) => (worker ? `${executor} on ${worker}` : executor)),
          3,
        ),
      ),
    ],
    "No applications. Start one with: submit-app NAME",
  );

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
  ],
});

export const workers = defineCommand({
  name: "workers",
  summary: "The workers that the leading master knows, and the masters.",
  examples: ["workers"],
  effect: "view",
  run: (_, { cluster }) => ({
    workers: leaderOf(cluster)?.describe().workers ?? [],
    masters: cluster.recovery.masters.map((master) => ({
      master,
      status: cluster.masters.get(master)?.state.status ?? "DEAD",
    })),
  }),
  show(result, _, { cluster }) {
    const masters = `Masters: ${result.masters.map(({ master, status }) => `${master} (${status})`).join(", ") || "none. Start one with: start-master m1"}`;
    const waiting =
      cluster.workers.size > 0 ? [`With no leader, nobody lists ${some([...cluster.workers.keys()])}.`] : [];
    return leaderOf(cluster) ? [masters, workersTable(result.workers)] : [masters, ...waiting];
  },
});

export const apps = defineCommand({
  name: "apps",
  summary: "The applications, with their state and executors.",
  examples: ["apps"],
  effect: "view",
  run(_, { cluster }) {
    const known = new Map(
      leaderOf(cluster)
        ?.describe()
        .applications.map((row) => [row.app, row]),
    );
    const rows = Array.from(
      cluster.apps.values(),
      ({ name, driver, executors }): MasterStateResponse["applications"][number] => {
        const running = Array.from(executors.values(), ({ id, state: { spec } }) => ({
          executor: id,
          worker: spec.worker ?? "",
          cores: spec.cores,
          memory: spec.heap ?? spec.memory,
        }));
        return known.get(name) ?? { app: name, state: driver.env.alive ? "RUNNING" : "FINISHED", executors: running };
      },
    );
    return { apps: rows };
  },
  show: (result) => [appsTable(result.apps)],
});
