// When a log's executors come and go in a replay. Each does so in step with the driver, and not at its logged time.

import { Alarm } from "../../cluster/rpc/alarm.ts";
import type { Network } from "../../cluster/rpc/network.ts";
import type { FleetStep } from "../../cluster/workload.ts";

/** The steps that follow one step of the driver's. */
interface Chain {
  readonly steps: FleetStep[];
  /** The logged and the replayed time of the step before the next. */
  loggedMs: number;
  replayedMs: number;
  /** Of the job that had started last. Infinite once it has ended. */
  endedTasks(): number;
  alarm: Alarm | undefined;
}

export class Timetable {
  private chains: Chain[] = [];

  constructor(
    private readonly network: Network,
    private readonly timed: boolean,
    private readonly take: (step: FleetStep) => void,
  ) {}

  /** Whether time alone will bring a step. */
  get isWaiting(): boolean {
    return this.chains.some(({ alarm }) => alarm !== undefined);
  }

  /** What is added next follows the present. */
  anchor(loggedMs: number, endedTasks: () => number): void {
    this.chains = this.chains.filter(({ steps }) => steps.length > 0);
    this.chains.push({ steps: [], loggedMs, replayedMs: this.network.now, endedTasks, alarm: undefined });
  }

  add(step: FleetStep): void {
    this.chains.at(-1)?.steps.push(step);
  }

  /** Takes the steps that are due. */
  poll(): void {
    for (const chain of this.chains) while (this.isDue(chain)) this.advance(chain);
  }

  /** Takes the next step early. Returns whether there was one. */
  hurry(): boolean {
    const chain = this.chains.find(({ steps }) => steps.length > 0);
    if (chain) this.advance(chain);
    return chain !== undefined;
  }

  private isDue(chain: Chain): boolean {
    const [next] = chain.steps;
    if (next === undefined) return false;
    // A loss is to strike the job that it did, however fast that now runs.
    const followsTasks = !this.timed || (next.step !== "add" && next.afterTasks !== null);
    if (followsTasks) return chain.endedTasks() >= (next.afterTasks ?? 0);
    const waitMs = chain.replayedMs + (next.atMs ?? 0) - chain.loggedMs - this.network.now;
    if (waitMs > 0) chain.alarm ??= new Alarm(this.network, undefined, waitMs);
    return chain.alarm?.done ?? true;
  }

  private advance(chain: Chain): void {
    const step = chain.steps.shift() as FleetStep;
    Object.assign(chain, { loggedMs: step.atMs ?? 0, replayedMs: this.network.now, alarm: undefined });
    this.take(step);
    this.network.settle();
  }
}
