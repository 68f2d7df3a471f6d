// Writes the command, message and setting references into docs/, or into the folder given. It needs a current build.
import { execFileSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { build } from "esbuild";
import { resultFields } from "./result-fields.mjs";

const ROOT = join(import.meta.dirname, "..");

const blockctl = (...args) =>
  execFileSync(process.execPath, [join(ROOT, "bin", "blockctl.js"), ...args], {
    encoding: "utf8",
    env: { COLUMNS: "100" },
  });
const resultOf = (command) => JSON.parse(blockctl(command, "--json")).result;

/** The tables that no command prints whole. Node 20 cannot import TypeScript, so they are bundled first. */
async function loadTables() {
  const contents = `
    export { COMMON_FLAGS, describeFlags } from "./src/commands/define/usage.ts";
    export { SETTINGS } from "./src/protocol/settings.ts";
    export { OLD_BEHAVIOURS } from "./src/protocol/versions.ts";`;
  const { outputFiles } = await build({
    stdin: { contents, resolveDir: ROOT },
    bundle: true,
    format: "esm",
    write: false,
  });
  return import(`data:text/javascript,${encodeURIComponent(outputFiles[0].text)}`);
}

const code = (text) => `\`${text}\``;
const link = (name) => `[${code(name)}](#${name === "!" ? "-command" : name})`;
const fenced = (text) => `\`\`\`text\n${text.trimEnd()}\n\`\`\``;
const row = (cells) => `| ${cells.map((cell) => cell.replaceAll("|", "\\|")).join(" | ")} |`;
const table = (head, rows) => [head, head.map(() => "---"), ...rows].map(row).join("\n");
const distinct = (items, key) => [...new Set(items.map((item) => item[key]))];
const parameterTable = (parameters) =>
  table(
    ["Argument", "Meaning"],
    parameters.map(({ name, doc }) => [code(name), doc]),
  );

const page = (title, ...parts) =>
  `${[`# ${title}`, "<!-- Written by `npm run docs` from the tables in src. Change those, not this file. -->", ...parts]
    .filter(Boolean)
    .join("\n\n")}\n`;

const RESULTS = resultFields();

const field = ({ name, isOptional, kinds }) => `${code(name + (isOptional ? "?" : ""))} (${kinds.join(" or ")})`;

/** By its text, the command and path where an object was first described. */
const described = new Map();

/** A long object is described once, with all that is inside it. */
function resultList(command) {
  const objects = RESULTS.get(command);
  const items = [];
  let referred;
  for (const { path, fields } of objects) {
    if (referred !== undefined && path.startsWith(referred)) continue;
    const text = fields.map(field).join(", ");
    const first = described.get(text);
    if (first === undefined && fields.length > 4) described.set(text, { command, path });
    if (first) referred = path && `${path}.`;
    const elsewhere = first && `as ${first.path ? `in ${code(first.path)} of` : "that of"} ${link(first.command)}`;
    items.push(`- ${path ? `In ${code(path)}` : "Result"}: ${elsewhere ?? text}`);
  }
  return items.join("\n");
}

const commandSection = ({ command, summary, details, usage, parameters, examples }) => [
  `### ${command === "!" ? "! COMMAND" : command}`,
  [summary, details].filter(Boolean).join(" "),
  `Usage: ${code(usage)}`,
  parameters.length > 0 && parameterTable(parameters),
  usage !== examples.join() && fenced(examples.join("\n")),
  resultList(command),
];

