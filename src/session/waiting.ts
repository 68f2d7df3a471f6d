import { Alarm } from "../cluster/rpc/alarm.ts";
import { Envelope } from "../cluster/rpc/envelope.ts";
import type { Network } from "../cluster/rpc/network.ts";
import type { Command } from "../commands/define/command.ts";
import { BlockctlError } from "../support/errors.ts";
import type { Future, RpcFailure } from "../support/future.ts";
import { some } from "../support/text.ts";
import { formatDuration, MINUTE, SECOND } from "../support/units.ts";

/** Longer than any chain of Spark's default timeouts and retries. */
const PATIENCE = 20 * MINUTE;

/** Heartbeats never stop, so in a large cluster something may always be lagging. */
const LAG_PATIENCE = 10 * SECOND;

/**
 * Moves the clock until the future is done, and returns false if it never will be. Heartbeats go on forever, so the
 * sign of that is a long time in which no task ran and nothing that `causes` set off was on its way.
 */
export function waitFor(network: Network, future: Future<unknown>, causes: readonly Network["cause"][]): boolean {
  const confs = [network.conf, ...network.appConfs.values()];
  const waits = confs.flatMap((conf) => [conf.askTimeoutMs ?? 0, conf.networkTimeoutMs, conf.executorStartupMs]);
  const patience = Math.max(PATIENCE, 4 * Math.max(...waits));
  for (let horizon = network.now + patience; !future.done; ) {
    if (network.tick(horizon)) continue;
    const awaited = network
      .later()
      .findLast(({ job }) => job instanceof Alarm || (job instanceof Envelope && causes.includes(job.cause)));
    const extended = Math.max(awaited?.at ?? 0, network.lastWorkAt) + patience;
    if (extended <= horizon) return false;
    horizon = extended;
  }
  return true;
}

export function waitForLag(network: Network): void {
  const limit = network.lagUntil + LAG_PATIENCE;
  while (network.lagUntil > network.now && network.tick(Math.min(network.lagUntil, limit)));
}

export function stalled(network: Network, command: Command, awaited: string, waitedMs: number): BlockctlError {
  const held = network.held.map(({ name, from, env }) => `${name} from ${from.node} to ${env.node}`);
  const paused = [...network.processes.values()].filter(({ state }) => state.paused).map(({ node }) => node);
  const advice = command.collects ? "To lift every fault first: heal" : "To start it and go on, add --no-wait.";
  const details = [
    ...(held.length > 0 ? [`Held: ${some([...new Set(held)], 4)}.`] : []),
    ...(paused.length > 0 ? [`Paused: ${some(paused)}.`] : []),
    `The cluster is as it was before the command. ${advice}`,
  ];
  return new BlockctlError(
    "stalled",
    `This can never finish: after ${formatDuration(waitedMs)} it is still waiting for ${awaited}.`,
    { details },
  );
}

export const failureError = ({ kind, message }: RpcFailure): BlockctlError =>
  new BlockctlError(kind === "timeout" || kind === "unreachable" ? kind : "failed", `${message}.`);
