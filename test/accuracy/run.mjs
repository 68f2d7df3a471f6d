#!/usr/bin/env node
// npm run accuracy -- [FOLDER…]: prints the figures for folders of recordings, by default those beside this file.
import { resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { createCluster } from "../../dist/library.js";
import { measure, summarize } from "./measure.mjs";

const given = process.argv.slice(2).map((folder) => resolve(process.env.INIT_CWD ?? ".", folder));
const kept = ["tuned", "held-out"].map((name) => fileURLToPath(new URL(name, import.meta.url)));

const mebibytes = (bytes) => (bytes === null ? "unknown" : Number((bytes / 2 ** 20).toFixed(1)));
const answer = ({ memory, confident }) => `${mebibytes(memory)}${confident || memory === null ? "" : "?"}`;

for (const folder of given.length > 0 ? given : kept) {
  const programs = await measure(createCluster, folder);
  console.log(`${folder}\nSizes are MiB of unified memory, and ? marks an answer given without confidence.`);
  console.table(
    programs.map((it) => ({
      program: it.name,
      failed: mebibytes(it.failed),
      fitted: mebibytes(it.need),
      fit: answer(it),
      "tight run → fit": it.tight.map((run) => `${mebibytes(run.had)} → ${answer(run)}`).join(", "),
      "replay/Spark": it.replays.map(({ spark, replayed }) => `${replayed}/${spark}`).join(" "),
    })),
  );
  console.log(summarize(programs));
}
