// Logs as people have them: packed, renamed, cut, and among other things.
import { mkdirSync, readdirSync, symlinkSync } from "node:fs";
import { gzipSync } from "node:zlib";
import { describe, expect, test } from "vitest";
import { workspace } from "../support/cli.ts";
import { errorOf, load } from "./recordings.ts";
import { tarOf } from "./tar.ts";
import { tinyLines, tinyLog } from "./tiny-log.ts";
import { zipOf } from "./zip.ts";

const [log, lines] = [tinyLog(), tinyLines()];
const thirds = [lines.slice(0, 3), lines.slice(3, 4), lines.slice(4)].map((part) => part.join(""));
const unfinished = lines.slice(0, -1).join("");
const other = tinyLog({ app: "app-2" });
const TEXT_LOG = "24/01/01 10:00:00 INFO SparkContext: Running Spark version 3.5.1\n";

const under = (folder, files) =>
  Object.fromEntries(Object.entries(files).map(([name, content]) => [`${folder}/${name}`, content]));
const rolling = (app = "app-1") => Object.fromEntries(thirds.map((part, n) => [`events_${n + 1}_${app}`, part]));

const rollover = (number, text = thirds[number], context = "4990884153077848559") =>
  `{"Event":"DBCEventLoggingListenerMetadata","Spark Version":"3.5.1","Rollover Number":${number},"SparkContext Id":${context}}\n${text}`;
const [TEN, ELEVEN] = ["eventlog-2024-01-01--10-00", "eventlog-2024-01-01--11-00"];
const databricks = { [`${TEN}.gz`]: gzipSync(rollover(0)), [ELEVEN]: rollover(1), eventlog: rollover(2) };

/** A zstd frame that declares a window of 2^log bytes. A block is some text, or a count of spaces. */
function zstdFrame(windowLog, ...blocks) {
  const packed = blocks.map((block, index) => {
    const [isRun, header] = [typeof block === "number", Buffer.alloc(3)];
    header.writeUIntLE(((isRun ? block : block.length) << 3) | (isRun ? 2 : 0) | (index === blocks.length - 1), 0, 3);
    return Buffer.concat([header, Buffer.from(isRun ? " " : block)]);
  });
  return Buffer.concat([Buffer.from([0x28, 0xb5, 0x2f, 0xfd, 0, (windowLog - 10) << 3]), ...packed]);
}

/** Just over 128 MiB of spaces. */
const SPACES = Array(1040).fill(128 * 1024);

const pathOf = (files) => workspace(files).path("log");
const resultOf = async (files, flags = "") => (await load(pathOf(files), flags)).result;

test.each([
  ["a tar", { log: await tarOf({ "app-1": log }) }],
  ["a tar.gz of the working folder", { log: gzipSync(await tarOf({ "./": "", "./app-1": log, "./._app-1": other })) }],
  ["a tar.zst", { log: zstdFrame(20, await tarOf({ "app-1": log })) }],
  ["a tar of a rolling folder with a long name", { log: await tarOf(under("x".repeat(200), rolling())) }],
  ["a zip from a Mac", { log: zipOf({ ...under("a", rolling()), "__MACOSX/a/._events_1_app-1": "x" }) }],
  ["a zip in a tar in a folder", { "log/a.tar": await tarOf({ "b.zip": zipOf({ "app-1": log }) }) }],
  ["a gzipped zip", { log: gzipSync(zipOf({ "app-1": log })) }],
  ["a log that is compressed twice", { log: gzipSync(zstdFrame(20, log)) }],
  ["zstd --long=31", { log: zstdFrame(31, log) }],
  ["pzstd", { log: Buffer.concat([Buffer.from("502a4d180400000000000000", "hex"), zstdFrame(20, log)]) }],
  ["a log renamed to .json, beside other JSON", { "log/run.json": log, "log/prices.json": '{"a":1}' }],
  ["a log renamed to .txt, beside a text log", { "log/run.txt": log, "log/stderr": TEXT_LOG }],
  ["a log beside a jar", { "log/app-1": log, "log/job.jar": "PK\x03\x04" }],
  ["a log beside text that starts as a zip does", { "log/app-1": log, "log/keys.csv": "PK,NAME\n" }],
  ["a log far down", under("log/a/b/c/d/e/eventlog_v2_app-1", rolling())],
  ["a finished log beside its .inprogress", { "log/app-1": log, "log/app-1.inprogress": unfinished }],
  ["the same, compressed since", { "log/app-1.gz": gzipSync(log), "log/app-1.inprogress": unfinished }],
  [
    "object stores' folder markers",
    { ...under("log/v2", rolling()), "log/v2_$folder$": "", "log/eventlog": "", "log/v2/events_1_app-1_$folder$": "" },
  ],
  ["checksums", under("log", { ...rolling(), "events_2_app-1.crc": "crc", ".events_1_app-1.crc": "crc" })],
  ["a compaction that never finished", under("log", { ...rolling(), "events_2_app-1.compact.inprogress": "{" })],
  [
    "a Databricks cluster's folder",
    { ...under("log/eventlog/0101-abc_10_0_0_1/42", databricks), "log/driver/log4j-active.log": TEXT_LOG },
  ],
  ["Databricks parts that were renamed", under("log", { c: rollover(0), b: rollover(1), a: rollover(2) })],
  [
    "a Databricks part that was packed by itself",
    under("log", {
      [`${TEN}.zip.gz`]: gzipSync(zipOf({ [TEN]: rollover(0) })),
      [ELEVEN]: rollover(1),
      eventlog: rollover(2),
    }),
  ],
])("reads %s", async (_, files) => expect(await resultOf(files)).toEqual(await resultOf({ log })));

