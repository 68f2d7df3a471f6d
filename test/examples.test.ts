import { mkdtempSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { afterAll, describe, expect, test } from "vitest";
import { Context } from "../src/commands/define/context.ts";
import { COMMANDS } from "../src/commands/registry.ts";
import { explore } from "../src/session/explore.ts";
import { parseScript, preload, readScript } from "../src/session/language/script.ts";
import { Emulator } from "../src/session/session.ts";

const ROOT = fileURLToPath(new URL("..", import.meta.url));
const pathOf = (name) => join(ROOT, "examples", name);

/** Also renders each result, which a script's own expectations never do. */
async function run(calls) {
  const emulator = new Emulator();
  for (const call of calls) {
    await preload(call);
    const context = new Context(emulator, call);
    const result = emulator.execute(call);
    const shown = call.options.noWait ? [] : call.command.show?.(result, call.args, context);
    expect(JSON.stringify(shown ?? [])).not.toMatch(/undefined|NaN|\[object /);
  }
}

describe.each(readdirSync(pathOf("")).filter((name) => name.endsWith(".blk")))("%s", (name) => {
  test("passes", () => run(readScript(pathOf(name))));

  test("opens with a short summary, and asserts something", () => {
    const text = readFileSync(pathOf(name), "utf8");
    expect(text).toMatch(/^# .{10,90}\.\n/);
    expect(text).toMatch(/^expect /m);
  });
});

describe("exploring removed-executor-returns.blk", () => {
  const text = readFileSync(pathOf("removed-executor-returns.blk"), "utf8");
  const seeds = Array.from({ length: 10_000 }, (_, index) => index + 1);

  test("finds nothing on Spark 4.1", () => {
    expect(explore(parseScript(text, ""), seeds, 50)).toEqual({ tried: 10_000, finding: undefined });
  });

  test("finds the executor that comes back on 3.1, and writes a script that fails the same way", async () => {
    const { finding } = explore(parseScript(`set blockctl.sparkVersion 3.1\n${text}`, ""), seeds, 50);
    expect(finding.lags).toEqual(["lag 1ms Shutdown --from e1 --to e1 --times 1"]);
    expect(finding.error.message).toBe("Expected executors lacks e1, but it is [driver, e1].");
    await expect(run(parseScript(finding.script, ""))).rejects.toThrow(finding.error.message);
    await run(parseScript(finding.script.replace(/^set blockctl.sparkVersion 3.1$/m, ""), ""));
  });
});

/** By command name, what its examples need beyond small-cluster.blk. */
const EXTRA_SETUP = {
  release: ["hold UpdateBlockInfo", "put-block rdd_1_1 --size 1m --no-wait"],
  resume: ["pause e1"],
  step: ["hold", "remove-rdd 1 --no-wait"],
  wait: ["remove-rdd 1 --no-wait"],
};

/** The commands whose examples assume standalone-cluster.blk instead. */
const STANDALONE = new Set(
  `kill-master register-worker kill-worker decommission-worker submit-app request-executors release-executor stop-app
  master-state workers apps create-rdd persist unpersist run-job lose-map-outputs jobs timeline lineage advise replay fit`.split(
    /\s+/,
  ),
);

describe("the examples in help", () => {
  // An example that writes a file writes it here, and one that names a bundled file finds it from the root.
  const folder = mkdtempSync(join(tmpdir(), "blockctl-examples-"));
  afterAll(() => rmSync(folder, { recursive: true }));
  const lines = [...COMMANDS.values()].flatMap(({ name, examples }) => examples.map((line) => [line, name]));

  test.each(lines)("%s", (line, name) => {
    const text = [...(EXTRA_SETUP[name] ?? []), line].join("\n");
    const origin = join(text.includes(" examples/") ? ROOT : folder, "help.blk");
    const setup = pathOf(`setup/${STANDALONE.has(name) ? "standalone" : "small"}-cluster.blk`);
    return run([...readScript(setup), ...parseScript(text, origin)]);
  });
});
