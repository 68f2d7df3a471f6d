import { usageError } from "../support/errors.ts";
import { didYouMean, quoted } from "../support/text.ts";

/** Spark's four flags in the low bits, and the replication above them. */
export type StorageLevel = number & { readonly brand: "StorageLevel" };

const DESERIALIZED = 1;
const OFF_HEAP = 2;
const MEMORY = 4;
const DISK = 8;
const FLAGS = 15;

const level = (flags: number, replication = 1): StorageLevel => (flags | (replication << 4)) as StorageLevel;

export const LEVELS = {
  NONE: level(0),
  DISK_ONLY: level(DISK),
  DISK_ONLY_2: level(DISK, 2),
  DISK_ONLY_3: level(DISK, 3),
  MEMORY_ONLY: level(MEMORY | DESERIALIZED),
  MEMORY_ONLY_2: level(MEMORY | DESERIALIZED, 2),
  MEMORY_ONLY_SER: level(MEMORY),
  MEMORY_ONLY_SER_2: level(MEMORY, 2),
  MEMORY_AND_DISK: level(DISK | MEMORY | DESERIALIZED),
  MEMORY_AND_DISK_2: level(DISK | MEMORY | DESERIALIZED, 2),
  MEMORY_AND_DISK_SER: level(DISK | MEMORY),
  MEMORY_AND_DISK_SER_2: level(DISK | MEMORY, 2),
  OFF_HEAP: level(DISK | MEMORY | OFF_HEAP),
} as const;

export function storageLevel(of: {
  disk: boolean;
  memory: boolean;
  offHeap: boolean;
  deserialized: boolean;
  replication: number;
}): StorageLevel {
  return level(
    (of.disk ? DISK : 0) |
      (of.memory ? MEMORY : 0) |
      (of.offHeap ? OFF_HEAP : 0) |
      (of.deserialized ? DESERIALIZED : 0),
    of.replication,
  );
}

const BY_NAME = new Map<string, StorageLevel>(Object.entries(LEVELS));

export function parseLevel(text: string): StorageLevel {
  const found =
    BY_NAME.get(text) ??
    BY_NAME.get(
      text
        .toUpperCase()
        .replace(/^STORAGELEVEL\./, "")
        .replaceAll("-", "_"),
    );
  if (found !== undefined) return found;
  throw usageError(
    `${quoted(text)} is not a storage level.${didYouMean(text, BY_NAME.keys()) || ` Choose from ${[...BY_NAME.keys()].join(", ")}.`}`,
    text,
  );
}

export const useDisk = (of: StorageLevel): boolean => (of & DISK) !== 0;
export const useMemory = (of: StorageLevel): boolean => (of & MEMORY) !== 0;
export const useOffHeap = (of: StorageLevel): boolean => (of & OFF_HEAP) !== 0;
export const isDeserialized = (of: StorageLevel): boolean => (of & DESERIALIZED) !== 0;
export const replicationOf = (of: StorageLevel): number => of >> 4;
export const withReplication = (of: StorageLevel, replication: number): StorageLevel => level(of & FLAGS, replication);

/** An invalid level in a report means that the block is gone. */
export const isValid = (of: StorageLevel): boolean => (of & (MEMORY | DISK)) !== 0 && replicationOf(of) > 0;

/** The level that a report carries: where the copy is now, not what was asked for. */
export function currentLevel(asked: StorageLevel, inMemory: boolean, onDisk: boolean): StorageLevel {
  const flags = (asked & OFF_HEAP) | (inMemory ? MEMORY | (asked & DESERIALIZED) : 0) | (onDisk ? DISK : 0);
  return level(flags, inMemory || onDisk ? replicationOf(asked) : 1);
}

const descriptions: string[] = [];

/** Spark's StorageLevel.description. */
export const describeLevel = (of: StorageLevel): string => (descriptions[of] ??= spellOut(of));

function spellOut(of: StorageLevel): string {
  const memory = useMemory(of) ? (useOffHeap(of) ? "Memory (off heap) " : "Memory ") : "";
  return `${useDisk(of) ? "Disk " : ""}${memory}${isDeserialized(of) ? "Deserialized" : "Serialized"} ${replicationOf(of)}x Replicated`;
}

const NAMES = new Map(Array.from(BY_NAME, ([name, each]) => [each, name]));

/** The name that users type, or the description of a level that has none. */
export const levelName = (of: StorageLevel): string => NAMES.get(of) ?? describeLevel(of);

const DESCRIPTION = /(?:Disk )?(?:Memory (?:\(off heap\) )?)?(?:Des|S)erialized \d+x Replicated/g;

/** A result's text for the screen: results keep Spark's descriptions, which programs rely on. */
export const withLevelNames = (text: string): string =>
  text.replace(DESCRIPTION, (found) => [...NAMES].find(([each]) => describeLevel(each) === found)?.[1] ?? found);

export interface BlockStatus {
  readonly storageLevel: StorageLevel;
  readonly memSize: number;
  readonly diskSize: number;
}

export const EMPTY_STATUS: BlockStatus = { storageLevel: LEVELS.NONE, memSize: 0, diskSize: 0 };
