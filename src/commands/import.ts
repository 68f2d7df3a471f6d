import { belowPeakNote, PODS_NOTE, total } from "../analysis/evidence.ts";
import { parseMoment } from "../analysis/inference/moment.ts";
import type { Imported, Recomputation } from "../cluster/workload.ts";
import { fileFailure, readText } from "../io/files.ts";
import { DRIVER } from "../protocol/block-manager-id.ts";
import { BlockctlError, fileError, usageError } from "../support/errors.ts";
import { count } from "../support/text.ts";
import { formatDuration } from "../support/units.ts";
import { left, type Output, right, sizeText, table } from "../views/output.ts";
import { executorsTable } from "../views/storage.ts";
import { anyNumber, defaulted, defineCommand, type Kind, optional, required } from "./define/command.ts";
import * as kind from "./define/kinds.ts";
import { executorRows, rddRows, rddsTable } from "./views.ts";

const SHOWN_ROWS = 10;

/** Its errors never repeat the value. */
const header: Kind<readonly [string, string]> = {
  placeholder: '"NAME: VALUE"',
  secret: true,
  parse(text) {
    const [, name, value] = /^([\w!#$%&'*+.^`|~-]+):\s*([\x20-\x7e]*?)\s*$/.exec(text) ?? [];
    if (name === undefined || !value)
      throw usageError('Write a header as "Name: value", in quotes and in plain ASCII.');
    return [name, value];
  },
};

function checkSource(source: string): void {
  const scheme = /^([a-z][a-z0-9+.-]+):\//i.exec(source)?.[1]?.toLowerCase();
  if (scheme === "http" || scheme === "https") {
    const url = URL.canParse(source) ? new URL(source) : undefined;
    if (url === undefined) throw usageError("That is not a valid address. Write one like http://driver:4040.");
    if (url.username || url.password || url.search)
      throw usageError(
        'An address with credentials or a query would be saved. Leave them out, and use --header "Authorization: …".',
      );
  }
}

const COPY_WITH: Readonly<Record<string, string>> = {
  s3: "aws s3 cp --recursive",
  gs: "gcloud storage cp -r",
  abfs: "azcopy copy --recursive",
  wasb: "azcopy copy --recursive",
  hdfs: "hdfs dfs -get",
  dbfs: "databricks fs cp -r",
};

function refuseRemoteStore(source: string): void {
  const scheme = /^([a-z][a-z0-9+.-]+):\//i.exec(source)?.[1]?.toLowerCase();
  if (scheme === undefined || scheme === "http" || scheme === "https") return;
  const tool = Object.entries(COPY_WITH).find(([prefix]) => scheme.startsWith(prefix))?.[1];
  throw fileError(
    `blockctl cannot read ${scheme}:// paths.`,
    `Download the log first${tool ? `, as with \`${tool}\`,` : ""} and import the copy; or import it from the History Server with --app ID.`,
  );
}

const CAUSES: Record<Recomputation["cause"], string> = {
  "executor-lost": "executor lost",
  "fetch-failure": "fetch failure",
  eviction: "evicted or did not fit",
  "never-cached": "never cached",
};

export const recomputationTable = (rows: readonly Recomputation[]) =>
  table(rows, [
    left("Cause", (it) => (it.executor === null ? CAUSES[it.cause] : `executor ${it.executor} lost`)),
    right("Partitions", (it) => it.partitions),
    right("Map Tasks", (it) => it.mapTasks),
    right("Task Time", (it) => formatDuration(it.taskTimeMs)),
    ...(rows.some(({ reason }) => reason)
      ? [left<Recomputation>("Logged Reason", (it) => it.reason?.slice(0, 60))]
      : []),
  ]);

const named = ({ rdd, name }: { rdd: number; name: string }): string =>
  `RDD ${rdd}${name && ` (${name.slice(0, 40)})`}`;

export function advice({
  cachedNeverRead,
  computedRepeatedly,
}: Pick<Imported, "cachedNeverRead" | "computedRepeatedly">): string[] {
  return [
    ...cachedNeverRead
      .slice(0, 5)
      .map((each) => `${named(each)} was cached and never read again; its size is ${sizeText(each.size)}.`),
    ...computedRepeatedly
      .slice(0, 5)
      .map(
        (each) =>
          `${named(each)} was computed ${each.times} times and never cached; the repeats' tasks took ${formatDuration(each.taskTimeMs)}.`,
      ),
  ];
}

