// What a user sees of work that is long, or too large.
import { describe, expect, test } from "vitest";
import { lines, ROOT, workspace } from "../support/cli.ts";
import { CTRL_C, terminal } from "../support/terminal.ts";

const ENDLESS = ["register-executor e{1..3000}", "advance 30d"];

describe("on a terminal", () => {
  test("long work shows a line of progress, which Ctrl-C stops and erases", async () => {
    const space = workspace();
    space.ok(`${ENDLESS[0]} -q`);
    const screen = terminal(space, ENDLESS[1].split(" "));
    await screen.shows(/Working \d+s\. Ctrl-C stops it\./);
    screen.type(CTRL_C);
    expect(await screen.shows("Interrupted")).toBe("error: Interrupted. The saved cluster is as it was.");
    expect(space.result("advance 0s").now).toBe(0);
  });

  test("a search says how far it has come", async () => {
    const space = workspace({ "a.blk": lines("register-executor e{1..20}", "advance 1m") });
    const screen = terminal(space, ["explore", "a.blk", "--seeds", "99999999"]);
    await screen.shows(/Trying seeds ·{20} 0%, \d+s/);
  });
});

describe("work that would fill the heap is refused", () => {
  const env = { NODE_OPTIONS: "--max-old-space-size=96" };
  const REFUSAL = "needs more memory than Node's heap limit of 96 MiB.";
  const CASES = {
    blocks: [
      "put-block rdd_1_{0..199999} --size 1 --level DISK_ONLY",
      "put-block rdd_2_{0..199999} --size 1 --level DISK_ONLY_2",
    ],
    tasks: ["create-rdd 1 --partitions 1000000 --size 1", "persist 1 --level DISK_ONLY", "run-job 1"],
    executors: ["register-executor x{1..49000}"],
  };

  for (const [name, script] of Object.entries(CASES))
    test(`for its ${name}, and the saved cluster stays`, () => {
      const space = workspace({ "a.blk": lines(...script) });
      space.ok("register-executor e1 e2");
      const saved = space.bytes(".blockctl/state");
      const { code, err } = space.run("source a.blk -q", { env });
      expect([code, err]).toEqual([3, expect.stringContaining(REFUSAL)]);
      expect(space.bytes(".blockctl/state")).toEqual(saved);
    });

  test("in the library, whose cluster goes on", () => {
    const program = `
      const cluster = (await import("${ROOT}/dist/library.js")).createCluster();
      cluster.run("register-executor e1");
      try { cluster.run("register-executor x{1..49000}"); } catch (error) { console.log(error.code, error.message); }
      console.log(cluster.run("executors").executors.length);`;
    const { out } = workspace().node("--max-old-space-size=96", "--input-type=module", "-e", program);
    expect(out).toBe(`failed This ${REFUSAL} The cluster is as it was.\n2\n`);
  });
});
