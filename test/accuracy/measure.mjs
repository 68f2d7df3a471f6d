// Holds `fit` and `replay` against what real Spark did with the same programs. See README.md.
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { basename, join } from "node:path";

/** A tight run's answer must be at least this share of the least memory that fitted. */
const TIGHT_SHARE = 0.85;

const json = (...path) => JSON.parse(readFileSync(join(...path), "utf8"));
const fits = ({ recomputedPartitions, spilledBlocks }) => recomputedPartitions + spilledBlocks === 0;
const sum = (values) => values.reduce((total, each) => total + each, 0);

function median(values) {
  const sorted = values.toSorted((a, b) => a - b);
  return (sorted[(sorted.length - 1) >> 1] + sorted[sorted.length >> 1]) / 2;
}

/** Copies in the live driver's table that the import has on the same executor, and in memory or on disk as there. */
function placed(cluster, { executors }) {
  const found = new Set(cluster.run("blocks rdd_*").blocks.map((it) => `${it.executor} ${it.block} ${it.disk !== 0}`));
  const copies = Object.entries(executors).flatMap(([executor, { blocks }]) =>
    Object.entries(blocks).map(([block, { disk }]) => `${executor} ${block} ${disk !== 0}`),
  );
  return { copies: copies.length, placed: copies.filter((copy) => found.has(copy)).length };
}

async function measureLog(createCluster, folder) {
  const cluster = createCluster();
  const { recomputedPartitions } = await cluster.runAsync(`import ${JSON.stringify(join(folder, "default.zstd"))}`);
  const truth = json(folder, "truth.json");
  const { memory, confident } = cluster.run("fit");
  const row = { memory, confident, had: truth.unifiedMemory, ...placed(cluster, truth) };
  return { cluster, row: { ...row, inferred: recomputedPartitions, recomputed: truth.recomputedPartitions } };
}

async function measureProgram(createCluster, folder) {
  const reruns = json(folder, "reruns.json");
  const sizes = (runs) => runs.map(({ unifiedMemory }) => unifiedMemory);
  const failed = Math.max(0, ...sizes(reruns.filter((run) => !fits(run))));
  const need = Math.min(...sizes(reruns.filter(fits)));
  const { cluster, row } = await measureLog(createCluster, folder);
  const tight = [];
  for (const name of readdirSync(folder).filter((each) => each.startsWith("tight-")))
    tight.push((await measureLog(createCluster, join(folder, name))).row);
  const replays = reruns
    .filter(({ recomputedPartitions }) => recomputedPartitions > 0)
    .map(({ unifiedMemory, recomputedPartitions: spark }) => ({
      spark,
      replayed: cluster.run(`replay --memory ${unifiedMemory}`).recomputedPartitions,
    }));
  return { name: basename(folder), failed, need, ...row, tight, replays };
}

/** Each folder in `root` that has reruns. */
export async function measure(createCluster, root) {
  const programs = [];
  for (const name of readdirSync(root).sort())
    if (existsSync(join(root, name, "reruns.json")))
      programs.push(await measureProgram(createCluster, join(root, name)));
  return programs;
}

export function summarize(programs) {
  const known = programs.filter(({ memory }) => memory !== null);
  const tight = programs.flatMap(({ tight: runs, need }) => runs.map((run) => ({ ...run, need })));
  const answered = tight.filter(({ memory }) => memory !== null);
  const replays = programs.flatMap((program) => program.replays);
  const logs = [...programs, ...tight];
  return {
    programs: programs.length,
    unknown: programs.length - known.length,
    tooLow: known.filter(({ memory, failed }) => memory <= failed).length,
    medianExcessPercent: Math.round(100 * (median(known.map(({ memory, need }) => memory / need)) - 1)),
    tightRuns: tight.length,
    tightUnknown: tight.length - answered.length,
    tightTooLow: answered.filter(({ memory, had, need }) => memory <= had || memory < TIGHT_SHARE * need).length,
    rerunsWithinTenPercent: replays.filter(({ spark, replayed }) => Math.abs(replayed - spark) <= spark / 10).length,
    reruns: replays.length,
    recomputedByReplay: sum(replays.map(({ replayed }) => replayed ?? 0)),
    recomputedBySpark: sum(replays.map(({ spark }) => spark)),
    logsWithExactRecomputation: logs.filter(({ inferred, recomputed }) => inferred === recomputed).length,
    logs: logs.length,
    copiesPlaced: sum(logs.map((log) => log.placed)),
    copies: sum(logs.map(({ copies }) => copies)),
  };
}
