// The driver's tables hold a stand-in for the size of an imported block that the log does not give. It is never shown.
import type { Application } from "../cluster/cluster.ts";
import { isUnsized } from "../cluster/provenance.ts";
import {
  isInstance,
  isMap,
  nameOf,
  type PathPart,
  type TableChange,
  type TableValue,
} from "../cluster/rpc/table-changes.ts";
import { isBlockId } from "../protocol/block-id.ts";
import type { BlockStatus } from "../protocol/storage-level.ts";
import { hasUnsizedBlocks, statusOf } from "./evidence.ts";

/** The value at a path, with null for each unknown size, and for the remaining memory of the executors in doubt. */
export function asKnown(
  app: Application,
  path: readonly PathPart[],
  value: TableValue,
  inDoubt: (executor: string) => boolean,
): TableValue {
  const name = nameOf(path.at(-1));
  if (name === "_remainingMem") return inDoubt(nameOf(path[1])) ? null : value;
  if (name === "memSize" || name === "diskSize") return namesUnsized(app, path.at(-2)) ? null : value;
  if (isMap(value))
    return new Map(Array.from(value, ([key, each]) => [key, asKnown(app, [...path, { key }], each, inDoubt)]));
  if (!isInstance(value)) return value;
  if ("storageLevel" in value && isBlockId(name)) {
    const { level, memory, disk } = statusOf(app, name, value as unknown as BlockStatus);
    return { storageLevel: level, memSize: memory, diskSize: disk };
  }
  return Object.fromEntries(
    Object.entries(value).map(([field, each]) => [field, asKnown(app, [...path, field], each, inDoubt)]),
  );
}

function namesUnsized(app: Application, part: PathPart | undefined): boolean {
  const name = nameOf(part);
  return isBlockId(name) && isUnsized(app, name);
}

/** An unsized block may have been anywhere when the change was made, so every executor's memory is in doubt. */
export function knownChanges(app: Application | undefined, changes: TableChange[]): TableChange[] {
  if (app === undefined || !hasUnsizedBlocks(app)) return changes;
  return changes.map(({ path, before, after }) => {
    const known = (value: TableValue | undefined) =>
      value === undefined ? value : asKnown(app, path, value, () => true);
    return { path, before: known(before), after: known(after) };
  });
}
