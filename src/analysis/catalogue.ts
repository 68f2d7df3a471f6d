// Look-ups in the catalogue of messages, and in the glossary.

import { type CatalogueEntry, catalogue, messageNames, PROTOCOLS } from "../protocol/catalogue.ts";
import { type GlossaryEntry, glossary } from "../protocol/glossary/glossary.ts";
import type { FieldType } from "../protocol/message.ts";

export const entriesNamed = (name: string): CatalogueEntry[] => catalogue().filter((entry) => entry.name === name);

export const isOptional = (type: string): boolean => type.endsWith("?");

export const baseType = (type: string): FieldType => type.replace("?", "") as FieldType;

const protocolsOf = (name: string) => PROTOCOLS.filter(({ component }) => component === name);

export const messagesReceivedBy = (name: string): string[] =>
  protocolsOf(name).flatMap(({ messages }) => Object.keys(messages));

/** With the name that it has as an endpoint. */
const otherNamesOf = ({ name, also = [] }: GlossaryEntry): string[] => [
  ...also,
  ...protocolsOf(name).map(({ endpoint }) => endpoint),
];

export function explainableNames(): string[] {
  const terms = glossary();
  return [...new Set([...messageNames(), ...terms.map(({ name }) => name), ...terms.flatMap(otherNamesOf)])];
}

/** In any letter case, so a class comes with the map that is named after it. A term's own name goes before another's alias. */
export function termsNamed(name: string): GlossaryEntry[] {
  const matches = (each: string): boolean => each.toLowerCase() === name.toLowerCase();
  const terms = glossary();
  const own = terms.filter((term) => matches(term.name));
  return own.length > 0 ? own : terms.filter((term) => otherNamesOf(term).some(matches));
}
