// Commands that choose how the lines after them are shown. They leave the cluster and its history alone.

import { type CommonOptions, defaulted, defineCommand } from "./define/command.ts";
import * as kind from "./define/kinds.ts";

const SWITCH = {
  details: "It lasts until the prompt is left or the script ends, and is never saved. In a shell, use the flag.",
  args: { state: defaulted(kind.choice("on", "off"), "on", "Whether to") },
  effect: "view",
  result: "transparent",
  inWhatIf: "refused",
} as const;

export const trace = defineCommand({
  ...SWITCH,
  name: "trace",
  summary: "Show the messages of every line from now on, as --trace and its filters do.",
  examples: ["trace on", "trace on --trace-message UpdateBlockInfo", "trace off"],
  // Each filter is named, set or not, so that none stays from before.
  forSitting({ state }, options) {
    const { traceMessage, traceProcess, traceHeartbeats }: CommonOptions = state === "on" ? options : {};
    return { trace: state === "on", traceMessage, traceProcess, traceHeartbeats };
  },
  run: ({ state }) => ({ trace: state === "on" }),
  show: (result) => [result.trace ? "Each line now shows its messages, until: trace off" : "The trace is off."],
});

export const quiet = defineCommand({
  ...SWITCH,
  name: "quiet",
  summary: "Leave out stories and their tables from now on, as --quiet does.",
  examples: ["quiet on", "quiet off"],
  forSitting: ({ state }) => ({ quiet: state === "on" }),
  run: ({ state }) => ({ quiet: state === "on" }),
  show: (result) => [
    result.quiet ? "Each line now shows only its answer, until: quiet off" : "Stories and tables are back.",
  ],
});
