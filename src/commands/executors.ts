// Starting, ending and squeezing executors.

import { type LossReport, showLosses, watchLosses } from "../analysis/losses.ts";
import type { Executor } from "../cluster/executor.ts";
import { KILLED } from "../cluster/exit-codes.ts";
import { MIN_HEAP, unifiedMemory } from "../cluster/storage/memory-pool.ts";
import { BlockctlError, usageError } from "../support/errors.ts";
import { some } from "../support/text.ts";
import { formatSize, MiB } from "../support/units.ts";
import { defineCommand, oneOrMore, optional, required } from "./define/command.ts";
import { type Context, notFound } from "./define/context.ts";
import * as kind from "./define/kinds.ts";

export const MAX_EXECUTORS = 50_000;

export function checkHeap(heap: number | undefined): void {
  if (heap !== undefined && heap < MIN_HEAP)
    throw usageError(
      `Spark needs a heap of at least ${formatSize(MIN_HEAP)}, and ${formatSize(heap)} is less.${heap < MiB ? " A size with no unit is in bytes." : ""}`,
    );
}

export const registerExecutor = defineCommand({
  name: "register-executor",
  summary: "Start executors, which register with the driver.",
  details:
    "They stand for executors that YARN, Kubernetes or Mesos has started. A known id first ends the old process.",
  args: { ids: oneOrMore(kind.newExecutor, "Executor ids") },
  flags: {
    memory: optional(kind.size, "Unified memory on the heap, which the driver calls maxMemory"),
    executorMemory: optional(
      kind.size,
      "The heap, from which unified memory follows; the default is spark.executor.memory",
    ),
    offHeap: optional(kind.size, "Off-heap memory"),
    cores: optional(kind.integer(1, 10_000), "Cores; the default is spark.executor.cores, or 1"),
    host: optional(kind.host, "The host; by default each gets a new one"),
    port: optional(kind.port, "The block manager's port; several executors count up from it"),
    rack: optional(kind.rack, "The rack of their hosts"),
    perHost: optional(kind.integer(1), "Executors on each new host"),
    perRack: optional(kind.integer(1), "Hosts in each rack; the racks are /r1, /r2…"),
  },
  examples: [
    "register-executor e3",
    "register-executor e{3..10} --per-host 2 --executor-memory 4g",
    "register-executor e3 --host h1 --memory 8m --rack /r1",
  ],
  effect: "change",
  check({ ids, memory, executorMemory, host, perHost, rack, perRack, port }) {
    if (memory !== undefined && executorMemory !== undefined)
      throw usageError("Give --memory (unified memory) or --executor-memory (the heap), not both.");
    if (host !== undefined && perHost !== undefined)
      throw usageError("--per-host makes new hosts, so it cannot go with --host.");
    if (rack !== undefined && perRack !== undefined)
      throw usageError("--per-rack names the racks, so it cannot go with --rack.");
    if (ids.length > MAX_EXECUTORS) throw usageError(`An application can have at most ${MAX_EXECUTORS} executors.`);
    if (new Set(ids).size < ids.length) throw usageError("The same executor id is given twice.");
    if (port !== undefined && port + ids.length > 65536) throw usageError("The ports would run past 65535.");
    checkHeap(executorMemory);
  },
  *run(args, context) {
    const { cluster, app, driver } = context;
    const { conf } = cluster;
    const heap = args.memory === undefined ? (args.executorMemory ?? conf.executorMemory) : null;
    checkHeap(heap ?? undefined);
    const taken = args.ids.find((id) => cluster.network.processes.has(id));
    if (taken) throw new BlockctlError("conflict", `${taken} is already the name of another process.`, { word: taken });
    const old = args.ids.flatMap((id) => app.executors.get(id) ?? []);
    if (app.executors.size - old.length + args.ids.length > MAX_EXECUTORS)
      throw new BlockctlError("conflict", `An application can have at most ${MAX_EXECUTORS} executors.`);
    const previous = new Map(old.map(({ id, state }) => [id, state.spec]));
    const losses: Partial<LossReport> =
      old.length > 0
        ? yield* watchLosses(cluster, () => cluster.end(old, KILLED, "was replaced by a new process"))
        : {};
    const memory = args.memory ?? unifiedMemory(heap ?? 0, conf.memoryFraction);
    const offHeap = args.offHeap ?? (conf.offHeapEnabled ? conf.offHeapSize : 0);
    const perHost = args.perHost ?? 1;
    const executors = [];
    let host = "";
    for (const [index, id] of args.ids.entries()) {
      const kept = args.perHost === undefined ? previous.get(id) : undefined;
      if (index % perHost === 0) host = args.host ?? kept?.host ?? cluster.freshHost();
      const rack = args.perRack === undefined ? args.rack : `/r${Math.floor(index / perHost / args.perRack) + 1}`;
      if (rack !== undefined) cluster.racks.set(host, rack);
      const port = args.port === undefined ? (kept?.port ?? cluster.freshPort()) : args.port + index;
      executors.push(
        cluster.startExecutor({
          app: driver.app,
          id,
          host,
          port,
          cores: args.cores ?? conf.executorCores ?? 1,
          memory,
          offHeap,
          heap,
        }),
      );
    }
    for (const executor of executors) yield* executor.launched;
    return {
      executors: executors.map(({ id, state: { spec } }) => ({ executor: id, host: spec.host, port: spec.port })),
      maxMemory: memory + offHeap,
      heap,
      ...losses,
    };
  },
  show({ executors, maxMemory, heap, ...losses }) {
    const from = heap === null ? "" : `, from a heap of ${formatSize(heap)}`;
    const summary = `Started ${some(executors.map(({ executor }) => executor))} with ${formatSize(maxMemory)} of unified memory${executors.length > 1 ? " each" : ""}${from}.`;
    return [summary, ...(losses.rdds ? showLosses(losses as LossReport) : [])];
  },
});

