// Where a run's time went, and what to change.

import type { Application, Cluster } from "../../cluster/cluster.ts";
import { currentSettings } from "../changes.ts";
import { type Caveat, replayCaveats } from "../imported.ts";
import { type Fidelity, fidelityOf, Predictor } from "../prediction.ts";
import { type Obstacle, obstacleToReplay } from "../sizing.ts";
import type { Finding } from "./finding.ts";
import { searchForFindings } from "./findings.ts";
import { type TimeAccount, timeOf, type Usage, usageOf } from "./time.ts";
import { Trials } from "./trials.ts";

export interface Advice extends Usage {
  app: string;
  name: string;
  sparkVersion: string | null;
  time: TimeAccount;
  /** The largest saving first. Null if the jobs cannot be run again, for the reason in `obstacle`. */
  findings: Finding[] | null;
  /** Lesser candidates that were left without a replay. */
  untried: number;
  /** False if caching was not looked at, because the import stops before the log's last job. */
  sawAllActions: boolean;
  obstacle: Obstacle | undefined;
  fidelity: Fidelity | null;
  caveats: Caveat[];
}

export const trialsOf = (cluster: Cluster, app: Application): Trials =>
  new Trials(new Predictor(app, currentSettings(cluster, app)));

/** A caller that has more to ask of the same replays gives its own trials. */
export function advise(cluster: Cluster, app: Application, given?: Trials): Advice {
  const { name = app.name, sparkVersion = app.conf.sparkVersion } = app.imported?.run ?? {};
  const obstacle = obstacleToReplay(app, true);
  const run = { app: app.name, name, sparkVersion, ...usageOf(app), time: timeOf(app), obstacle };
  if (obstacle) return { ...run, findings: null, untried: 0, sawAllActions: false, fidelity: null, caveats: [] };
  const trials = given ?? trialsOf(cluster, app);
  const { predictor } = trials;
  const fidelity = fidelityOf(app, trials.asItWas, predictor.original);
  return { ...run, ...searchForFindings(app, predictor.original, trials), fidelity, caveats: replayCaveats(app) };
}