const firstRows = <Table extends { rows: readonly unknown[] }>(of: Table): Table => ({
  ...of,
  rows: of.rows.slice(0, SHOWN_ROWS),
  omitted: Math.max(0, of.rows.length - SHOWN_ROWS),
});

export const importApp = defineCommand({
  name: "import",
  summary: "Replace the cluster with a real application, from its event log, its driver or a History Server.",
  details:
    "A log may be a file, a rolling or Databricks folder, or a History Server zip, in any of Spark's codecs or gzip. On a History Server, --app chooses the application.",
  args: { source: required(kind.file, "The path of an event log, or an http(s) address") },
  flags: {
    at: defaulted(
      { placeholder: "MOMENT", parse: parseMoment },
      "end",
      "A time since the start, job:N or stage:N (as it ended), peak, or end",
    ),
    nodes: optional(kind.file, "On Kubernetes, lines of POD NODE, or the output of kubectl get pods -o wide"),
    header: anyNumber(header, "An HTTP header, such as credentials; it is never saved"),
    timeout: defaulted(kind.duration, "30s", "How long a server may be silent"),
  },
  examples: ["import examples/logs/ranking", "import examples/logs/ranking --at job:2"],
  effect: "change",
  startsAfresh: true,
  check: ({ source }) => checkSource(source),
  async load({ source, at, nodes, header: headers = [], timeout }, { app, progress }) {
    refuseRemoteStore(source);
    const { buildCluster, loadRecorded, parsePodNodes } = await import("../io/load.ts");
    const nodeOf = nodes === undefined ? undefined : parsePodNodes(readText(nodes), nodes);
    try {
      const recorded = await loadRecorded({
        source,
        app,
        moment: at,
        headers,
        timeoutMs: Math.min(timeout, 2 ** 30),
        progress,
      });
      return () => buildCluster(recorded, nodeOf);
    } catch (error) {
      throw error instanceof BlockctlError ? error : fileFailure("read", source, error);
    }
  },
  run(_, context) {
    const cluster = context.loaded();
    const app = cluster.currentApp();
    const imported = app.imported as Imported;
    const { blocks: _blocks, storage: _storage, notes, recomputation, ...facts } = imported;
    const fromLog = imported.source === "log";
    const rdds = rddRows(app);
    context.session.replace(cluster);
    return {
      ...facts,
      evidence: !fromLog || imported.blockUpdatesLogged ? ("observed" as const) : ("inferred" as const),
      now: cluster.network.now,
      executors: executorRows(app),
      rdds,
      cachedBytes: total(rdds.flatMap(({ memory, disk }) => [memory, disk])),
      jobs: fromLog ? app.driver.state.jobLog.nextJobId : null,
      recomputedPartitions: fromLog ? imported.recomputedPartitions : null,
      recomputation: fromLog ? recomputation : null,
      notes: [...notes, ...(imported.hostsArePods ? [PODS_NOTE] : []), ...belowPeakNote(imported)],
    };
  },
  show(result): Output[] {
    const { name, app, sparkVersion, now, durationMs, executors, rdds, jobs, notes, recomputation, evidence } = result;
    const local = app.startsWith("local-");
    const running = executors.filter(({ executor }) => executor !== DRIVER);
    const moment =
      now < durationMs
        ? `at ${formatDuration(now)} of ${formatDuration(durationMs)}`
        : `${result.finished ? "just before it ended" : "as last seen"}, after ${formatDuration(now)}`;
    const blocks = rdds.reduce((sum, { cachedPartitions }) => sum + cachedPartitions, 0);
    return [
      `${name ? `${name} (${app})` : app} on Spark ${sparkVersion ?? "of an unknown version"}, ${moment}.`,
      `${running.length === 0 && local ? "The driver is the only executor" : count(running.length, "executor")}${jobs === null ? "" : `, ${count(jobs, "job")}`}, ${count(blocks, "cached partition")} (${evidence}).`,
      firstRows(executorsTable(running.length > 0 ? running : executors, true)),
      firstRows(rddsTable(rdds)),
      ...notes,
      ...advice(result),
      ...(recomputation === null
        ? []
        : recomputation.length === 0
          ? ["The log shows no recomputation."]
          : ["Computed more than once, over the whole log:", firstRows(recomputationTable(recomputation))]),
    ];
  },
});
