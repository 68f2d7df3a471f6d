#!/usr/bin/env node
// npm run accuracy:advice -- [FOLDER…]: prints the figures for folders of programs, by default those beside this file.
import { resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { createCluster } from "../../../dist/library.js";
import { score } from "./score.mjs";

const given = process.argv.slice(2).map((folder) => resolve(process.env.INIT_CWD ?? ".", folder));
const kept = ["tuned", "first", "held-out"].map((name) => fileURLToPath(new URL(name, import.meta.url)));

for (const folder of given.length > 0 ? given : kept) {
  const programs = await score(createCluster, folder);
  const total = (list) => programs.flatMap((program) => program[list]).length;
  console.log(folder);
  console.table(
    programs.map((it) => Object.fromEntries(Object.entries(it).map(([key, value]) => [key, String(value)]))),
  );
  console.log(
    `Found ${total("planted") - total("missed")} of ${total("planted")} planted mistakes, with ${total("falseAlarms")} false alarms in ${programs.length} programs.\n`,
  );
}
