// The arguments of `send`: a message's fields, as typed or as its sender would fill them in.

import { baseType, entriesNamed, isOptional } from "../../analysis/catalogue.ts";
import { RpcEnv } from "../../cluster/rpc/rpc-env.ts";
import { parseBlockId } from "../../protocol/block-id.ts";
import { type BlockManagerId, blockManagerId, DRIVER } from "../../protocol/block-manager-id.ts";
import { type CatalogueEntry, messageNames } from "../../protocol/catalogue.ts";
import { addressIn, type FieldType, type FieldTypes } from "../../protocol/message.ts";
import { LEVELS, parseLevel } from "../../protocol/storage-level.ts";
import { BlockctlError, usageError } from "../../support/errors.ts";
import { didYouMean, quoted } from "../../support/text.ts";
import { parseBoolean, parseInteger, parseSize } from "../../support/units.ts";
import type { Kind } from "./command.ts";
import { Context } from "./context.ts";

import * as kind from "./kinds.ts";

const list =
  <T>(parse: (text: string, context?: Context) => T) =>
  (text: string, context?: Context): T[] =>
    text
      .split(",")
      .filter(Boolean)
      .map((item) => parse(item, context));

/** An id that no process has is allowed, so that one can play an unknown sender. */
function parseManager(text: string, context?: Context): BlockManagerId {
  const [, id = text, host, port] = /^(.*?)@(.+):(\d+)$/s.exec(text) ?? [];
  kind.executor.parse(id);
  if (host !== undefined && port !== undefined)
    return blockManagerId(id, kind.host.parse(host), kind.port.parse(port), context?.cluster.racks.get(host));
  const running = id === DRIVER ? context?.driver : context?.app.executors.get(id);
  return running?.blockManager.state.id ?? context?.driver.directory.infos.get(id)?.id ?? blockManagerId(id, id, 1);
}

function unwritable(text: string): never {
  throw usageError("This field cannot be written by hand. Leave it out.", text);
}

/** Without a context, while a script is being checked, they only look for mistakes. */
const PARSERS: { [Type in FieldType]: (text: string, context?: Context) => FieldTypes[Type] } = {
  executors: unwritable,
  binary: unwritable,
  outcome: unwritable,
  text: (text) => text,
  origin: (text) => ({ how: "note", text }),
  texts: list((text) => text),
  int: (text) => parseInteger(text, 0, kind.MAX_ID),
  ints: list((text) => parseInteger(text, 0, kind.MAX_ID)),
  bytes: (text) => parseSize(text),
  flag: parseBoolean,
  block: parseBlockId,
  blocks: list(parseBlockId),
  level: parseLevel,
  manager: parseManager,
  managers: list(parseManager),
  address: (text, context) =>
    context === undefined || context.cluster.network.processes.has(text) ? text : addressIn(context.app.name, text),
};

const EMPTY: Partial<FieldTypes> = {
  executors: [],
  texts: [],
  ints: [],
  blocks: [],
  managers: [],
  bytes: 0,
  flag: false,
  level: LEVELS.NONE,
};

/** What a real sender would say of itself. */
function implied(field: string, type: FieldType, sender: RpcEnv, context: Context): unknown {
  if (type === "manager" && sender.app !== null) return parseManager(sender.node, context);
  if (type === "address") return sender.address;
  const app = sender.app === null ? undefined : context.cluster.apps.get(sender.app);
  const executor = app?.executors.get(sender.node);
  const own: Record<string, unknown> = {
    appId: sender.app ?? undefined,
    executorId: executor?.id,
    workerId: sender.app === null ? sender.node : undefined,
    host: sender.host,
    hostname: sender.host,
    requesterHost: sender.host,
    cores: executor?.state.spec.cores ?? 1,
    localDirs: executor?.state.blockManager.localDir ?? "",
    reason: "sent by hand",
    origin: { how: "uploaded", from: sender.node },
    records: 0,
    moves: 0,
    copies: 1,
  };
  return own[field] ?? EMPTY[type];
}

const typesOf = (entries: readonly CatalogueEntry[]) =>
  new Map(entries.toReversed().flatMap(({ fields }) => Object.entries(fields)));

