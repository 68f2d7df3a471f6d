// Starting, ending and squeezing executors.

import { type Drained, drain, firstRound, type Moved, verdictOn } from "../analysis/drain.ts";
import { type LossReport, watchLosses } from "../analysis/losses.ts";
import { Executor } from "../cluster/executor.ts";
import { KILLED } from "../cluster/exit-codes.ts";
import { hostsInRack, releaseExecution } from "../cluster/fleet.ts";
import { heapOrdered, registerExecutors } from "../cluster/hand-started.ts";
import { BlockctlError, usageError } from "../support/errors.ts";
import type { Procedure } from "../support/future.ts";
import { formatSize } from "../support/units.ts";
import { describeGrant, showDecommission, showStarted } from "../views/executors.ts";
import { showLosses } from "../views/losses.ts";
import { checkDistinct, checkHeap, checkOneMemory, MAX_EXECUTORS } from "./define/checks.ts";
import { defineCommand, oneOrMore, optional, required } from "./define/command.ts";
import { notFound } from "./define/context.ts";
import { forksOf } from "./define/copies.ts";
import * as kind from "./define/kinds.ts";
import { checkExecutorStarts } from "./define/start-checks.ts";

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
    checkOneMemory(memory, executorMemory);
    if (host !== undefined && perHost !== undefined)
      throw usageError("--per-host makes new hosts, so it cannot go with --host.");
    if (rack !== undefined && perRack !== undefined)
      throw usageError("--per-rack names the racks, so it cannot go with --rack.");
    if (ids.length > MAX_EXECUTORS) throw usageError(`An application can have at most ${MAX_EXECUTORS} executors.`);
    checkDistinct(ids, "executor");
    if (port !== undefined && port + ids.length > 65536) throw usageError("The ports would run past 65535.");
    checkHeap(executorMemory);
  },
  *run(args, context) {
    const { cluster, app } = context;
    checkHeap(heapOrdered(args, app.conf));
    checkExecutorStarts(app, args.cores);
    const taken = args.ids.find((id) => cluster.network.processes.has(id));
    if (taken) throw new BlockctlError("conflict", `${taken} is already the name of another process.`, { word: taken });
    const old = args.ids.flatMap((id) => app.executors.get(id) ?? []);
    if (app.executors.size - old.length + args.ids.length > MAX_EXECUTORS)
      throw new BlockctlError("conflict", `An application can have at most ${MAX_EXECUTORS} executors.`);
    const losses: Partial<LossReport> =
      old.length > 0
        ? yield* watchLosses(cluster, () => cluster.end(old, KILLED, "was replaced by a new process"))
        : {};
    return { ...(yield* registerExecutors(cluster, app, args, old)), ...losses };
  },
  show: showStarted,
});

export const killExecutor = defineCommand({
  name: "kill-executor",
  summary: "Kill executors at the same instant; their connections close.",
  args: { ids: oneOrMore(kind.executor, "Executor ids") },
  examples: ["kill-executor e1", "kill-executor e1 e2"],
  effect: "change",
  befallsReplay: true,
  kills: true,
  run({ ids }, context) {
    const executors = [...new Set(ids)].map((id) => context.executor(id));
    return watchLosses(context.cluster, () => context.cluster.end(executors, KILLED, "was killed"));
  },
  show: showLosses,
});

export const killHost = defineCommand({
  name: "kill-host",
  summary: "Kill every process on some hosts, and lose their disks.",
  details:
    "A driver in cluster deploy mode ends its application. Any other is spared, so that there is still someone to ask.",
  args: { hosts: oneOrMore(kind.host, "Host names") },
  examples: ["kill-host h1"],
  effect: "change",
  befallsReplay: true,
  kills: true,
  run({ hosts }, { cluster }) {
    const { racks } = cluster;
    for (const host of hosts) if (!racks.has(host)) throw notFound("host", host, racks.keys());
    return watchLosses(cluster, () => cluster.killHosts(new Set(hosts), "was killed with its host"));
  },
  show: showLosses,
});

export const killRack = defineCommand({
  name: "kill-rack",
  summary: "Kill every host in some racks.",
  args: { racks: oneOrMore(kind.rack, "Rack names") },
  examples: ["kill-rack /r1"],
  effect: "change",
  befallsReplay: true,
  kills: true,
  run({ racks }, { cluster }) {
    const hosts = racks.flatMap((rack) => {
      const found = hostsInRack(cluster, rack);
      if (found.length === 0)
        throw notFound("rack", rack, kind.rack.complete?.(cluster) ?? [], "Give executors one with --rack.");
      return found;
    });
    return watchLosses(cluster, () => cluster.killHosts(new Set(hosts), "was killed with its rack"));
  },
  show: showLosses,
});

export const decommission = defineCommand({
  name: "decommission",
  summary: "Have executors move their blocks to peers and leave.",
  details:
    "Without --deadline it runs the first round of migration, and they stay up until time passes. While none of Spark's switches is set it takes them to be on, and --deadline also gives the outcome with them off.",
  args: { ids: oneOrMore(kind.executor, "Executor ids") },
  flags: {
    deadline: optional(kind.duration, "Run until they exit, and kill them after this long, as a spot notice does"),
    bandwidth: optional(kind.positiveSize, "Bytes a second for each of them; with --deadline and none set, 1 Gbit/s"),
  },
  examples: ["decommission e1", "decommission e1 --deadline 2m --bandwidth 200m"],
  effect: "change",
  befallsReplay: true,
  run({ ids, deadline, bandwidth }, context): Procedure<Moved | Drained> {
    const { cluster, app, session, call } = context;
    const executors = [...new Set(ids)].map((id) => context.executor(id));
    const leavers = { cluster, app, driver: context.driver, executors };
    if (deadline === undefined) return firstRound(leavers, bandwidth);
    // The shortest notice takes many copies to find, and a replay keeps only the results of --no-wait.
    const isSeen = !session.replaying || call.options.noWait;
    return drain(leavers, deadline, bandwidth, isSeen ? forksOf(session) : undefined);
  },
  show: (result, { deadline = 0 }) => showDecommission(result, deadline),
  verdict: (result, { app }) => verdictOn(result, app.conf),
});

export const removeExecutor = defineCommand({
  name: "remove-executor",
  summary: "Make the driver's block table forget an executor, whose process lives on.",
  args: { id: required(kind.executor, "An executor id") },
  examples: ["remove-executor e1"],
  effect: "change",
  befallsReplay: true,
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
      .map((sent) => sent.map((again) => ({ reregistered: again && executor.env.alive })));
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
  movesMemory: true,
  run({ size, on }, context) {
    const { env, blockManager } = context.holder(on);
    return env
      .spawn("acquiring execution memory", blockManager.memory.acquireExecution(size))
      .map((granted) => ({ granted }));
  },
  show: ({ granted }, { size, on }, context) => [
    describeGrant(granted, size, context.holder(on).blockManager.state.onHeap),
  ],
});

export const releaseExecutionMemory = defineCommand({
  name: "release-execution-memory",
  summary: "Give back all of that task's execution memory.",
  flags: { on: required(kind.holder, "The executor") },
  examples: ["release-execution-memory --on e1"],
  effect: "change",
  movesMemory: true,
  run: ({ on }, context) => releaseExecution(context.holder(on)).map((released) => ({ released })),
  show: ({ released }) => [`Released ${formatSize(released)}.`],
});
