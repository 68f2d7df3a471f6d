// The kinds of argument: how each is parsed, and what Tab offers for it.
import type { Cluster } from "../../cluster/cluster.ts";
import { isBlockId, parseBlockId, STREAM_GROUP } from "../../protocol/block-id.ts";
import { DRIVER, FALLBACK_ID, INVALID_EXECUTOR_ID, SHUFFLE_SERVICE_PORT } from "../../protocol/block-manager-id.ts";
import { DISCONNECTED, messageNames, PROTOCOLS } from "../../protocol/catalogue.ts";
import { isValid, LEVELS, parseLevel, type StorageLevel } from "../../protocol/storage-level.ts";
import { usageError } from "../../support/errors.ts";
import { didYouMean, quoted } from "../../support/text.ts";
import { oneOf, parseDuration, parseInteger, parseSize } from "../../support/units.ts";
import type { Call, Kind } from "./command.ts";
import { nodeNames } from "./context.ts";

const ASCII_NAME = /^\w[\w.:@+-]{0,199}$/;
const NAME = /^[\p{L}\p{N}_][\p{L}\p{M}\p{N}_.:@+-]{0,199}$/u;

/** An accent is the same letter whether it was typed as one character or two. */
function parseName(text: string): string {
  if (ASCII_NAME.test(text)) return text;
  if (NAME.test(text)) return text.normalize();
  throw usageError(
    `${quoted(text)} is not a usable name. Use up to 200 letters, digits and . _ - : @ +, starting with a letter or digit.`,
    text,
  );
}

export const name = (placeholder: string, complete?: (cluster: Cluster) => Iterable<string>): Kind<string> => ({
  placeholder,
  parse: parseName,
  complete,
});

const executorIds = (cluster: Cluster): Iterable<string> => cluster.latestApp?.executors.keys() ?? [];

export const executor = name("EXECUTOR", executorIds);

/** An executor or the driver. A list of them ends where block ids begin. */
export const holder: Kind<string> = {
  ...name("EXECUTOR", (cluster) => [...executorIds(cluster), DRIVER]),
  continues: (word) => !isBlockId(word),
};

export const newExecutor: Kind<string> = {
  placeholder: "EXECUTOR",
  parse(text) {
    if ([DRIVER, FALLBACK_ID.executorId, INVALID_EXECUTOR_ID].includes(text) || isBlockId(text))
      throw usageError(`Spark has its own use for the id ${quoted(text)}. Choose another.`, text);
    return parseName(text);
  },
};

export const host = name("HOST", (cluster) => cluster.racks.keys());

export const rack: Kind<string> = {
  placeholder: "RACK",
  parse: (text) =>
    text
      .split("/")
      .map((part, index) => (part === "" && index === 0 && text !== "" ? part : parseName(part)))
      .join("/"),
  complete: (cluster) => new Set([...cluster.racks.values()].filter((each) => each !== null)),
};

export const masterName = name("MASTER", (cluster) => cluster.recovery.masters);

export const workerName = name("WORKER", (cluster) => cluster.workers.keys());

export const app = name("APP", (cluster) => cluster.apps.keys());

export const process = name("NODE", nodeNames);

/** A process, or after a slash one of its endpoints. */
export const node: Kind<{ node: string; endpoint: string | null }> = {
  placeholder: "NODE",
  parse(text) {
    const [first = "", ...rest] = text.split("/");
    return {
      node: parseName(first),
      endpoint: rest.length === 0 ? null : oneOf(...PROTOCOLS.map(({ endpoint }) => endpoint))(rest.join("/")),
    };
  },
  complete: nodeNames,
};

function* knownBlocks(cluster: Cluster, typed = ""): Iterable<string> {
  const locations = cluster.latestApp?.driver.directory.locations;
  // Other text may be from the middle of any id.
  const begun = /^(?:rdd_|broadcast_|input-).*/.exec(typed)?.[0] ?? "";
  for (const group of locations?.groupIds() ?? []) {
    const other = group === STREAM_GROUP ? "input-" : "broadcast_";
    const start = group >= 0 ? `rdd_${group}_` : other;
    if (start.startsWith(begun) || begun.startsWith(start)) yield* locations?.group(group).keys() ?? [];
  }
}

/** Offers `job:`, and once that is typed, each job. */
export const numbered = (what: string, typed: string | undefined, ids: () => Iterable<number | string>): string[] =>
  typed?.startsWith(`${what}:`) ? Array.from(ids(), (each) => `${what}:${each}`) : [`${what}:`];

export const block = { placeholder: "BLOCK", parse: parseBlockId, complete: knownBlocks } satisfies Kind<unknown>;

export const newBlock = { ...block, isNew: true } satisfies Kind<unknown>;

export const subject: Kind<string | { numbered: "rdd" | "job"; id: number }> = {
  placeholder: "SUBJECT",
  parse(text) {
    const [, numbered, id] = /^(rdd|job)[:_](\d{1,9})$/.exec(text) ?? [];
    if (numbered === "rdd" || numbered === "job") return { numbered, id: Number(id) };
    return /^(rdd|broadcast|shuffle)_/.test(text) ? parseBlockId(text) : parseName(text);
  },
  *complete(cluster, typed) {
    yield* executorIds(cluster);
    yield* cluster.apps.keys();
    yield* cluster.workers.keys();
    yield* numbered("rdd", typed, () => rdd.complete?.(cluster) ?? []);
    yield* numbered("job", typed, () => cluster.latestApp?.driver.status.jobs.byId.keys() ?? []);
    yield* knownBlocks(cluster, typed);
  },
};

