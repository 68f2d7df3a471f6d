// Each executor, host or rack lost in turn.

import { type Application, Cluster } from "../cluster/cluster.ts";
import { getOrInsert } from "../support/maps.ts";
import { headway } from "../support/progress.ts";
import { compareNatural } from "../support/text.ts";
import type { Figure } from "./evidence.ts";
import { foresight, type Unit } from "./foresight.ts";
import type { Losses, Recovery } from "./losses.ts";
import type { Damage } from "./what-if.ts";

export interface Figures extends Losses, Recovery {
  luckyBlocks: number;
  /** How many applications it ends. */
  endedApps: number;
}

/** Each of its own figures is the worst that any one case reaches. */
export interface Survey extends Figures {
  worst: string | null;
  cases: ({ lost: string } & Figures)[];
}

/** An executor, host or rack to lose. Only an executor's name needs its application. */
export interface Casualty {
  readonly app: Application;
  readonly name: string;
}

/** The units of a kind that hold something of these applications'. */
export function unitsOf(cluster: Cluster, apps: readonly Application[], unit: Unit): Casualty[] {
  const named = (app: Application, names: Iterable<string>): Casualty[] =>
    [...names].sort(compareNatural).map((name) => ({ app, name }));
  if (unit === "executor") return apps.flatMap((app) => named(app, app.executors.keys()));
  const hosts = new Set([...apps.flatMap(hostsOf), ...cluster.services.keys()]);
  const units = unit === "host" ? hosts : new Set([...hosts].flatMap((host) => cluster.racks.get(host) ?? []));
  return apps.slice(-1).flatMap((app) => named(app, units));
}

/** A driver in cluster deploy mode takes its whole application with it. */
function hostsOf({ driver, executors }: Application): string[] {
  const processes =
    driver.state.diesWithHost && driver.env.alive ? [driver, ...executors.values()] : executors.values();
  return Array.from(processes, ({ env }) => env.host);
}

/** `loseOnCopy` kills one unit on a copy of the cluster. It is slow, and used only where the loss cannot be foreseen. */
export function survey(
  cluster: Cluster,
  apps: readonly Application[],
  unit: Unit,
  loseOnCopy: (casualty: Casualty) => Damage,
): Survey {
  const casualties = unitsOf(cluster, apps, unit);
  const seers = new Map<Application, ReturnType<typeof foresight>>();
  const isAmbiguous = new Set(casualties.map(({ app }) => app)).size > 1;
  const cases = casualties.map((casualty, index) => {
    headway("Trying each loss", index, casualties.length);
    const { app, name } = casualty;
    const foresee = getOrInsert(seers, app, () => foresight(cluster, app, unit));
    const { losses, lucky } = foresee(name) ?? loseOnCopy(casualty);
    const { rdds: _rdds, shuffles: _shuffles, ended, ...figures } = losses;
    return {
      lost: isAmbiguous ? `${app.name}/${name}` : name,
      ...figures,
      luckyBlocks: lucky.length,
      endedApps: ended.length,
    };
  });
  const most = (name: keyof Figures): Figure => {
    const figures = cases.map((each) => each[name]);
    return figures.every((figure) => figure !== null) ? figures.reduce((a, b) => Math.max(a, b), 0) : null;
  };
  const [worst] = cases.toSorted(worstFirst(most("recomputeMs") !== null));
  return {
    lostBlocks: most("lostBlocks"),
    lostBytes: most("lostBytes"),
    lostMapOutputs: most("lostMapOutputs"),
    lostShuffleBytes: most("lostShuffleBytes"),
    recomputableBlocks: most("recomputableBlocks"),
    unrecoverableBlocks: most("unrecoverableBlocks"),
    recomputeMs: most("recomputeMs"),
    luckyBlocks: most("luckyBlocks") ?? 0,
    endedApps: most("endedApps") ?? 0,
    worst: worst?.endedApps || worst?.lostBlocks || worst?.lostMapOutputs ? worst.lost : null,
    cases,
  };
}

/** An ended application or a failed job is worse than any delay, and a delay matters more than bytes. Times count only if all are known. */
const worstFirst =
  (byTime: boolean) =>
  (a: Figures, b: Figures): number => {
    const more = (name: keyof Figures): number => (b[name] ?? 0) - (a[name] ?? 0);
    const slower = byTime ? more("recomputeMs") : 0;
    return (
      more("endedApps") ||
      more("unrecoverableBlocks") ||
      slower ||
      weight(b) - weight(a) ||
      more("lostBlocks") ||
      more("lostMapOutputs")
    );
  };

/** A loss of unknown size may be the largest. */
const weight = ({ lostBytes, lostShuffleBytes }: Losses): number =>
  (lostBytes ?? Number.MAX_SAFE_INTEGER) + (lostShuffleBytes ?? 0);
