import { parseScript } from "../../src/session/language/script.ts";
import { Emulator } from "../../src/session/session.ts";
import { traced } from "../../src/session/trace.ts";

function traceLast(lines, output) {
  const emulator = new Emulator();
  const calls = parseScript(lines.join("\n"), "");
  const last = calls.pop();
  for (const call of calls) emulator.execute(call);
  traced(emulator, last.options, output, () => emulator.execute(last));
}

/** The trace of the last of these lines, as --json gives it. */
export function recordsOf(...lines) {
  const records = [];
  traceLast(lines, { record: (record) => records.push(record), lines() {} });
  return records;
}

/** The trace of the last of these lines, as a person sees it. */
export function traceOf(...lines) {
  const texts = [];
  traceLast(lines, { lines: (more) => texts.push(...more.map(({ text }) => text)), note: (text) => texts.push(text) });
  return texts.join("\n");
}