export const glob: Kind<string> = {
  placeholder: "GLOB",
  parse(text) {
    if (/^[\w.*?]{1,100}$/.test(text) && text.split(/\*+/).length <= 6) return text;
    throw usageError(
      `${quoted(text)} is not a pattern for block ids. Write one like rdd_1_*, with at most five stars.`,
      text,
    );
  },
  complete: knownBlocks,
};

export const size: Kind<number> = { placeholder: "SIZE", parse: (text) => parseSize(text) };

export const positiveSize: Kind<number> = {
  placeholder: "SIZE",
  parse(text) {
    const bytes = parseSize(text.replace(/\/s$/, ""));
    if (bytes === 0) throw usageError("This size must be more than 0.", text);
    return bytes;
  },
};

export const duration: Kind<number> = { placeholder: "DURATION", parse: (text) => parseDuration(text) };

export const integer = (min = 0, max?: number, placeholder = "N"): Kind<number> => ({
  placeholder,
  parse: (text) => parseInteger(text, min, max),
});

/** The largest that fits in a block id. */
export const MAX_ID = 999_999_999;

export const id = (placeholder: string, complete?: (cluster: Cluster) => Iterable<number>): Kind<number> => ({
  ...integer(0, MAX_ID, placeholder),
  complete: (cluster) => Array.from(complete?.(cluster) ?? [], String),
});

export const rdd = id(
  "RDD",
  (cluster) =>
    new Set([
      ...(cluster.latestApp?.driver.directory.locations.groupIds().filter((group) => group >= 0) ?? []),
      ...(cluster.latestApp?.driver.graph.rdds.keys() ?? []),
    ]),
);

export const port: Kind<number> = {
  placeholder: "PORT",
  parse(text) {
    if (Number(text) === SHUFFLE_SERVICE_PORT)
      throw usageError(`Port ${text} belongs to the shuffle service. Choose another.`, text);
    return parseInteger(text, 1, 65535);
  },
};

export const anyLevel: Kind<StorageLevel> = {
  placeholder: "LEVEL",
  parse: parseLevel,
  complete: () => Object.keys(LEVELS),
};

export const level: Kind<StorageLevel> = {
  ...anyLevel,
  parse(text) {
    const parsed = parseLevel(text);
    if (!isValid(parsed)) throw usageError("The level NONE stores nothing. Choose one with memory or disk.", text);
    return parsed;
  },
};

export const choice = <const T extends string>(...choices: T[]): Kind<T> => ({
  placeholder: choices.join("|"),
  parse: oneOf(...choices),
  complete: () => choices,
});

/** One of many names, too many to list in an error. */
export const named = (placeholder: string, what: string, names: () => string[]): Kind<string> => ({
  placeholder,
  parse(text) {
    const found = names().find((each) => each.toLowerCase() === text.toLowerCase());
    if (found === undefined)
      throw usageError(`${quoted(text)} is not ${what}.${didYouMean(text, names()) || " `explain` lists them."}`, text);
    return found;
  },
  complete: names,
});

export const message = named("MESSAGE", "a message", messageNames);

export const messageOrEvent = named("MESSAGE", "a message", () => [...messageNames(), DISCONNECTED]);

export const messageOrHook = named("MESSAGE", "a message", () => [
  ...messageNames(),
  DISCONNECTED,
  "onStart",
  "onStop",
]);

export const text = (placeholder: string): Kind<string> => ({ placeholder, parse: (word) => word });

/** Whatever `explain` can show. */
export const liveId: Kind<string> = {
  ...text("ID"),
  *complete(cluster, typed) {
    yield* nodeNames(cluster);
    yield* knownBlocks(cluster, typed);
  },
};

/** Stands for a kind that only the parser can read, because it needs the script's folder or the other commands. */
const byParser = <T>(placeholder: string): Kind<T> => ({ placeholder, parse: (word) => word as T });

/** A path. In a script it is relative to the script. */
export const file = byParser<string>("FILE");

/** A script file, read and checked along with the line that names it. */
export const script = byParser<readonly Call[]>("FILE");

/** The rest of the line, as a command. */
export const command = byParser<Call>("COMMAND…");

export const helpSubject = byParser<string>("COMMAND|TOPIC");

/** Several values with commas between. */
export const listOf = <T>(item: Kind<T>): Kind<T[]> => ({
  ...item,
  placeholder: `${item.placeholder}[,…]`,
  parse: (word) => word.split(",").map((each) => item.parse(each)),
  complete(cluster, typed = "", line) {
    const earlier = typed.slice(0, typed.lastIndexOf(",") + 1);
    return Array.from(item.complete?.(cluster, typed.slice(earlier.length), line) ?? [], (each) => earlier + each);
  },
});

/** Free text on one line. */
export const label: Kind<string> = {
  placeholder: "TEXT",
  parse(word) {
    if (word.length > 200 || /[\r\n\0]/.test(word))
      throw usageError("A name is one line of at most 200 characters.", word);
    return word;
  },
};
