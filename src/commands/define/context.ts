import { type Application, type Cluster, defaultLaunch } from "../../cluster/cluster.ts";
import type { Driver } from "../../cluster/driver.ts";
import type { Executor } from "../../cluster/executor.ts";
import type { ClusterEvent, EventType } from "../../cluster/happenings.ts";
import type { RpcEnv } from "../../cluster/rpc/rpc-env.ts";
import { DRIVER } from "../../protocol/block-manager-id.ts";
import type { Rdd } from "../../protocol/lineage.ts";
import { addressIn } from "../../protocol/message.ts";
import { BlockctlError } from "../../support/errors.ts";
import { didYouMean, quoted, some } from "../../support/text.ts";
import { formatDuration } from "../../support/units.ts";
import type { Call } from "./command.ts";
import type { Session } from "./session.ts";
import { checkApplicationStarts } from "./start-checks.ts";

export const notFound = (what: string, word: string, candidates: Iterable<string>, hint = ""): BlockctlError => {
  const all = [...candidates];
  const listing = `There ${all.length === 1 ? "is" : "are"} ${some(all)}.`;
  const help = all.length > 0 ? listing : hint;
  const advice = didYouMean(word, all) || (help && ` ${help}`);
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
    const { cluster } = this;
    if (name !== undefined) return this.appNamed(name);
    if (cluster.latestApp === undefined) checkApplicationStarts(cluster.settingsWith(), defaultLaunch(cluster.conf));
    return cluster.currentApp();
  }

  get driver(): Driver {
    const { driver, name } = this.app;
    if (driver.awaitsLaunch)
      throw new BlockctlError("not-found", `The driver of ${name} has not started. See: why ${name}`);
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

  rdd(id: number): Rdd {
    const { rdds } = this.driver.graph;
    const rdd = rdds.get(id);
    if (rdd) return rdd;
    throw notFound(
      "RDD",
      String(id),
      Array.from(rdds.keys(), String),
      `Define it with: create-rdd ${id} --partitions 4 --size 64m`,
    );
  }

  /** A process that has a block manager. */
  holder(id: string): Executor | Driver {
    return id === DRIVER ? this.driver : this.executor(id);
  }

  /** Any running process. */
  node(name: string): RpcEnv {
    const { processes } = this.cluster.network;
    if (!name.includes("/")) {
      const found = processes.get(name) ?? processes.get(addressIn(this.app.name, name));
      if (found) return found;
    }
    if (name === DRIVER || this.app.departed.has(name)) return this.holder(name).env;
    throw notFound("process", name, nodeNames(this.cluster));
  }
}

export const nodeNames = ({ network }: Cluster): Set<string> =>
  new Set([DRIVER, ...Array.from(network.processes.values(), ({ node }) => node)]);
