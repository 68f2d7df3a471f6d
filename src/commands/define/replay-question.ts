// The flags of replay, and the question that they put.

import { changedSettings, currentSettings, isLocal, shapeFromSettings } from "../../analysis/changes.ts";
import { conditionsOf } from "../../analysis/imported.ts";
import { type Moment, parseMoment } from "../../analysis/inference/moment.ts";
import type { Question } from "../../analysis/prediction.ts";
import { levelOf } from "../../analysis/replay/caching.ts";
import type { Price } from "../../analysis/replay/case.ts";
import { type Original, originalOf } from "../../analysis/replay/original.ts";
import type { Strike } from "../../analysis/replay/variant.ts";
import { writeEventLog } from "../../io/event-log/write.ts";
import { publicValue } from "../../protocol/public-value.ts";
import { decimal } from "../../protocol/setting.ts";
import { findSetting, readConf } from "../../protocol/settings.ts";
import { BlockctlError, usageError } from "../../support/errors.ts";
import { quoted, some } from "../../support/text.ts";
import { parseInteger } from "../../support/units.ts";
import { checkHeap, checkOneMemory, MAX_EXECUTORS } from "./checks.ts";
import { anyNumber, type Call, type Command, type Kind, optional, toggle, type Values } from "./command.ts";
import { type Context, notFound } from "./context.ts";
import * as kind from "./kinds.ts";
import { settingKey, settingPairs } from "./setting-key.ts";
import { checkReplayStarts } from "./start-checks.ts";

const MOST_CASES = 200;

/** What a replay has no part for: masters and workers, the place of the driver, and the time that messages take. */
const NOT_REPLAYED = /^(?:spark\.(?:master$|submit\.|deploy\.|worker\.|standalone\.)|blockctl\.network\.)/;

/** What the driver ignores when it is the only executor. */
const NOT_LOCAL = /^spark\.(?:executor\.(?:instances|cores|memory)$|cores\.max$|dynamicAllocation\.)/;

/** What only counts if the number of executors is left open. */
const SETS_EXECUTORS = /^spark\.(?:executor\.instances$|cores\.max$|dynamicAllocation\.)/;

const replayedSetting: Kind<[key: string, value: string]> = {
  placeholder: "KEY=VALUE",
  complete: (_, typed) => settingPairs(typed).filter((pair) => !NOT_REPLAYED.test(pair.replace(/=.*/, ""))),
  parse(text) {
    const [, key, value = ""] = /^([^=]+)=(.*)$/s.exec(text) ?? [];
    if (key === undefined) throw usageError("Write a setting as --conf KEY=VALUE, with no space in between.");
    const setting = findSetting(settingKey.parse(key));
    if (setting === undefined || NOT_REPLAYED.test(setting.key))
      throw usageError(
        `A replay cannot honour ${key}, so its answer would be wrong. \`settings\` lists those emulated.`,
        key,
      );
    setting.parse(value);
    // The line is echoed as it was written.
    if (publicValue(key, value) !== value)
      throw usageError(`A replay needs no credentials. Leave them out of ${key}.`, key);
    return [setting.key, value];
  },
};

const unpersistAfterJob: Kind<{ rdd: number; job: number }> = {
  placeholder: "RDD@job:N",
  parse(text) {
    const [, rdd, job] = /^(\d+)@job:(\d+)$/.exec(text) ?? [];
    if (rdd === undefined || job === undefined)
      throw usageError(`Write ${quoted(text)} as RDD@job:N, such as 7@job:3.`, text);
    return { rdd: parseInteger(rdd), job: parseInteger(job) };
  },
};

const ratePerHour: Kind<number> = {
  placeholder: "PERCENT/h",
  parse(text) {
    const percent = Number(/^(\d*\.?\d+)%(?:\/h)?$/.exec(text)?.[1]);
    if (percent > 0 && percent <= 100_000) return percent / 100;
    throw usageError(`${quoted(text)} is not a rate of reclaims. Write one like 10%/h.`, text);
  },
};

