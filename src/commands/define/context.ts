import type { Application, Cluster } from "../../cluster/cluster.ts";
import type { Driver } from "../../cluster/driver.ts";
import type { Executor } from "../../cluster/executor.ts";
import type { ClusterEvent, EventType } from "../../cluster/happenings.ts";
import type { RpcEnv } from "../../cluster/rpc/rpc-env.ts";
import { DRIVER } from "../../protocol/block-manager-id.ts";
import { addressIn } from "../../protocol/message.ts";
import { BlockctlError } from "../../support/errors.ts";
import type { Future } from "../../support/future.ts";
import { didYouMean, quoted, some } from "../../support/text.ts";
import { formatDuration } from "../../support/units.ts";
import type { TraceEntry } from "../../views/messages.ts";
import type { Call, Topic } from "./command.ts";

export interface LastResult {
  readonly command: string;
  readonly result: object;
  /** Whether the command became a step of the history. */
  readonly recorded: boolean;
}

/** What commands may ask of the emulator that runs them. */
export interface Session {
  readonly cluster: Cluster;
  readonly topics: readonly Topic[];
  readonly last: LastResult | undefined;
  /** Commands started with --no-wait that have not ended. */
  readonly started: readonly { readonly command: string; readonly future: Future<object> }[];
  /** True while it rebuilds a cluster from its history, when nobody sees the results. */
  readonly replaying: boolean;
  /** Runs a command as a line of its own, which is shown and recorded. */
  execute(call: Call): object;
  /** Runs a command that is part of the current line. */
  perform(call: Call): object;
  parse(words: readonly string[]): Call;
  /** Makes the steps of `work` one step, and takes them all back if it fails. */
  asOneStep(work: () => void): void;
  /** An independent copy, as it stood before the current command. */
  fork(): Session;
  /** Swaps the cluster for another. The history keeps the old one for `undo`. */
  replace(cluster: Cluster): void;
  /** Takes back the last step, and returns its commands. */
  undo(): string[];
  /** The commands that rebuild the cluster. */
  script(): string[];
  /** The messages of a script on an empty cluster, or of the last command. */
  messagesOf(script: readonly Call[] | undefined): TraceEntry[];
  /** Builds the cluster again from nothing, and shows it to `observe` up to `times` on the way. */
  retrace(times: number, observe: (cluster: Cluster, commands: number) => void): void;
  /** Tells the user something that is not part of the result. */
  note(text: string): void;
}

export const notFound = (what: string, word: string, candidates: Iterable<string>, hint = ""): BlockctlError => {
  const all = [...candidates];
  const advice =
    didYouMean(word, all) ||
    (all.length > 0 ? ` There ${all.length === 1 ? "is" : "are"} ${some(all)}.` : hint && ` ${hint}`);
  return new BlockctlError("not-found", `There is no ${what} ${quoted(word)}.${advice}`, { word });
};

/** One command's view of the cluster. Its look-ups fail with a message fit for the user. */
export class Context<Loaded = unknown> {
  readonly cluster: Cluster;
  /** Set by a command for which its `effect` does not tell whether this run belongs in the history. */
  leavesTrace: boolean | undefined = undefined;
  private readonly mark: number;

  constructor(
    readonly session: Session,
    readonly call: Call,
  ) {
    this.cluster = session.cluster;
    this.mark = this.cluster.journal.total;
  }

  get loaded(): Loaded {
    const { loaded } = this.call;
    if (loaded === undefined)
      throw new BlockctlError(
        "usage",
        `${this.call.command.name} reads its input asynchronously, so call it through runAsync.`,
      );
    if ("error" in loaded) throw loaded.error;
    return loaded.value as Loaded;
  }

  get app(): Application {
    const { app: name } = this.call.options;
    return name === undefined ? this.cluster.currentApp() : this.appNamed(name);
  }

  get driver(): Driver {
    const { driver, name } = this.app;
    if (!driver.env.alive)
      throw new BlockctlError("not-found", `The application ${name} has ended: ${driver.state.ended}.`);
    return driver;
  }

  /** What has happened since the command began, as far as the journal still has it. */
  events<Type extends EventType>(type?: Type): ClusterEvent<Type>[] {
    return this.cluster.journal.since(this.mark, type);
  }

  get eventCount(): number {
    return this.cluster.journal.total - this.mark;
  }

  appNamed(name: string): Application {
    const app = this.cluster.apps.get(name);
    if (app === undefined) throw notFound("application", name, this.cluster.apps.keys());
    return app;
  }

  executor(id: string): Executor {
    const { executors, departed } = this.app;
    const executor = executors.get(id);
    if (executor) return executor;
    if (id === DRIVER)
      throw new BlockctlError("not-found", "This command needs an executor, and the driver is not one.", { word: id });
    const gone = departed.get(id);
    if (gone)
      throw new BlockctlError(
        "not-found",
        `Executor ${id} is not running: at ${formatDuration(gone.time)} it ${gone.why}.`,
        { word: id },
      );
    throw notFound("executor", id, executors.keys(), `Start one with: register-executor ${id}`);
  }

  /** A process that has a block manager. */
  holder(id: string): Executor | Driver {
    return id === DRIVER ? this.driver : this.executor(id);
  }

  /** Any running process. */
  node(name: string): RpcEnv {
    const { processes } = this.cluster.network;
    const found = name.includes("/")
      ? undefined
      : (processes.get(name) ?? processes.get(addressIn(this.app.name, name)));
    if (found) return found;
    if (name === DRIVER || this.app.departed.has(name)) return this.holder(name).env;
    throw notFound("process", name, nodeNames(this.cluster));
  }
}

export const nodeNames = ({ network }: Cluster): Set<string> =>
  new Set([DRIVER, ...Array.from(network.processes.values(), ({ node }) => node)]);
