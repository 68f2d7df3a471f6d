import { usageError } from "../support/errors.ts";
import { quoted } from "../support/text.ts";
import { caseClassHash, stringHash } from "./jvm.ts";

/** A block's name in Spark's spelling. As a string it is its own map key, JSON value and saved form. */
export type BlockId = string & { readonly brand: "BlockId" };

const N = "(?:0|[1-9]\\d{0,8})";
/** A receiver numbers its blocks by the time, in milliseconds. */
const LONG = "(?:0|[1-9]\\d{0,17})";
const BLOCK_ID = new RegExp(
  `^(?:rdd_${N}_${N}|broadcast_${N}(?:_[A-Za-z0-9]{1,64})?|shuffle_${N}_${N}_${N}(?:\\.data|\\.index)?|input-${N}-${LONG})$`,
);

export const isBlockId = (text: string): text is BlockId => BLOCK_ID.test(text);

export function parseBlockId(text: string): BlockId {
  if (isBlockId(text)) return text;
  // Spark reads the numbers, so rdd_1_07 from a padded range is rdd_1_7.
  const unpadded = text.replace(/([_-])0+(?=\d)/g, "$1");
  if (isBlockId(unpadded)) return unpadded;
  throw usageError(
    `${quoted(text)} is not a block id. Write one like rdd_1_0, broadcast_0_piece0, shuffle_0_3_0 or input-0-7.`,
    text,
  );
}

export const rddBlockId = (rddId: number, partition: number): BlockId => `rdd_${rddId}_${partition}` as BlockId;

export const broadcastPieceId = (broadcastId: number, piece: number): BlockId =>
  `broadcast_${broadcastId}_piece${piece}` as BlockId;

/** A map task's output goes by the name of its data file. */
export const shuffleDataId = (shuffleId: number, mapId: number): BlockId =>
  `shuffle_${shuffleId}_${mapId}_0.data` as BlockId;

export const shuffleIndexId = (shuffleId: number, mapId: number): BlockId =>
  `shuffle_${shuffleId}_${mapId}_0.index` as BlockId;

export const isRdd = (id: BlockId): boolean => id.charCodeAt(0) === 114;

export const isBroadcast = (id: BlockId): boolean => id.charCodeAt(0) === 98;

export const isShuffle = (id: BlockId): boolean => id.charCodeAt(0) === 115;

/** What a streaming receiver has stored. It belongs to no RDD, so nothing can compute it again. */
export const isStream = (id: BlockId): boolean => id.charCodeAt(0) === 105;

function numberAt(id: BlockId, start: number): number {
  let value = 0;
  for (let at = start; at < id.length; at++) {
    const digit = id.charCodeAt(at) - 48;
    if (digit < 0 || digit > 9) break;
    value = value * 10 + digit;
  }
  return value;
}

/** The id of the RDD, broadcast, shuffle or stream that the block belongs to. */
export const ownerOf = (id: BlockId): number => numberAt(id, isRdd(id) ? 4 : id.indexOf(isStream(id) ? "-" : "_") + 1);

/** The partition of an RDD block, or the map id of a shuffle block. */
export const partitionOf = (id: BlockId): number => numberAt(id, id.indexOf("_", isRdd(id) ? 4 : 8) + 1);

/** Below that of any broadcast. */
export const STREAM_GROUP = -2_000_000_000;

/** One number for all blocks of an RDD (its id) or of a broadcast (negative), which are removed together. */
export function groupOf(id: BlockId): number {
  if (isRdd(id)) return numberAt(id, 4);
  return isStream(id) ? STREAM_GROUP : broadcastGroup(ownerOf(id));
}

export const broadcastGroup = (broadcastId: number): number => -1 - broadcastId;

const RDD_BLOCK_ID = stringHash("RDDBlockId");

/** Of a Long that is not negative. */
const longHash = (value: bigint): number => Number(BigInt.asIntN(32, value ^ (value >> 32n)));

/** BlockId.hashCode, which seeds the choice of peers. */
export function blockHash(id: BlockId): number {
  if (isRdd(id)) return caseClassHash(RDD_BLOCK_ID, ownerOf(id), partitionOf(id));
  if (isStream(id))
    return caseClassHash(stringHash("StreamBlockId"), ownerOf(id), longHash(BigInt(id.split("-")[2] as string)));
  return caseClassHash(stringHash("BroadcastBlockId"), ownerOf(id), stringHash(id.split("_")[2] ?? ""));
}
