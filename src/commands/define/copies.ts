// Running a command on a copy of the session.
import type { Unit } from "../../analysis/foresight.ts";
import type { Casualty } from "../../analysis/survey.ts";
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
  cluster.network.probe = session.cluster.network.probe;
  const run: Trial["run"] = () => {
    const result = copy.execute(call);
    if (copy.cluster !== cluster)
      throw usageError(`${name} replaces the whole cluster, so there is nothing to compare.`);
    const verdict = call.options.noWait ? undefined : call.command.verdict?.(result, context);
    return { result, verdict: verdict ?? {} };
  };
  const control = (): Cluster => session.forkWith(settings).cluster;
  const trial = { run, control, playsOut: !call.options.noWait, latent: inWhatIf === "latent", kills };
  return { ...tryOn(cluster, trial), context };
}

/** What the tried command would have shown of its own result. */
export function ownOutputs({ result, context }: Copied): Output[] {
  const { command, args, options } = context.call;
  return options.noWait ? [] : (command.show?.(result, args as never, context) ?? []);
}

/** Loses one executor, host or rack on a copy, as a user would. */
export function killerOf({ session }: Context, unit: Unit): (casualty: Casualty) => Damage {
  return ({ app, name }) => tryCall(session, session.parse([`kill-${unit}`, name, "--app", app.name]));
}

/** Gives copies of the cluster as it stands now, whatever happens to it later. */
export function forksOf(session: Session): () => Cluster {
  const twin = session.fork();
  return () => twin.fork().cluster;
}