test("a link that leads back up is followed once", async () => {
  const space = workspace({ "log/app-1": log });
  symlinkSync(".", space.path("log/again"));
  expect((await load(space.path("log"))).result.app).toBe("app-1");
});

test.each([
  ["a newline", '{"Event":"SparkListenerJobE\n'],
  ["CRLF and blank lines", '{"Event":"SparkListenerJobE\r\n\r\n \n'],
  ["NULs", '{"Event":"Spark\0\0\0\0'],
  ["NULs alone", "\0\0\0\0"],
])("a cut last line that ends in %s is passed over, with a note", async (_, tail) => {
  const { finished, executors, notes } = await resultOf({ log: unfinished + tail });
  expect([finished, executors.length]).toEqual([false, 3]);
  expect(notes.join()).toMatch(/breaks off at .*log, line 6;/);
});

describe("a line over the limit", () => {
  const withLong = (event, rest) =>
    zstdFrame(20, `${thirds[0]}{"Event":"${event}","physicalPlanDescription":"`, ...SPACES, `"}\n${rest}`);
  const SQL = "org.apache.spark.sql.execution.ui.SparkListenerSQLExecutionStart";

  test("is passed over, with a note, if it is a SQL plan", async () => {
    expect(await resultOf({ log: withLong(SQL, thirds[1] + thirds[2]) })).toMatchObject({
      finished: true,
      executors: { length: 3 },
      notes: expect.arrayContaining([expect.stringMatching(/log, line 4 is over 128 MiB/)]),
    });
  });

  test("still counts as a line", async () =>
    expect(await errorOf(pathOf({ log: withLong(SQL, "oops\n") }))).toContain("line 5:"));

  test("is refused if it is the scheduler's", async () =>
    expect(await errorOf(pathOf({ log: withLong("SparkListenerJobStart", "") }))).toContain("line 4, is longer"));
});

describe("among several applications", () => {
  const [short, long] = ["application_1_1000", "application_1_10001"];
  const pair = (names) => ({ [names[0]]: tinyLog({ app: short }), [names[1]]: tinyLog({ app: long }) });

  describe.each([
    ["under their own names", pair([short, long])],
    ["renamed", pair(["monday.json", "tuesday.json"])],
    ["of which one is named eventlog", pair([short, "eventlog"])],
    ["of which one is zipped", { [short]: tinyLog({ app: short }), "b.zip": zipOf({ b: tinyLog({ app: long }) }) }],
    ["whose parts share a folder", pair([`events_1_${short}`, `events_1_${long}`])],
    [
      "from Databricks",
      { a: rollover(0, tinyLog({ app: short })), b: rollover(0, tinyLog({ app: long }), "4990884153077848560") },
    ],
  ])("%s", (_, files) => {
    test("none is chosen in silence", async () =>
      expect(await errorOf(pathOf(under("log", files)))).toMatch(new RegExp(`several logs.*${long}.*--app`, "s")));

    test.each([short, long])("--app chooses %s", async (app) =>
      expect((await resultOf(under("log", files), `--app ${app}`)).app).toBe(app),
    );
  });

  test("a wrong --app is told what there is", async () =>
    expect(await errorOf(pathOf(under("log", pair(["a", "b"]))), "--app application_1_100")).toContain(
      `It has ${short}, ${long}.`,
    ));

  test("--app opens no other application's archive", async () =>
    expect((await resultOf({ "log/app-1": log, "log/app-10.zip": "PK\x03\x04" }, "--app app-1")).app).toBe("app-1"));

  test("the last attempt is taken, whatever its file is called", async () => {
    const attempt = (n) => tinyLog({ attempt: String(n), name: `try-${n}` });
    const { name, notes } = await resultOf(under("log", { a: attempt(10), b: attempt(9) }));
    expect([name, notes[0]]).toEqual(["try-10", "The application has 2 attempts; this is the last."]);
  });
});

