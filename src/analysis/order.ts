// The order in which results list things.
import { type BlockManagerId, locationName } from "../protocol/block-manager-id.ts";
import { compareNatural } from "../support/text.ts";

export const sortedBy = <Row>(rows: Row[], name: (row: Row) => string): Row[] =>
  rows.sort((a, b) => compareNatural(name(a), name(b)));

export const locationNames = (ids: readonly BlockManagerId[]): string[] => ids.map(locationName).sort(compareNatural);
