// Submitting, resizing and stopping an application under a master.

import { showLosses, watchLosses } from "../analysis/losses.ts";
import type { AppClient } from "../cluster/deploy/app-client.ts";
import { newDriverState } from "../cluster/driver.ts";
import { unifiedMemory } from "../cluster/storage/memory-pool.ts";
import { DRIVER } from "../protocol/block-manager-id.ts";
import { BlockctlError } from "../support/errors.ts";
import type { Future } from "../support/future.ts";
import { count, some } from "../support/text.ts";
import { formatDuration, formatSize, MiB } from "../support/units.ts";
import { defineCommand, oneOrMore, optional, required } from "./define/command.ts";
import { type Context } from "./define/context.ts";
import * as kind from "./define/kinds.ts";
import { checkHeap, MAX_EXECUTORS } from "./executors.ts";

import { checkHasMaster, MAX_WORKER_CORES } from "./standalone.ts";

function clientOf({ driver }: Context): AppClient {
  if (driver.client === undefined)
    throw new BlockctlError(
      "not-found",
      `The application ${driver.app} runs under no master. Start one that does with submit-app.`,
    );
  return driver.client;
}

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
      ? clientOf(context)
          .requestTotal(total)
          .map((accepted) => ({ accepted }))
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
      yield* driver.backend.requestKill(ids) as Future<boolean>;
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
