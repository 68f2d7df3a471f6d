// Format 2 to 3. It works on JSON alone and imports no live code, so it means the same whatever that becomes.
// The sentences here are those that format 2 used as keys, and must never be reworded.
import type { Snapshot } from "../../../support/snapshot.ts";
import { convertLineage, provenanceOf, withStatus } from "./application.ts";
import { type SavedMap, Sections, savedMap } from "./sections.ts";
import type { OldCore, OldDriver, OldEvent, OldProcess } from "./shape.ts";

const TIMERS = new Map([
  ["dynamic allocation", "allocation-review"],
  ["a driver's retry of its registration", "app-registration"],
  ["the end of decommissioning", "decommission-check"],
  ["an ExecutorRunner's wait for its process to end", "executor-termination"],
  ["the driver's check for silent executors", "expiry-check"],
  ["a failed start", "failed-start"],
  ["spark.executor.decommission.forceKillTimeout", "force-kill"],
  ["a heartbeat", "heartbeat"],
  ["spark.standalone.executorRemoveDelayOnDisconnection", "loss-reason"],
  ["a round of migration", "migration-round"],
  ["spark.deploy.recoveryTimeout", "recovery-timeout"],
  ["the resubmission of failed stages", "resubmit-stages"],
  ["ReviveOffers", "revive-offers"],
  ["the master's check for silent workers", "worker-check"],
  ["a worker's heartbeat", "worker-heartbeat"],
  ["a worker's retry of its registration", "worker-registration"],
]);

const loopName = (words: string): string => (words === "cached blocks" ? "rdd" : "shuffle");

function originOf(text: string): object {
  if (text === "put") return { how: "put" };
  if (text === "a broadcast's whole value, which is never reported") return { how: "broadcast-value" };
  return { how: "note", text };
}

/** Every driver of format 2 had a heap of 1 GiB and the cluster's settings, and only a master could start its executors. */
const PLAIN_LAUNCH = {
  settings: savedMap([], []),
  heap: 2 ** 30,
  containerMemory: null,
  diesWithHost: false,
  allocator: null,
  localExecutor: null,
  endedMs: null,
  failed: false,
};

const inClientMode = (driver: object): object | null =>
  "client" in driver && driver.client ? { ...driver.client, worker: null, awaitsLaunch: false } : null;

export function fromFormat2(snapshot: Snapshot): Snapshot {
  const core = JSON.parse(snapshot.core.text) as OldCore;
  const sections = new Sections(snapshot.sections);
  for (const timer of core.network.timers) {
    timer.name = TIMERS.get(timer.name) ?? timer.name;
    if (timer.name === "migration-round") timer.argument = loopName(timer.argument);
  }
  if (core.apps.every(({ imported }) => imported === null)) keepSwitchesOn(core.shared.settings);
  for (const page of core.shared.journal.pages) sections.convert(page, (events: OldEvent[]) => events.map(eventOf));
  const apps = core.apps.map((app) => {
    for (const process of [app.driver, ...app.executors]) convertBlockManager(process, sections);
    convertLineage(app.driver.graph, app.workload, sections);
    const driver = withStatus(withSchedulerState(app.driver), core.network.now, app.imported !== null, sections);
    return {
      ...app,
      driver: { ...driver, ...PLAIN_LAUNCH, client: inClientMode(app.driver) },
      executors: app.executors.map(withEmptyCaches),
      imported: app.imported && provenanceOf(app.imported),
    };
  });
  return { core: { text: JSON.stringify({ ...core, ...deploymentOf(core), apps }) }, sections: sections.chunks };
}

const SWITCHES = [
  "spark.decommission.enabled",
  "spark.storage.decommission.enabled",
  "spark.storage.decommission.rddBlocks.enabled",
  "spark.storage.decommission.shuffleBlocks.enabled",
];

/** In format 2 each of them was on unless it was set, whatever the others were. */
function keepSwitchesOn({ keys, values }: SavedMap<string, string>): void {
  const unset = SWITCHES.filter((key) => !keys.includes(key));
  if (unset.length === SWITCHES.length) return;
  keys.push(...unset);
  values.push(...unset.map(() => "true"));
}

