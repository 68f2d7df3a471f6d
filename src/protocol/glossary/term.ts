import type { OldBehaviour } from "../versions.ts";

/** A class, method, field or idea of Spark's, for `explain`. */
export interface Term {
  readonly doc: string;
  /** Commands that show it, with `; ` between. They run on one of examples/setup. Null for what is not emulated. */
  readonly see: string | null;
  /** Other names that lead here, old ones included. */
  readonly also?: readonly string[];
  /** What older Spark had in its place. */
  readonly older?: string;
  /** The differences that blockctl.sparkVersion brings back. */
  readonly changed?: readonly OldBehaviour[];
}

export type Terms = Readonly<Record<string, Term>>;
