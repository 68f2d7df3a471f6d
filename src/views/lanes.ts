// The edges of a DAG, drawn down the left of a list as `git log --graph` draws them.

export interface LaneNode {
  readonly id: number;
  readonly mark: string;
  readonly parents: readonly number[];
}

/** What stands to the left of a node's lines. */
export interface Gutter {
  /** For any line just above the node. */
  readonly above: string;
  readonly node: string;
  /** A line of its own, where the edges to the parents bend. */
  readonly bend: string | undefined;
}

/** Each lane leads down to one node. */
type Lanes = readonly (number | undefined)[];

/** Nodes must come before their parents. Undefined if the drawing needs more than `most` lanes. */
export function drawLanes(nodes: readonly LaneNode[], most: number): Gutter[] | undefined {
  const gutters: Gutter[] = [];
  let lanes: Lanes = [];
  for (const { id, mark, parents } of nodes) {
    const column = Math.max(0, lanes.indexOf(id));
    const next = [...lanes];
    next[column] = undefined;
    for (const parent of parents) {
      if (next.includes(parent)) continue;
      const free = next[column] === undefined ? column : next.indexOf(undefined);
      next[free < 0 ? next.length : free] = parent;
      if (next.length > most) return undefined;
    }
    const targets = parents.map((parent) => next.indexOf(parent));
    const straight = lanes.map((lane): string => (lane === undefined ? " " : "│"));
    gutters.push({
      above: straight.join(" ").trimEnd(),
      node: straight.toSpliced(column, 1, mark).join(" ").trimEnd(),
      bend: targets.some((target) => target !== column) ? bend(lanes, next, column, targets) : undefined,
    });
    lanes = next;
  }
  return gutters;
}

/** By whether the line goes on to the left and to the right: neither, right, left, both. */
const JOINTS = { through: "│├┤┼", ending: "│╰╯┴", starting: "│╭╮┬" };

function bend(before: Lanes, after: Lanes, column: number, targets: readonly number[]): string {
  const [first, last] = [Math.min(column, ...targets), Math.max(column, ...targets)];
  const cells = after.map((lane, at) => {
    const gap = at >= first && at < last ? "─" : " ";
    if (at !== column && !targets.includes(at)) return (lane === undefined ? gap : "│") + gap;
    const fromAbove = at === column || before[at] !== undefined;
    const joints = lane === undefined ? JOINTS.ending : fromAbove ? JOINTS.through : JOINTS.starting;
    return joints.charAt((at > first ? 2 : 0) + (at < last ? 1 : 0)) + gap;
  });
  return cells.join("").trimEnd();
}
