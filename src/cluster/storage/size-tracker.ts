// What Spark believes a half-unrolled block of objects to weigh. It samples the vector that holds them, empty slots
// and all, so it is often some percent out, and that decides where each later reservation falls.
import { ARRAY_HEADER_BYTES, JavaRandom, OBJECT_ALIGNMENT, POINTER_BYTES } from "../../protocol/jvm.ts";

/** No estimate is more than this many times the size at which its block is stored. */
export const MOST_OVERESTIMATE = 2;

const FIRST_CAPACITY = 64;
const MOST_CAPACITY = 2 ** 30;
const SAMPLE_GROWTH_RATE = 1.1;

/** SizeEstimator measures a longer array by two draws of this many slots, always with the same seed. */
const LONGEST_MEASURED = 400;
const DRAW_SIZE = 100;
const DRAW_SEED = 42;

const VECTOR_BYTES = 232;
const SAMPLE_BYTES = 32;

/** One measurement of the vector, which comes to `fixedBytes` and `counted` times a record's size. */
interface Sample {
  readonly records: number;
  readonly fixedBytes: number;
  readonly counted: number;
  /** The sample before, unless the vector has grown since. */
  readonly previous: Sample | undefined;
}

/** They are the same for every block, so they are worked out once, as far as any block has needed. */
const samples: Sample[] = [];
let sampledCapacity = 0;

function drawSlots(capacity: number): number[] {
  const random = new JavaRandom(DRAW_SEED);
  const slots = new Set<number>();
  while (slots.size < 2 * DRAW_SIZE) slots.add(random.nextInt(capacity));
  return [...slots];
}

/** SizeEstimator.visitArray: how many records it takes an array to hold. The emptier draw stands for all the rest. */
function countedIn(capacity: number, records: number, slots: readonly number[]): number {
  if (capacity <= LONGEST_MEASURED) return records;
  const hits = [slots.slice(0, DRAW_SIZE), slots.slice(DRAW_SIZE)].map(
    (draw) => draw.filter((slot) => slot < records).length,
  );
  return Math.max(...hits) + Math.min(...hits) * (Math.floor(capacity / DRAW_SIZE) - 1);
}

/** SizeTracker starts afresh each time that the vector doubles, and samples ever more rarely. */
function sampleNextCapacity(): void {
  const start = sampledCapacity;
  const capacity = Math.max(FIRST_CAPACITY, 2 * start);
  const slots = capacity > LONGEST_MEASURED ? drawSlots(capacity) : [];
  const emptyBytes = VECTOR_BYTES + ARRAY_HEADER_BYTES + POINTER_BYTES * capacity;
  let previous: Sample | undefined;
  for (let updates = 1; start + updates - 1 <= capacity; updates = Math.ceil(updates * SAMPLE_GROWTH_RATE)) {
    const records = start + updates - 1;
    const fixedBytes = emptyBytes + SAMPLE_BYTES * Math.min(updates - 1, 2);
    previous = { records, fixedBytes, counted: countedIn(capacity, records, slots), previous };
    // The first is taken as a record comes in, and is replaced before anyone looks.
    if (updates > 1) samples.push(previous);
  }
  sampledCapacity = capacity;
}

/** Spark's SizeTrackingVector, as it fills with equal records. */
export class SizeTracker {
  private index = 0;

  private constructor(private readonly recordBytes: number) {}

  /** For a block that is stored at this size. Undefined if no array of objects could be. */
  static of(size: number, records: number): SizeTracker | undefined {
    const recordsBytes =
      size - ARRAY_HEADER_BYTES - Math.ceil((POINTER_BYTES * records) / OBJECT_ALIGNMENT) * OBJECT_ALIGNMENT;
    if (recordsBytes <= 0 || records > MOST_CAPACITY) return undefined;
    while (sampledCapacity <= records && sampledCapacity < MOST_CAPACITY) sampleNextCapacity();
    const counted = records > LONGEST_MEASURED ? records - (records % DRAW_SIZE) : records;
    return new SizeTracker(recordsBytes / counted);
  }

  /** SizeTracker.estimateSize: the latest sample, and on at the rate of the last two. `seen` never falls. */
  estimate(seen: number): number {
    while ((samples[this.index + 1]?.records ?? Infinity) <= seen) this.index++;
    const latest = samples[this.index] as Sample;
    return Math.floor(this.bytesOf(latest) + this.bytesPerRecord(latest) * (seen - latest.records));
  }

  /** After an estimate that fell short of `bytes`, a count of records below which no other can reach that. */
  earliestReaching(bytes: number): number {
    const latest = samples[this.index] as Sample;
    const reaching = latest.records + Math.floor((bytes - this.bytesOf(latest)) / this.bytesPerRecord(latest));
    return Math.min(reaching, samples[this.index + 1]?.records ?? Infinity);
  }

  private bytesOf({ fixedBytes, counted }: Sample): number {
    return fixedBytes + counted * this.recordBytes;
  }

  private bytesPerRecord(sample: Sample): number {
    const previous = sample.previous as Sample;
    return Math.max(0, (this.bytesOf(sample) - this.bytesOf(previous)) / (sample.records - previous.records));
  }
}
