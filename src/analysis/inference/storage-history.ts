import type { Eviction } from "../../cluster/cluster-image.ts";
import type { StorageSample } from "../../cluster/provenance.ts";

const MOST_SAMPLES = 200;
const KEPT_EVICTIONS = 500;

/** Memory use over time and the latest evictions, in bounded space however long the log is. */
export class StorageHistory {
  samples: StorageSample[] = [];
  evictionCount = 0;
  private readonly evictions: Eviction[] = [];
  private sampleGapMs = 1;

  get latestEvictions(): Eviction[] {
    return this.evictions.slice(-KEPT_EVICTIONS);
  }

  evicted(eviction: Eviction): void {
    this.evictionCount++;
    if (this.evictions.push(eviction) > 2 * KEPT_EVICTIONS) this.evictions.splice(0, KEPT_EVICTIONS);
  }

  isSampleDue(now: number): boolean {
    return now - (this.samples.at(-1)?.timeMs ?? -Infinity) >= this.sampleGapMs;
  }

  /** One that comes too soon replaces the last, since its figures may be the ones that stand for a long time. */
  sample(now: number, used: StorageSample["used"]): void {
    const timeMs = this.isSampleDue(now) ? now : (this.samples.pop()?.timeMs ?? 0);
    if (this.samples.push({ timeMs, used }) < MOST_SAMPLES) return;
    this.samples = this.samples.filter((_, index) => index % 2 === 1);
    this.sampleGapMs = now / (MOST_SAMPLES / 2);
  }
}