/** The masters of format 2 always recovered, and go on doing so. */
function deploymentOf({ shared, masters, workers, services }: OldCore): object {
  const { keys, values } = shared.recovery.apps;
  const stored = values.map(({ description }) => ({ description, startTime: null }));
  const implied = shared.recovery.masters.length > 0;
  const withNextIds = (apps: SavedMap<string, object>): object => {
    const nextId = (at: number): number => values[keys.indexOf(apps.keys[at] as string)]?.nextExecutorId ?? 0;
    const untimed = { startTime: null, endTime: null };
    return { ...apps, values: apps.values.map((app, at) => ({ ...app, ...untimed, nextExecutorId: nextId(at) })) };
  };
  const drivers = savedMap([], []);
  const workerOn = (host: string) => workers.find(({ offer }) => offer.host === host)?.offer.workerId ?? null;
  return {
    services: services.map((service) => ({ ...service, worker: workerOn(service.host) })),
    shared: { ...shared, recovery: { ...shared.recovery, apps: savedMap(keys, stored), drivers, implied } },
    masters: masters.map((master) => ({ ...master, apps: withNextIds(master.apps), drivers })),
    workers: workers.map(({ refused: _refused, ...worker }) => ({ ...worker, drivers })),
  };
}

function eventOf({ what: { node, ...what }, ...event }: OldEvent): object {
  const { type, text, block, origin, by, level, ...sizes } = what;
  const happening = (): object => {
    if (type === "stored") return { ...what, origin: originOf(origin as string) };
    if (type === "evicted") return { ...what, by: by === "execution memory" ? null : by };
    if (type === "SparkListenerBlockUpdated")
      return { type: "BlockUpdated", time: event.time, executorId: node, block, storageLevel: level, ...sizes };
    const [, rddId, blocks] = /^cleared RDD (\d+) from its tables: (\d+) /.exec(text as string) ?? [];
    if (type === "SparkListenerUnpersistRDD" && rddId !== undefined)
      return { type: "UnpersistRDD", time: event.time, rddId: Number(rddId), blocks: Number(blocks) };
    return { type: "note", event: type, text, block };
  };
  return { ...event, node, what: happening() };
}

/** A snapshot had no running job, so no shuffle was in use, and no task can bring a result from a failed executor. */
function withSchedulerState(driver: OldDriver): OldDriver & { failureEpochs: object } {
  const { keys, values } = driver.executors;
  const executors = values.map(({ shuffleIds, ...executor }) => {
    // Format 2 kept the ids of removed shuffles, and passed over them when it read the set.
    const kept = shuffleIds.values.filter((id) => driver.tracker.shuffleStatuses.keys.includes(id));
    return { ...executor, shuffleIds: { ...shuffleIds, values: kept }, launched: true, hasActiveShuffle: false };
  });
  const failureEpochs = { executorFailure: savedMap([], []), shuffleFileLost: savedMap([], []) };
  return { ...driver, executors: savedMap(keys, executors), failureEpochs };
}

const withEmptyCaches = (executor: OldProcess): object => ({
  ...executor,
  mapOutputs: { epoch: 0, statuses: savedMap([], []) },
  hostLocalDirs: savedMap([], []),
});

function convertBlockManager({ blockManager }: OldProcess, sections: Sections): void {
  const { blocks, migration } = blockManager;
  blockManager.mapTaskIds = sections.add(savedMap([], []));
  if (migration)
    migration.loops = Object.fromEntries(
      Object.entries(migration.loops).map(([words, loop]) => [loopName(words), loop]),
    );
  const ORIGIN = 5;
  sections.convert(blocks, (rows: unknown[][]) => {
    const texts = [...new Set(rows.map((row) => row[ORIGIN] as string))];
    const indexes = new Map(texts.map((text, index) => [text, index]));
    return {
      origins: texts.map(originOf),
      rows: rows.map((row) => row.with(ORIGIN, indexes.get(row[ORIGIN] as string))),
    };
  });
}
