import type { Conf } from "../../protocol/settings.ts";
import { isDeserialized } from "../../protocol/storage-level.ts";
import type { Procedure } from "../../support/future.ts";
import type { BlockInfo } from "./block-table.ts";
import type { MemoryStore, Refusal } from "./memory-store.ts";
import { SizeTracker } from "./size-tracker.ts";

interface Reservation {
  /** All that the block then holds. */
  readonly bytes: number;
  /** The share of the block's records that have come by then. */
  readonly due: number;
}

type Gauge = Pick<SizeTracker, "estimate" | "earliestReaching">;

/** Serialized records are counted as they are written. */
const exactGauge = (size: number, records: number): Gauge => ({
  estimate: (seen) => Math.floor((size * seen) / records),
  earliestReaching: (bytes) => Math.floor((bytes * records) / size),
});

/** Spark looks at the size after records 1, 17, 33…, and once more at the end. */
function reservationsOf({ size, records, level }: BlockInfo, conf: Conf): Reservation[] {
  const { unrollCheckPeriod: period, unrollGrowthFactor } = conf;
  let reserved = conf.unrollThreshold;
  const reservations = [{ bytes: reserved, due: 0 }];
  if (records > 0 && size > 0) {
    const gauge = (isDeserialized(level) && SizeTracker.of(size, records)) || exactGauge(size, records);
    for (let seen = 1; seen <= records; ) {
      const estimate = gauge.estimate(seen);
      const grown = Math.floor(estimate * unrollGrowthFactor);
      if (estimate >= reserved && grown > reserved) {
        reserved = grown;
        reservations.push({ bytes: reserved, due: seen / records });
      }
      const reaching = estimate < reserved ? gauge.earliestReaching(reserved) : seen;
      seen += Math.max(1, Math.ceil((reaching - seen) / period)) * period;
    }
  }
  if (size > reserved) reservations.push({ bytes: size, due: 1 });
  return reservations;
}

/** The most that a block reserves while it is unrolled. */
export const peakReservation = (info: BlockInfo, conf: Conf): number =>
  info.records === 0
    ? Math.max(conf.unrollThreshold, info.size)
    : (reservationsOf(info, conf).at(-1) as Reservation).bytes;

/** MemoryStore.putIterator: reserves a little, then more as the records come. Evictions stay if a later step fails. */
export class Unrolling {
  private reserved = 0;
  private left: Reservation[];
  private refusal: Refusal | undefined = undefined;

  constructor(
    private readonly store: MemoryStore,
    private readonly info: BlockInfo,
    conf: Conf,
  ) {
    this.left = reservationsOf(info, conf);
  }

  /** The share of the records at which it next asks for memory. Undefined if it has enough, or has been refused. */
  get due(): number | undefined {
    return this.left[0]?.due;
  }

  /** Makes the next reservation. */
  *advance(): Procedure<void> {
    const { store, info, reserved } = this;
    const target = (this.left.shift() as Reservation).bytes;
    const bytes = target - reserved;
    if (store.take(info, bytes) || (yield* store.evictAndTake(info, bytes))) {
      this.reserved = target;
    } else {
      this.refusal = store.refusal(info, bytes, reserved);
      this.left = [];
    }
  }

  /** Takes the steps that are left, and turns the reservation into the block. If it is refused, the caller holds it. */
  *finish(): Procedure<Refusal | undefined> {
    try {
      while (this.left.length > 0) yield* this.advance();
    } catch (error) {
      this.abandon();
      throw error;
    }
    if (this.refusal === undefined) this.store.admit(this.info, this.reserved);
    return this.refusal;
  }

  abandon(): void {
    this.store.release(this.info.level, this.reserved);
  }
}
