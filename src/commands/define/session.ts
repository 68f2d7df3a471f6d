import type { Cluster } from "../../cluster/cluster.ts";
import type { Future } from "../../support/future.ts";
import type { MessageListener } from "../../views/messages.ts";
import type { Call, Topic } from "./command.ts";

/** What the session must know of a command beyond its effect. */
export interface SessionTraits {
  /** Whether its nested commands run as `part` of its own line, or as `lines` of theirs. Otherwise they run on a copy. */
  readonly nesting?: "part" | "lines";
  /** It takes steps out of the history. */
  readonly rewinds?: true;
  /** Nothing before it has any bearing on the cluster. */
  readonly startsAfresh?: true;
  /** It writes a file or depends on the history, so an exported script cannot repeat it for the sake of an `expect`. */
  readonly unrepeatable?: true;
  /** It works even when the state file does not: always, or with these arguments. */
  readonly needsNoCluster?: true | ((args: Readonly<Record<string, unknown>>) => boolean);
  /** It waits for what --no-wait has started, and so cannot be started that way itself. */
  readonly collects?: true;
  /** What stands for a word that may be a secret, given the arguments before it. Not even `run` sees the word itself. */
  conceal?(word: string, earlier: Readonly<Record<string, unknown>>): string;
  readonly dialect?: Dialect;
}

/** For a command whose words follow another program's rules. They are those after the command's name. */
export interface Dialect {
  /** Whether all that follows its first operand belongs to that operand, even what looks like a flag of ours. */
  readonly hasArguments: boolean;
  takesValue(flag: string): boolean;
  /** Word for word, as they may be shown. One last word may stand for all the rest. */
  conceal(words: readonly string[]): string[];
  /** The words for the parser and the history, which have no secret and name no file. */
  translate(words: readonly string[], pathOf: (written: string) => string): string[];
}

/** A command that was started with --no-wait, and has not ended. */
export interface Started {
  readonly command: string;
  readonly future: Future<object>;
}

export interface LastResult {
  readonly command: string;
  readonly result: object;
  /** Whether the command is in the history, as a step or for the sake of an `expect`. */
  recorded: boolean;
  /** Whether an exported script can run the command again. */
  readonly repeatable: boolean;
}

/** What commands may ask of the emulator that runs them. */
export interface Session {
  readonly cluster: Cluster;
  readonly topics: readonly Topic[];
  readonly last: LastResult | undefined;
  readonly started: readonly Started[];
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
  /** The same with some settings changed, which its own copies have too. */
  forkWith(settings: ReadonlyMap<string, string>): Session;
  /** A session with no history, on a cluster of the caller's. */
  over(cluster: Cluster): Session;
  /** A session that begins with a copy of a quiet cluster, and so can be forked. */
  startingFrom(cluster: Cluster): Session;
  /** Swaps the cluster for another. The history keeps the old one for `undo`. */
  replace(cluster: Cluster): void;
  /** Takes back the last step, and returns its first line and how many commands it had. */
  undo(): { undone: string; commands: number };
  /** The lines that rebuild the cluster, for a script in `folder`. */
  script(folder: string): { lines: string[]; commands: number };
  /** The messages of a script on an empty cluster, or of the last command. */
  listenTo(script: readonly Call[] | undefined, hear: MessageListener): void;
  /** Builds the cluster again from nothing, and shows it to `observe` after each command. */
  retrace(observe: (cluster: Cluster, line: string) => void): void;
  /** Tells the user something that is not part of the result. */
  note(text: string): void;
}
