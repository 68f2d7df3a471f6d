import type { Saving } from "./advice/finding.ts";

/** Orders runs by their best findings. Undefined is a run with nothing to change. */
export function largestSavingFirst(a: Saving | undefined, b: Saving | undefined): number {
  const more = (figure: "savesExecutorMs" | "savesMs" | "savesBytes"): number =>
    (b?.[figure] ?? 0) - (a?.[figure] ?? 0);
  return (
    more("savesMs") ||
    more("savesExecutorMs") ||
    more("savesBytes") ||
    Number(b !== undefined) - Number(a !== undefined)
  );
}
