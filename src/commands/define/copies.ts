// Running a command on a copy of the session.
import type { Unit } from "../../analysis/foresight.ts";
import { type Attempt, type Damage, type Trial, tryOn } from "../../analysis/what-if.ts";
import { Cluster } from "../../cluster/cluster.ts";
import { usageError } from "../../support/errors.ts";
import type { Output } from "../../views/output.ts";
import type { Call } from "./command.ts";
import { Context } from "./context.ts";
import type { Session } from "./session.ts";

export interface Copied extends Attempt {
  /** The copy, as the command saw it. */
  readonly context: Context;
}

export function tryCall(session: Session, call: Call, settings: ReadonlyMap<string, string> = new Map()): Copied {
  const { name, inWhatIf, kills = false } = call.command;
  const copy = session.forkWith(settings);
  const context = new Context(copy, call);
  const { cluster } = context;
  cluster.network.onMessage = session.cluster.network.onMessage;
  const run: Trial["run"] = () => {
    const result = copy.execute(call);
    if (copy.cluster !== cluster)
      throw usageError(`${name} replaces the whole cluster, so there is nothing to compare.`);
    const verdict = call.options.noWait ? undefined : call.command.verdict?.(result, context);
    return { result, verdict: verdict ?? {} };
  };
  const runOn = typeof inWhatIf === "function" && !call.options.noWait ? inWhatIf : undefined;
  return { ...tryOn(cluster, { run, runOn, kills }), context };
}

/** What the tried command would have shown of its own result. */
export function ownOutputs({ result, context }: Copied): Output[] {
  const { command, args, options } = context.call;
  return options.noWait ? [] : (command.show?.(result, args as never, context) ?? []);
}

/** Loses one executor, host or rack on a copy, as a user would. */
export function killerOf({ session, call }: Context, unit: Unit): (lost: string) => Damage {
  const ofApp = call.options.app === undefined ? [] : ["--app", call.options.app];
  return (lost) => tryCall(session, session.parse([`kill-${unit}`, lost, ...ofApp]));
}

/** Gives copies of the cluster as it stands now, whatever happens to it later. */
export function forksOf(session: Session): () => Cluster {
  const twin = session.fork();
  return () => twin.fork().cluster;
}
