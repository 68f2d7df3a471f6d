import type { Call } from "../commands/define/command.ts";
import { needsLoading, preload } from "../session/language/script.ts";
import type { Stream } from "./stream.ts";

/** A quick import shows no bar at all. */
const QUIET_MS = 300;

/** Does a call's slow input, with a progress bar on a terminal. */
export async function load(call: Call, err: Stream): Promise<void> {
  if (!needsLoading(call)) return;
  if (!err.isTerminal) return preload(call);
  const { SingleBar } = (await import("cli-progress")).default;
  const bar = new SingleBar({
    format: "Reading {bar} {percentage}%",
    barCompleteChar: "█",
    barIncompleteChar: "·",
    clearOnComplete: true,
    linewrap: true,
  });
  const began = performance.now();
  const update = (done: number, total: number): void => {
    if (bar.isActive) bar.setTotal(total);
    else if (performance.now() - began > QUIET_MS) bar.start(total, done);
    if (bar.isActive) bar.update(done);
  };
  try {
    await preload(call, { update });
  } finally {
    bar.stop();
  }
}
