import { basename } from "node:path";
import { folderOfOutput, writeOutput } from "../io/write-output.ts";
import { explore } from "../session/explore.ts";
import { readScript } from "../session/language/script.ts";
import { hasAssertion } from "../session/language/traits.ts";
import { Filler, readVariables } from "../session/language/variables.ts";
import { joinWords } from "../session/language/words.ts";
import { headway } from "../support/progress.ts";
import { count, printable } from "../support/text.ts";
import { formatDuration } from "../support/units.ts";
import { describeFailure } from "./failure.ts";
import { errorJson, formatOf } from "./format.ts";
import type { Invocation, Shard } from "./invocation.ts";
import { attended, load } from "./progress.ts";

export interface ExploreOptions {
  readonly seeds: number;
  readonly maxLag: number;
  readonly shard?: Shard;
  readonly out?: string;
  readonly force?: boolean;
  readonly var?: readonly string[];
}

function* seedsOf({ seeds, shard }: ExploreOptions): Iterable<number> {
  for (let seed = shard?.index ?? 1; seed <= seeds; seed += shard?.count ?? 1) {
    headway("Trying seeds", seed - 1, seeds);
    yield seed;
  }
}

export async function runExplore(file: string, options: ExploreOptions, invocation: Invocation): Promise<number> {
  const { out } = invocation;
  const calls = readScript(file, new Filler(readVariables(options.var)));
  for (const call of calls) await load(call, invocation.err);
  const { tried, finding } = attended(invocation.err, () =>
    explore(calls, seedsOf(options), options.maxLag, folderOfOutput(options.out)),
  );
  const path = options.out ?? `${basename(file).replace(/\.blk$/i, "")}.seed-${finding?.seed}.blk`;
  if (finding) writeOutput(path, finding.script, options.force ?? false);
  if (formatOf(invocation.options) === "json") {
    const found = finding && {
      seed: finding.seed,
      failure: errorJson(finding.error),
      lags: finding.lags,
      file: path,
      script: finding.script,
    };
    out.line(
      JSON.stringify({ line: 1, command: "explore", result: { found: finding !== undefined, seeds: tried, ...found } }),
    );
  } else if (finding) {
    out.line(
      `Seed ${finding.seed} breaks the script. Of the ${count(finding.lateMessages, "message")} that it makes late, this is enough:`,
    );
    for (const line of [...finding.lags.map((lag) => `  ${lag}`), "", ...describeFailure(finding.error, out), ""])
      out.line(line);
    out.line(printable(`Wrote ${path}. To watch it fail: blockctl run ${joinWords([path])} --trace`));
  } else out.line(`No failure in ${count(tried, "seed")}, with messages up to ${formatDuration(options.maxLag)} late.`);
  if (!calls.some(hasAssertion))
    invocation.err.line("The script has no expect and no !, so only a failing command can break it.");
  return finding ? 1 : 0;
}
