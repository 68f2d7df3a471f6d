// Carries one command to its end on a cluster. What becomes of it in the history is left to the session.

import { Cluster } from "../cluster/cluster.ts";
import { Fiber } from "../cluster/rpc/fiber.ts";
import type { Call } from "../commands/define/command.ts";
import { Context } from "../commands/define/context.ts";
import type { Session, Started } from "../commands/define/session.ts";
import { BlockctlError } from "../support/errors.ts";
import { Future, isProcedure } from "../support/future.ts";
import { actsOnCluster } from "./language/traits.ts";
import { shortened } from "./language/words.ts";
import { failureError, stalled, waitFor, waitForLag } from "./waiting.ts";

/** A command that `failed` has changed the cluster on the way. One that `stalled` has to be taken back. */
export type Ending =
  | { readonly kind: "done"; readonly result: object; readonly leavesTrace: boolean }
  | { readonly kind: "failed" | "stalled"; readonly error: BlockctlError };

/** Throws if the command is refused before it has changed anything. */
export function carryOut(call: Call, session: Session, started: Started[]): Ending {
  const { command, options, text } = call;
  const context = new Context(session, call);
  const { cluster } = context;
  const { network, journal } = cluster;
  const before = {
    hadApp: cluster.latestApp !== undefined,
    calm: network.isCalm,
    now: network.now,
    events: journal.total,
  };
  network.cause = shortened(text);
  let result = command.run(call.args as never, context);
  if (isProcedure(result)) result = new Fiber(network, undefined, text, result).start();
  if (!actsOnCluster(command)) return { kind: "done", result, leavesTrace: false };
  network.settle();
  if (result instanceof Future) {
    const future = result as Future<object>;
    if (options.noWait) result = inBackground({ command: text, future }, cluster, started);
    else if (!future.done && !waitFor(network, future, [text, ...started.map((each) => each.command)].map(shortened)))
      return { kind: "stalled", error: stalled(network, command, future.awaited, network.now - before.now) };
    else if (future.failure) return { kind: "failed", error: failureError(future.failure) };
    else result = future.value;
  }
  if (network.lagUntil > network.now && !options.noWait) waitForLag(network);
  // The events of an application that started only to answer a query are forgotten with it.
  const causedEvents = before.hadApp && journal.total !== before.events;
  const disturbed = !before.calm || network.now !== before.now || causedEvents || options.noWait === true;
  const leavesTrace =
    command.effect === "query" ? disturbed || context.leavesTrace === true : context.leavesTrace !== false;
  return { kind: "done", result, leavesTrace };
}

function inBackground(entry: Started, { shared }: Cluster, started: Started[]): object {
  const { command, future } = entry;
  started.push(entry);
  const wake = (): void => {
    const { failure, value } = future;
    started.splice(started.indexOf(entry), 1);
    shared.finished.push(
      failure ? { command, error: { kind: failure.kind, message: failure.message } } : { command, result: value },
    );
  };
  future.whenDone({ wake });
  return { started: true, finished: future.done };
}
