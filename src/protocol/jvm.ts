// Replica placement follows from JVM hash codes, java.util.Random and the order of hash tables, and a block's size from
// the layout of objects, so these are exact.
import { compareText } from "../support/text.ts";

export function stringHash(text: string): number {
  let hash = 0;
  for (let i = 0; i < text.length; i++) hash = (Math.imul(hash, 31) + text.charCodeAt(i)) | 0;
  return hash;
}

const rotateLeft = (x: number, bits: number): number => (x << bits) | (x >>> (32 - bits));

function murmurMix(hash: number, data: number): number {
  const scrambled = Math.imul(rotateLeft(Math.imul(data, 0xcc9e2d51), 15), 0x1b873593);
  return (Math.imul(rotateLeft(hash ^ scrambled, 13), 5) + 0xe6546b64) | 0;
}

/** The hashCode of a Scala 2.13 case class, from the hashes of its name and its fields. */
export function caseClassHash(nameHash: number, ...fieldHashes: number[]): number {
  let hash = murmurMix(0xcafebabe, nameHash);
  for (const field of fieldHashes) hash = murmurMix(hash, field);
  hash ^= fieldHashes.length;
  hash = Math.imul(hash ^ (hash >>> 16), 0x85ebca6b);
  hash = Math.imul(hash ^ (hash >>> 13), 0xc2b2ae35);
  return hash ^ (hash >>> 16);
}

/** Both Java's and Scala's tables fold the high bits down before they pick a bucket. */
export const spread = (hash: number): number => hash ^ (hash >>> 16);

/** The bucket mask of a table that has grown to hold `size` entries. */
export function bucketMask(size: number): number {
  let buckets = 16;
  while (size > buckets * 0.75) buckets *= 2;
  return buckets - 1;
}

/** The order in which a java.util.HashMap with these keys visits its buckets; within one, by name. */
export function inHashOrder<Key extends string>(keys: Iterable<Key>, hashOf: (key: Key) => number): Key[] {
  const all = [...keys];
  const mask = bucketMask(all.length);
  return all
    .map((key) => ({ key, bucket: spread(hashOf(key)) & mask }))
    .sort((a, b) => a.bucket - b.bucket || compareText(a.key, b.key))
    .map(({ key }) => key);
}

const HALF = 2 ** 24;
const MULTIPLIER_HIGH = 0x5de;
const MULTIPLIER_LOW = 0xece66d;

/** java.util.Random. Its 48 bits of state are kept as two halves, whose products fit a double. */
export class JavaRandom {
  private high: number;
  private low: number;

  /** `seed` is a 32-bit integer. */
  constructor(seed: number) {
    this.high = ((seed >> 24) & (HALF - 1)) ^ MULTIPLIER_HIGH;
    this.low = (seed & (HALF - 1)) ^ MULTIPLIER_LOW;
  }

  nextInt(bound: number): number {
    let bits = this.next31();
    if ((bound & (bound - 1)) === 0) return Math.floor((bound * bits) / 2 ** 31);
    while (bits - (bits % bound) + bound - 1 >= 2 ** 31) bits = this.next31();
    return bits % bound;
  }

  /** scala.util.Random.shuffle, in place. */
  shuffle<T>(items: T[]): T[] {
    for (let n = items.length; n >= 2; n--) {
      const k = this.nextInt(n);
      [items[n - 1], items[k]] = [items[k] as T, items[n - 1] as T];
    }
    return items;
  }

  private next31(): number {
    const low = this.low * MULTIPLIER_LOW + 0xb;
    const carry = Math.floor(low / HALF);
    this.high = (Math.imul(this.high, MULTIPLIER_LOW) + Math.imul(this.low, MULTIPLIER_HIGH) + carry) & (HALF - 1);
    this.low = low - carry * HALF;
    return this.high * 128 + (this.low >>> 17);
  }
}

/** Draws for what Spark leaves to chance. Each purpose has its own stream, so no generator state needs saving. */
export const seededRandom = (seed: number, purpose: string): JavaRandom =>
  new JavaRandom(caseClassHash(stringHash(purpose), seed));

/** The JVM aligns every object to this, so only by chance is a serialized size a multiple of it too. */
export const OBJECT_ALIGNMENT = 8;
/** With compressed pointers, as on any heap under 32 GiB. */
export const POINTER_BYTES = 4;
/** A deserialized block is an array, which takes this much before its first record. */
export const ARRAY_HEADER_BYTES = 16;
