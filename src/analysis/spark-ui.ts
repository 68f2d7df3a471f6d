// An application as Spark's web UI has it: what `serve` answers from, and what a written log says beside its events.

import type { Application, Cluster } from "../cluster/cluster.ts";
import { type ListenerEvent, stageKey } from "../protocol/listener.ts";
import { publicValue } from "../protocol/public-value.ts";
import { readConf, SETTINGS, type SettingValues } from "../protocol/settings.ts";
import { assumedSwitches } from "../protocol/switches.ts";
import { fullVersion } from "../protocol/versions.ts";
import type { TaskData } from "../status/task-table.ts";
import { emptyUi, UiListener, type UiState } from "../status/ui/listener.ts";
import { rddNameOf } from "../status/ui/names.ts";
import { emptyStorage, type RddStorage, type StorageState, UiStorage } from "../status/ui/storage.ts";
import { reportsOf, storageAfter } from "../status/ui/storage-reports.ts";
import { groupBy } from "../support/maps.ts";
import { CONCEALED } from "../support/secrets.ts";
import { compareText } from "../support/text.ts";
import { MiB } from "../support/units.ts";
import { currentSettings } from "./changes.ts";
import { logsBlockUpdates, retell } from "./retelling.ts";
import { listedAsUpdates } from "./retold-blocks.ts";

/** What an application is known by, and how it was set up. */
export interface Identity {
  readonly id: string;
  readonly name: string;
  readonly sparkVersion: string;
  readonly properties: readonly (readonly [key: string, value: string])[];
  /** Its default resource profile. Memory is in MiB. */
  readonly executorResources: Readonly<Record<string, number>>;
  readonly taskCpus: number;
}

/** What an event log is written from. */
export interface Log {
  readonly identity: Identity;
  /** From ApplicationStart on. */
  readonly events: readonly ListenerEvent[];
  describeRdd(rdd: RddStorage): ReturnType<typeof describeRdd>;
}

export function identityOf(cluster: Cluster, app: Application): Identity {
  const { name: id, imported } = app;
  const settings = new Map([...currentSettings(cluster, app), ...evidentSettings(app)]);
  return identityUnder({ id, name: imported?.run.name || id }, settings, logsBlockUpdates(app));
}

/** What Spark would have had to be told, where a script only started a master, or sized its executors one by one. */
function* evidentSettings({ conf, driver, executors, imported }: Application): Iterable<[string, string]> {
  if (imported) return;
  if (driver.client && !conf.master) yield [SETTINGS.master.key, `spark://${CONCEALED}`];
  const heap = executors.values().next().value?.state.spec.heap;
  if (heap && heap !== conf.executorMemory) yield [SETTINGS.executorMemory.key, `${Math.ceil(heap / MiB)}m`];
}

export function identityUnder(
  { id, name }: { id: string; name: string },
  settings: SettingValues,
  hasBlockUpdates: boolean,
): Identity {
  const conf = readConf(settings);
  const properties = new Map([
    ...assumedSwitches(conf).map((key) => [key, "true"] as const),
    ...[...settings]
      .filter(([key]) => key.startsWith("spark."))
      .map(([key, value]) => [key, publicValue(key, value)] as const),
    ["spark.app.id", id],
    ["spark.app.name", name],
    ["spark.eventLog.logBlockUpdates.enabled", String(hasBlockUpdates)],
    ["spark.scheduler.mode", "FIFO"],
  ]);
  const { sparkVersion, executorCores: cores, executorMemory, offHeapSize, taskCpus } = conf;
  return {
    id,
    name,
    sparkVersion: fullVersion(sparkVersion),
    properties: [...properties].sort(([a], [b]) => compareText(a, b)),
    executorResources: {
      ...(cores && { cores }),
      memory: Math.floor(executorMemory / MiB),
      offHeap: Math.floor(offHeapSize / MiB),
    },
    taskCpus,
  };
}

/** An RDD that no stage has had is described by its definition, if it has one, or else by its blocks. */
export function describeRdd(
  { driver }: Application,
  rdd: RddStorage,
): Pick<RddStorage, "id" | "name" | "partitions" | "level"> {
  const defined = rdd.isPutByHand ? driver.graph.rdds.get(rdd.id) : undefined;
  const { id } = rdd;
  return {
    id,
    name: rddNameOf({ id, name: defined?.name ?? rdd.name }),
    partitions: Math.max(rdd.partitions, defined?.partitions ?? 0),
    level: defined?.level ?? rdd.level,
  };
}

/** Its parts are worked out on first use. */
export class SparkUi {
  readonly state: UiState;
  private reported: StorageState | undefined = undefined;
  private tasks: Map<string, TaskData[]> | undefined = undefined;

  constructor(readonly app: Application) {
    this.state = app.driver.state.ui ?? uiAfter(retell(app));
  }

  /** Those that are still kept, in order of id. */
  tasksOf({ stageId, attempt }: { stageId: number; attempt: number }): TaskData[] {
    this.tasks ??= groupBy(this.app.driver.status.tasks.all(), (task) => stageKey(task.stageId, task.stageAttempt));
    return (this.tasks.get(stageKey(stageId, attempt)) ?? []).toSorted((a, b) => a.taskId - b.taskId);
  }

  /** As Spark's own adds it up. */
  get storage(): StorageState {
    return (this.reported ??= storageAfter(this.state.storage));
  }

  /** As the driver's block table has it. */
  get exactStorage(): StorageState {
    const storage = new UiStorage(emptyStorage());
    for (const [added, { maxOnHeapMem: onHeap, maxOffHeapMem: offHeap }] of this.app.driver.directory.infos)
      storage.take({ added, onHeap, offHeap });
    for (const event of listedAsUpdates(this.app, 0)) reportsOf(event, (report) => storage.take(report));
    return storage.state;
  }
}

function uiAfter(events: readonly ListenerEvent[]): UiState {
  const state = emptyUi();
  const listener = new UiListener(state, () => Infinity);
  for (const event of events) listener.take(event);
  return state;
}

/** A monitor asks again and again, and mostly nothing has happened since. */
const LATEST = new WeakMap<object, { seq: number; ui: SparkUi }>();

export function sparkUiOf(app: Application): SparkUi {
  const { seq } = app.driver.status.state.latest;
  const latest = LATEST.get(app.driver);
  if (latest?.seq === seq) return latest.ui;
  const ui = new SparkUi(app);
  LATEST.set(app.driver, { seq, ui });
  return ui;
}
