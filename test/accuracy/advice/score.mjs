// Compares advise's findings with each recorded program's advice.json.
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";

/** A label names its RDD only where that is known from the log. */
const matches = (label, finding) => label.kind === finding.kind && (label.rdd === null || label.rdd === finding.rdd);

export async function score(createCluster, folder) {
  const programs = [];
  for (const name of readdirSync(folder).filter((each) => existsSync(join(folder, each, "advice.json")))) {
    const { must, may } = JSON.parse(readFileSync(join(folder, name, "advice.json"), "utf8"));
    const { findings } = await createCluster().runAsync(`advise '${join(folder, name, "default.zstd")}'`);
    const left = [...findings];
    const missed = must.filter((label) => {
      const at = left.findIndex((finding) => matches(label, finding));
      if (at >= 0) left.splice(at, 1);
      return at < 0;
    });
    const falseAlarms = left.filter((finding) => !may.some((label) => matches(label, finding)));
    const kinds = (list) => list.map(({ kind }) => kind);
    programs.push({ name, planted: kinds(must), missed: kinds(missed), falseAlarms: kinds(falseAlarms) });
  }
  return programs;
}
