import { gzipSync } from "node:zlib";
import { expect, test } from "vitest";
import { splitWords } from "../../src/session/language/words.ts";
import { lines, workspace } from "../support/cli.ts";
import { clusterAfter, MiB, stored } from "../support/cluster.ts";

const SMALL_HEAP = { env: { NODE_OPTIONS: "--max-old-space-size=1024" } };

const each = (count, line) => Array.from({ length: count }, (_, index) => line(index)).join("\n");

/** Runs a line on a saved cluster, which must come out as it went in. */
function refusal(files, line) {
  const space = workspace(files);
  space.ok("register-executor e1");
  const before = space.bytes(".blockctl/state");
  const { code, err } = space.run(line, SMALL_HEAP);
  expect(space.bytes(".blockctl/state").equals(before)).toBe(true);
  expect(err.length).toBeLessThan(1000);
  return `${code} ${err}`;
}

test.each([
  ["a plain line", () => `blocks ${"a".repeat(16 * MiB)}`, /^2 .*at most 16777216 characters/],
  ["a continued line", () => `${"a".repeat(MiB)}\\\n`.repeat(17), /^2 .*at most 16777216 characters/],
  ["a line of many words", () => "a ".repeat(1_100_000), /^2 .*at most 1000000 words/],
  ["a range", () => "put-block rdd_1_{0..99999999} --size 1", /^2 .*at most 1000000 words/],
  ["a product of ranges", () => "put-block rdd_{0..999998}_{0..999998} --size 1", /^2 .*at most 1000000 words/],
  ["a range of long words", () => `put-block {1..999999}'${"a".repeat(MiB)}'`, /^2 .*expand to at most \d+ char/],
  ["a number in a range", () => `blocks {${"9".repeat(400)}..${"9".repeat(400)}}`, /^2 .*too large to count/],
  ["escapes", () => `blocks ${"\\a".repeat(MiB)}`, /^2 .*at most 10000 quotes and escapes/],
  ["escapes in quotes", () => `blocks "${"\\a".repeat(7 * MiB)}"`, /^2 .*at most 10000 quotes and escapes/],
  ["what looks like addresses", () => `blocks ${"://".repeat(MiB)}`, /^2 .*is not a pattern/],
  ...["! ", "!", "what-if ", "blockctl "].map((prefix) => [
    `nesting of "${prefix}"`,
    () => `${prefix.repeat(50_000)}blocks`,
    /^2 .*nested at most 16 deep/,
  ]),
  ["lines", () => "\n".repeat(2_000_001), /^2 .*at most 2000000 lines/],
  [
    "many large ranges",
    () => each(200, (rdd) => `put-block rdd_${rdd}_{0..999999} --size 1`),
    /^2 a.blk:3:.*at most 2000000 words in all/,
  ],
  ["executors", () => "register-executor x{1..50001}", /^2 .*at most 50000 executors/],
  ["executors in all", () => "register-executor x{1..50000}", /^3 .*at most 50000 executors/],
  ["workers", () => lines("start-master m1", "register-worker w{1..10001}"), /^3 .*at most 10000 workers/],
  ["cores", () => lines("start-master m1", "register-worker w1 --cores 1025"), /^2 .*from 1 to 1024/],
  ["partitions", () => "create-rdd 1 --partitions 1000001 --size 1", /^2 .*from 1 to 1000000/],
  [
    "lineage",
    () => `create-rdd 0 --partitions 1 --size 1\n${each(1000, (id) => `create-rdd ${id + 1} --from ${id} --size 1`)}`,
    /^3 a.blk:1001:.*at most 1000 RDDs/,
  ],
  ["pieces", () => "broadcast 1 --size 1t", /^3 .*at most 100000 pieces/],
  ["a size", () => "put-block rdd_1_0 --size 2p", /^2 .*limit of 1p/],
  ["an advance", () => "advance 31d", /^2 .*at most 30d/],
])("a script past the limit on %s is refused", (_, script, message) => {
  expect(refusal({ "a.blk": script() }, "source a.blk")).toMatch(message);
});

test.each([
  ["too deep", 34, 1, /^2 .*at most 32 deep/],
  ["twice each", 30, 2, /^2 .*at most 2000 others/],
])("scripts that source each other %s are refused", (_, depth, times, message) => {
  const files = Array.from({ length: depth }, (_, at) => [`${at}.blk`, `source ${at + 1}.blk\n`.repeat(times)]);
  expect(refusal({ ...Object.fromEntries(files), [`${depth}.blk`]: "" }, "source 0.blk")).toMatch(message);
});

test("the ranges in a shell's arguments count together", () => {
  expect(refusal({}, `put-block --size 1 ${"rdd_1_{0..999998} ".repeat(100)}`)).toMatch(/^2 .*at most 1000000 words/);
});

test("a script that never ends is refused", () => {
  expect(workspace().bash("yes blocks | blockctl")).toEqual({
    code: 4,
    out: "",
    err: expect.stringContaining("limit of 256 MiB"),
  });
});

test("a log's line that unpacks to more than the limit is refused", () => {
  const log = Buffer.concat(Array(300).fill(gzipSync("a".repeat(MiB))));
  expect(refusal({ log }, "import log")).toMatch(/^4 .*line 1, is longer than the limit of 128 MiB/);
});

test("a line can hold a million ids, with its command and flags", () => {
  const words = splitWords("put-block shuffle_100_{0..999999}_0 --size 1k");
  expect([words.length, words.at(-3)]).toEqual([1_000_003, "shuffle_100_999999_0"]);
});

test("a range pads negative numbers as bash does", () => {
  expect(splitWords("{-01..1} {01..-1}")).toEqual(["-01", "000", "001", "01", "00", "-1"]);
});

test("an escaped backslash at the end of a line does not continue it", () => {
  const cluster = clusterAfter(
    "register-executor e1",
    "create-rdd 2 --partitions 1 --size 1 --name a\\\\",
    "put-block rdd_1_0 --size 1",
  );
  expect(stored(cluster, "e1")).toEqual(["rdd_1_0"]);
});
