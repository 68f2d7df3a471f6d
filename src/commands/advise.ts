// What to change about a run.

import { advise as adviseOn } from "../analysis/advice/advise.ts";
import { adviceResult, showAdvice } from "../views/advice.ts";
import { defineWithFindings } from "./define/command.ts";

export const advise = defineWithFindings({
  name: "advise",
  summary: "Say where a run's time went, and which changes to its caching and executors would save some.",
  examples: ["advise"],
  effect: "view",
  find: (_, { cluster, app }) => adviseOn(cluster, app),
  publish: adviceResult,
  show: showAdvice,
});
