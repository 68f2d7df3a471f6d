import type { ListenerEvent } from "../protocol/listener.ts";

export type Listener = (event: ListenerEvent) => void;

/** Spark's LiveListenerBus. Listeners hear an event at once, in the order in which they were added. */
export class ListenerBus {
  private readonly listeners: Listener[] = [];

  addListener(listener: Listener): void {
    this.listeners.push(listener);
  }

  post(event: ListenerEvent): void {
    for (const listener of this.listeners) listener(event);
  }
}
