// What a replay needs of a log beyond its steps, from what the other passes have found.

import type { Conditions, Guesses, Pressure } from "../../cluster/conditions.ts";
import { isRdd, ownerOf } from "../../protocol/block-id.ts";
import { LEVELS, useDisk, useMemory } from "../../protocol/storage-level.ts";
import { isBefore } from "../../protocol/versions.ts";
import { getOrInsert } from "../../support/maps.ts";
import { sum } from "../../support/numbers.ts";
import type { Inferred } from "./infer.ts";
import { isGoneBy } from "./milestones.ts";

export function findConditions(inferred: Inferred, steps: number, isComplete: boolean): Conditions {
  const { status, settings, conf, tasks, costs } = inferred;
  return {
    settings: new Map(settings),
    pace: inferred.overheads.pace,
    legacyMode:
      status.memorySettings.legacyMode && (status.state.sparkVersion === null || isBefore(conf.sparkVersion, "3.0")),
    steps,
    paging: costs.paging,
    homes: homesOf(inferred),
    sampledStorageBytes: tasks.works.reduce((most, { clues }) => Math.max(most, clues?.storageMemory ?? 0), 0),
    pressure: pressureOf(inferred, isComplete),
    guesses: guessesOf(inferred),
  };
}

function homesOf({ reads }: Inferred): Conditions["homes"] {
  const homes: Conditions["homes"] = new Map();
  for (const { work, computes } of reads.uses)
    for (const { rdd, partition } of computes)
      getOrInsert(homes, rdd.id, () => Array<string | null>(rdd.partitions).fill(null))[partition] ??= work.executor.id;
  return homes;
}

function pressureOf({ status, tasks, reads }: Inferred, isComplete: boolean): Pressure {
  let recomputedPartitions = 0;
  for (const { work, computedBefore } of reads.uses)
    for (const holder of computedBefore) if (!isGoneBy(work.seq, holder)) recomputedPartitions++;
  const canSpill = (id: number): boolean => {
    const level = reads.cached.get(id)?.level ?? LEVELS.NONE;
    return useMemory(level) && useDisk(level);
  };
  const spilled = new Set<string>();
  for (const { block, storageLevel } of status.blocks.updates)
    if (isRdd(block) && useDisk(storageLevel) && canSpill(ownerOf(block))) spilled.add(block);
  return {
    recomputedPartitions,
    spilledBlocks: spilled.size + reads.book.straightToDisk.size,
    taskSpillBytes: sum(tasks.works.map(({ spilledBytes }) => spilledBytes)),
    // A block that was evicted to disk is read at the size that it had in memory, so only a block update shows it.
    isComplete: isComplete && (status.blocks.hasUpdates || ![...reads.cached.keys()].some(canSpill)),
  };
}

function guessesOf({ reads, estimates, times }: Inferred): Guesses {
  const counts = { bySiblings: 0, byDisk: 0, unfounded: 0 };
  for (const { id, level } of reads.cached.values()) {
    if (!useMemory(level ?? LEVELS.NONE)) continue;
    for (const partition of times.computedPartitions(id)) {
      const guess = estimates.get(id)?.guesses[partition];
      if (guess) counts[guess]++;
    }
  }
  return counts;
}
