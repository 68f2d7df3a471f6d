// A predicted run as a log, in which jobs, stages and RDDs have the names that the original gave them.

import type { Application } from "../../cluster/cluster.ts";
import type { ListenerEvent, StageInfo } from "../../protocol/listener.ts";
import { readConf, SETTINGS, type SettingValues } from "../../protocol/settings.ts";
import { getOrInsert } from "../../support/maps.ts";
import { count } from "../../support/text.ts";
import { formatSize, MiB } from "../../support/units.ts";
import { describeRdd, identityUnder, type Log } from "../spark-ui.ts";
import type { Case } from "./case.ts";
import type { Original } from "./original.ts";
import { Replay } from "./replay.ts";
import type { Variant } from "./variant.ts";

export interface PredictedRun {
  readonly original: Original;
  readonly settings: SettingValues;
  readonly variant: Variant;
  readonly seed: number;
  readonly figures: Case;
  /** From 1, if there are several cases. */
  readonly number: number | undefined;
}

export function predictedLog(app: Application, run: PredictedRun): Log {
  const { original, variant, seed, figures, number } = run;
  const events: ListenerEvent[] = [];
  const name = namer(app);
  const listener = (event: ListenerEvent, job: number | null): void => void events.push(name(event, job));
  const { durationMs: time } = new Replay(original, variant, seed, { listener }).run();
  events.push({ type: "ApplicationEnd", time });
  const shape = `${count(figures.executors, "executor")} of ${count(figures.cores, "core")} and ${formatSize(figures.memory)}`;
  const names = {
    // Its own id lets it lie in the same folder as the real log.
    id: `${app.name}-replay${number === undefined ? "" : `-${number}`}`,
    name: `${app.imported?.run.name || app.name} (predicted on ${shape})`,
  };
  return { identity: identityUnder(names, settingsOf(run), true), events, describeRdd: (rdd) => describeRdd(app, rdd) };
}

/** What the flags have changed. Even the replay of a run in local mode has an executor beside its driver. */
function settingsOf({ settings, variant, figures }: PredictedRun): SettingValues {
  const changed = new Map(settings);
  if (readConf(settings).master?.manager === "local") changed.delete(SETTINGS.master.key);
  changed.set(SETTINGS.executorCores.key, String(figures.cores));
  changed.set(SETTINGS.executorMemory.key, `${Math.ceil(figures.executorMemory / MiB)}m`);
  if (variant.executors === undefined) return changed;
  return changed
    .set(SETTINGS.executorInstances.key, String(variant.executors))
    .set(SETTINGS.dynamicAllocation.key, "false");
}

function namer({ driver: { status } }: Application): (event: ListenerEvent, job: number | null) => ListenerEvent {
  const stageNames = new Map(status.stages.attempts.map(({ jobId, rddId, name }) => [`${jobId} ${rddId}`, name]));
  const byStageId = new Map<number, string | null>();
  const named = (stage: StageInfo, job: number | null): StageInfo => {
    const rddInfos = stage.rddInfos.map((rdd) => {
      const { callSite = null, scope = null } = status.stages.rdds.get(rdd.id) ?? {};
      return { ...rdd, callSite, scope };
    });
    const [top] = rddInfos;
    const name = getOrInsert(
      byStageId,
      stage.stageId,
      () => stageNames.get(`${job} ${top?.id}`) ?? top?.callSite ?? null,
    );
    return { ...stage, name, rddInfos };
  };
  return (event, job) => {
    if (event.type === "StageSubmitted") return { ...event, stageInfo: named(event.stageInfo, job) };
    if (event.type !== "JobStart") return event;
    const labels = status.jobs.byId.get(job ?? -1)?.labels ?? event.labels;
    return { ...event, labels, stageInfos: event.stageInfos.map((stage) => named(stage, job)) };
  };
}
