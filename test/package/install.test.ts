// Installs from a copy of the tree, because packing rebuilds dist/, which other tests are using.
import { exec, execFile } from "node:child_process";
import { cpSync, existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { promisify } from "node:util";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { ROOT } from "../support/cli.ts";

const INSTALL = ["install", "--prefer-offline", "--no-audit", "--no-fund"];

// `npm test` and git hooks export variables that would point npm and git back at the checkout.
const INHERITED = /^(GIT_|BLOCKCTL_|npm_(?!config_)|npm_config_(local_prefix|prefix|global_prefix)$)/;
const env = Object.fromEntries(Object.entries(process.env).filter(([name]) => !INHERITED.test(name)));

const sh = async (cwd, command, ...args) => (await promisify(execFile)(command, args, { cwd, env })).stdout;

let base;
let source;

function folder(name) {
  mkdirSync(join(base, name));
  return join(base, name);
}

beforeAll(async () => {
  base = mkdtempSync(join(tmpdir(), "blockctl-package-"));
  source = folder("source");
  const files = await sh(ROOT, "git", "ls-files", "-z", "--cached", "--others", "--exclude-standard");
  for (const file of files.split("\0"))
    if (file !== "" && existsSync(join(ROOT, file))) cpSync(join(ROOT, file), join(source, file));
  await sh(source, "git", "init");
  await sh(source, "git", "add", ".");
  const author = ["-c", "user.name=Test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false"];
  await sh(source, "git", ...author, "commit", "-m", "Copy the tree");
});

afterAll(() => rmSync(base, { recursive: true, force: true }));

/** Uses the examples, and each dependency that is loaded from outside the bundle. */
async function expectToRun(cwd, program) {
  expect(await sh(cwd, program, "examples", "tour")).toContain("rdd_1_0");
  await sh(cwd, program, "register-executor", "e1");
  await sh(cwd, program, "export", "a.blk");
  expect(await sh(cwd, program, "test", "a.blk", "--junit", "r.xml")).toContain("1 passed");
  expect(await sh(cwd, program, "executors", "--json")).toContain('"e1"');
}

async function expectLocalInstall(name, spec) {
  const project = folder(name);
  writeFileSync(join(project, "package.json"), '{ "private": true, "type": "module" }');
  await sh(project, "npm", ...INSTALL, spec);
  await expectToRun(project, join(project, "node_modules", ".bin", "blockctl"));
  writeFileSync(
    join(project, "use.ts"),
    `import { createCluster } from "blockctl";
     const cluster = createCluster();
     cluster.run("register-executor e1");
     const { stored } = cluster.run("put-block rdd_1_0 --size 1m");
     export default stored satisfies boolean;`,
  );
  const tsc = join(ROOT, "node_modules", "typescript", "bin", "tsc");
  await sh(project, process.execPath, tsc, "--strict", "--module", "nodenext", "use.ts");
  const used = await sh(
    project,
    process.execPath,
    "-e",
    'import("./use.js").then((it) => console.log(`${it.default}`))',
  );
  expect(used).toBe("true\n");
}

describe("outside the checkout, it runs", { timeout: 600_000 }, () => {
  const gitUrl = () => `git+${pathToFileURL(source).href}`;

  test("from npm pack, as a program and a typed library", async () => {
    const [{ filename, files }] = JSON.parse(await sh(source, "npm", "pack", "--json", "--pack-destination", base));
    expect(files.filter(({ path }) => /^(src|test)\//.test(path))).toEqual([]);
    await expectLocalInstall("packed", join(base, filename));
  });

  test("from a git URL, as a program and a typed library", () => expectLocalInstall("cloned", gitUrl()));

  /** Runs a line in the clone, as a reader would, with global packages going to a new folder. */
  async function installGlobally(name, line) {
    const prefix = folder(name);
    const settings = { npm_config_prefix: prefix, npm_config_prefer_offline: "true", npm_config_audit: "false" };
    await promisify(exec)(line, { cwd: source, env: { ...env, ...settings } });
    return join(prefix, "bin", "blockctl");
  }

  const readme = readFileSync(join(ROOT, "README.md"), "utf8");
  const [fromGit] = readme.match(/^npm install .*git\+.*/m);
  const [fromTarball] = readme.match(/^npm pack .*/m);

  test.each([
    ["tarball", fromTarball],
    ["git", fromGit],
  ])("installed globally from a %s, by the README's command", async (name, line) => {
    await expectToRun(folder(`${name}-elsewhere`), await installGlobally(name, line));
  });

  test("or says why not, where npm would leave a dead link", async () => {
    const refused = installGlobally("linked", fromGit.replace(" --install-links", ""));
    await expect(refused).rejects.toThrow("add --install-links");
  });
});