const tar = await tarOf({ "app-1": log });

/** The tar, with a header that declares 1 TiB. */
function overstated() {
  const bytes = Buffer.from(tar).fill(" ", 148, 156);
  Buffer.from("800000000000010000000000", "hex").copy(bytes, 124);
  const sum = bytes.subarray(0, 512).reduce((total, byte) => total + byte, 0);
  bytes.write(`${sum.toString(8).padStart(6, "0")}\0`, 148);
  return bytes;
}

test.each([
  ["a gap among Databricks parts", under("log", { [TEN]: rollover(0), eventlog: rollover(2) }), /lacks part 1/],
  ["a missing first Databricks part", under("log", { [ELEVEN]: rollover(1), eventlog: rollover(2) }), /lacks part 0/],
  ["a Databricks part twice", under("log", { ...databricks, [TEN]: rollover(0) }), /part 0 of its log twice/],
  ["a rolling part twice", under("log", { ...rolling(), "events_2_app-1 (1)": thirds[1] }), /part 2 of its log twice/],
  [
    "a damaged part",
    under("log", { ...rolling(), "events_3_app-1": "oops\n" }),
    /events_3_app-1 is not a Spark event log/,
  ],
  ["a later Databricks part alone", { log: rollover(2) }, /lacks part 0.*whole folder/s],
  ["two copies of one log", under("log", { a: log, b: unfinished }), /several logs.*name the one/s],
  ["a cut line with more after it", { log: `${thirds[0]}{"Event":"Spa\n\n${thirds[2]}` }, /damaged at .*line 4/],
  ["a cut tar", { log: tar.subarray(0, 700) }, /Cannot unpack .*log: Unexpected end/],
  ["a cut tar.gz", { log: gzipSync(tar).subarray(0, -20) }, /Cannot unpack .*log: it is cut short/],
  ["a tar that claims too much", { log: overstated() }, /more than 256 GiB/],
  ["archives without end", { log: [1, 2, 3, 4, 5].reduce((inner) => zipOf({ inner }), log) }, /nested more than 4/],
  ["a long window over a long log", { log: zstdFrame(31, log, ...SPACES) }, /Cannot read .*zstd -d --long=31/],
  ["a driver's text log", { log: TEXT_LOG }, /text log.*spark\.eventLog\.enabled/s],
  ["a driver's log in JSON", { log: '{"ts":"2025-01-01","level":"INFO","msg":"x"}\n' }, /text log/],
  ["a folder of text logs", { "log/stderr.gz": gzipSync(TEXT_LOG) }, /no event log.*stderr\.gz.*text log.*eventLog/s],
  ["xz", { log: Buffer.from("fd377a585a00", "hex") }, /xz format.*unpack it/],
  ["the lz4 tool's format", { log: Buffer.from("04224d186440", "hex") }, /lz4 tool/],
  ["UTF-16", { log: Buffer.from(`\ufeff${log}`, "utf16le") }, /UTF-16/],
  ["a part in UTF-16", { "log/eventlog": Buffer.from(log, "utf16le") }, /eventlog is not.*UTF-16/],
  ["indented JSON", { log: JSON.stringify(JSON.parse(lines[0]), null, 2) }, /jq -c \./],
  ["other JSON on one line", { log: '{"jobs":[]}' }, /log is not a Spark event log/],
  ["a JSON array", { log: `[${lines.join()}]` }, /JSON array/],
])("refuses %s", async (_, files, message) => expect(await errorOf(pathOf(files))).toMatch(message));

test("names and links in a tar choose no path, and nothing is left behind", async () => {
  const space = workspace({ "victim/other": other });
  space.env.TMPDIR = space.path("tmp");
  mkdirSync(space.env.TMPDIR);
  const link = { linkname: space.path("victim") };
  space.write("log", await tarOf({ link, "link/a": "x", "../b": "x", [space.path("victim/c")]: log }));
  expect(space.result("import log").app).toBe("app-1");
  expect([readdirSync(space.path("victim")), readdirSync(space.path("tmp"))]).toEqual([["other"], []]);
});
