// The pages of help. The first one fits two screens of 80 by 24, with what matters most on the first.

export interface Entry {
  readonly name: string;
  readonly doc: string;
}

interface Topic {
  readonly name: string;
  readonly title: string;
  readonly commands: readonly { readonly name: string; readonly summary: string }[];
}

interface Described {
  readonly summary: string;
  readonly details: string | null;
  readonly examples: readonly string[];
  readonly usage: string;
  readonly parameters: readonly Entry[];
}

/** The subjects of `help` that are neither a command nor a topic. */
export const HELP_PAGES = ["all", "flags", "prompt"];

export function aligned(entries: readonly Entry[]): string[] {
  const width = Math.max(...entries.map(({ name }) => name.length));
  return entries.map(({ name, doc }) => `  ${name.padEnd(width)}  ${doc}`);
}

const listed = (docs: Readonly<Record<string, string>>): string[] =>
  aligned(Object.entries(docs).map(([name, doc]) => ({ name, doc })));

const FOREMOST = {
  advise: "Say what to change in a real run, from its event log",
  import: "Load a real application, to ask about it",
  replay: "Predict its run time and cost under other settings",
  fit: "Find how much memory its cache needs",
  "what-if": "Try a loss on a copy, and say what it costs",
  why: "Tell how a block, an executor or a job came to be so",
  "register-executor": "Start executors, which register with the driver",
  "put-block": "Store blocks, report them and replicate them",
  "remove-block": "Remove blocks from every holder",
  "kill-executor": "Lose executors, and see what follows",
  blocks: "List each copy of each block",
  executors: "List the executors, with their remaining memory",
  trace: "Show each step's messages; for one line, add --trace",
  explain: "Describe one of Spark's messages or classes",
  undo: "Take back the last change",
};

const FIRST_STEPS = [
  "examples tour",
  "register-executor e{1..3} --memory 8m",
  "put-block rdd_1_{0..3} --size 3m --level MEMORY_ONLY_2",
];

const TOPICS_PER_LINE = 6;

/** `prefix` is what a command is typed after. */
function overview(topics: readonly Topic[], prefix: string): string[] {
  const names = topics.map(({ name }) => name);
  return [
    "Try:",
    ...FIRST_STEPS.map((line) => `  ${prefix}${line}`),
    "",
    "Main commands:",
    ...listed(FOREMOST),
    "",
    `The rest are under topics, as in \`${prefix}help faults\`:`,
    ...[names.slice(0, TOPICS_PER_LINE), names.slice(TOPICS_PER_LINE)].map((line) => `  ${line.join(", ")}`),
    "",
    ...listed({
      [`${prefix}help COMMAND`]: "One command, with examples",
      [`${prefix}help all`]: "Every command",
      [`${prefix}help flags`]: "The flags that all take, such as --json and --trace",
      [`${prefix}help prompt`]: "The prompt's keys and words",
    }),
  ];
}

export const promptOverview = (topics: readonly Topic[]): string[] => overview(topics, "");

/** `own` are the program's commands that work on no saved cluster. */
export const programOverview = (topics: readonly Topic[], own: readonly Entry[]): string[] => [
  ...overview(topics, "blockctl "),
  "",
  ...listOwn(own),
  "",
  "Usage: blockctl [--state FILE] [FLAGS] [COMMAND…]",
  "Alone, it opens a prompt; with piped input, it runs that as a script.",
];

export const listOwn = (own: readonly Entry[]): string[] => ["Only from a shell:", ...aligned(own)];

export const listTopics = (topics: readonly Topic[]): string[] =>
  topics.flatMap(({ title, commands }) => [
    "",
    `${title}:`,
    ...aligned(commands.map(({ name, summary }) => ({ name, doc: summary }))),
  ]);

export const flagsHelp = (flags: readonly Entry[]): string[] => ["Every command takes:", ...aligned(flags)];

export const commandHelp = ({ summary, details, examples, usage, parameters }: Described): string[] => [
  summary,
  ...(details ? [details] : []),
  "",
  "Examples:",
  ...examples.map((line) => `  ${line}`),
  "",
  `Usage: ${usage}`,
  ...(parameters.length > 0 ? ["", ...aligned(parameters)] : []),
];

export const promptHelp = (): string[] => [
  "Keys:",
  ...listed({
    Tab: "Complete a word from any part of it; twice lists the choices",
    "Up, Down": "Earlier lines",
    "Ctrl-R": "Search them; again for an older one, Ctrl-G to give up",
    "Ctrl-C": "Abandon the line, or stop the command",
    "Ctrl-D": "Leave",
  }),
  "",
  "Words:",
  ...listed({
    "?": "The same as help; also after a command, as in: put-block ?",
    "examples [NAME]": "List the bundled scripts, or run one on a cluster of its own",
    clear: "Clear the screen, as Ctrl-L does",
    quit: "Leave; the cluster is saved after every command",
  }),
  "",
  "Before the prompt stand the clock, the faults in force, and trace or quiet.",
];
