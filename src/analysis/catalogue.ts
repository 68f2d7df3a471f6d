// Look-ups in the catalogue of messages and components.

import { type CatalogueEntry, catalogue, messageNames, PROTOCOLS } from "../protocol/catalogue.ts";
import { COMPONENTS } from "../protocol/components.ts";
import type { FieldType } from "../protocol/message.ts";

export const entriesNamed = (name: string): CatalogueEntry[] => catalogue().filter((entry) => entry.name === name);

export const isOptional = (type: string): boolean => type.endsWith("?");

export const baseType = (type: string): FieldType => type.replace("?", "") as FieldType;

const componentOf = (name: string): string =>
  PROTOCOLS.find(({ endpoint }) => endpoint === name && !(name in COMPONENTS))?.component ?? name;

export const explainableNames = (): string[] => [
  ...new Set([...messageNames(), ...Object.keys(COMPONENTS), ...PROTOCOLS.map(({ endpoint }) => endpoint)]),
];

/** The component with this name or endpoint, or all of them. */
export function componentsNamed(name: string | undefined): { component: string; doc: string; receives: string[] }[] {
  const receivedBy = (component: string): string[] =>
    PROTOCOLS.filter((each) => each.component === component).flatMap(({ messages }) => Object.keys(messages));
  return Object.entries(COMPONENTS)
    .filter(([component]) => name === undefined || component === componentOf(name))
    .map(([component, doc]) => ({ component, doc, receives: receivedBy(component) }));
}
