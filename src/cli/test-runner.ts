import { existsSync, readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import type { Call } from "../commands/define/command.ts";
import { fileFailure } from "../io/files.ts";
import { readText } from "../io/read-text.ts";
import { checkReplaceable, SIGNATURE, writeOutput } from "../io/write-output.ts";
import { readScript } from "../session/language/script.ts";
import { combinationsOf, Filler, readLists } from "../session/language/variables.ts";
import { Emulator } from "../session/session.ts";
import { BlockctlError, fileError, usageError } from "../support/errors.ts";
import { compareNatural, count, printable } from "../support/text.ts";
import { describeFailure } from "./failure.ts";
import { errorJson, formatOf } from "./format.ts";
import type { Invocation, Shard } from "./invocation.ts";
import { Presenter } from "./presenter.ts";
import { runCalls } from "./run.ts";
import { type Stream, Transcript } from "./stream.ts";

export interface TestOptions {
  readonly junit?: string;
  readonly shard?: Shard;
  readonly update?: boolean;
  readonly force?: boolean;
  readonly var?: readonly string[];
}

/** A section of a script, which begins at a `## name` comment. */
export interface TestCase {
  readonly name: string;
  status: "passed" | "failed" | "skipped";
}

/** One run of a script. */
interface Run {
  readonly file: string;
  /** With its values, if they vary. */
  readonly name: string;
  /** Those that it uses and that have several values. A single one is not shown, since it may be a secret. */
  readonly varying: readonly (readonly [name: string, value: string])[];
  readonly calls: readonly Call[] | BlockctlError;
}

export interface TestedFile {
  readonly name: string;
  readonly cases: TestCase[];
  readonly expectations: number;
  readonly seconds: number;
  readonly error: BlockctlError | undefined;
}

function scriptsIn(path: string): string[] {
  try {
    if (!statSync(path).isDirectory()) return [path];
    const entries = readdirSync(path, { withFileTypes: true }).filter(
      ({ name }) => !name.startsWith(".") && name !== "node_modules",
    );
    return entries
      .flatMap((entry) => {
        if (entry.isDirectory()) return scriptsIn(join(path, entry.name));
        return /\.blk$/i.test(entry.name) ? join(path, entry.name) : [];
      })
      .sort(compareNatural);
  } catch (error) {
    throw error instanceof BlockctlError ? error : fileFailure("read", path, error);
  }
}

function transcriptOf({ file, varying }: Run): string {
  const values = varying.map(([name, value]) => `.${name}=${encodeURIComponent(value)}`);
  return `${file.replace(/\.blk$/i, "")}${values.join("")}.out`;
}

function read(file: string, filler: Filler): Run["calls"] {
  try {
    return readScript(file, filler);
  } catch (error) {
    if (error instanceof BlockctlError) return error;
    throw error;
  }
}

/** A script runs once for each combination of the variables that it uses. */
function* runsOf(files: readonly string[], { shard, var: assignments }: TestOptions): Iterable<Run> {
  const lists = readLists(assignments);
  const combinations = combinationsOf(lists);
  const names = new Set<string>();
  for (const [index, file] of files.entries()) {
    if (shard && index % shard.count !== shard.index - 1) continue;
    for (const variables of combinations) {
      const filler = new Filler(variables);
      const calls = read(file, filler);
      const varying = [...variables].filter(([name]) => filler.used.has(name) && lists.get(name)?.length !== 1);
      const name = varying.length > 0 ? `${file} [${varying.map((pair) => pair.join("=")).join(" ")}]` : file;
      if (!names.has(name)) yield { file, name, varying, calls };
      names.add(name);
    }
  }
}

/** A command, and how long the transcript was when it began. */
interface Mark {
  readonly source: string;
  readonly offset: number;
}

function compareTranscript(path: string, actual: string, marks: readonly Mark[]): void {
  const lines = (text: string): string[] =>
    text
      .trimEnd()
      .split(/\r?\n/)
      .map((line) => line.trimEnd());
  const [saved, now] = [lines(readText(path)), lines(actual)];
  const at = Array.from({ length: Math.max(saved.length, now.length) }).findIndex(
    (_, index) => saved[index] !== now[index],
  );
  if (at < 0) return;
  const endOfSame = actual.split("\n", at).join("\n").length + 1;
  const command = marks.findLast(({ offset }) => offset <= endOfSame)?.source.trim();
  const details = [
    ...(command ? [`After: ${command}`] : []),
    `- ${saved[at] ?? "(the end)"}`,
    `+ ${now[at] ?? "(the end)"}`,
    "If the new output is right, run again with --update.",
  ];
  throw new BlockctlError("expectation-failed", `The output differs from ${path} at line ${at + 1}.`, { details });
}

/** A line that only sources an empty script does not. */
const doesSomething = ({ command, args }: Call): boolean =>
  command.nesting !== "lines" || (command.nested?.(args as never) ?? []).some(doesSomething);

async function testFile(run: Run, err: Stream, { update, force = false }: TestOptions): Promise<TestedFile> {
  const { file, name, calls } = run;
  const began = performance.now();
  const cases: TestCase[] = [];
  const starts = new Map<Call, TestCase>();
  let current: TestCase | undefined;
  let expectations = 0;
  let error: BlockctlError | undefined;
  try {
    if (calls instanceof BlockctlError) throw calls;
    if (!calls.some(doesSomething)) throw usageError(`${file} has no commands, so it tests nothing.`);
    for (const call of calls) {
      const heading = call.comments?.findLast((comment) => /^## \S/.test(comment));
      if (heading === undefined && cases.length > 0) continue;
      const section: TestCase = { name: heading?.slice(3) ?? name, status: "skipped" };
      cases.push(section);
      starts.set(call, section);
    }
    const emulator = new Emulator();
    const transcript = update || existsSync(transcriptOf(run)) ? new Transcript() : undefined;
    transcript?.line(`# ${SIGNATURE} test --update.`);
    emulator.observer = transcript && new Presenter(transcript, transcript, {}, true);
    const marks: Mark[] = [];
    await runCalls(calls, err, (call) => {
      if (transcript) marks.push({ source: call.source, offset: transcript.text.length });
      current = starts.get(call) ?? (current as TestCase);
      emulator.execute(call);
      current.status = "passed";
      if (call.command.asserts) expectations++;
    });
    current = undefined;
    if (transcript && update) writeOutput(transcriptOf(run), transcript.text, force);
    else if (transcript) compareTranscript(transcriptOf(run), transcript.text, marks);
  } catch (caught) {
    if (!(caught instanceof BlockctlError) || caught.code === "interrupted") throw caught;
    error = caught;
    if (current) current.status = "failed";
    else cases.push({ name: cases.length === 0 ? name : transcriptOf(run), status: "failed" });
  }
  return { name, cases, expectations, error, seconds: (performance.now() - began) / 1000 };
}

const recordOf = ({ file, varying }: Run, { error, expectations }: TestedFile): object => ({
  file,
  variables: varying.length > 0 ? Object.fromEntries(varying) : undefined,
  passed: !error,
  expectations,
  line: error?.place?.line,
  error: error && errorJson(error),
});

function describeResult({ name, error, expectations }: TestedFile, out: Stream): string[] {
  const { red, green, dim } = out.paint;
  if (error) return [`${red("FAIL")} ${printable(name)}`, ...describeFailure(error, out).map((line) => `     ${line}`)];
  return [`${green("ok")}   ${printable(name)} ${dim(`(${count(expectations, "expectation")})`)}`];
}

export async function runTests(
  paths: readonly string[],
  options: TestOptions,
  invocation: Invocation,
): Promise<number> {
  const { out } = invocation;
  const { junit, force = false } = options;
  const all = [...new Set(paths.flatMap(scriptsIn))];
  if (all.length === 0) throw fileError(`There is no .blk script in ${paths.join(", ")}.`);
  if (junit !== undefined) checkReplaceable(junit, force);
  const asJson = formatOf(invocation.options) === "json";
  const results: TestedFile[] = [];
  for (const run of runsOf(all, options)) {
    const result = await testFile(run, invocation.err, options);
    results.push(result);
    if (asJson) out.line(JSON.stringify(recordOf(run, result)));
    else if (result.error || !invocation.options.quiet) for (const line of describeResult(result, out)) out.line(line);
    if (out.isTerminal) out.flush();
  }
  const failed = results.filter(({ error }) => error).length;
  out.line(
    asJson
      ? JSON.stringify({ command: "test", result: { passed: results.length - failed, failed } })
      : `${results.length - failed} passed, ${failed} failed`,
  );
  if (junit !== undefined) writeOutput(junit, (await import("./junit.ts")).junitXml(results), force);
  return results.reduce((worst, { error }) => Math.max(worst, error?.exitCode ?? 0), 0);
}
