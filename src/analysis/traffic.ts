// Where messages wait.
import { Cluster } from "../cluster/cluster.ts";
import { Envelope } from "../cluster/rpc/envelope.ts";
import { RpcEnv } from "../cluster/rpc/rpc-env.ts";

export interface Unhandled {
  readonly envelope: Envelope;
  readonly fate: "held" | "stuck" | "waiting" | "in flight";
  /** When it arrives, for one in flight. */
  readonly time: number;
}

/** Every message that has been sent and not yet handled. */
export function unhandledMessages({ network }: Cluster): Unhandled[] {
  const standing = (fate: Unhandled["fate"], envelopes: readonly Envelope[]): Unhandled[] =>
    envelopes.map((envelope) => ({ envelope, fate, time: network.now }));
  const arrived = [...network.processes.values()].flatMap(({ backlog, inboxes }) => [
    ...backlog,
    ...[...inboxes.values()].flatMap(({ waiting }) => waiting),
  ]);
  const messages = [
    ...standing("held", network.held),
    ...standing("stuck", network.stuck),
    ...standing(
      "waiting",
      arrived.filter((job) => job instanceof Envelope),
    ),
  ];
  for (const { at, job } of network.later())
    if (job instanceof Envelope && !job.isCutOff) messages.push({ envelope: job, fate: "in flight", time: at });
  return messages;
}

export interface EndpointRow {
  endpoint: string;
  component: string;
  host: string;
  paused: boolean;
  handling: string | null;
  inbox: number;
  outbox: number;
}

export function endpointRows(cluster: Cluster, envs: readonly RpcEnv[]): EndpointRow[] {
  const unhandled = unhandledMessages(cluster);
  const arrived = unhandled.filter(({ fate }) => fate === "waiting").map(({ envelope }) => envelope);
  const underWay = unhandled.filter(({ fate }) => fate !== "waiting").map(({ envelope }) => envelope);
  return envs.flatMap((env) =>
    Array.from(env.inboxes, ([name, { endpoint, current }]) => ({
      endpoint: `${env.node}/${name}`,
      component: endpoint.protocol.component,
      host: env.host,
      paused: env.state.paused,
      handling: current?.name ?? null,
      inbox: arrived.filter((it) => it.env.node === env.node && it.endpoint === name).length,
      outbox: underWay.filter((it) => it.from.node === env.node).length,
    })),
  );
}

/** One application's processes, and those that belong to none. */
export const processesOf = (cluster: Cluster, app: string | null): RpcEnv[] =>
  cluster
    .processes()
    .map(({ env }) => env)
    .filter((env) => env.app === null || env.app === app);
