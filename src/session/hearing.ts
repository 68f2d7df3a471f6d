import type { ListenerEvent } from "../protocol/listener.ts";
import type { Emulator } from "./session.ts";

export interface Heard {
  /** How many steps of the history came before its own. */
  readonly step: number;
  readonly app: string;
  readonly event: ListenerEvent;
}

/** Adds what an emulator's drivers post to a list, and removes what it takes back. Returns how to stop. */
export function hearInto(heard: Heard[], emulator: Emulator): () => void {
  emulator.cluster.journal.onListenerEvent = (app, event) =>
    heard.push({ step: emulator.history.steps.length, app, event });
  emulator.onRewind = (steps) => {
    heard.length = heard.findLastIndex(({ step }) => step < steps) + 1;
  };
  return () => {
    emulator.cluster.journal.onListenerEvent = undefined;
    emulator.onRewind = undefined;
  };
}
