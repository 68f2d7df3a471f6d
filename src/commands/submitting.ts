// Starting an application, as people do.

import { describeSubmitted, type Submitted } from "../analysis/submitted.ts";
import { submitApplication } from "../cluster/deploy/operator.ts";
import { BlockctlError } from "../support/errors.ts";
import type { Procedure } from "../support/future.ts";
import { type Output, onlyIf } from "../views/output.ts";
import { describeRemark, type Remark, showSubmitted } from "../views/submission.ts";
import { MAX_EXECUTORS } from "./define/checks.ts";
import { anyNumber, defineCommand, optional, required } from "./define/command.ts";
import type { Context } from "./define/context.ts";
import * as kind from "./define/kinds.ts";
import { freeAppName, planLaunch, SUBMIT_FLAGS, type Submission } from "./define/submission.ts";
import { submitDialect } from "./define/submit-line.ts";

function* submit(
  submission: Submission,
  { cluster, session }: Context,
  more: readonly Remark[] = [],
): Procedure<Submitted & { notes: string[] }> {
  const { name } = submission;
  if (cluster.apps.has(name))
    throw new BlockctlError("conflict", `There has already been an application named ${name}.`, { word: name });
  const { launch, remarks } = planLaunch(cluster, submission);
  const notes = [...more, ...remarks].map(describeRemark);
  for (const note of notes) session.note(note);
  const app = yield* submitApplication(cluster, launch);
  return { ...describeSubmitted(app, launch), notes };
}

const show = (result: Submitted, _: unknown, context: Context): Output[] =>
  showSubmitted(result, context.appNamed(result.app).conf.executorStartupMs);

const OWN_FLAGS = {
  ...SUBMIT_FLAGS,
  initialExecutors: optional(
    kind.integer(0, MAX_EXECUTORS),
    "The most executors, until request-executors or dynamic allocation changes it",
  ),
};

export const submitApp = defineCommand({
  name: "submit-app",
  summary: "Start a driver, which asks for executors. Later commands act on this application.",
  details:
    "A flag goes before --conf, that before the properties file, and that before `set`. With no master named, it goes to the standalone one.",
  args: { name: required(kind.name("NAME"), "A name that no other application has had") },
  flags: OWN_FLAGS,
  examples: [
    "submit-app etl --executor-memory 4g --executor-cores 2",
    "submit-app etl --master yarn --num-executors 4 --conf spark.memory.fraction=0.8",
    "submit-app notebook --master 'local[4]' --driver-memory 8g",
  ],
  effect: "change",
  dialect: submitDialect(OWN_FLAGS, false),
  run: (args, context) => submit(args, context),
  show,
});

const PASTED_FLAGS = {
  ...SUBMIT_FLAGS,
  name: optional(kind.text("NAME"), "The application's name; by default that of its class or file"),
  class: optional(kind.text("CLASS"), "Its main class"),
  principal: optional(kind.text("NAME"), "Its Kerberos principal"),
  proxyUser: optional(kind.text("NAME"), "The user to run it as, which cannot go with a principal"),
};

export const sparkSubmit = defineCommand({
  name: "spark-submit",
  summary: "Start an application from a pasted spark-submit line, or say why Spark would not.",
  details:
    "Flags that mean nothing here are passed over, and so are the file and its arguments. So blockctl's own flags, such as --json, go before the file.",
  args: {
    file: required(kind.text("APP"), "The jar or script, which is not read"),
    arguments: anyNumber(
      { ...kind.text("ARGUMENT"), claims: () => true },
      "The application's own, which are never kept",
    ),
  },
  flags: PASTED_FLAGS,
  examples: ["spark-submit --master yarn --num-executors 10 --executor-memory 5G etl.jar"],
  effect: "change",
  dialect: submitDialect(PASTED_FLAGS, true),
  run({ arguments: kept = [], ...args }, context) {
    const name = freeAppName(context.cluster, args.name ?? args.class ?? args.file.replace(/^.*\//, ""));
    const flags = kept.filter((word) => word.startsWith("--"));
    return submit({ ...args, name }, context, onlyIf(flags.length > 0, { kind: "misplaced-flags", flags }));
  },
  show,
});
