import type { Listener } from "../../cluster/listener-bus.ts";
import type { ListenerEvent } from "../../protocol/listener.ts";
import { metric } from "../fields.ts";
import type { Clock } from "./json.ts";

/** These can come before ApplicationStart, though their timestamps are later than its own. */
const EARLY = new Set<ListenerEvent["type"]>(["LogStart", "EnvironmentUpdate", "ExecutorAdded", "BlockManagerAdded"]);

/** Turns a log's timestamps into times since the application started. */
export class LogClock {
  private first = Infinity;
  private latest = 0;
  /** Null while early events are held back, under their own timestamps. */
  private start: number | null = null;
  private readonly held: ListenerEvent[] = [];

  constructor(private readonly listener: Listener) {}

  readonly read: Clock = (value) => {
    const timestamp = metric(value);
    if (timestamp > 0) this.first = Math.min(this.first, timestamp);
    this.latest = Math.max(this.latest, timestamp);
    return Math.max(0, (timestamp || this.latest) - (this.start ?? 0));
  };

  pass(event: ListenerEvent): void {
    if (this.start !== null) return this.listener(event);
    this.held.push(event);
    if (!EARLY.has(event.type) && this.first < Infinity) this.flush();
  }

  /** Call at the end too, for a log that never gets as far as ApplicationStart. */
  flush(): void {
    this.start ??= Math.min(this.first, this.latest);
    const { start } = this;
    const since = (timestamp: number): number => Math.max(0, timestamp - start);
    for (const event of this.held.splice(0)) {
      const time = since(event.time);
      this.listener(
        "task" in event
          ? { ...event, time, task: { ...event.task, launchTime: since(event.task.launchTime) } }
          : { ...event, time },
      );
    }
  }
}
