// What `serve` has at each address. A real cluster spreads these over the master's port and each driver's.
import type { Cluster } from "../../cluster/cluster.ts";
import { leaderOf } from "../../cluster/deploy/operator.ts";
import { count, quoted } from "../../support/text.ts";
import { formatDuration } from "../../support/units.ts";
import { answerApi } from "./api.ts";
import { masterJson } from "./master-json.ts";
import { prometheusPage } from "./prometheus.ts";

/** `type` is the content type, if it is not the usual one. */
export type Answer = { status: number; json: unknown; type?: string } | { status: number; text: string };

const PROMETHEUS = "metrics/executors/prometheus";

export function answerPage(cluster: Cluster, path: readonly string[], query: URLSearchParams): Answer {
  const [first, second] = path;
  if (first === undefined) return { status: 200, text: contents(cluster) };
  if (first === "api" && second === "v1") return answerApi(cluster, path.slice(2), query);
  if (first === "json") return masterPage(cluster, query.get("master"), second);
  if (path.join("/") === PROMETHEUS) return { status: 200, text: prometheusPage(cluster) };
  return { status: 404, text: "There is no such page. / lists what is served.\n" };
}

/** Unless one is named, it is the leader's. */
function masterPage(cluster: Cluster, named: string | null, field: string | undefined): Answer {
  const { masters, recovery } = cluster;
  const name = named ?? leaderOf(cluster)?.state.name ?? [...masters.keys()][0] ?? recovery.masters.at(-1);
  if (name === undefined) return { status: 404, text: "This cluster has no standalone master.\n" };
  if (!recovery.masters.includes(name)) return { status: 404, text: `There is no master ${quoted(name)}.\n` };
  const master = masters.get(name);
  if (master === undefined) return { status: 503, text: `The master ${name} is dead.\n` };
  return { status: 200, json: masterJson(master, field), type: "text/json;charset=utf-8" };
}

function contents({ apps, network }: Cluster): string {
  return `blockctl is serving an emulated Spark cluster, read-only.
It has ${count(apps.size, "application")}, and its clock reads ${formatDuration(network.now)}.

/api/v1/applications
/api/v1/applications/ID/{jobs,stages,executors,allexecutors,storage/rdd,environment}
    Spark's REST API
/json
    The standalone master's workers, applications and drivers; ?master=NAME asks a standby
/${PROMETHEUS}
    The executors of every running application, for Prometheus
`;
}
