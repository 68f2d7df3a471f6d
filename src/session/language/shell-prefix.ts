// What a runbook has before spark-submit: a prompt, variables, sudo or nohup.
import { findCommand } from "../../commands/registry.ts";
import { usageError } from "../../support/errors.ts";

const WRAPPER = /^(?:\$|env|exec|nohup|sudo|time|[A-Z_][A-Z\d_]*=.*)$/s;

/** spark-submit falls back on these, so passing over one would change the answer. */
const FLAG_BY_VARIABLE = new Map([
  ["MASTER", "--master"],
  ["DEPLOY_MODE", "--deploy-mode"],
  ["SPARK_DRIVER_MEMORY", "--driver-memory"],
  ["SPARK_EXECUTOR_MEMORY", "--executor-memory"],
  ["SPARK_EXECUTOR_CORES", "--executor-cores"],
  ["SPARK_CONF_DIR", "--properties-file"],
]);

/** The words from the pasted program on. Any other line stays as it is. */
export function withoutShellPrefix(words: readonly string[]): readonly string[] {
  if (!WRAPPER.test(words[0] ?? "")) return words;
  const start = words.findIndex((word) => findCommand(word)?.dialect?.hasArguments);
  if (start < 0) return words;
  for (const word of words.slice(0, start)) {
    const [name = ""] = word.split("=", 1);
    const flag = FLAG_BY_VARIABLE.get(name);
    if (flag) throw usageError(`blockctl does not read ${name}. Give ${flag} instead.`, name);
  }
  return words.slice(start);
}

/** Spark's interactive shells take spark-submit's flags. The file's name tells it whether Python is in use. */
export function adviceForShell(word: string): string | undefined {
  const [, shell] = /(?:^|\/)(pyspark|spark\d?-(?:shell|sql))\d?$/.exec(word) ?? [];
  return shell && ` It takes the same flags as: spark-submit FLAGS… shell.${shell === "pyspark" ? "py" : "jar"}`;
}
