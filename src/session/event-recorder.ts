// Keeps the listener events of a script's applications, for their event logs.

import { retellAsLog } from "../analysis/retelling.ts";
import { describeRdd, identityOf, type Log } from "../analysis/spark-ui.ts";
import type { Application } from "../cluster/cluster.ts";
import type { ListenerEvent } from "../protocol/listener.ts";
import { groupBy } from "../support/maps.ts";
import { type Heard, hearInto } from "./hearing.ts";
import type { Emulator } from "./session.ts";

export class EventRecorder {
  private readonly heard: Heard[] = [];

  constructor(private readonly emulator: Emulator) {
    hearInto(this.heard, emulator);
  }

  /** One for each application of the cluster as it is now. */
  logs(): Log[] {
    const { cluster } = this.emulator;
    const byApp = groupBy(this.heard, ({ app }) => app);
    return [...cluster.apps.values()].flatMap((app) => {
      const own = (byApp.get(app.name) ?? []).map(({ event }) => event);
      // After a `reset`, a name is used again.
      const start = own.findLastIndex(({ type }) => type === "ApplicationStart");
      if (app.driver.awaitsLaunch) return [];
      const events = [...(app.imported ? retellAsLog(app) : own.slice(start)), ...ending(app)];
      return { identity: identityOf(cluster, app), events, describeRdd: (rdd) => describeRdd(app, rdd) };
    });
  }
}

/** The end of a script stops an idle application, as the end of a program does. A killed driver writes no end. */
function ending({ driver }: Application): ListenerEvent[] {
  const isIdle = driver.env.alive && driver.dag.jobs.length === 0;
  return isIdle ? [{ type: "ApplicationEnd", time: driver.env.network.now }] : [];
}