const price: Kind<Price> = {
  placeholder: "PER_CORE_HOUR[,PER_GIB_HOUR]",
  parse(text) {
    const [perCoreHour = 0, perGibHour = 0, ...rest] = text.split(",").map(decimal(0, 1e9));
    if (rest.length > 0) throw usageError("A price is for a core-hour, and perhaps for a GiB-hour.", text);
    return { perCoreHour, perGibHour };
  },
};

/** In a log that has yet to be read. */
export const moment: Kind<Moment> = {
  placeholder: "MOMENT",
  parse: parseMoment,
  complete: () => ["end", "peak", "job:", "stage:"],
};

const momentOfRun: Kind<Moment> = {
  ...moment,
  complete({ latestApp }, typed) {
    const status = latestApp?.driver.status;
    return [
      "peak",
      ...kind.numbered("job", typed, () => status?.jobs.byId.keys() ?? []),
      ...kind.numbered("stage", typed, () => new Set(status?.stages.attempts.map(({ stageId }) => stageId))),
    ];
  },
};

export const REPLAY_ARGS = { command: optional(kind.command, "With --at, a fault") };

export const REPLAY_FLAGS = {
  executors: optional(kind.listOf(kind.integer(1, MAX_EXECUTORS)), "This many executors, for the whole run"),
  cores: optional(kind.listOf(kind.integer(1, 10_000)), "Each executor's cores"),
  memory: optional(kind.listOf(kind.size), "Each executor's unified memory"),
  executorMemory: optional(
    kind.listOf(kind.size),
    "Each executor's heap; on an import it is scaled by the log's own ratio",
  ),
  level: optional(kind.level, "This level for every persisted RDD"),
  uncache: anyNumber(kind.rdd, "Never persist this RDD"),
  cache: anyNumber(kind.rdd, "Keep this RDD cached from its first use to the end"),
  unpersist: anyNumber(unpersistAfterJob, "Unpersist an RDD when a job has ended"),
  conf: anyNumber(replayedSetting, "Another value for a setting"),
  at: optional(momentOfRun, "When the fault strikes: a time, job:N or stage:N (as it ends), or peak"),
  spot: optional(ratePerHour, "Hosts are reclaimed at this rate, and replaced"),
  notice: optional(kind.duration, "With --spot, the warning that a host gets"),
  price: optional(price, "Adds the executors' cost"),
  noLosses: toggle("Do not repeat the log's executor losses"),
  eventLog: optional(kind.file, "A folder in which to write each predicted run as an event log"),
};

type Args = Values<typeof REPLAY_ARGS> & Values<typeof REPLAY_FLAGS>;

export function checkReplayFlags(args: Args, commands: ReadonlyMap<string, Command>): void {
  const { executors, cores, memory, executorMemory, at, command, spot, notice } = args;
  checkOneMemory(memory?.[0], executorMemory?.[0]);
  for (const heap of executorMemory ?? []) checkHeap(heap);
  const cases = [executors, cores, memory, executorMemory].reduce((product, list) => product * (list?.length ?? 1), 1);
  if (cases > MOST_CASES) throw usageError(`That is ${cases} combinations, and the most is ${MOST_CASES}.`);
  if (notice !== undefined && spot === undefined) throw usageError("--notice goes with --spot.");
  if ((at === undefined) !== (command === undefined))
    throw usageError("A fault needs a moment and a command: replay --at job:2 kill-executor 1");
  const both = args.cache?.find((rdd) => args.uncache?.includes(rdd));
  if (both !== undefined) throw usageError(`Give RDD ${both} to --cache or to --uncache, not both.`);
  const [overruled] = args.conf?.find(([key, value]) => SETS_EXECUTORS.test(key) && value !== "false") ?? [];
  if (executors && overruled)
    throw usageError(`--executors fixes their number, so ${overruled} would do nothing.`, overruled);
  if (command) checkIsFault(command.command, commands);
}

function checkIsFault({ name, befallsReplay }: Command, commands: ReadonlyMap<string, Command>): void {
  if (befallsReplay) return;
  const faults = [...commands.values()].filter((each) => each.befallsReplay).map((each) => each.name);
  throw usageError(`${name} is not a fault that a replay can have. Those are ${faults.join(", ")}.`, name);
}

