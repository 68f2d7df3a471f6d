import type { Chunk, Snapshot } from "../support/snapshot.ts";
import { commandOf } from "./language/traits.ts";

export interface Step {
  /** One or more command lines. */
  readonly script: Chunk;
  /** Whether `undo` takes it back together with the step before. */
  joined: boolean;
  /** The cluster after it. Without one, the step is run again from the last that has. */
  after: Snapshot | undefined;
  /** Where running it again should lead, if it was saved with work in flight. */
  digest: string | undefined;
  /** It was left out when it was to be run again, so it has no effect. `undo` and `export` still know of it. */
  readonly left: boolean;
}

const UNDO_STEPS = 20;
/** Each kept step carries a whole core, so a cluster of thousands of executors keeps fewer. */
const UNDO_CORE_CHARACTERS = 4_000_000;
const ARCHIVE_CHUNK = 64 * 1024;

export const linesOf = ({ script }: Step): string[] => script.text.split("\n");

/** The lines of some steps that are still in effect. */
export const linesInEffect = (steps: readonly Step[]): string[] => steps.filter(({ left }) => !left).flatMap(linesOf);

export const isComment = (line: string): boolean => line.startsWith("#");

const exported = ({ script, left }: Step): Chunk =>
  left ? { text: script.text.replace(/^/gm, "# Left out: ") } : script;

const startsAfresh = (line: string): boolean => commandOf(line)?.startsAfresh === true;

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
    public steps: Step[] = [],
  ) {}

  add(line: string): void {
    this.steps.push({ script: { text: line }, joined: false, after: undefined, digest: undefined, left: false });
  }

  /** Adds lines that change nothing, for `export`. They join the step before, and need no saving of their own. */
  annotate(text: string): void {
    const previous = this.steps.at(-1);
    if (previous) this.steps.push({ ...previous, script: { text }, joined: true, left: false });
  }

  /** Where to start from, and what to run, to arrive at the cluster as it was after `count` steps. */
  route(count = this.steps.length): { snapshot: Snapshot | undefined; steps: Step[] } {
    let start = count;
    while (start > 0 && this.steps[start - 1]?.after === undefined) start--;
    return { snapshot: this.steps[start - 1]?.after ?? this.origin, steps: this.steps.slice(start, count) };
  }

  /** The number of steps that remain after one `undo`. */
  get undoPoint(): number {
    return this.steps.findLastIndex(({ joined }) => !joined);
  }

  /** The script that rebuilds the cluster. */
  lines(): string[] {
    const lines = [...this.archive, ...this.steps.map(exported)].flatMap(({ text }) => text.split("\n"));
    const start = lines.findLastIndex(startsAfresh);
    if (start < 0) return lines;
    // A script starts on an empty cluster anyway.
    const loadsCluster = commandOf(lines[start] as string)?.load !== undefined;
    return lines.slice(loadsCluster ? start : start + 1);
  }

  /** Gives each line since the last snapshot a step of its own. Returns those in effect, in the order of their lines. */
  unfold(): Step[] {
    const { steps } = this.route();
    const unfolded = steps.flatMap((step) =>
      linesOf(step).map((text, at, all) => ({
        ...step,
        script: { text },
        joined: step.joined || at > 0,
        digest: at === all.length - 1 ? step.digest : undefined,
      })),
    );
    this.steps = this.steps.slice(0, this.steps.length - steps.length).concat(unfolded);
    return unfolded.filter(({ left }) => !left);
  }

  /** Leaves out the lines since the last snapshot, but for the first `count`. */
  leaveAfter(count: number): void {
    const leaving = new Set(this.unfold().slice(count));
    this.steps = this.steps.map((step) => (leaving.has(step) ? { ...step, left: true, digest: undefined } : step));
  }

  /** Before saving: merges the lines of each step, and moves steps beyond the reach of `undo` to the archive. */
  compact(): void {
    this.steps = merged(this.steps);
    const folded = this.steps.splice(0, this.countBeyondUndo());
    this.origin = folded.at(-1)?.after ?? this.origin;
    for (const step of folded) this.file(exported(step));
  }

  /** The steps that remain must begin with a whole one, and have a snapshot to start from. */
  private countBeyondUndo(): number {
    const { steps } = this;
    const coreSize = this.route().snapshot?.core.text.length ?? 1;
    const kept = Math.max(2, Math.min(UNDO_STEPS, Math.floor(UNDO_CORE_CHARACTERS / coreSize)));
    const undoPoints = steps.flatMap(({ joined }, index) => (joined ? [] : [index]));
    const oldestKept = undoPoints.at(-kept) ?? 0;
    return undoPoints.findLast((point) => point <= oldestKept && steps[point - 1]?.after !== undefined) ?? 0;
  }

  private file(script: Chunk): void {
    const { archive } = this;
    if (startsAfresh(script.text)) archive.length = 0;
    const last = archive.at(-1);
    if (last && last.text.length + script.text.length < ARCHIVE_CHUNK)
      archive[archive.length - 1] = { text: `${last.text}\n${script.text}` };
    else archive.push(script);
  }
}

/** Makes one step of each run that `undo` takes back together and that has no snapshot within it. */
function merged(steps: readonly Step[]): Step[] {
  const runs: Step[][] = [];
  for (const [index, step] of steps.entries()) {
    const previous = steps[index - 1];
    const continues = previous && step.joined && previous.after === undefined && previous.left === step.left;
    if (continues) runs.at(-1)?.push(step);
    else runs.push([step]);
  }
  return runs.map((run) => {
    const [first, last] = [run[0] as Step, run.at(-1) as Step];
    if (first === last) return first;
    return { ...last, script: { text: run.map(({ script }) => script.text).join("\n") }, joined: first.joined };
  });
}