export const killExecutor = defineCommand({
  name: "kill-executor",
  summary: "Kill executors at the same instant; their connections close.",
  args: { ids: oneOrMore(kind.executor, "Executor ids") },
  examples: ["kill-executor e1", "kill-executor e1 e2"],
  effect: "change",
  run({ ids }, context) {
    const executors = [...new Set(ids)].map((id) => context.executor(id));
    return watchLosses(context.cluster, () => context.cluster.end(executors, KILLED, "was killed"));
  },
  show: showLosses,
});

function killHosts({ cluster }: Context, hosts: readonly string[], why: string) {
  return watchLosses(cluster, () => cluster.killHosts(new Set(hosts), why));
}

export const killHost = defineCommand({
  name: "kill-host",
  summary: "Kill every process on some hosts, and lose their disks.",
  details: "A driver is spared, so that there is still someone to ask.",
  args: { hosts: oneOrMore(kind.host, "Host names") },
  examples: ["kill-host h1"],
  effect: "change",
  run({ hosts }, context) {
    const { racks } = context.cluster;
    for (const host of hosts) if (!racks.has(host)) throw notFound("host", host, racks.keys());
    return killHosts(context, hosts, "was killed with its host");
  },
  show: showLosses,
});

export const killRack = defineCommand({
  name: "kill-rack",
  summary: "Kill every host in some racks.",
  args: { racks: oneOrMore(kind.rack, "Rack names") },
  examples: ["kill-rack /r1"],
  effect: "change",
  run({ racks }, context) {
    const hosts = racks.flatMap((rack) => {
      const found = [...context.cluster.racks].filter(([, each]) => each === rack).map(([host]) => host);
      if (found.length === 0)
        throw notFound("rack", rack, kind.rack.complete?.(context.cluster) ?? [], "Give executors one with --rack.");
      return found;
    });
    return killHosts(context, hosts, "was killed with its rack");
  },
  show: showLosses,
});

export const removeExecutor = defineCommand({
  name: "remove-executor",
  summary: "Make the driver's block table forget an executor, whose process lives on.",
  args: { id: required(kind.executor, "An executor id") },
  examples: ["remove-executor e1"],
  effect: "change",
  run({ id }, context) {
    const { driver, app } = context;
    if (!app.departed.has(id) && !driver.backend.executors.has(id)) context.executor(id);
    return driver.env.ask(driver.master, "RemoveExecutor", { execId: id }).map(() => ({}));
  },
});

export const heartbeat = defineCommand({
  name: "heartbeat",
  summary: "Send an executor's heartbeat now. If the driver has forgotten it, it registers again.",
  args: { id: required(kind.executor, "An executor id") },
  examples: ["heartbeat e1"],
  effect: "change",
  run({ id }, context) {
    const executor: Executor = context.executor(id);
    return executor.env
      .run("sending a heartbeat", () => executor.heartbeat())
      .map((sent) => sent)
      .map((reregistered) => ({ reregistered: reregistered && executor.env.alive }));
  },
  show: ({ reregistered }, { id }, { app }) =>
    reregistered || !app.executors.has(id) ? [] : [`The driver knows ${id}.`],
});

export const acquireExecutionMemory = defineCommand({
  name: "acquire-execution-memory",
  summary: "Take on-heap execution memory for one task, evicting blocks if need be.",
  args: { size: required(kind.positiveSize, "How much to ask for") },
  flags: { on: required(kind.holder, "The executor") },
  examples: ["acquire-execution-memory 5m --on e1"],
  effect: "change",
  run({ size, on }, context) {
    const { env, blockManager } = context.holder(on);
    return env
      .spawn("acquiring execution memory", blockManager.memory.acquireExecution(size))
      .map((granted) => ({ granted }));
  },
  show({ granted }, { size, on }, context) {
    const { storageUsed, storageRegion, executionUsed, max } = context.holder(on).blockManager.state.onHeap;
    const why = ` Of ${formatSize(max)}, execution now holds ${formatSize(executionUsed)} and blocks ${formatSize(storageUsed)}; blocks are safe up to ${formatSize(storageRegion)} (spark.memory.storageFraction).`;
    return [`Granted ${formatSize(granted)} of ${formatSize(size)}.${granted < size ? why : ""}`];
  },
});

export const releaseExecutionMemory = defineCommand({
  name: "release-execution-memory",
  summary: "Give back all of that task's execution memory.",
  flags: { on: required(kind.holder, "The executor") },
  examples: ["release-execution-memory --on e1"],
  effect: "change",
  run({ on }, context) {
    const pool = context.holder(on).blockManager.state.onHeap;
    const released = pool.executionUsed;
    pool.executionUsed = 0;
    return { released };
  },
  show: ({ released }) => [`Released ${formatSize(released)}.`],
});