function commandsPage({ COMMON_FLAGS, describeFlags }) {
  const { commands } = resultOf("help");
  const topics = distinct(commands, "topic").map((title) => [title, commands.filter(({ topic }) => topic === title)]);
  const own = /^Only from a shell:\n([^]*?)\n\n/m.exec(blockctl("help"))[1].match(/(?<=^ {2})[a-z]+/gm);
  return page(
    "Commands",
    "`blockctl help COMMAND` prints the same text. The examples assume one of the clusters in [examples/setup](../examples/setup).",
    "Each command lists the fields of its result, which `--json` prints, `expect` tests and the library returns. " +
      "**They are stable:** a release may add fields, but renames, removes or redefines one only with an upgrade step " +
      "in the [changelog](../CHANGELOG.md). Sizes are bytes, times are milliseconds, what cannot be known is null, and " +
      "a field with `?` may be absent. The wording of a text is not stable.",
    table(
      ["Topic", "Commands"],
      [
        ...topics.map(([title, members]) => [title, members.map(({ command }) => link(command)).join(", ")]),
        ["Only from a shell", own.map(link).join(", ")],
      ],
    ),
    "## Flags of every cluster command",
    parameterTable(describeFlags(COMMON_FLAGS)),
    ...topics.flatMap(([title, members]) => [`## Topic: ${title}`, ...members.flatMap(commandSection)]),
    "## Only from a shell",
    ...own.flatMap((name) => [`### ${name}`, fenced(blockctl(name, "--help"))]),
  );
}

const messageRow = ({ message, doc, sender, fields, reply }) => [
  code(message),
  sender,
  doc,
  fields.map(({ field, type }) => `${code(field)} (${type})`).join(", "),
  reply ?? "",
];

function messagesPage() {
  const { messages, components } = resultOf("explain");
  return page(
    "Messages",
    "Every message between processes, by the endpoint that receives it. One with no reply is one-way. " +
      "`explain NAME` prints an entry, and [`send`](commands.md#send) sends the message by hand.",
    ...distinct(messages, "receiver").flatMap((receiver) => [
      `## ${receiver}`,
      table(
        ["Message", "Sender", "Meaning", "Fields", "Reply"],
        messages.filter((each) => each.receiver === receiver).map(messageRow),
      ),
    ]),
    "## Components",
    table(
      ["Name in Spark", "Role", "Older Spark"],
      components.map(({ component, doc, older }) => [code(component), doc, older.join(" ")]),
    ),
  );
}

const settingsPage = ({ SETTINGS, OLD_BEHAVIOURS }) =>
  page(
    "Settings",
    "`set KEY VALUE` changes a setting, and `settings` shows the current values. A change takes effect at once, " +
      "unless the setting is read at start: then it applies only to processes that start later, and `set` warns. " +
      "Changing either `spark.shuffle.service` setting while a driver runs is an error.",
    "A near miss of a key below is an error, with a suggestion. Any other `spark.*` key gives a warning, and is not stored.",
    table(
      ["Key", "Default", "Read", "Meaning"],
      Object.values(SETTINGS).map(({ key, initial, atStart, since, doc }) => [
        code(key),
        initial === undefined ? "unset" : code(initial),
        atStart ? "at start" : "live",
        since ? `${doc} Since Spark ${since}.` : doc,
      ]),
    ),
    "## Older Spark",
    "`set blockctl.sparkVersion 3.1` brings back these behaviours, and a result that depends on one says so. " +
      "A version with no patch number is the first of its line: `3.3` means 3.3.0.",
    table(
      ["Before", "Behaviour"],
      Object.values(OLD_BEHAVIOURS).map(({ since: [release, ...backports], was }) => [
        backports.length > 0 ? `${release} (and ${backports.join(", ")})` : release,
        `${was[0].toUpperCase()}${was.slice(1)}.`,
      ]),
    ),
  );

/** Formats the page as `npm run format` would, so that the two agree. */
function write(name, input) {
  const biome = join(ROOT, "node_modules", "@biomejs", "biome", "bin", "biome");
  const text = execFileSync(process.execPath, [biome, "format", `--stdin-file-path=docs/${name}`], {
    cwd: ROOT,
    input,
  });
  writeFileSync(join(process.argv[2] ?? join(ROOT, "docs"), name), text);
}

const tables = await loadTables();
write("commands.md", commandsPage(tables));
write("messages.md", messagesPage());
write("settings.md", settingsPage(tables));
