import { type Future, type Procedure, RpcFailure } from "../../support/future.ts";
import { Alarm } from "../rpc/alarm.ts";
import type { RpcEnv } from "../rpc/rpc-env.ts";
import { TURN } from "../rpc/turn.ts";

/** Something that asks for memory as a task's work goes on. */
export interface Growth {
  /** The share of the work at which it next asks. Undefined if it does not. */
  readonly due: number | undefined;
  advance(): Procedure<void>;
}

/** Lets every task of this instant start, end, or take its next step. */
export const awaitOtherTasks = (env: RpcEnv): Future<void> => new Alarm(env.network, env, 0, TURN.memory);

function earliest(growths: readonly Growth[]): Growth | undefined {
  let first: Growth | undefined;
  for (const growth of growths) if ((growth.due ?? Infinity) < (first?.due ?? Infinity)) first = growth;
  return first;
}

/** The passing of one task's time, which a kill cuts short. */
export class TaskClock {
  killedBecause: string | undefined = undefined;
  private nap: Future<void> | undefined = undefined;

  constructor(private readonly env: RpcEnv) {}

  /** Works for a time, and stops wherever something grows. Even in no time, tasks take these steps in turn. */
  *work(timeMs: number, growths: readonly Growth[]): Procedure<void> {
    let share = 0;
    let spentMs = 0;
    for (;;) {
      this.throwIfKilled();
      const growth = earliest(growths);
      const due = growth?.due ?? 1;
      if (due > share) {
        const untilMs = due === 1 ? timeMs : Math.floor(timeMs * due);
        yield* (this.nap = untilMs > spentMs ? this.env.sleep(untilMs - spentMs) : awaitOtherTasks(this.env));
        this.throwIfKilled();
        share = due;
        spentMs = untilMs;
      }
      if (growth === undefined) return;
      yield* growth.advance();
    }
  }

  /** Spark does not interrupt the thread, so a task that waits for a lock, a retry or memory notices only afterwards. */
  kill(reason: string): void {
    this.killedBecause = reason;
    this.nap?.resolve();
  }

  throwIfKilled(): void {
    if (this.killedBecause !== undefined) throw new RpcFailure("refused", `it was killed: ${this.killedBecause}`);
  }
}
