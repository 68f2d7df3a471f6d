// Runs the manual. Each page gets a folder of its own, and the line that opens a code block says what happens to it:
//   console         each `$ ` line runs in bash, and must print what follows it
//   sh              each line runs in bash, and must succeed
//   text excerpt    must be part of what the last sh block printed
//   text diagram    is only to be looked at
//   LANG file=NAME  is saved under that name; a vitest file is also run, and so are a workflow's steps
//   ts from=PATH    must be part of that source file
// After a deliberate change of output: npx vitest run test/docs.test.ts --update
import { existsSync, mkdirSync, readdirSync, readFileSync, symlinkSync } from "node:fs";
import { dirname, join } from "node:path";
import { describe, expect, test } from "vitest";
import { ROOT, workspace } from "./support/cli.ts";

const FENCE = /^```(.*)\n([^]*?)^```$/gm;
const GENERATED = ["commands.md", "messages.md", "settings.md"];
/** Its commands are benchmarks, which no test should run. */
const PERFORMANCE = join("docs", "performance.md");

const markdownIn = (folder) =>
  readdirSync(join(ROOT, folder))
    .filter((name) => name.endsWith(".md"))
    .map((name) => join(folder, name));
const PAGES = [...markdownIn("."), ...markdownIn("docs")];

const read = (path) => readFileSync(join(ROOT, path), "utf8");
const unindented = (text) => text.replace(/^ +/gm, "");

/** A folder that is both a clone, with bin and examples, and a project that depends on blockctl and vitest. */
function readersFolder() {
  const space = workspace({ "package.json": '{ "type": "module" }' });
  mkdirSync(space.path("node_modules/.bin"), { recursive: true });
  const links = {
    bin: "bin",
    examples: "examples",
    "node_modules/blockctl": ".",
    "node_modules/.bin/blockctl": "bin/blockctl.js",
    "node_modules/vitest": "node_modules/vitest",
  };
  for (const [name, target] of Object.entries(links)) symlinkSync(join(ROOT, target), space.path(name));
  return { ...space, shell: (line) => space.bash(`exec 2>&1; export COLUMNS=100; ${line}`) };
}

/** The block as it should read. A command may fail only if the next one shows its exit code. */
function transcript(space, block) {
  const commands = block.match(/(?<=^\$ ).*/gm);
  let last = 0;
  const shown = commands.map((command, index) => {
    const { code, out } = space.shell(`(exit ${last}); ${command}`);
    if (commands[index + 1] !== "echo $?") expect(code, `${command}\n${out}`).toBe(0);
    last = code;
    return `$ ${command}\n${out}`;
  });
  return shown.join("");
}

/** Installing is left to package/install.test.ts, so of a step that runs npm we check only that its script exists. */
function runLines(space, lines) {
  const { scripts } = JSON.parse(read("package.json"));
  let printed = "";
  for (const step of lines.flatMap((line) => line.split(" && "))) {
    const script = /^npm run ([\w-]+)/.exec(step)?.[1];
    if (script) expect(scripts).toHaveProperty(script);
    if (step.startsWith("npm ")) continue;
    const { code, out } = space.shell(step);
    expect(code, `${step}\n${out}`).toBe(0);
    printed += out;
  }
  return printed;
}

function saveFile(space, name, text) {
  space.write(name, text);
  if (name.endsWith(".test.ts")) runLines(space, [`node node_modules/vitest/vitest.mjs run ${name}`]);
  if (name.endsWith(".yml")) runLines(space, text.match(/(?<=- run: ).*/g));
}

function withRealOutput(page) {
  const space = readersFolder();
  let printed = "";
  return read(page).replace(FENCE, (whole, info, block) => {
    if (info === "console") return `\`\`\`console\n${transcript(space, block)}\`\`\``;
    const [, role, path] = /^\w+ (file|from)=(\S+)$/.exec(info) ?? [];
    if (role === "file") saveFile(space, path, block);
    else if (role === "from") expect(unindented(read(path))).toContain(unindented(block));
    else if (info === "sh") printed = runLines(space, block.trim().split("\n"));
    else if (info === "text excerpt") expect(printed).toContain(block);
    else if (info !== "text diagram") throw new Error(`${page} has a code block that nothing checks: ${info}`);
    return whole;
  });
}

describe("the examples", () => {
  // examples.test.ts runs those of the command reference.
  const written = PAGES.filter((page) => page !== PERFORMANCE && !GENERATED.some((name) => page.endsWith(name)));

  test.each(written)("of %s print what it shows", (page) =>
    expect(withRealOutput(page)).toMatchFileSnapshot(join(ROOT, page)),
  );
});

describe("the links", () => {
  const prose = (page) => read(page).replace(FENCE, "");
  const linksOf = (page) => prose(page).match(/(?<=\]\()(?!https?:)[^)]+/g) ?? [];
  const anchorsOf = (page) =>
    prose(page)
      .match(/(?<=^#+ ).*/gm)
      .map((title) => title.toLowerCase().replace(/[^\w -]/g, ""))
      .map((title) => title.replaceAll(" ", "-"));

  test.each(PAGES)("of %s lead to a file and a heading", (page) => {
    const broken = linksOf(page).filter((link) => {
      const [file, anchor] = link.split("#");
      const target = file === "" ? page : join(dirname(page), file);
      return !existsSync(join(ROOT, target)) || (anchor !== undefined && !anchorsOf(target).includes(anchor));
    });
    expect(broken).toEqual([]);
  });

  test("of the README reach every page", () => {
    expect(linksOf("README.md")).toEqual(expect.arrayContaining(markdownIn("docs")));
  });
});

test("the references are what `npm run docs` writes", () => {
  const space = workspace();
  const { code, err } = space.node(join(ROOT, "scripts", "reference.mjs"), ".");
  expect(code, err).toBe(0);
  expect(readdirSync(space.dir).sort()).toEqual(GENERATED);
  for (const name of GENERATED) expect(read(join("docs", name)), "Run: npm run docs").toBe(space.read(name));
});
