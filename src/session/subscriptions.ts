// A program's listeners. They hear of a command once it has ended, so none can see or leave a cluster half changed.
import { usageError } from "../support/errors.ts";
import { type Heard, hearInto } from "./hearing.ts";
import type { Emulator } from "./session.ts";
import { type SparkEvent, sparkEventOf } from "./spark-events.ts";

interface Subscription {
  readonly listener: (event: SparkEvent) => void;
}

export class Subscriptions {
  private readonly active = new Set<Subscription>();
  /** What the command that is running has caused so far. */
  private readonly heard: Heard[] = [];
  /** Each event, with those who had subscribed when its command ended. */
  private readonly queue: { event: SparkEvent; audience: Subscription[] }[] = [];
  private isDelivering = false;

  constructor(private readonly emulator: Emulator) {}

  add(listener: Subscription["listener"]): () => void {
    if (typeof listener !== "function") throw usageError("subscribe needs a function.");
    const subscription = { listener };
    this.active.add(subscription);
    const stopHearing = hearInto(this.heard, this.emulator);
    return () => {
      this.active.delete(subscription);
      if (this.active.size === 0) stopHearing();
    };
  }

  /** If listeners throw, the first error is thrown once everyone has heard everything. */
  deliver(): void {
    const { emulator, queue } = this;
    const audience = [...this.active];
    for (const heard of this.heard.splice(0)) {
      const event = sparkEventOf(heard);
      if (event) queue.push({ event, audience });
    }
    // The events of a command that a listener runs wait their turn.
    if (this.isDelivering || queue.length === 0) return;
    const { last, revision } = emulator;
    const errors = this.drain();
    // `expect` goes on testing the caller's command, which is no longer the last of the history if a listener ran one.
    emulator.last = last && { ...last, repeatable: last.repeatable && revision === emulator.revision };
    if (errors.length > 0) throw errors[0];
  }

  private drain(): unknown[] {
    const errors: unknown[] = [];
    this.isDelivering = true;
    for (const { event, audience } of this.queue) {
      for (const subscription of audience) {
        try {
          if (this.active.has(subscription)) subscription.listener(event);
        } catch (error) {
          errors.push(error);
        }
      }
    }
    this.queue.length = 0;
    this.isDelivering = false;
    return errors;
  }
}