export function givenFields(
  entries: readonly CatalogueEntry[],
  words: readonly string[],
  context?: Context,
): Record<string, unknown> {
  const types = typesOf(entries);
  const given = words.map((word): [string, unknown] => {
    const { field, text } = splitField(word);
    const type = types.get(field);
    if (text === undefined) throw usageError(`Write a field as FIELD=VALUE, which ${quoted(word)} is not.`, word);
    if (type === undefined)
      throw usageError(
        `${entries[0]?.name} has no field ${quoted(field)}.${didYouMean(field, types.keys())} Its fields: ${[...types.keys()].join(", ") || "none"}.`,
        word,
      );
    return [field, PARSERS[baseType(type)](text, context)];
  });
  return Object.fromEntries(given);
}

/** Of the entries of one name, the one that a process takes. Among several, the fields that were typed decide. */
export function entryFor(
  entries: readonly CatalogueEntry[],
  target: RpcEnv,
  wanted: string | null,
  words: readonly string[],
): CatalogueEntry | undefined {
  const served = entries.filter(({ protocol: { endpoint } }) => {
    const exists = target.inboxes.has(endpoint) || target.state.stoppedEndpoints.includes(endpoint);
    return exists && (wanted === null || wanted === endpoint);
  });
  return served.find(({ fields }) => words.every((word) => splitField(word).field in fields)) ?? served[0];
}

export function wrongReceiver(message: string, entries: readonly CatalogueEntry[], word: string): BlockctlError {
  const takers = entries.map(
    ({ protocol: { endpoint, on } }) => `the ${endpoint} endpoint of ${on === "executor" ? "an" : "a"} ${on}`,
  );
  return usageError(`${message} goes to ${takers.join(" or ")}. Name one with --to.`, word);
}

export function bodyOf(
  entry: CatalogueEntry,
  words: readonly string[],
  sender: RpcEnv,
  context: Context,
): Record<string, unknown> {
  const given = givenFields([entry], words, context);
  const body: Record<string, unknown> = {};
  for (const [field, type] of Object.entries(entry.fields)) {
    body[field] = given[field] ?? (isOptional(type) ? null : implied(field, baseType(type), sender, context));
    if (body[field] === undefined) throw usageError(`${entry.name} needs ${field}=VALUE.`, entry.name);
  }
  return body;
}

function splitField(word: string): { field: string; text: string | undefined } {
  const at = word.indexOf("=");
  return at < 0 ? { field: word, text: undefined } : { field: word.slice(0, at), text: word.slice(at + 1) };
}

const OFFERED: { readonly [Type in FieldType]?: Kind<unknown> } = {
  block: kind.block,
  blocks: kind.block,
  level: kind.anyLevel,
  manager: kind.holder,
  managers: kind.holder,
  address: kind.process,
  flag: kind.choice("true", "false"),
};

/** Where the type says only text or a number. */
const OFFERED_BY_NAME: Readonly<Record<string, Kind<unknown>>> = {
  executorId: kind.executor,
  execId: kind.executor,
  executorIds: kind.executor,
  rddId: kind.rdd,
  appId: kind.app,
  workerId: kind.workerName,
  host: kind.host,
};

/** Tab offers the fields of the message that are still to be given, and then the values of one. */
export const messageField: Kind<string> = {
  ...kind.text("FIELD=VALUE"),
  complete(cluster, typed = "", line) {
    const [name = "", ...given] = line?.args ?? [];
    const message = messageNames().find((each) => each.toLowerCase() === name.toLowerCase()) ?? name;
    const types = typesOf(entriesNamed(message));
    const { field, text } = splitField(typed);
    const type = types.get(field);
    if (text !== undefined && type !== undefined) {
      const values = (OFFERED[baseType(type)] ?? OFFERED_BY_NAME[field])?.complete?.(cluster, text) ?? [];
      return Array.from(values, (value) => `${field}=${value}`);
    }
    for (const word of given) types.delete(splitField(word).field);
    return [...types].filter(([, each]) => PARSERS[baseType(each)] !== unwritable).map(([key]) => `${key}=`);
  },
};
