// The protocol by hand: send any message, read about one, see where messages wait.
import { Envelope } from "../cluster/rpc/envelope.ts";
import type { RpcEnv } from "../cluster/rpc/rpc-env.ts";
import { parseBlockId } from "../protocol/block-id.ts";
import { type BlockManagerId, blockManagerId, DRIVER } from "../protocol/block-manager-id.ts";
import { type CatalogueEntry, catalogue, messageNames, PROTOCOLS } from "../protocol/catalogue.ts";
import { COMPONENTS } from "../protocol/components.ts";
import { addressIn, type FieldType, type FieldTypes, refTo } from "../protocol/message.ts";
import { LEVELS, parseLevel } from "../protocol/storage-level.ts";
import { BlockctlError, usageError } from "../support/errors.ts";
import { Future } from "../support/future.ts";
import { didYouMean, quoted } from "../support/text.ts";
import { formatDuration, parseBoolean, parseInteger, parseSize } from "../support/units.ts";
import { describeMessage, describeRoute, type TraceEntry, toJson, traceEntry } from "../views/messages.ts";
import { left, right, table } from "../views/output.ts";
import { anyNumber, defineCommand, optional, required } from "./define/command.ts";
import type { Context } from "./define/context.ts";
import * as kind from "./define/kinds.ts";

const list =
  <T>(parse: (text: string, context?: Context) => T) =>
  (text: string, context?: Context): T[] =>
    text
      .split(",")
      .filter(Boolean)
      .map((item) => parse(item, context));

/** An id that no process has is allowed, so that one can play an unknown sender. */
function parseManager(text: string, context?: Context): BlockManagerId {
  const [, id = "", host, port] = /^(.*?)(?:@(.+):(\d+))?$/s.exec(text) ?? [];
  kind.executor.parse(id);
  if (host !== undefined)
    return blockManagerId(id, kind.host.parse(host), kind.port.parse(port ?? ""), context?.cluster.racks.get(host));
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
  texts: list((text) => text),
  int: (text) => parseInteger(text, 0, 999_999_999),
  ints: list((text) => parseInteger(text, 0, 999_999_999)),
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
  const executor = context.cluster.apps.get(sender.app ?? "")?.executors.get(sender.node);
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
    origin: `uploaded by ${sender.node}`,
    records: 0,
    moves: 0,
    copies: 1,
  };
  return own[field] ?? EMPTY[type];
}

const baseType = (type: string): FieldType => type.replace("?", "") as FieldType;