function checkSettings({ conf = [], cores, spot }: Args, { cluster, app }: Context, { fleet }: Original): void {
  if (isLocal(app, fleet)) {
    const [ignored] = conf.find(([key]) => NOT_LOCAL.test(key)) ?? [];
    if (ignored) throw usageError(`Local mode ignores ${ignored}. Use --executors, --cores or --memory.`, ignored);
    if (spot) throw usageError("In local mode the driver is the only executor, so a reclaim ends the application.");
  }
  const current = currentSettings(cluster, app);
  const values = new Map([...current, ...conf]);
  const asked = readConf(values);
  // As it was, it did start.
  if (cores === undefined && changedSettings(app, asked).length === 0) return;
  const usualCores = shapeFromSettings(app, fleet, asked).cores ?? fleet.typical?.cores ?? 1;
  checkReplayStarts(conditionsOf(app)?.settings ?? current, values, cores ?? [usualCores]);
}

function checkJob({ steps }: Original, job: number): void {
  const ended = steps.flatMap((step) => (step.step === "await" ? step.job : []));
  if (!ended.includes(job)) throw notFound("job that ran tasks and ended", String(job), ended.map(String));
}

function momentOf(at: Moment, { app }: Context, original: Original): Strike["moment"] {
  const stages = app.driver.status.stages.attempts.map(({ stageId }) => String(stageId));
  if (at.kind === "job") checkJob(original, at.id);
  if (at.kind === "stage" && !stages.includes(String(at.id))) throw notFound("stage that ran", String(at.id), stages);
  if (at.kind === "end") throw usageError("A fault at the end changes nothing. Give an earlier moment.");
  if (at.kind !== "peak") return at;
  const peak = app.imported?.findings?.peak;
  if (peak?.bytes) return { kind: "time", ms: peak.timeMs };
  throw new BlockctlError("not-found", "The peak of the cache is not known. Give a time, job:N or stage:N.");
}

/** The driver goes on meanwhile, so the command is started and not waited for. */
const strikeOf = (call: Call, moment: Strike["moment"], { session }: Context): Strike => ({
  moment,
  isSilent: call.command.kills !== true,
  act(cluster) {
    try {
      session.over(cluster).perform({ ...call, options: { noWait: true } });
    } catch (error) {
      if (!(error instanceof BlockctlError)) throw error;
      const running = some([...cluster.currentApp().executors.keys()]) || "none";
      const details = [`The replay's executors at that moment are: ${running}.`];
      throw new BlockctlError(error.code, `${call.command.name} failed in the replay. ${error.message}`, { details });
    }
    const { env } = cluster.currentApp().driver;
    if (!env.alive || env.state.paused) throw usageError("That stops the driver for good, so the run would never end.");
  },
});

export function questionOf(args: Args, context: Context): Question {
  const {
    uncache = [],
    cache = [],
    unpersist = [],
    conf,
    at,
    command,
    spot,
    notice = 0,
    noLosses,
    eventLog,
    ...rest
  } = args;
  const original = originalOf(context.app, new Map());
  const wereCached = [...uncache, ...unpersist.map(({ rdd }) => rdd)];
  for (const rdd of [...cache, ...wereCached])
    if (!original.rdds.has(rdd)) throw notFound("RDD", String(rdd), Array.from(original.rdds.keys(), String));
  for (const rdd of wereCached)
    if (levelOf(original, rdd) === null && !cache.includes(rdd))
      throw new BlockctlError("conflict", `RDD ${rdd} was never persisted.`, { word: String(rdd) });
  for (const { job } of unpersist) checkJob(original, job);
  checkSettings(args, context, original);
  if (!original.hasTimes && (spot !== undefined || at?.kind === "time" || at?.kind === "peak"))
    throw new BlockctlError(
      "failed",
      "An earlier release saved these jobs without their times. Import or run them again.",
    );
  return {
    ...rest,
    uncache,
    cache,
    unpersist,
    settings: new Map(conf),
    losses: !noLosses,
    keepLog: eventLog === undefined ? undefined : (log) => writeEventLog(eventLog, log),
    strike: at && command && strikeOf(command, momentOf(at, context, original), context),
    spot: spot === undefined ? undefined : { perHour: spot, noticeMs: notice },
  };
}
