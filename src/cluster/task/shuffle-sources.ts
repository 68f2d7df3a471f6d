// What all the reducers of a shuffle need to know of one answer of the driver's, worked out once.

import { shuffleDataId } from "../../protocol/block-id.ts";
import { FALLBACK_ID, sameManager } from "../../protocol/block-manager-id.ts";
import type { MapOutputStatuses } from "../../protocol/lineage.ts";
import { groupBy } from "../../support/maps.ts";
import { sum } from "../../support/numbers.ts";
import type { Platform } from "../platform.ts";

export type Holder = MapOutputStatuses[number];

export const firstFileOf = (shuffleId: number, { mapIds }: Holder) => shuffleDataId(shuffleId, mapIds[0] as number);

const bytesOf = (holders: readonly Holder[]): number => sum(holders.map(({ size }) => size));

export class ShuffleSources {
  readonly outputs: number;
  readonly bytes: number;
  /** As in Spark, an empty output is never fetched, and so never missed. */
  readonly holders: readonly Holder[];
  private readonly byHost: Map<string, Holder[]>;
  private readonly usesFallback: boolean;
  /** When every holder was last found able to answer. Copies of a cluster can share an answer. */
  private checked: { network: Platform["network"]; upsets: number } | undefined = undefined;

  constructor(statuses: MapOutputStatuses) {
    this.outputs = sum(statuses.map(({ mapIds }) => mapIds.length));
    this.holders = statuses.filter(({ size }) => size > 0);
    this.bytes = bytesOf(this.holders);
    this.byHost = groupBy(this.holders, ({ location }) => location.host);
    this.usesFallback = this.holders.some(({ location }) => sameManager(location, FALLBACK_ID));
  }

  on(host: string): readonly Holder[] {
    return this.byHost.get(host) ?? [];
  }

  bytesOn(host: string): number {
    return bytesOf(this.on(host));
  }

  /** Whether each holder would answer a fetch in this instant, and nobody would see it asked. */
  wouldAllAnswer(platform: Platform, app: string, shuffleId: number): boolean {
    const { network, disks } = platform;
    if (!network.isCalm || network.lagUntil > network.now || network.conf.bandwidth > 0) return false;
    if (network.probe !== undefined || this.usesFallback) return false;
    const upsets = network.upsets + disks.upsets;
    if (this.checked?.network === network && this.checked.upsets === upsets) return true;
    if (!this.holders.every((holder) => platform.wouldServe(app, holder.location, firstFileOf(shuffleId, holder))))
      return false;
    this.checked = { network, upsets };
    return true;
  }
}

const KNOWN = new WeakMap<MapOutputStatuses, ShuffleSources>();

export function sourcesOf(statuses: MapOutputStatuses): ShuffleSources {
  const sources = KNOWN.get(statuses) ?? new ShuffleSources(statuses);
  KNOWN.set(statuses, sources);
  return sources;
}
