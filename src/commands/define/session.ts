import { Cluster } from "../../cluster/cluster.ts";
import { Future } from "../../support/future.ts";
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
