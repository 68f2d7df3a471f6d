import { readFileSync } from "node:fs";
import { gzipSync } from "node:zlib";
import fc from "fast-check";
import { expect, test } from "vitest";
import { inferImage } from "../../src/analysis/inference/infer.ts";
import { buildCluster } from "../../src/cluster/image.ts";
import { findLogFiles } from "../../src/io/event-log/find.ts";
import { readLog } from "../../src/io/event-log/read.ts";
import { fileOf } from "../import/recordings.ts";
import { zipOf } from "../import/zip.ts";
import { workspace } from "../support/cli.ts";
import { editBytes, edits, position, settings, someBytes } from "./mutations.ts";

const recorded = (name) => readFileSync(fileOf(name));
const plain = recorded("dynamic-allocation");

/** Half of the edits go near the start, where every codec has a header. */
const damage = fc
  .tuple(edits(someBytes), fc.boolean())
  .map(([changes, early]) => changes.map((change) => ({ ...change, at: early ? change.at % 48 : change.at })));

test.each([
  ["plain", plain],
  ["gzip", gzipSync(plain)],
  ["zip", zipOf({ "app-1": plain })],
  ["zstd", recorded("shuffle")],
  ["lz4", recorded("serialized-and-off-heap")],
  ["lzf", recorded("disk-only-unpersist")],
  ["snappy", recorded("replicated-executor-crash")],
])("a damaged %s log is read, or refused as a bad file", async (_, good) => {
  const space = workspace();
  const read = async (bytes) => {
    space.write("log", bytes);
    const { status, caveats } = await readLog(
      await findLogFiles(space.path("log"), "log", undefined, () => space.dir),
      () => {},
    );
    buildCluster(
      inferImage(status, { kind: "end" }, caveats, () => {}),
      undefined,
    );
    return caveats;
  };
  expect(await read(good)).toEqual([]);
  await fc.assert(
    fc.asyncProperty(damage, fc.option(position, { freq: 2 }), async (changes, cut) => {
      const bytes = editBytes(good, changes).subarray(0, cut === null ? undefined : cut % good.length);
      await read(bytes).catch((error) => {
        if (error.name !== "BlockctlError") throw error;
        expect(error.code).toBe("file");
      });
    }),
    { ...settings, timeout: 30_000 },
  );
});
