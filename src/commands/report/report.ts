import { defineCommand, required } from "../command.ts";
import { checkReplaceable, writeOutput } from "../files.ts";
import * as kind from "../kinds.ts";
import { force } from "../session.ts";
import { reportPage } from "./page.ts";

export const report = defineCommand({
  name: "report",
  summary: "Write one HTML page: storage over time, a map of blocks, losses and evictions, and the fit curve.",
  args: { file: required(kind.file, "The page to write") },
  flags: { force },
  examples: ["report report.html"],
  effect: "view",
  run({ file, force: overwrite }, context) {
    checkReplaceable(file, overwrite);
    writeOutput(file, reportPage(context), overwrite);
    return { file };
  },
  show: ({ file }) => [`Wrote ${file}.`],
});
