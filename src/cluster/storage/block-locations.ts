import { type BlockId, groupOf } from "../../protocol/block-id.ts";
import { type BlockManagerId, sameManager } from "../../protocol/block-manager-id.ts";
import { bucketMask, spread } from "../../protocol/jvm.ts";
import { getOrInsert } from "../../support/maps.ts";
import { Interned, type Section, sectionKind } from "../../support/snapshot.ts";

type Locations = readonly BlockManagerId[];
type Group = Map<BlockId, Locations>;

const locationTable = sectionKind<Group, { managers: BlockManagerId[]; rows: [BlockId, ...number[]][] }>("locations", {
  pack(group) {
    const managers = new Interned<BlockManagerId>();
    const indexOf = (id: BlockManagerId): number => managers.indexOf(id);
    const rows = Array.from(group, ([block, locations]): [BlockId, ...number[]] => [block, ...locations.map(indexOf)]);
    return { managers: managers.values, rows };
  },
  unpack({ managers, rows }) {
    const group: Group = new Map();
    for (const row of rows)
      group.set(
        row[0],
        row.slice(1).map((index) => managers[index as number] as BlockManagerId),
      );
    return group;
  },
  copy: (group) => new Map(group),
});

export type BlockLocationsState = Map<number, Section<Group>>;

const NOWHERE: Locations = [];

/** The driver's blockLocations, kept by RDD or broadcast. A list is replaced, never changed, so replies can share it. */
export class BlockLocations {
  /** Most blocks have one location, and share the list that holds only it. */
  private readonly alone = new WeakMap<BlockManagerId, Locations>();

  constructor(private readonly groups: BlockLocationsState) {}

  of(block: BlockId): Locations {
    return this.groups.get(groupOf(block))?.read.get(block) ?? NOWHERE;
  }

  groupIds(): number[] {
    return [...this.groups.keys()].sort((a, b) => a - b);
  }

  group(id: number): ReadonlyMap<BlockId, Locations> {
    return this.groups.get(id)?.read ?? new Map();
  }

  add(block: BlockId, at: BlockManagerId): void {
    const group = getOrInsert(this.groups, groupOf(block), () => locationTable(new Map())).write;
    const known = group.get(block);
    if (known === undefined) group.set(block, this.only(at));
    else if (!known.some((each) => sameManager(each, at))) group.set(block, inSetOrder([...known, at]));
  }

  /** Returns the locations that are left. */
  remove(block: BlockId, at: BlockManagerId): Locations {
    const groupId = groupOf(block);
    const group = this.groups.get(groupId)?.write;
    const left = group?.get(block)?.filter((each) => !sameManager(each, at)) ?? NOWHERE;
    if (left.length > 0) group?.set(block, left);
    else if (group?.delete(block) && group.size === 0) this.groups.delete(groupId);
    return left;
  }

  removeGroup(id: number): void {
    this.groups.delete(id);
  }

  private only(at: BlockManagerId): Locations {
    let locations = this.alone.get(at);
    if (locations === undefined) this.alone.set(at, (locations = [at]));
    return locations;
  }
}

/** The order of Scala's mutable.HashSet, from which Spark takes "the first" location and the survivor that replicates. */
function inSetOrder(locations: BlockManagerId[]): Locations {
  const mask = bucketMask(locations.length);
  const bucketOf = ({ hashCode }: BlockManagerId): number => spread(hashCode) & mask;
  return locations.sort((a, b) => bucketOf(a) - bucketOf(b) || spread(a.hashCode) - spread(b.hashCode));
}
