// An application's chronicle, from wherever it can be had.

import type { Chronicle } from "../../cluster/chronicle.ts";
import type { Application, Cluster } from "../../cluster/cluster.ts";
import { isUnsized } from "../../cluster/provenance.ts";
import type { ListenerEvent } from "../../protocol/listener.ts";
import { Chronicler } from "../chronicler.ts";
import { loggedChronicle } from "../imported.ts";

/** Builds the cluster again from nothing, and shows it to `observe` after each command. */
export type Retrace = (observe: (cluster: Cluster, line: string) => void) => void;

export interface Past {
  readonly chronicle: Chronicle;
  /** The last position. It is 0 if only the present is known. */
  readonly end: number;
  /** What the positions count. Null if they are milliseconds. */
  readonly commands: readonly { readonly line: string; readonly endMs: number }[] | null;
}

export function pastOf(app: Application, retrace: Retrace): Past {
  const logged = loggedChronicle(app);
  if (logged) return { chronicle: logged, end: app.imported?.run.durationMs ?? 0, commands: null };
  const retraced = app.imported ? undefined : retracedPast(app.name, retrace);
  return retraced ?? { chronicle: beginAt(app, 0).chronicle, end: 0, commands: null };
}

/** A chronicle that opens with all that the driver now lists. */
function beginAt(app: Application, position: number): Chronicler {
  const chronicler = new Chronicler();
  chronicler.now = position;
  for (const [executorId, { id, maxOnHeapMem, maxOffHeapMem, blocks }] of app.driver.directory.infos) {
    chronicler.joined({ id: executorId, host: id.host, onHeap: maxOnHeapMem, offHeap: maxOffHeapMem });
    for (const [block, status] of blocks.read) {
      chronicler.updated({ executorId, block, ...status });
      if (isUnsized(app, block)) chronicler.chronicle.unsized.push(block);
    }
  }
  return chronicler;
}

type Heard = ListenerEvent | { readonly type: "evicted"; readonly time: number; readonly executorId: string };

/** Keeps what a command does at once apart from what the one before it did last. */
const LEAD = 0.1;

function retracedPast(name: string, retrace: Retrace): Past | undefined {
  const commands: { line: string; endMs: number }[] = [];
  const heard: Heard[] = [];
  let watched: { app: Application; chronicler: Chronicler } | undefined;
  retrace((cluster, line) => {
    const [startMs, endMs] = [commands.at(-1)?.endMs ?? 0, cluster.network.now];
    const position = commands.push({ line, endMs });
    const app = cluster.apps.get(name);
    const events = heard.splice(0);
    if (app && app !== watched?.app) {
      watched = { app, chronicler: beginAt(app, position) };
      app.driver.listenerBus.addListener((event) => heard.push(event));
      // To the driver, an eviction looks like any other removal.
      cluster.journal.tap = (what, executorId, of) => {
        if (what.type === "evicted" && of === name)
          heard.push({ type: "evicted", time: cluster.network.now, executorId });
      };
    } else if (watched)
      for (const event of events) {
        const shareLeft = endMs > startMs ? Math.min(1, (endMs - event.time) / (endMs - startMs)) : 0;
        watched.chronicler.now = position - (1 - LEAD) * shareLeft;
        tell(watched.chronicler, event);
      }
  });
  return watched && { chronicle: watched.chronicler.chronicle, end: commands.length, commands };
}

function tell(chronicler: Chronicler, event: Heard): void {
  if (event.type === "BlockUpdated") chronicler.updated(event);
  else if (event.type === "evicted") chronicler.evicted(event.executorId);
  else if (event.type === "UnpersistRDD") chronicler.unpersisted(event.rddId);
  else if (event.type === "JobStart") chronicler.jobStarted(event.jobId);
  else if (event.type === "JobEnd") chronicler.jobEnded(event.jobId, !event.succeeded);
  else if (event.type === "ExecutorRemoved") chronicler.left(event.executorId, event.reason);
  else if (event.type === "BlockManagerRemoved") chronicler.left(event.executorId, null);
  else if (event.type === "BlockManagerAdded") {
    const { executorId: id, host, maxOnHeapMem: onHeap, maxOffHeapMem: offHeap } = event;
    chronicler.joined({ id, host, onHeap, offHeap });
  }
}
