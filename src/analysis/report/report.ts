// All that a report shows, as plain data.

import type { Application, Cluster } from "../../cluster/cluster.ts";
import type { ClusterEvent } from "../../cluster/happenings.ts";
import { type Advice, advise, trialsOf } from "../advice/advise.ts";
import { isFromRest } from "../evidence.ts";
import { type Caveat, historyCaveats, lossCaveats, originOf } from "../imported.ts";
import { type JobRow, recentJobs } from "../jobs.ts";
import type { Price } from "../replay/case.ts";
import { obstacleToReplay } from "../sizing.ts";
import { type RddRow, rddRows } from "../storage.ts";
import { type Casualty, type Survey, survey } from "../survey.ts";
import type { Damage } from "../what-if.ts";
import { eventsOf } from "../why.ts";
import { type MemoryCurve, memoryCurveOf, type Scaling, scalingOf } from "./curves.ts";
import { pastOf, type Retrace } from "./past.ts";
import { type Timeline, timelineOf } from "./timeline.ts";

const MOST_SURVEYED_HOSTS = 50;

const SHORTAGES = ["evicted", "refused", "spilled", "logged-eviction"];

export interface Report {
  /** Null for a scripted application. */
  readonly origin: ReturnType<typeof originOf>;
  readonly advice: Advice;
  readonly jobs: readonly JobRow[];
  readonly timeline: Timeline;
  readonly scaling: Scaling | null;
  readonly memory: MemoryCurve | null;
  /** Those that are cached now. */
  readonly rdds: readonly RddRow[];
  /** Blocks that were evicted, refused or sent to disk, as far as the journal has them. The latest first. */
  readonly shortages: readonly ClusterEvent[];
  /** Null if no host has anything to lose, or there are too many. */
  readonly hostLosses: Survey | null;
  /** About the source. Those about replays are with the advice and the fit. */
  readonly caveats: readonly Caveat[];
}

export interface Means {
  readonly retrace: Retrace;
  readonly loseHost: (host: Casualty) => Damage;
  readonly price: Price | undefined;
}

export function reportOn(cluster: Cluster, app: Application, { retrace, loseHost, price }: Means): Report {
  const origin = originOf(app);
  const trials = obstacleToReplay(app, true) ? undefined : trialsOf(cluster, app);
  const hosts = new Set(Array.from(app.executors.values(), ({ env }) => env.host)).size;
  const losses = hosts > 0 && hosts <= MOST_SURVEYED_HOSTS ? survey(cluster, [app], "host", loseHost) : null;
  const hostLosses = losses?.worst ? losses : null;
  return {
    origin,
    advice: advise(cluster, app, trials),
    jobs: isFromRest(app) ? [] : recentJobs(app),
    timeline: timelineOf(pastOf(app, retrace)),
    scaling: trials ? scalingOf(app, trials, price) : null,
    memory: trials ? memoryCurveOf(cluster, app, trials) : null,
    rdds: rddRows(app),
    shortages: eventsOf(cluster, app)
      .filter(({ what }) => SHORTAGES.includes(what.type))
      .reverse(),
    hostLosses,
    caveats: [...(origin?.caveats ?? []), ...historyCaveats(app), ...(hostLosses ? lossCaveats(app) : [])],
  };
}
