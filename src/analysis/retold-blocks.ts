// The block updates of an imported log, made again from its chronicle.

import type { Chronicle, Life, Stay } from "../cluster/chronicle.ts";
import type { Application } from "../cluster/cluster.ts";
import { isRdd, ownerOf, partitionOf } from "../protocol/block-id.ts";
import type { ListenerEvent } from "../protocol/listener.ts";
import { currentLevel, EMPTY_STATUS, isValid, LEVELS } from "../protocol/storage-level.ts";
import { rowAt } from "../status/columns.ts";
import { groupBy, pushTo } from "../support/maps.ts";

type Update = ListenerEvent<"BlockUpdated">;

export type BlockChange = Update | ListenerEvent<"UnpersistRDD">;

/** What happened to cached partitions up to `untilMs`, in order. Those that went with their executor need no word. */
export function blockChanges(app: Application, chronicle: Chronicle, untilMs: number): BlockChange[] {
  const stays = chronicle.stays.block.flatMap((block, row) => (isRdd(block) ? rowAt(chronicle.stays, row) : []));
  const evictions = new Set(chronicle.evictions.at.map((at, row) => `${chronicle.evictions.life[row]} ${at}`));
  const unpersisted = new Set(app.workload.read.flatMap((step) => (step.step === "unpersist" ? step.rdd : [])));
  const changes: BlockChange[] = [];
  for (const [rddId, ofRdd] of groupBy(stays, ({ block }) => ownerOf(block))) {
    const asked = app.driver.status.stages.rdds.get(rddId)?.level ?? LEVELS.MEMORY_AND_DISK;
    const unpersists = unpersisted.has(rddId) ? timesEmptied(ofRdd, chronicle).filter((time) => time <= untilMs) : [];
    for (const time of unpersists) changes.push({ type: "UnpersistRDD", time, rddId, blocks: null });
    for (const ofCopy of groupBy(ofRdd, ({ life, block }) => `${life} ${block}`).values()) {
      const { life, block } = ofCopy[0] as Stay;
      const { executor: executorId, to: leftMs } = chronicle.lives[life] as Life;
      for (const time of new Set(ofCopy.flatMap(({ from, to }) => [from, to ?? Infinity]))) {
        if (time > untilMs || time === leftMs || unpersists.includes(time)) continue;
        const held = ofCopy.filter(({ from, to }) => from <= time && time < (to ?? Infinity));
        const [memory, disk] = [held.find(({ onDisk }) => !onDisk), held.find(({ onDisk }) => onDisk)];
        // The report of an eviction keeps the old size, which is how a reader tells it from a removal.
        const evicted = evictions.has(`${life} ${time}`)
          ? ofCopy.find(({ onDisk, to }) => !onDisk && to === time)
          : undefined;
        const storageLevel = currentLevel(asked, memory !== undefined, disk !== undefined);
        const sizes = { memSize: (memory ?? evicted)?.bytes ?? 0, diskSize: disk?.bytes ?? 0 };
        changes.push({ type: "BlockUpdated", time, executorId, block, storageLevel, ...sizes });
      }
    }
  }
  // Room is made before it is taken.
  const stores = (change: BlockChange): number => Number("block" in change && isValid(change.storageLevel));
  return changes.sort((a, b) => a.time - b.time || stores(a) - stores(b));
}

/** When the last copies of an RDD went, other than with an executor. Its stays are in the order in which they began. */
function timesEmptied(stays: readonly Stay[], { lives }: Chronicle): number[] {
  const removals = new Set(stays.filter(({ life, to }) => to !== lives[life]?.to).map(({ to }) => to));
  let heldUntil = 0;
  return stays.flatMap(({ to }, index) => {
    heldUntil = Math.max(heldUntil, to ?? Infinity);
    return removals.has(heldUntil) && heldUntil < (stays[index + 1]?.from ?? Infinity) ? heldUntil : [];
  });
}

/** A change has the time of the event before it. Where that is also when its task ends, it goes first. */
export function* interleaved(history: readonly ListenerEvent[], changes: readonly BlockChange[]) {
  const byTask = new Map<string, number[]>();
  for (const [index, change] of changes.entries())
    if ("block" in change) pushTo(byTask, `${change.executorId} ${partitionOf(change.block)}`, index);
  let [next, clock] = [0, 0];
  for (const event of history) {
    clock = Math.max(clock, event.time);
    const own = event.type === "TaskEnd" ? byTask.get(`${event.task.executorId} ${event.task.partition}`) : undefined;
    const lastOwn = own?.findLast((index) => (changes[index] as BlockChange).time <= clock) ?? -1;
    for (let change; (change = changes[next]) && (change.time < clock || next <= lastOwn); next++) yield change;
    yield event;
  }
  yield* changes.slice(next);
}

/** An update for each copy that the driver lists now. */
export function* listedAsUpdates({ driver }: Application, time: number): Iterable<Update> {
  for (const [executorId, { blocks }] of driver.directory.infos)
    for (const [block, status] of blocks.read) yield { type: "BlockUpdated", time, executorId, block, ...status };
}

/** The updates that lead from `changes` to what the driver lists now. */
export function remainingUpdates(app: Application, changes: readonly BlockChange[], time: number): Update[] {
  const keyOf = ({ executorId, block }: Pick<Update, "executorId" | "block">): string => `${executorId} ${block}`;
  const unpersistedMs = new Map<number, number>();
  for (const change of changes) if (change.type === "UnpersistRDD") unpersistedMs.set(change.rddId, change.time);
  const told = new Map<string, Update>();
  for (const change of changes)
    if (change.type === "BlockUpdated" && change.time > (unpersistedMs.get(ownerOf(change.block)) ?? -1))
      told.set(keyOf(change), change);
  const updates: Update[] = [];
  for (const update of listedAsUpdates(app, time)) {
    const last = told.get(keyOf(update));
    told.delete(keyOf(update));
    if (!last || !isSameCopy(last, update)) updates.push(update);
  }
  for (const last of told.values())
    if (isValid(last.storageLevel) && app.driver.directory.infos.has(last.executorId))
      updates.push({ ...last, time, ...EMPTY_STATUS });
  return updates;
}

/** A size in memory says nothing of a block that is only on disk. */
const isSameCopy = (a: Update, b: Update): boolean =>
  a.storageLevel === b.storageLevel && a.diskSize === b.diskSize && (a.memSize === b.memSize || b.memSize === 0);
