// All that a report shows, as plain data.

import { isFromRest } from "../../analysis/evidence.ts";
import {
  type CachingAdvice,
  type Caveat,
  cachingAdvice,
  evictionCaveats,
  historyCaveats,
  lossCaveats,
  originOf,
} from "../../analysis/imported.ts";
import { type Fit, findFit, type Obstacle, obstacleToReplay } from "../../analysis/sizing.ts";
import {
  type ExecutorRow,
  executorRows,
  type Holding,
  holdingsByRdd,
  type RddRow,
  rddRows,
} from "../../analysis/storage.ts";
import { type Casualty, type Survey, survey } from "../../analysis/survey.ts";
import { evictionsOf, type Retrace, type Usage, usageOverTime } from "../../analysis/usage.ts";
import type { Damage } from "../../analysis/what-if.ts";
import { type Application, Cluster, type Departure } from "../../cluster/cluster.ts";
import type { ClusterEvent } from "../../cluster/happenings.ts";
import { compareNatural } from "../../support/text.ts";
import { rddLabel } from "../names.ts";

const MOST_MAP_ROWS = 40;
const MOST_MAP_COLUMNS = 40;
const MOST_SURVEYED_HOSTS = 50;

export interface ReportData {
  readonly app: string;
  /** Null for a scripted application. */
  readonly origin: ReturnType<typeof originOf>;
  readonly nowMs: number;
  readonly runningExecutors: number;
  readonly advice: CachingAdvice;
  readonly usage: { readonly executors: readonly Usage[]; readonly caveats: readonly Caveat[] };
  readonly executors: readonly ExecutorRow[];
  readonly rdds: readonly RddRow[];
  readonly blockMap: BlockMap;
  readonly past: {
    readonly departed: readonly ({ readonly executor: string } & Departure)[];
    /** The latest first. */
    readonly evictions: readonly ClusterEvent[];
    /** Whether the source could show any. */
    readonly recorded: boolean;
    readonly caveats: readonly Caveat[];
  };
  /** `survey` is null if there are no hosts, or too many. */
  readonly hosts: { readonly count: number; readonly survey: Survey | null; readonly caveats: readonly Caveat[] };
  readonly fit: Fit | Obstacle;
}

/** The first RDDs by the first executors. */
export interface BlockMap {
  readonly executors: readonly string[];
  readonly rows: readonly { readonly label: string; readonly cells: readonly (Holding | null)[] }[];
  readonly rddCount: number;
  readonly executorCount: number;
}

export function reportData(
  cluster: Cluster,
  app: Application,
  retrace: Retrace,
  loseHost: (host: Casualty) => Damage,
): ReportData {
  const hosts = new Set(Array.from(app.executors.values(), ({ env }) => env.host)).size;
  const surveyed = hosts > 0 && hosts <= MOST_SURVEYED_HOSTS;
  return {
    app: app.name,
    origin: originOf(app),
    nowMs: cluster.network.now,
    runningExecutors: app.executors.size,
    advice: cachingAdvice(app),
    usage: { executors: usageOverTime(app, retrace), caveats: historyCaveats(app) },
    executors: executorRows(app),
    rdds: rddRows(app),
    blockMap: blockMapOf(app),
    past: {
      departed: Array.from(app.departed, ([executor, departure]) => ({ executor, ...departure })),
      evictions: evictionsOf(cluster, app).reverse(),
      recorded: !isFromRest(app),
      caveats: evictionCaveats(app),
    },
    hosts: {
      count: hosts,
      survey: surveyed ? survey(cluster, [app], "host", loseHost) : null,
      caveats: lossCaveats(app),
    },
    fit: obstacleToReplay(app) ?? findFit(cluster, app, {}),
  };
}

function blockMapOf(app: Application): BlockMap {
  const holdings = [...holdingsByRdd(app)].sort(([a], [b]) => a - b);
  const holders = new Set(holdings.flatMap(([, byExecutor]) => [...byExecutor.keys()]));
  const executors = [...holders].sort(compareNatural).slice(0, MOST_MAP_COLUMNS);
  const rows = holdings
    .slice(0, MOST_MAP_ROWS)
    .map(([rdd, byExecutor]) => ({
      label: rddLabel(app.driver.graph, rdd),
      cells: executors.map((executor) => byExecutor.get(executor) ?? null),
    }));
  return { executors, rows, rddCount: holdings.length, executorCount: holders.size };
}
