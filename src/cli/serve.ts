// `blockctl serve`. It only ever reads the state file, and readers take no lock.
import { existsSync } from "node:fs";
import type { Cluster } from "../cluster/cluster.ts";
import { startServer } from "../io/rest/server.ts";
import type { ServeOptions } from "../io/rest/serving.ts";
import { printable } from "../support/text.ts";
import { reportFailure } from "./failure.ts";
import { formatOf } from "./format.ts";
import { type Invocation, stateFileOf } from "./invocation.ts";
import { RunningClock, TICK_MS } from "./running-clock.ts";

export interface ServeFlags extends ServeOptions {
  readonly speed?: number;
}

export async function runServe({ speed, ...address }: ServeFlags, invocation: Invocation): Promise<void> {
  const { options, out, err } = invocation;
  const state = stateFileOf(invocation);
  const clock = speed === undefined ? undefined : new RunningClock(speed);
  const current = (): Cluster => {
    const { cluster } = state.open();
    clock?.catchUp(cluster);
    // Opening may have left a note.
    err.flush();
    return cluster;
  };
  let reported: string | undefined;
  const onFailure = (error: unknown): void => {
    state.discard();
    // A client that polls meets the same failure again and again.
    if (String(error) !== reported) reportFailure(error, out, err);
    reported = String(error);
  };
  const tick = (): void => {
    try {
      current();
    } catch (error) {
      onFailure(error);
    }
  };

  // A state file that cannot be opened should stop the server before it starts.
  current();
  const server = await startServer(current, address, onFailure);
  const ticking = clock && setInterval(tick, TICK_MS);
  try {
    const stopped = new Promise((resolve) => process.once("SIGINT", resolve).once("SIGTERM", resolve));
    const path = printable(state.path);
    const pace = clock ? `, with a clock at ${speed} times real time` : "";
    if (formatOf(options) === "json") out.line(JSON.stringify({ url: server.url }));
    else out.line(`Serving ${path} at ${server.url}${pace}. Ctrl-C stops it.`);
    out.flush();
    if (!existsSync(state.path))
      err.line(`There is no ${path} yet, so the cluster is empty until a command saves one.`);
    if (!server.isLoopback) err.line("warning: Anyone who can reach this address can read the cluster.");
    err.flush();
    await stopped;
  } finally {
    clearInterval(ticking);
    await server.close();
  }
}
