// Format 2 to 3. It works on JSON alone and imports no live code, so it means the same whatever that becomes.
// The sentences here are those that format 2 used as keys, and must never be reworded.
import type { Chunk, Snapshot } from "../../support/snapshot.ts";

interface SavedMap<Key, Value> {
  $: "map";
  keys: Key[];
  values: Value[];
}

interface SectionRef {
  $: "section";
  kind: string;
  index: number;
}

interface OldProcess {
  blockManager: { blocks: SectionRef; migration: { loops: Record<string, unknown> } | null; mapTaskIds?: SectionRef };
}

interface OldDriver extends OldProcess {
  app: string;
  jobLog: { jobs: SectionRef; tasks: SectionRef; nextJobId: number; nextStageId: number; nextTaskId: number };
  graph: { rdds: SectionRef; shuffles: SectionRef };
  executors: SavedMap<string, { totalCores: number; shuffleIds: { values: number[] } }>;
  tracker: { shuffleStatuses: SavedMap<number, SectionRef> };
  directory: {
    infos: SavedMap<string, { id: { host: string; port: number }; maxOnHeapMem: number; maxOffHeapMem: number }>;
  };
}

type OldImport = Record<string, unknown> & { source: string; notes: string[] };

interface OldRecovery {
  masters: string[];
  apps: SavedMap<string, { description: object; nextExecutorId: number }>;
}

interface OldCore {
  shared: { journal: { pages: SectionRef[] }; recovery: OldRecovery; settings: SavedMap<string, string> };
  masters: { apps: SavedMap<string, object> }[];
  workers: { refused: boolean; offer: { workerId: string; host: string } }[];
  services: { host: string }[];
  network: { now: number; timers: { name: string; argument: string }[] };
  apps: { driver: OldDriver; executors: OldProcess[]; workload: SectionRef; imported: OldImport | null }[];
}

interface OldRdd {
  id: number;
  name: string | null;
  partitions: number;
  parents: number[];
  executionBytes?: number;
}

interface OldEvent {
  what: { type: string; node: string; text?: string; block?: string; origin?: string; by?: string; level?: number };
  time: number;
}

interface OldJob {
  job: number;
  status: string;
  submittedMs: number;
  durationMs: number;
}

interface OldTask {
  task: number;
  executor: string;
  job: number;
  stage: string;
  partition: number;
  locality: string;
  startMs: number;
  endMs: number | null;
  status: "RUNNING" | "FINISHED" | "FAILED";
}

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

const savedMap = <Key, Value>(keys: Key[], values: Value[]): SavedMap<Key, Value> => ({ $: "map", keys, values });

/** The snapshots of one file share chunks, and so must their successors. */
const converted = new WeakMap<Chunk, Chunk>();

/** Most commands read few sections, so each is converted when it is first read or saved. */
function lazily<Old>(chunk: Chunk, convert: (old: Old) => unknown): Chunk {
  let text: string | undefined;
  const successor = converted.get(chunk) ?? {
    get text(): string {
      return (text ??= JSON.stringify(convert(JSON.parse(chunk.text) as Old)));
    },
  };
  converted.set(chunk, successor);
  return successor;
}

class Sections {
  readonly chunks: Chunk[];

  constructor(private readonly old: readonly Chunk[]) {
    this.chunks = [...old];
  }

  read<Old>({ index }: SectionRef): Old {
    return JSON.parse((this.old[index] as Chunk).text) as Old;
  }

  convert<Old>(ref: SectionRef, convert: (old: Old) => unknown, kind = ref.kind): SectionRef {
    this.chunks[ref.index] = lazily(this.old[ref.index] as Chunk, convert);
    return { ...ref, kind };
  }

  add(value: unknown): SectionRef {
    return { $: "section", kind: "plain", index: this.chunks.push({ text: JSON.stringify(value) }) - 1 };
  }
}

