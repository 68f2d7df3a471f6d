import { readdirSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { readText } from "../io/read-text.ts";
import { usageError } from "../support/errors.ts";
import { didYouMean, quoted } from "../support/text.ts";
import { aligned } from "../views/help.ts";
import { formatOf } from "./format.ts";
import type { Invocation } from "./invocation.ts";
import { paged } from "./pager.ts";
import { runScript } from "./run.ts";
import { wrap } from "./tables.ts";

// The bundle sits in dist/, beside examples/.
const folder = (): string => fileURLToPath(new URL("../examples/", import.meta.url));

export const exampleNames = (): string[] =>
  readdirSync(folder())
    .filter((file) => file.endsWith(".blk"))
    .map((file) => file.slice(0, -4))
    .sort();

/** `prefix` is what a command is typed after. */
export const runExamples = (
  wanted: string | undefined,
  print: boolean,
  invocation: Invocation,
  prefix = "blockctl ",
): Promise<number> => paged(invocation, () => showExamples(wanted, print, invocation, prefix));

async function showExamples(
  wanted: string | undefined,
  print: boolean,
  invocation: Invocation,
  prefix: string,
): Promise<number> {
  const { out, err, options } = invocation;
  const pathOf = (name: string): string => `${folder()}${name}.blk`;
  if (wanted === undefined) {
    const examples = exampleNames().map((name) => ({ name, doc: /^# (.*)/.exec(readText(pathOf(name)))?.[1] ?? "" }));
    if (formatOf(options) === "json") out.line(JSON.stringify({ line: 1, command: "examples", result: { examples } }));
    else for (const line of aligned(examples)) out.line(wrap(line, out.columns));
    out.flush();
    err.line(`Run one with: ${prefix}examples NAME`);
    return 0;
  }
  const name = wanted.replace(/\.blk$/, "");
  if (!exampleNames().includes(name))
    throw usageError(
      `There is no example ${quoted(name)}.${didYouMean(name, exampleNames()) || ` \`${prefix}examples\` lists them.`}`,
    );
  if (!print) return runScript(pathOf(name), {}, invocation);
  out.line(readText(pathOf(name)).trimEnd());
  return 0;
}
