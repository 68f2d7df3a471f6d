// Hosts that their provider takes back, each at a random time.

import type { Application, Cluster } from "../../cluster/cluster.ts";
import { Alarm } from "../../cluster/rpc/alarm.ts";
import { seededRandom } from "../../protocol/jvm.ts";
import { HOUR } from "../../support/units.ts";
import { ASSUMED_BANDWIDTH } from "../drain.ts";
import type { Spot } from "./variant.ts";

const STEPS = 2 ** 30 - 1;

export class SpotMarket {
  reclaims = 0;
  private readonly rented = new Set<string>();
  private readonly reclaimed = new Set<string>();

  constructor(
    private readonly cluster: Cluster,
    private readonly app: Application,
    private readonly spot: Spot,
  ) {
    app.driver.listenerBus.addListener((event) => {
      if (event.type === "ExecutorAdded" && event.host !== null) this.rent(event.host);
    });
  }

  private rent(host: string): void {
    if (this.rented.has(host)) return;
    this.rented.add(host);
    // A host that comes back after a reclaim counts again, and so draws another life.
    const number = this.rented.size + this.reclaimed.size;
    const draw = seededRandom(this.app.conf.seed, `the life of host ${number}`).nextInt(STEPS) / STEPS;
    this.after((-Math.log(1 - draw) / this.spot.perHour) * HOUR, () => this.giveNotice(host));
  }

  private giveNotice(host: string): void {
    const { cluster, app, spot } = this;
    const tenants = [...app.executors.values()].filter(({ env }) => env.host === host);
    this.reclaims += Number(tenants.length > 0);
    if (spot.noticeMs > 0) {
      for (const { env } of tenants) env.limitBandwidth(ASSUMED_BANDWIDTH);
      app.driver.backend.decommission(tenants.map(({ id }) => id));
    }
    this.after(spot.noticeMs, () => {
      cluster.killHosts(new Set([host]), "was reclaimed");
      this.rented.delete(host);
      this.reclaimed.add(host);
    });
  }

  private after(delayMs: number, wake: () => void): void {
    new Alarm(this.cluster.network, undefined, Math.round(delayMs)).whenDone({ wake });
  }
}
