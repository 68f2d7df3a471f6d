import { type Command, defaulted, FORMATS, flagName, optional, type Param, type Params, toggle } from "./command.ts";
import * as kind from "./kinds.ts";

/** Each of them implies --trace. */
export const TRACE_FILTERS: Params = {
  traceMessage: optional(kind.listOf(kind.messageOrHook), "Trace only these messages"),
  traceProcess: optional(kind.listOf(kind.process), "Trace only what these send and receive"),
  traceHeartbeats: toggle("Trace routine heartbeats too"),
};

/** The flags of CommonOptions. */
export const COMMON_FLAGS: Params = {
  json: toggle("Print the result as one line of JSON"),
  output: defaulted({ ...kind.choice(...FORMATS), placeholder: "FORMAT" }, "table", `${FORMATS.join(", ")}; also -o`),
  quiet: toggle("Leave out what a step did and its tables; also -q"),
  trace: toggle("Show its messages, and what they change"),
  ...TRACE_FILTERS,
  limit: optional(kind.integer(1), "Show at most this many rows of a table"),
  noWait: toggle("Start the command and go on; `wait` collects its result"),
  app: optional(kind.app, "The application; the default is the latest"),
};

export const SHORT_FLAGS: Readonly<Record<string, string>> = { "-o": "--output", "-q": "--quiet" };

const valueOf = ({ kind: of, many }: Param): string => (of ? `${of.placeholder}${many ? "…" : ""}` : "");

const bracketed = (text: string, { required }: Param): string => (required ? text : `[${text}]`);

export const flagUsage = (key: string, param: Param): string => `${flagName(key)} ${valueOf(param)}`.trimEnd();

export function usageOf({ name, args = {}, flags = {} }: Command): string {
  return [
    name,
    ...Object.values(args).map((param) => bracketed(valueOf(param), param)),
    ...Object.entries(flags).map(([key, param]) => bracketed(flagUsage(key, param), param)),
  ].join(" ");
}

const docOf = ({ doc, fallback }: Param): string => (fallback === undefined ? doc : `${doc} (default: ${fallback})`);

export const describeFlags = (flags: Params) =>
  Object.entries(flags).map(([key, param]) => ({ name: flagUsage(key, param), doc: docOf(param) }));

export function describeCommand(command: Command) {
  const { name, summary, details, examples, args = {}, flags = {} } = command;
  const parameters = [
    ...Object.values(args).map((param) => ({ name: valueOf(param), doc: docOf(param) })),
    ...describeFlags(flags),
  ];
  return { command: name, summary, details: details ?? null, usage: usageOf(command), parameters, examples };
}
