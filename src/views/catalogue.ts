// The catalogue's messages and components, in words.

import { baseType, componentsNamed, isOptional } from "../analysis/catalogue.ts";
import type { CatalogueEntry } from "../protocol/catalogue.ts";
import type { FieldType } from "../protocol/message.ts";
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
});

type Components = ReturnType<typeof componentsNamed>;

export const listComponents = (components: Components): string[] =>
  components.map(({ component, receives }) =>
    receives.length > 0 ? `${component} receives ${receives.join(", ")}` : component,
  );

export const showEntries = (
  messages: readonly ReturnType<typeof describeEntry>[],
  components: Components,
): string[] => [
  ...messages.flatMap(({ message, sender, receiver, doc, fields, reply }, index) => [
    ...onlyIf(index > 0, ""),
    `${message}: ${doc}`,
    `  Sender:    ${sender}`,
    `  Receiver:  ${receiver}`,
    `  Fields:    ${fields.map(({ field, type }) => `${field} (${type})`).join(", ") || "none"}`,
    `  Reply:     ${reply ?? "none; it is one-way"}`,
  ]),
  ...components.flatMap(({ component, doc, receives }) => [
    `${component}: ${doc}`,
    ...onlyIf(receives.length > 0, `  Receives:  ${receives.join(", ")}`),
  ]),
];
