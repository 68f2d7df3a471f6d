// The catalogue's messages and the glossary's terms, in words.

import { baseType, isOptional, messagesReceivedBy } from "../analysis/catalogue.ts";
import { instancesOf } from "../analysis/instances.ts";
import type { CatalogueEntry } from "../protocol/catalogue.ts";
import type { GlossaryEntry } from "../protocol/glossary/glossary.ts";
import { CHANGED_MESSAGES, commandsShowing } from "../protocol/glossary/messages.ts";
import type { FieldType } from "../protocol/message.ts";
import { describeOldBehaviour, type OldBehaviour } from "../protocol/versions.ts";
import { groupBy } from "../support/maps.ts";
import { onlyIf } from "./output.ts";

const TYPE_NAMES: Record<FieldType, string> = {
  text: "text",
  origin: "text",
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
    type: `${TYPE_NAMES[baseType(type)]}${isOptional(type) ? ", optional" : ""}`,
  })),
  reply: reply?.doc ?? null,
  see: commandsShowing(name),
  older: describeChanged(CHANGED_MESSAGES[name]),
});

export const describeTerm = (term: GlossaryEntry) => ({
  component: term.name,
  topic: term.topic,
  doc: term.doc,
  also: term.also ?? [],
  receives: messagesReceivedBy(term.name),
  see: term.see,
  older: [...(term.older ? [term.older] : []), ...describeChanged(term.changed)],
  liveId: instancesOf(term.name)?.id ?? null,
});

const describeChanged = (changed: readonly OldBehaviour[] = []): string[] =>
  changed.map((behaviour) => `Before ${describeOldBehaviour(behaviour)}.`);

type Message = ReturnType<typeof describeEntry>;

type Component = ReturnType<typeof describeTerm>;

export const listNames = (components: readonly Component[]): string[] => [
  ...[...groupBy(components, ({ topic }) => topic)].flatMap(([topic, terms]) => [
    `${topic}:`,
    `  ${terms.map(({ component }) => component).join(", ")}`,
  ]),
  ...components
    .filter(({ receives }) => receives.length > 0)
    .flatMap(({ component, receives }) => [`Messages to ${component}:`, `  ${receives.join(", ")}`]),
  "Old names work too. An id shows a live object: explain BlockManagerInfo e1",
];

/** Further lines stand under the first. */
const labelled = (label: string, lines: readonly string[]): string[] =>
  lines.map((line, index) => `  ${(index === 0 ? `${label}:` : "").padEnd(11)}${line}`);

const whereToSee = (see: string | null): string[] =>
  labelled("See", see?.split("; ") ?? ["nothing; blockctl does not emulate it"]);

const showMessage = ({ message, sender, receiver, doc, fields, reply, see, older }: Message): string[] => [
  `${message}: ${doc}`,
  ...labelled("Sender", [sender]),
  ...labelled("Receiver", [receiver]),
  ...labelled("Fields", [fields.map(({ field, type }) => `${field} (${type})`).join(", ") || "none"]),
  ...labelled("Reply", [reply ?? "none; it is one-way"]),
  ...labelled("Older", older),
  ...whereToSee(see),
];

const showComponent = ({ component, doc, also, receives, older, see, liveId }: Component): string[] => [
  `${component}: ${doc}`,
  ...labelled("Covers", onlyIf(also.length > 0, also.join(", "))),
  ...labelled("Receives", onlyIf(receives.length > 0, receives.join(", "))),
  ...labelled("Older", older),
  ...whereToSee(see),
  ...labelled("Live", onlyIf(liveId !== null, `explain ${component} ${liveId}`)),
];

export const showEntries = (messages: readonly Message[], components: readonly Component[]): string[] =>
  [...messages.map(showMessage), ...components.map(showComponent)].flatMap((lines, index) => [
    ...onlyIf(index > 0, ""),
    ...lines,
  ]);
