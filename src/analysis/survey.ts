// Each executor, host or rack lost in turn.

import { type Application, Cluster } from "../cluster/cluster.ts";
import { compareNatural } from "../support/text.ts";
import type { Figure } from "./evidence.ts";
import { foresight, type Unit } from "./foresight.ts";
import type { Losses, Recovery } from "./losses.ts";
import type { Damage } from "./what-if.ts";

export interface Figures extends Losses, Recovery {
  luckyBlocks: number;
}

/** Each of its own figures is the worst that any one case reaches. */
export interface Survey extends Figures {
  worst: string | null;
  cases: ({ lost: string } & Figures)[];
}

/** The units of a kind that hold something of an application's. */
export function unitsOf(cluster: Cluster, app: Application, unit: Unit): string[] {
  if (unit === "executor") return [...app.executors.keys()].sort(compareNatural);
  const hosts = new Set([...Array.from(app.executors.values(), ({ env }) => env.host), ...cluster.services.keys()]);
  const units = unit === "host" ? hosts : new Set([...hosts].flatMap((host) => cluster.racks.get(host) ?? []));
  return [...units].sort(compareNatural);
}

/** `loseOnCopy` kills one unit on a copy of the cluster. It is slow, and used only where the loss cannot be foreseen. */
export function survey(cluster: Cluster, app: Application, unit: Unit, loseOnCopy: (lost: string) => Damage): Survey {
  const foresee = foresight(cluster, app, unit);
  const cases = unitsOf(cluster, app, unit).map((lost) => {
    const { losses, lucky } = foresee(lost) ?? loseOnCopy(lost);
    const { rdds: _rdds, shuffles: _shuffles, ...figures } = losses;
    return { lost, ...figures, luckyBlocks: lucky.length };
  });
  const most = (name: keyof Figures): Figure => {
    const figures = cases.map((each) => each[name]);
    return figures.every((figure) => figure !== null) ? figures.reduce((a, b) => Math.max(a, b), 0) : null;
  };
  const [worst] = cases.toSorted((a, b) => weight(b) - weight(a) || (b.lostBlocks ?? 0) - (a.lostBlocks ?? 0));
  return {
    lostBlocks: most("lostBlocks"),
    lostBytes: most("lostBytes"),
    lostMapOutputs: most("lostMapOutputs"),
    lostShuffleBytes: most("lostShuffleBytes"),
    recomputableBlocks: most("recomputableBlocks"),
    unrecoverableBlocks: most("unrecoverableBlocks"),
    recomputeMs: most("recomputeMs"),
    luckyBlocks: most("luckyBlocks") ?? 0,
    worst: worst?.lostBlocks || worst?.lostMapOutputs ? worst.lost : null,
    cases,
  };
}

/** A loss of unknown size may be the largest. */
const weight = ({ lostBytes, lostShuffleBytes }: Losses): number =>
  (lostBytes ?? Number.MAX_SAFE_INTEGER) + (lostShuffleBytes ?? 0);
