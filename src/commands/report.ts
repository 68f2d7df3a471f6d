import { checkReplaceable, writeOutput } from "../io/files.ts";
import { reportPage } from "../views/report/page.ts";
import { defineCommand, required } from "./define/command.ts";
import * as kind from "./define/kinds.ts";
import { force } from "./scripts.ts";

export const report = defineCommand({
  name: "report",
  summary: "Write one HTML page: storage over time, a map of blocks, losses and evictions, and the fit curve.",
  args: { file: required(kind.file, "The page to write") },
  flags: { force },
  examples: ["report report.html"],
  effect: "view",
  unrepeatable: true,
  run({ file, force: overwrite }, context) {
    checkReplaceable(file, overwrite);
    writeOutput(file, reportPage(context), overwrite);
    return { file };
  },
  show: ({ file }) => [`Wrote ${file}.`],
});
