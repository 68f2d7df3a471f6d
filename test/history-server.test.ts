import { readFileSync } from "node:fs";
import { basename, join } from "node:path";
import { gunzipSync } from "node:zlib";
import { BlockctlError } from "blockctl";
import { expect, test } from "vitest";
import { scriptsIn } from "./reference/answers.mjs";
import { answersOf, differences } from "./reference/history-answers.mjs";
import { served } from "./support/http.ts";

for (const script of scriptsIn(process.env.HISTORY_CASES ?? join(import.meta.dirname, "cases", "history")))
  test(`serve answers as the History Server did for the log of ${basename(script)}`, async () => {
    const { cluster, url } = await served();
    const lines = readFileSync(script, "utf8").split("\n");
    for (const line of lines.filter((each) => /^\w/.test(each))) {
      try {
        cluster.run(line);
      } catch (error) {
        if (!(error instanceof BlockctlError)) throw error;
      }
    }
    const recorded = Object.entries(JSON.parse(gunzipSync(readFileSync(script.replace(/blk$/, "expected.json.gz")))));
    expect(recorded.length).toBeGreaterThan(0);
    for (const [id, spark] of recorded)
      expect(differences(spark, await answersOf(url, id), id).slice(0, 5)).toEqual([]);
  });
