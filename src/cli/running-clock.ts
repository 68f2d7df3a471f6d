import type { Cluster } from "../cluster/cluster.ts";

/** How often `catchUp` should be called, so that no request has much to wait for. */
export const TICK_MS = 100;

const MOST_WORK_MS = TICK_MS / 2;

/** Moves a cluster's clock with the wall's. If the emulator cannot keep up, the clock runs slower. */
export class RunningClock {
  private cluster: Cluster | undefined;
  private lastWallMs = 0;
  /** Where the cluster's clock should be, with the fraction of a millisecond that it does not show. */
  private dueMs = 0;

  constructor(
    private readonly speed: number,
    private readonly wallMs = (): number => performance.now(),
  ) {}

  /** A cluster that it has not seen before starts from its own time. */
  catchUp(cluster: Cluster): void {
    const { network } = cluster;
    const wallMs = this.wallMs();
    this.dueMs = cluster === this.cluster ? this.dueMs + (wallMs - this.lastWallMs) * this.speed : network.now;
    this.cluster = cluster;
    this.lastWallMs = wallMs;
    const target = Math.floor(this.dueMs);
    while (network.tick(target)) {
      if (this.wallMs() - wallMs < MOST_WORK_MS) continue;
      this.dueMs = network.now;
      return;
    }
    network.advanceTo(target);
  }
}
