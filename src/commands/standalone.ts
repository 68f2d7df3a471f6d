// Masters, workers and applications.
import type { Cluster } from "../cluster/cluster.ts";
import type { AppClient } from "../cluster/deploy/app-client.ts";
import type { Master } from "../cluster/deploy/master.ts";
import type { Registration, Worker } from "../cluster/deploy/worker.ts";
import { newDriverState } from "../cluster/driver.ts";
import { KILLED } from "../cluster/exit-codes.ts";
import type { RpcEnv } from "../cluster/rpc/rpc-env.ts";
import { unifiedMemory } from "../cluster/storage/memory-pool.ts";
import { DRIVER } from "../protocol/block-manager-id.ts";
import { BlockctlError, usageError } from "../protocol/errors.ts";
import type { Future, Procedure } from "../protocol/future.ts";
import { refTo } from "../protocol/message.ts";
import { type MasterStateResponse, master as masterProtocol } from "../protocol/messages/deploy.ts";
import { SETTINGS } from "../protocol/settings.ts";
import { count, some } from "../protocol/text.ts";
import { formatDuration, formatSize, MiB } from "../protocol/units.ts";
import { bytes, left, right, table } from "./columns.ts";
import { defaulted, defineCommand, oneOrMore, optional, required } from "./command.ts";
import { type Context, notFound } from "./context.ts";
import { checkHeap, MAX_EXECUTORS } from "./executors.ts";
import * as kind from "./kinds.ts";
import { showLosses, watchLosses } from "./losses.ts";

const FIRST_WORKER_PORT = 7078;
const MAX_WORKERS = 10_000;
const MAX_WORKER_CORES = 1024;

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

function checkHasMaster({ recovery }: Cluster): void {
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

/** A reply that a process waits for, so that its death fails the command. */
const awaitedBy = <T>(env: RpcEnv, reply: Future<T>): Future<T> =>
  env.spawn(
    "asking the master",
    (function* () {
      return yield* reply;
    })(),
  );

function clientOf({ driver }: Context): AppClient {
  if (driver.client === undefined)
    throw new BlockctlError(
      "not-found",
      `The application ${driver.app} runs under no master. Start one that does with submit-app.`,
    );
  return driver.client;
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

export const submitApp = defineCommand({
  name: "submit-app",
  summary: "Start a driver, which asks the master for executors. Later commands act on this application.",
  args: { name: required(kind.name("NAME"), "A name that no other application has had") },
  flags: {
    executorMemory: optional(kind.size, "Each executor's heap; the default is spark.executor.memory"),
    executorCores: optional(
      kind.integer(1, MAX_WORKER_CORES),
      "Each executor's cores; by default one executor takes all that a worker gives",
    ),
    totalExecutorCores: optional(kind.integer(1), "The most cores in all; the default is spark.cores.max"),
    initialExecutors: optional(
      kind.integer(0, MAX_EXECUTORS),
      "The most executors, until request-executors or dynamic allocation changes it",
    ),
  },
  examples: ["submit-app etl --executor-memory 4g --executor-cores 2"],
  effect: "change",
  check: ({ executorMemory }) => checkHeap(executorMemory),
  *run({ name, executorMemory, executorCores, totalExecutorCores, initialExecutors }, { cluster }) {
    const { conf, recovery, network } = cluster;
    const heap = Math.floor((executorMemory ?? conf.executorMemory) / MiB) * MiB;
    checkHeap(heap);
    checkHasMaster(cluster);
    if (cluster.apps.has(name))
      throw new BlockctlError("conflict", `There has already been an application named ${name}.`, { word: name });
    const state = newDriverState(cluster, name);
    if (state.allocation) state.allocation.target = Math.max(state.allocation.target, initialExecutors ?? 0);
    const description = {
      name,
      memoryPerExecutor: heap / MiB,
      coresPerExecutor: executorCores ?? conf.executorCores ?? null,
      maxCores: totalExecutorCores ?? conf.maxCores ?? null,
      initialExecutorLimit: state.allocation?.target ?? initialExecutors ?? null,
      driver: `${name}/${DRIVER}`,
    };
    state.client = { description, masters: recovery.masters.slice(), master: null };
    const app = cluster.startApp(state);
    yield* (app.driver.client as AppClient).registered;
    yield* network.idle();
    return {
      app: name,
      executors: [...app.executors.keys()],
      heap,
      maxMemory: unifiedMemory(heap, conf.memoryFraction) + (conf.offHeapEnabled ? conf.offHeapSize : 0),
    };
  },
  show({ app, executors, heap, maxMemory }, _, { cluster }) {
    const sizes = `${formatSize(maxMemory)} of unified memory, from a heap of ${formatSize(heap)}`;
    const limit = cluster.apps.get(app)?.driver.state.client?.description.initialExecutorLimit;
    if (executors.length > 0) return [`${app} has ${count(executors.length, "executor")}, each with ${sizes}.`];
    return [
      limit === 0
        ? `${app} has asked for no executor yet. Each will have ${sizes}.`
        : `${app} has no executor yet: it needs a live worker with free cores and ${formatSize(heap)} free. See: workers`,
    ];
  },
});

export const requestExecutors = defineCommand({
  name: "request-executors",
  summary: "Set how many executors the application may have. A lower total kills none.",
  args: { total: required(kind.integer(0, MAX_EXECUTORS), "The new total") },
  examples: ["request-executors 4"],
  effect: "change",
  run: ({ total }, context) =>
    context.app.driver.env.alive
      ? awaitedBy(context.driver.env, clientOf(context).requestTotal(total)).map((accepted) => ({ accepted }))
      : { accepted: false },
  show: ({ accepted }, { total }, { app }) => [
    accepted
      ? `${app.name} may have ${count(total, "executor")}, and has ${app.executors.size}.`
      : `Refused: the master has no running application ${app.name}.`,
  ],
});

export const releaseExecutor = defineCommand({
  name: "release-executor",
  summary: "Have the driver ask the master to kill executors. They are replaced unless the total is lowered first.",
  args: { ids: oneOrMore(kind.executor, "Executor ids") },
  examples: ["release-executor 0"],
  effect: "change",
  run({ ids }, context) {
    const { driver } = clientOf(context);
    for (const id of ids) context.executor(id);
    return watchLosses(context.cluster, function* () {
      yield* awaitedBy(driver.env, driver.backend.requestKill(ids) as Future<boolean>);
    });
  },
  show(losses, { ids }, { app, cluster }) {
    const listed = ids.filter((id) => app.driver.backend.executors.get(id)?.pendingLossReason);
    const delay = formatDuration(cluster.conf.removeDelayMs);
    return [
      ...showLosses(losses),
      ...(listed.length > 0
        ? [
            `The driver lists ${some(listed)} for ${delay} more, while it waits in vain for the master to report the exit.`,
          ]
        : []),
    ];
  },
});

export const stopApp = defineCommand({
  name: "stop-app",
  summary: "Stop an application: its driver and executors exit, and its resources are free again.",
  args: { name: required(kind.app, "The application") },
  examples: ["stop-app demo"],
  effect: "change",
  run({ name }, context) {
    const { driver } = context.appNamed(name);
    if (!driver.env.alive)
      throw new BlockctlError("not-found", `The application ${name} has ended already.`, { word: name });
    return driver.env.run("stopping", () => driver.stop(0, "it was stopped")).map(() => ({}));
  },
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
    return awaitedBy(env, env.ask(refTo(masterProtocol, env.address), "RequestMasterState", {})).map((state) => ({
      ...state,
      master: env.node,
    }));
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