function givenFields(
  entries: readonly CatalogueEntry[],
  words: readonly string[],
  context?: Context,
): Record<string, unknown> {
  const types = new Map(entries.toReversed().flatMap(({ fields }) => Object.entries(fields)));
  const given = words.map((word): [string, unknown] => {
    const [, field = "", text] = /^([^=]*)(?:=(.*))?$/s.exec(word) ?? [];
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

const entriesNamed = (name: string): CatalogueEntry[] => catalogue().filter((entry) => entry.name === name);

export const send = defineCommand({
  name: "send",
  summary: "Send any message of the catalogue, and show its reply.",
  details:
    "Fields that a real sender would know of itself are filled in; sizes default to 0, flags to false and lists to empty. " +
    "Write a list with commas, and a block manager as an executor id or as ID@HOST:PORT.",
  args: {
    message: required(kind.message, "The message; `explain` lists them"),
    fields: anyNumber(kind.text("FIELD=VALUE"), "Its fields"),
  },
  flags: {
    from: optional(kind.process, "The sender; the default is the driver"),
    to: optional(kind.node, "The receiver, or NODE/ENDPOINT; the default is the driver"),
  },
  examples: [
    "send GetLocations blockId=rdd_1_0",
    "send UpdateBlockInfo --from e1",
    "send RemoveRdd rddId=1 --to e1",
    "send TriggerThreadDump --to e1",
  ],
  effect: "change",
  check: ({ message, fields = [] }) => void givenFields(entriesNamed(message), fields),
  *run({ message, fields = [], from = DRIVER, to }, context) {
    const [sender, target] = [context.node(from), context.node(to?.node ?? DRIVER)];
    const entries = entriesNamed(message);
    const served = entries.filter(
      ({ protocol: { endpoint } }) =>
        (to?.endpoint ?? endpoint) === endpoint &&
        (target.inboxes.has(endpoint) || target.state.stoppedEndpoints.includes(endpoint)),
    );
    const entry = served.find((each) => fields.every((word) => (word.split("=")[0] ?? "") in each.fields)) ?? served[0];
    if (entry === undefined) {
      const takers = entries
        .map(
          ({ protocol }) =>
            `the ${protocol.endpoint} endpoint of ${protocol.on === "executor" ? "an" : "a"} ${protocol.on}`,
        )
        .join(" or ");
      throw new BlockctlError("usage", `${message} goes to ${takers}. Name one with --to.`, {
        word: to?.node ?? message,
      });
    }
    const given = givenFields([entry], fields, context);
    const values = Object.entries(entry.fields).map(([field, type]) => {
      const value = given[field] ?? (type.endsWith("?") ? null : implied(field, baseType(type), sender, context));
      if (value === undefined) throw usageError(`${message} needs ${field}=VALUE.`, message);
      return [field, value];
    });
    const [ref, body] = [refTo(entry.protocol, target.address), Object.fromEntries(values) as never];
    if (entry.reply === undefined) {
      sender.send(ref, message, body);
      return { reply: null };
    }
    const reply: unknown = yield* sender.ask(ref, message as never, body);
    const later = (reply as { future?: unknown } | null)?.future;
    return { reply: toJson(later instanceof Future ? yield* later : reply) };
  },
  show: ({ reply }, { message }) => [
    entriesNamed(message).some((entry) => entry.reply)
      ? `Reply: ${JSON.stringify(reply, null, Array.isArray(reply) && typeof reply[0] === "object" ? 2 : 0)}`
      : `Sent ${message}.`,
  ],
});

const TYPE_NAMES: Record<FieldType, string> = {
  text: "text",
  texts: "list of text",
  int: "whole number",
  ints: "list of whole numbers",
  bytes: "size",
  flag: "true or false",
  block: "block id",
  blocks: "list of block ids",
  level: "storage level",
  manager: "block manager id",
  managers: "list of block manager ids",
  address: "process",
  executors: "list of executors",
  binary: "the stage's RDDs",
  outcome: "what the task did",
};

export const describeEntry = ({ name, protocol, from, doc, fields, reply }: CatalogueEntry) => ({
  message: name,
  sender: from,
  receiver: `${protocol.component} (${protocol.on}/${protocol.endpoint})`,
  doc,
  fields: Object.entries(fields).map(([field, type]) => ({
    field,
    type: `${TYPE_NAMES[baseType(type)]}${type.endsWith("?") ? ", optional" : ""}`,
  })),
  reply: reply?.doc ?? null,
});

const componentOf = (name: string): string =>
  PROTOCOLS.find(({ endpoint }) => endpoint === name && !(name in COMPONENTS))?.component ?? name;

export const explain = defineCommand({
  name: "explain",
  summary: "Describe a message or one of Spark's components; alone, list them.",
  args: {
    name: optional(
      kind.named("NAME", "a message or a component", () => [
        ...new Set([...messageNames(), ...Object.keys(COMPONENTS), ...PROTOCOLS.map(({ endpoint }) => endpoint)]),
      ]),
      "A message or a component",
    ),
  },
  examples: ["explain UpdateBlockInfo", "explain BlockManagerMasterEndpoint"],
  effect: "view",
  needsNoCluster: true,
  run({ name }) {
    const components = Object.entries(COMPONENTS)
      .filter(([component]) => name === undefined || component === componentOf(name))
      .map(([component, doc]) => ({
        component,
        doc,
        receives: PROTOCOLS.filter((each) => each.component === component).flatMap(({ messages }) =>
          Object.keys(messages),
        ),
      }));
    return { messages: (name === undefined ? catalogue() : entriesNamed(name)).map(describeEntry), components };
  },
  show({ messages, components }, { name }) {
    if (name === undefined)
      return components.map(({ component, receives }) =>
        receives.length > 0 ? `${component} receives ${receives.join(", ")}` : component,
      );
    return [
      ...messages.flatMap(({ message, sender, receiver, doc, fields, reply }, index) => [
        ...(index > 0 ? [""] : []),
        `${message}: ${doc}`,
        `  Sender:    ${sender}`,
        `  Receiver:  ${receiver}`,
        `  Fields:    ${fields.map(({ field, type }) => `${field} (${type})`).join(", ") || "none"}`,
        `  Reply:     ${reply ?? "none; it is one-way"}`,
      ]),
      ...components.flatMap(({ component, doc, receives }) => [
        `${component}: ${doc}`,
        ...(receives.length > 0 ? [`  Receives:  ${receives.join(", ")}`] : []),
      ]),
    ];
  },
});

/** Every message that has been sent and not yet handled. */
export function messagesInFlight({ cluster: { network } }: Pick<Context, "cluster">): TraceEntry[] {
  const arrived = [...network.processes.values()].flatMap(({ backlog, inboxes }) => [
    ...backlog,
    ...[...inboxes.values()].flatMap(({ waiting }) => waiting),
  ]);
  return [
    ...network.held.map((envelope) => traceEntry(envelope, "held")),
    ...network.stuck.map((envelope) => traceEntry(envelope, "stuck")),
    ...arrived.flatMap((job) => (job instanceof Envelope ? [traceEntry(job, "waiting")] : [])),
    ...network
      .later()
      .flatMap(({ at, job }) =>
        job instanceof Envelope && job.departsAt <= job.from.diedAt ? [traceEntry(job, "in flight", at)] : [],
      ),
  ];
}

export const endpoints = defineCommand({
  name: "endpoints",
  summary: "Each process's endpoints, with the messages in their inboxes and outboxes.",
  args: { node: optional(kind.process, "Only this process") },
  examples: ["endpoints", "endpoints driver"],
  effect: "view",
  run({ node }, context) {
    const { cluster } = context;
    const shown = cluster.latestApp || cluster.network.processes.size === 0 ? context.app.name : null;
    const envs =
      node === undefined
        ? cluster
            .processes()
            .map(({ env }) => env)
            .filter(({ app }) => app === null || app === shown)
        : [context.node(node)];
    const inFlight = messagesInFlight(context);
    const rows = envs.flatMap((env) =>
      Array.from(env.inboxes, ([name, { endpoint, current }]) => ({
        endpoint: `${env.node}/${name}`,
        component: endpoint.protocol.component,
        host: env.host,
        paused: env.state.paused,
        handling: current?.name ?? null,
        inbox: inFlight.filter((it) => it.fate === "waiting" && it.to === env.node && it.endpoint === name).length,
        outbox: inFlight.filter((it) => it.fate !== "waiting" && it.from === env.node).length,
      })),
    );
    return { endpoints: rows };
  },
  show: (result) => [
    table(result.endpoints, [
      left("Endpoint", (it) => it.endpoint),
      left("Component", (it) => it.component),
      left("State", (it) => (it.paused ? "paused" : (it.handling ?? "idle"))),
      right("Inbox", (it) => it.inbox),
      right("Process Outbox", (it) => it.outbox),
    ]),
  ],
});

export const messagesTable = (entries: readonly TraceEntry[], empty: string) =>
  table(
    entries,
    [
      left("State", (it) => (it.fate === "in flight" ? `arrives at ${formatDuration(it.time)}` : it.fate)),
      left("Route", describeRoute),
      left("Message", describeMessage),
    ],
    empty,
  );