/** Every driver of format 2 had a heap of 1 GiB and the cluster's settings, and only a master could start its executors. */
const PLAIN_LAUNCH = {
  settings: savedMap([], []),
  heap: 2 ** 30,
  containerMemory: null,
  diesWithHost: false,
  allocator: null,
  localExecutor: null,
  failed: false,
};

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
      driver: { ...driver, ...PLAIN_LAUNCH },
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
  const descriptions = values.map(({ description }) => description);
  const implied = shared.recovery.masters.length > 0;
  const withNextIds = (apps: SavedMap<string, object>): object => {
    const nextId = (at: number): number => values[keys.indexOf(apps.keys[at] as string)]?.nextExecutorId ?? 0;
    return { ...apps, values: apps.values.map((app, at) => ({ ...app, nextExecutorId: nextId(at) })) };
  };
  const workerOn = (host: string) => workers.find(({ offer }) => offer.host === host)?.offer.workerId ?? null;
  return {
    services: services.map((service) => ({ ...service, worker: workerOn(service.host) })),
    shared: { ...shared, recovery: { ...shared.recovery, apps: savedMap(keys, descriptions), implied } },
    masters: masters.map((master) => ({ ...master, apps: withNextIds(master.apps) })),
    workers: workers.map(({ refused: _refused, ...worker }) => worker),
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

/** Format 2 went by the counts of partitions each time that a task ran. */
function dependencyOf({ name, partitions }: OldRdd, counts: readonly number[]): string {
  const isProduct = counts.length === 2 && counts.reduce((a, b) => a * b) === partitions;
  if (isProduct && name === "CartesianRDD") return "cartesian";
  if (counts.every((count) => count === partitions)) return "one-to-one";
  if (counts.reduce((a, b) => a + b) === partitions) return "union";
  return isProduct ? "cartesian" : "coalesce";
}

function convertLineage({ rdds: graph, shuffles }: OldDriver["graph"], workload: SectionRef, sections: Sections): void {
  const adderOfDependency = () => {
    const rdds = new Map(sections.read<SavedMap<number, OldRdd>>(graph).values.map((rdd) => [rdd.id, rdd]));
    return (shape: Pick<OldRdd, "id" | "parents">): object => {
      const counts = shape.parents.map((id) => (rdds.get(id) as OldRdd).partitions);
      return { ...shape, dependency: dependencyOf(rdds.get(shape.id) as OldRdd, counts) };
    };
  };
  sections.convert(graph, ({ keys, values }: SavedMap<number, OldRdd>) => {
    const withDependency = adderOfDependency();
    return savedMap(
      keys,
      values.map((rdd) => ({ ...withDependency(rdd), executionBytes: [rdd.executionBytes ?? 0] })),
    );
  });
  sections.convert(shuffles, ({ keys, values }: SavedMap<number, object>) =>
    savedMap(
      keys,
      values.map((shuffle) => ({ ...shuffle, executionBytes: [0] })),
    ),
  );
  sections.convert(workload, (steps: { shape?: OldRdd }[]) => {
    const withDependency = adderOfDependency();
    return steps.map((step) => (step.shape ? { ...step, shape: withDependency(step.shape) } : step));
  });
}

/** Format 2 numbered no events and kept no stages, so all that it has comes before the first event. */
function withStatus({ jobLog, ...driver }: OldDriver, now: number, imported: boolean, sections: Sections): object {
  const at = (timeMs: number) => ({ seq: 0, timeMs });
  const { executors, directory } = driver;
  const cores = savedMap(
    executors.keys,
    executors.values.map(({ totalCores }) => totalCores),
  );
  const coresOf = new Map(cores.keys.map((id, index) => [id, cores.values[index]]));
  const current = directory.infos.values.map(
    ({ id: { host, port }, maxOnHeapMem: onHeap, maxOffHeapMem: offHeap }, index) => {
      const id = directory.infos.keys[index] as string;
      return {
        id,
        host,
        port,
        cores: coresOf.get(id) ?? 1,
        onHeap,
        offHeap,
        added: at(0),
        removed: null,
        removeReason: null,
      };
    },
  );
  const jobOf = (summary: OldJob) => ({
    summary: { ...summary, taskSpillBytes: imported ? null : 0 },
    started: at(summary.submittedMs),
    ended: summary.status === "RUNNING" ? null : at(summary.submittedMs + summary.durationMs),
  });
  const status = {
    retained: { jobs: 1000, stages: 1000, tasks: 5000, deadExecutors: 100 },
    latest: at(now),
    application: { id: driver.app, name: driver.app },
    sparkVersion: null,
    ended: null,
    executors: sections.add({ current: savedMap(directory.infos.keys, current), former: [], cores }),
    jobs: sections.convert(jobLog.jobs, (jobs: OldJob[]) =>
      savedMap(
        jobs.map(({ job }) => job),
        jobs.map(jobOf),
      ),
    ),
    stages: sections.add({ plans: [], attempts: [], rdds: savedMap([], []) }),
    tasks: sections.convert(jobLog.tasks, taskColumns, "columns"),
  };
  return { ...driver, status, nextIds: { job: jobLog.nextJobId, stage: jobLog.nextStageId, task: jobLog.nextTaskId } };
}

const REASONS = { RUNNING: null, FINISHED: "Success", FAILED: "UnknownReason" };

function taskColumns(tasks: readonly OldTask[]): object {
  const unknown = tasks.map(() => null);
  return {
    taskId: tasks.map(({ task }) => task),
    jobId: tasks.map(({ job }) => job),
    stageId: tasks.map(({ stage }) => Number(stage.split(".")[0])),
    stageAttempt: tasks.map(({ stage }) => Number(stage.split(".")[1])),
    index: tasks.map(({ partition }) => partition),
    partition: tasks.map(({ partition }) => partition),
    executorId: tasks.map(({ executor }) => executor),
    locality: tasks.map(({ locality }) => locality),
    startSeq: tasks.map(() => 0),
    startMs: tasks.map(({ startMs }) => startMs),
    endSeq: tasks.map(({ endMs }) => (endMs === null ? null : 0)),
    endMs: tasks.map(({ endMs }) => endMs),
    reason: tasks.map(({ status }) => REASONS[status]),
    bytesRead: unknown,
    recordsRead: unknown,
    shuffleBytesWritten: unknown,
    peakExecutionMemory: unknown,
    memoryBytesSpilled: unknown,
  };
}

function provenanceOf(old: OldImport): object {
  const { source, app, name, sparkVersion, durationMs, finished, ...rest } = old;
  const { blockUpdatesLogged, blocks, heap, memoryRatio, hostsArePods, notes, ...findings } = rest;
  return {
    source,
    run: { app, name, sparkVersion, durationMs, finished },
    blockUpdatesLogged,
    caveats: notes.map((text) => ({ kind: "note", text })),
    findings: source === "log" ? findings : null,
    blocks,
    heap,
    memoryRatio,
    hostsArePods,
  };
}
