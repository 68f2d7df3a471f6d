import type { Chunk, Snapshot } from "../support/snapshot.ts";

export interface Step {
  /** One or more command lines. */
  readonly script: Chunk;
  /** Whether `undo` takes it back together with the step before. */
  joined: boolean;
  /** The cluster after it. Without one, the step is run again from the last that has. */
  after: Snapshot | undefined;
}

const UNDO_STEPS = 20;
/** Each kept step carries a whole core, so a cluster of thousands of executors keeps fewer. */
const UNDO_CORE_CHARACTERS = 4_000_000;
const ARCHIVE_CHUNK = 64 * 1024;

const startsAfresh = (line: string): boolean => line === "reset" || line.startsWith("import ");

/**
 * How the cluster came to be. One mechanism serves `undo`, `what-if`, `export` and saving while messages are in flight:
 * restore the last snapshot, and run the steps since.
 */
export class History {
  constructor(
    /** Commands too old to undo, kept for `export`. */
    readonly archive: Chunk[] = [],
    /** The cluster before the first step; undefined for an empty one. */
    public origin?: Snapshot,
    readonly steps: Step[] = [],
  ) {}

  add(line: string): void {
    this.steps.push({ script: { text: line }, joined: false, after: undefined });
  }

  /** Where to start from, and what to run, to arrive at the cluster as it was after `count` steps. */
  route(count: number): { snapshot: Snapshot | undefined; steps: Step[] } {
    let start = count;
    while (start > 0 && this.steps[start - 1]?.after === undefined) start--;
    return { snapshot: this.steps[start - 1]?.after ?? this.origin, steps: this.steps.slice(start, count) };
  }

  /** The number of steps that remain after one `undo`. */
  get undoPoint(): number {
    return this.steps.findLastIndex(({ joined }) => !joined);
  }

  lines(): string[] {
    const lines = [...this.archive, ...this.steps.map(({ script }) => script)].flatMap(({ text }) => text.split("\n"));
    return lines.slice(Math.max(0, lines.findLastIndex(startsAfresh))).filter((line) => line !== "reset");
  }

  /** Before saving: merges the lines of each step, and moves steps beyond the reach of `undo` to the archive. */
  compact(): void {
    const merged: Step[] = [];
    for (let start = 0; start < this.steps.length; ) {
      let end = start + 1;
      while (this.steps[end]?.joined && this.steps[end - 1]?.after === undefined) end++;
      const run = this.steps.slice(start, end);
      const [first, last] = [run[0] as Step, run.at(-1) as Step];
      merged.push(
        first === last
          ? first
          : {
              script: { text: run.map(({ script }) => script.text).join("\n") },
              joined: first.joined,
              after: last.after,
            },
      );
      start = end;
    }
    const coreSize = merged.at(-1)?.after?.core.text.length ?? 1;
    const kept = Math.max(2, Math.min(UNDO_STEPS, Math.floor(UNDO_CORE_CHARACTERS / coreSize)));
    const oldestKept = merged.flatMap(({ joined }, index) => (joined ? [] : [index])).at(-kept) ?? 0;
    const folded = merged.splice(
      0,
      merged.slice(0, oldestKept).findLastIndex(({ after }, index) => after && !merged[index + 1]?.joined) + 1,
    );
    this.origin = folded.at(-1)?.after ?? this.origin;
    for (const { script } of folded) this.file(script);
    this.steps.length = 0;
    for (const step of merged) this.steps.push(step);
  }

  private file(script: Chunk): void {
    const { archive } = this;
    if (startsAfresh(script.text.split("\n", 1)[0] as string)) archive.length = 0;
    const last = archive.at(-1);
    if (last && last.text.length + script.text.length < ARCHIVE_CHUNK)
      archive[archive.length - 1] = { text: `${last.text}\n${script.text}` };
    else archive.push(script);
  }
}
