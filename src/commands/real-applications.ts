// Importing a real application, and questions about a whole run.

import { cachingAdvice, importSummary } from "../analysis/imported.ts";
import { predict } from "../analysis/prediction.ts";
import { reportOn } from "../analysis/report/report.ts";
import { findFit } from "../analysis/sizing.ts";
import { checkReplaceable, SIGNATURE, writeOutput } from "../io/write-output.ts";
import { importResult, showImport } from "../views/imported.ts";
import { withNotes } from "../views/notes.ts";
import { showReplay } from "../views/replay.ts";
import { reportPage } from "../views/report/page.ts";
import { fitResult, showFit } from "../views/sizing.ts";
import { checkReplayable, MAX_EXECUTORS } from "./define/checks.ts";
import { defaulted, defineCommand, defineWithFindings, optional, required } from "./define/command.ts";
import { Context } from "./define/context.ts";
import { killerOf } from "./define/copies.ts";
import * as kind from "./define/kinds.ts";
import { readApplication, SERVER_FLAGS } from "./define/logs.ts";
import { checkReplayFlags, moment, questionOf, REPLAY_ARGS, REPLAY_FLAGS } from "./define/replay-question.ts";
import { reportAssets } from "./define/report-assets.ts";
import { force } from "./define/shared-flags.ts";
import { checkSource } from "./define/sources.ts";

export const importApp = defineWithFindings({
  name: "import",
  startsAfresh: true,
  summary: "Replace the cluster with a real application, from its event log, its driver or a History Server.",
  details:
    "A log may be a file, a folder, a zip or a tarball, in any of Spark's codecs or gzip. An address may be that of any page of Spark's. Where there are several applications, --app chooses one.",
  args: { source: required(kind.file, "The path of an event log, or an http(s) address") },
  flags: {
    at: defaulted(moment, "end", "A time since the start, job:N or stage:N (as it ended), peak, or end"),
    nodes: optional(kind.file, "On Kubernetes, lines of POD NODE, or the output of kubectl get pods -o wide"),
    ...SERVER_FLAGS,
  },
  examples: ["import examples/logs/ranking", "import examples/logs/ranking --at job:2"],
  effect: "change",
  inWhatIf: "refused",
  check: ({ source }) => checkSource(source),
  load: ({ source, ...flags }, loading) => readApplication(source, { ...flags, ...loading }),
  find(_, context) {
    const cluster = context.loaded();
    const summary = importSummary(cluster);
    context.session.replace(cluster);
    return summary;
  },
  publish: importResult,
  show: showImport,
});

export const replay = defineWithFindings({
  name: "replay",
  summary: "Predict the run time, cost and recomputation under other executors, settings or caching, or with a fault.",
  details:
    "Lists give a case for each combination. Where tasks land varies, in Spark too, so a small application is run five times for a median.",
  args: REPLAY_ARGS,
  flags: REPLAY_FLAGS,
  examples: [
    "replay --executors 2,4,8 --price 0.04",
    "replay --memory 32m --level MEMORY_AND_DISK",
    "replay --at job:0 kill-executor 1",
    "replay --spot 10%/h",
  ],
  effect: "view",
  check: checkReplayFlags,
  find(args, context) {
    const { cluster, app } = context;
    checkReplayable(app, true);
    return predict(cluster, app, questionOf(args, context));
  },
  publish: (prediction) => withNotes(prediction),
  show: (prediction, _, { app }) => showReplay(prediction, app.driver.graph),
});

export const fit = defineWithFindings({
  name: "fit",
  summary: "Find how much memory it takes for no cached block to be recomputed or spilled.",
  details: "On a log it first checks its model against the logged run, allows for uneven placement, and adds a margin.",
  flags: {
    executors: optional(kind.integer(1, MAX_EXECUTORS), "This many executors, there from the start"),
    level: REPLAY_FLAGS.level,
  },
  examples: ["fit", "fit --executors 4"],
  effect: "view",
  find(variant, { cluster, app }) {
    checkReplayable(app);
    return findFit(cluster, app, variant);
  },
  publish: fitResult,
  show: (found, _, { app }) => showFit(found, cachingAdvice(app)),
});

export const report = defineCommand({
  name: "report",
  unrepeatable: true,
  summary:
    "Write one HTML page: what to change, a timeline of jobs, executors and blocks, and curves of time and cost.",
  details: "The page is one file that loads nothing. Without a price, its cost is in core-hours.",
  args: { file: required(kind.file, "The page to write") },
  flags: {
    from: optional(kind.file, "An event log, in place of the cluster"),
    price: REPLAY_FLAGS.price,
    force,
    ...SERVER_FLAGS,
  },
  examples: ["report report.html", "report report.html --price 0.04"],
  effect: "view",
  inWhatIf: "refused",
  check: ({ from }) => (from === undefined ? undefined : checkSource(from)),
  load: async ({ from, ...flags }, loading) =>
    from === undefined ? undefined : readApplication(from, { ...flags, ...loading }),
  run({ file, force: overwrite, from, price }, given) {
    checkReplaceable(file, overwrite);
    const logged = from === undefined ? undefined : given.loaded?.();
    const context = logged ? new Context(given.session.startingFrom(logged), given.call) : given;
    const { cluster, app, session } = context;
    const found = reportOn(cluster, app, {
      retrace: (observe) => session.retrace(observe),
      loseHost: killerOf(context, "host"),
      price,
    });
    writeOutput(file, reportPage(found, app.driver.graph, reportAssets(), SIGNATURE), overwrite);
    return { file };
  },
  show: ({ file }) => [`Wrote ${file}.`],
});
