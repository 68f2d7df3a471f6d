// Flags that commands of several topics take.
import { optional, toggle } from "./command.ts";
import * as kind from "./kinds.ts";

export const force = toggle("Replace the file even if blockctl did not write it");

export const unrollRecords = optional(
  kind.integer(1),
  "Unroll in Spark's steps, as this many equal records, which reserves up to 1.5 times the size",
);
