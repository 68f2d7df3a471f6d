// Reruns a script under seeded lags, and reduces a failure to the few lags that cause it.
import type { Envelope } from "../cluster/rpc/envelope.ts";
import type { Call } from "../commands/define/command.ts";
import { SIGNATURE, sealed } from "../io/write-output.ts";
import { seededRandom } from "../protocol/jvm.ts";
import { BlockctlError } from "../support/errors.ts";
import { relocated } from "./language/script.ts";
import { nestedCalls } from "./language/traits.ts";
import { Emulator } from "./session.ts";

/** Some races need one late message among punctual ones, and others need many. Seeds take these shares in turn. */
const LATE_PERCENT = [5, 20, 50];

/** One late message, named as the `lag` command would name it. */
interface Lag {
  /** The command during which it is sent. */
  readonly index: number;
  readonly filter: string;
  readonly skip: number;
  readonly ms: number;
}

interface Failure {
  readonly index: number;
  readonly error: BlockctlError;
}

export interface Finding {
  readonly seed: number;
  readonly error: BlockctlError;
  /** How many messages the seed made late, and the `lag` lines that are enough. */
  readonly lateMessages: number;
  readonly lags: string[];
  readonly script: string;
}

type Jitter = (envelope: Envelope, index: number) => number;

function run(calls: readonly Call[], jitter?: Jitter): Failure | undefined {
  const emulator = new Emulator();
  let index = 0;
  emulator.cluster.network.jitter = jitter && ((envelope) => jitter(envelope, index));
  try {
    for (; index < calls.length; index++) emulator.execute(calls[index] as Call);
  } catch (error) {
    if (error instanceof BlockctlError) return { index, error };
    throw error;
  }
  return undefined;
}

function seeded(seed: number, maxLagMs: number): Jitter {
  const random = seededRandom(seed, "explore");
  const percent = LATE_PERCENT[seed % LATE_PERCENT.length] as number;
  return () => (random.nextInt(100) < percent ? 1 + random.nextInt(maxLagMs) : 0);
}

/** Gives each message a name that holds from one run to the next. */
function named(decide: (lag: Omit<Lag, "ms">, envelope: Envelope) => number): Jitter {
  const seen = new Map<string, number>();
  return (envelope, index) => {
    const filter = `${envelope.name}${envelope.isAnswer ? " --reply" : ""} --from ${envelope.from.node} --to ${envelope.env.node}`;
    const skip = seen.get(`${index} ${filter}`) ?? 0;
    seen.set(`${index} ${filter}`, skip + 1);
    return decide({ index, filter, skip }, envelope);
  };
}

const keyOf = ({ index, filter, skip }: Omit<Lag, "ms">): string => `${index} ${filter} ${skip}`;

function only(lags: readonly Lag[]): Jitter {
  const byKey = new Map(lags.map((lag) => [keyOf(lag), lag.ms]));
  return named((lag) => byKey.get(keyOf(lag)) ?? 0);
}

/** Drops ever smaller runs of lags for as long as the same line fails, then shortens those that are left. */
function shrink(lags: readonly Lag[], fails: (lags: readonly Lag[]) => boolean): readonly Lag[] {
  let kept = lags;
  const dropRuns = (size: number): boolean => {
    const before = kept.length;
    for (let start = 0; start < kept.length; ) {
      const fewer = kept.toSpliced(start, size);
      if (fails(fewer)) kept = fewer;
      else start += size;
    }
    return kept.length < before;
  };
  for (let size = Math.ceil(kept.length / 2); size > 1; size = Math.ceil(size / 2)) dropRuns(size);
  // Dropping one lag can make an earlier one needless.
  while (dropRuns(1));
  for (const [index, lag] of kept.entries())
    if (fails(kept.with(index, { ...lag, ms: 1 }))) kept = kept.with(index, { ...lag, ms: 1 });
  return kept;
}

const lagLine = ({ ms, filter, skip }: Lag): string =>
  `lag ${ms}ms ${filter}${skip > 0 ? ` --skip ${skip}` : ""} --times 1`;

function reduce(calls: readonly Call[], seed: number, maxLagMs: number, failure: Failure, folder: string): Finding {
  const lags: Lag[] = [];
  const draw = seeded(seed, maxLagMs);
  run(
    calls,
    named((lag, envelope) => {
      const ms = draw(envelope, lag.index);
      if (ms > 0) lags.push({ ...lag, ms });
      return ms;
    }),
  );
  const kept = shrink(lags, (fewer) => run(calls, only(fewer))?.index === failure.index);
  const lines = calls
    .slice(0, failure.index + 1)
    .flatMap((call, index) => [
      ...(call.comments ?? []),
      ...kept.filter((lag) => lag.index === index).map(lagLine),
      relocated(call.text, folder),
    ]);
  const script = [
    `# ${SIGNATURE} explore, from seed ${seed}. The lag lines make the last line fail.`,
    ...lines,
    "",
  ].join("\n");
  return {
    seed,
    error: run(calls, only(kept))?.error ?? failure.error,
    lateMessages: lags.length,
    lags: kept.map(lagLine),
    script: sealed(script),
  };
}

/** Sourced scripts are written out, so that the result runs from any folder. */
const flatten = (calls: readonly Call[]): Call[] =>
  calls.flatMap((call) => (call.command.nesting === "lines" ? flatten(nestedCalls(call)) : call));

/** Throws if the script fails with no lag at all. `folder` is where the script of a finding will be kept. */
export function explore(
  script: readonly Call[],
  seeds: Iterable<number>,
  maxLagMs: number,
  folder = ".",
): { tried: number; finding: Finding | undefined } {
  const calls = flatten(script);
  const plain = run(calls);
  if (plain) {
    plain.error.details.push("It fails with no message late, so there is nothing to explore.");
    throw plain.error;
  }
  let tried = 0;
  for (const seed of seeds) {
    tried++;
    const failure = run(calls, seeded(seed, maxLagMs));
    if (failure) return { tried, finding: reduce(calls, seed, maxLagMs, failure, folder) };
  }
  return { tried, finding: undefined };
}
