// What to change about a run.

import { join } from "node:path";
import { type Advice, advise as adviseOn } from "../analysis/advice/advise.ts";
import { type Comparison, compare, type RunRecord, recordOf } from "../analysis/baseline.ts";
import { largestSavingFirst } from "../analysis/run-order.ts";
import type { Cluster } from "../cluster/cluster.ts";
import { BlockctlError, usageError } from "../support/errors.ts";
import { adviceResult, showAdvice } from "../views/advice.ts";
import { comparisonResult, folderResult, type LogAdvice, showComparison, showFolder } from "../views/runs.ts";
import { defineWithFindings, optional } from "./define/command.ts";
import * as kind from "./define/kinds.ts";
import { logsIn, type Reading, readApplication, SERVER_FLAGS } from "./define/logs.ts";
import { checkSource } from "./define/sources.ts";

/** One log at a time, so that a large folder takes no more memory than its largest. */
async function adviseOnEach(folder: string, logs: readonly string[], how: Reading): Promise<LogAdvice[]> {
  const results: LogAdvice[] = [];
  for (const log of logs) {
    try {
      const cluster = (await readApplication(join(folder, log), how))();
      results.push({ log, advice: adviseOn(cluster, cluster.currentApp()), error: null });
    } catch (error) {
      if (!(error instanceof BlockctlError)) throw error;
      results.push({ log, advice: null, error: error.message });
    }
  }
  return results.sort((a, b) => largestSavingFirst(a.advice?.findings?.[0], b.advice?.findings?.[0]));
}

type Loaded = { logs: LogAdvice[] } | { run?: () => Cluster; baseline?: RunRecord };

type Advised = { logs: LogAdvice[] } | { advice: Advice; comparison: Comparison | undefined };

export const advise = defineWithFindings({
  name: "advise",
  unrepeatable: true,
  summary: "Say where a run's time went, and which changes to its caching and executors would save some.",
  details:
    "Given a log, it needs no import and leaves the cluster alone. Given a folder of logs, it gives a row for each. Each saving comes from a replay with the change made.",
  args: { source: optional(kind.file, "An event log, a folder of them, or a History Server's address") },
  flags: { baseline: optional(kind.file, "The log of an earlier run, to compare with job by job"), ...SERVER_FLAGS },
  examples: ["advise", "advise examples/logs/ranking", "advise examples/logs/ranking --baseline examples/logs/ranking"],
  effect: "view",
  inWhatIf: "refused",
  check({ source, baseline }) {
    for (const each of [source, baseline]) if (each !== undefined) checkSource(each);
  },
  async load({ source, baseline, ...flags }, loading): Promise<Loaded> {
    const how = { ...flags, ...loading };
    const logs = source !== undefined && loading.app === undefined ? await logsIn(source) : undefined;
    if (logs && baseline !== undefined)
      throw usageError("--baseline compares with one log, and this is a folder of them.");
    if (logs) return { logs: await adviseOnEach(source as string, logs, how) };
    const earlier = baseline === undefined ? undefined : await readApplication(baseline, { ...how, app: undefined });
    return {
      baseline: earlier && recordOf(earlier().currentApp()),
      run: source === undefined ? undefined : await readApplication(source, how),
    };
  },
  find({ source, baseline }, context): Advised {
    const loaded: Loaded = (source ?? baseline) === undefined ? {} : context.loaded;
    if ("logs" in loaded) return loaded;
    const cluster = loaded.run?.() ?? context.cluster;
    const app = loaded.run ? cluster.currentApp() : context.app;
    if (source === undefined && app.imported === null && app.driver.status.jobs.byId.size === 0)
      throw usageError("Give advise an event log, or import one or run some jobs first.");
    return { advice: adviseOn(cluster, app), comparison: loaded.baseline && compare(recordOf(app), loaded.baseline) };
  },
  publish: (found) =>
    "logs" in found
      ? folderResult(found.logs)
      : { ...adviceResult(found.advice), baseline: found.comparison && comparisonResult(found.comparison) },
  show: (found) =>
    "logs" in found
      ? showFolder(found.logs)
      : [...showAdvice(found.advice), ...(found.comparison ? ["", ...showComparison(found.comparison)] : [])],
});
