interface Described {
  readonly summary: string;
  readonly details: string | null;
  readonly examples: readonly string[];
  readonly usage: string;
}

export const commandHelp = (
  { summary, details, examples, usage }: Described,
  parameters: readonly string[],
): string[] => [
  summary,
  ...(details ? [details] : []),
  "",
  "Examples:",
  ...examples.map((line) => `  ${line}`),
  "",
  `Usage: ${usage}`,
  ...(parameters.length > 0 ? ["", ...parameters] : []),
];

export const generalHelp = (commands: readonly string[], commonFlags: readonly string[]): string[] => [
  "Try:",
  "  register-executor e{1..3} --memory 8m",
  "  put-block rdd_1_{0..3} --size 3m --level MEMORY_ONLY_2",
  "  what-if kill-executor e1",
  ...commands,
  "",
  "Every command takes:",
  ...commonFlags,
  "",
  "For one command, with examples: help COMMAND",
];
