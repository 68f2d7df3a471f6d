// What the user has changed since an import. A replay honours it or declines, and never passes over it.

import type { Application, Cluster } from "../cluster/cluster.ts";
import { heapFor, MIN_HEAP, unifiedMemory } from "../cluster/storage/memory-pool.ts";
import { startsJob } from "../cluster/workload.ts";
import { type Conf, readConf, SETTINGS, type SettingValues } from "../protocol/settings.ts";
import { BlockctlError } from "../support/errors.ts";
import { MiB } from "../support/units.ts";
import { isImport } from "./evidence.ts";
import { conditionsOf } from "./imported.ts";
import type { Variant } from "./replay/variant.ts";
import { type Fleet, LOCAL } from "./workload.ts";

const ALLOCATION = "spark.dynamicAllocation.";

export const currentSettings = (cluster: Cluster, app: Application): SettingValues =>
  cluster.settingsWith(app.driver.state.settings);

/** Where the driver runs the tasks, and so its heap is the one that counts. */
export const isLocal = (app: Application, { typical }: Fleet): boolean =>
  (isImport(app) || app.driver.localExecutor !== undefined) && typical?.id === LOCAL;

/** The settings whose values in `conf` are not the log's, or those that a scripted application has. */
export function changedSettings(app: Application, conf = app.conf): (keyof Conf)[] {
  const conditions = conditionsOf(app);
  const logged = conditions ? readConf(conditions.settings) : app.conf;
  // The import sets these two itself, from where the application ran.
  const names = (Object.keys(SETTINGS) as (keyof Conf)[]).filter((name) => name !== "master" && name !== "deployMode");
  return names.filter((name) => JSON.stringify(logged[name]) !== JSON.stringify(conf[name]));
}

/** Whether anything has been run since an import. */
export const hasLaterSteps = (app: Application): boolean =>
  app.workload.read.length > (conditionsOf(app)?.steps ?? Infinity);

/** Only a replay with times lets dynamic allocation run. */
export const changedAllocation = (app: Application): string[] =>
  changedSettings(app)
    .map((name) => SETTINGS[name].key)
    .filter((key) => key.startsWith(ALLOCATION));

/** The RDDs that were persisted or unpersisted after the last job, which no replayed job would notice. */
export function idleCachingChanges(app: Application): number[] {
  const own = app.workload.read.slice(conditionsOf(app)?.steps ?? Infinity);
  const isLogged = new Set(app.driver.status.stages.rdds.keys());
  const idle = own.slice(own.findLastIndex(startsJob) + 1);
  return [
    ...new Set(idle.flatMap((step) => (step.step === "shape" && isLogged.has(step.shape.id) ? step.shape.id : []))),
  ];
}

/** How many executors of this width a changed spark.cores.max allows. Undefined if it has not changed. */
export function executorsWithinMaxCores(app: Application, conf: Conf, cores: number): number | undefined {
  if (!conf.maxCores || !changedSettings(app, conf).includes("maxCores")) return undefined;
  if (conf.maxCores < cores)
    throw new BlockctlError("usage", `A spark.cores.max of ${conf.maxCores} allows no executor of ${cores} cores.`, {
      details: ["Raise it, or lower spark.executor.cores."],
    });
  return Math.floor(conf.maxCores / cores);
}

/** The executors that the changed settings would give. `givenCores` go before the setting's. */
export function shapeFromSettings(
  app: Application,
  fleet: Fleet,
  conf = app.conf,
  givenCores?: number,
): Omit<Variant, "losses"> {
  const changed = new Set(changedSettings(app, conf));
  const cores = givenCores ?? (changed.has("executorCores") ? conf.executorCores : undefined);
  const instances = changed.has("executorInstances") ? conf.executorInstances : undefined;
  const withinMaxCores = executorsWithinMaxCores(app, conf, cores ?? fleet.typical?.cores ?? 1);
  const heapSetting = isLocal(app, fleet) ? "driverMemory" : "executorMemory";
  const hasOtherMemory = changed.has(heapSetting) || changed.has("memoryFraction");
  return {
    memory: hasOtherMemory ? memoryOfHeap(app, conf[heapSetting], conf) : undefined,
    offHeap: changed.has("offHeapSize") ? conf.offHeapSize : undefined,
    cores,
    executors: (!conf.dynamicAllocation && (instances ?? withinMaxCores)) || undefined,
  };
}

const memoryRatio = ({ imported }: Application): number => imported?.memoryRatio ?? 1;

export const memoryOfHeap = (app: Application, heap: number, conf = app.conf): number =>
  Math.round(unifiedMemory(heap, conf.memoryFraction) * memoryRatio(app));

/** The heap that gives this much unified memory, in whole MiB. */
export const heapToSet = (app: Application, memory: number, conf = app.conf): number =>
  Math.ceil(Math.max(MIN_HEAP, heapFor(memory / memoryRatio(app), conf.memoryFraction)) / MiB) * MiB;
