// Whether the questions keep pace with the size of what they are asked about.
import { writeFileSync } from "node:fs";
import { basename, join, resolve } from "node:path";
import { blockctl, DIR, file, inRepo, node, PROGRAM, sideBySide, typical } from "./measure.mjs";
import { longer, took } from "./rows.mjs";

function madeUpLog(shape, size) {
  const path = join(DIR, `${shape}-${size}`);
  writeFileSync(path, node([inRepo("bench/large-log.mjs"), shape, String(size)], { stdout: "pipe" }).stdout);
  return path;
}

let scripts = 0;

/** Gives the time of a whole run of these lines. */
function timed(lines, flags = []) {
  const script = file(`scaling-${scripts++}.blk`, `${lines.join("\n")}\n`);
  return () => node([...flags, PROGRAM, "run", script, "--json"]).ms;
}

const against = (work, large, small) => longer(work, sideBySide(3, large, small));

function questionsOn(name, log) {
  const importing = `import '${log}'`;
  for (const question of ["fit", "advise", "report page.html"])
    against(
      `\`${question.split(" ")[0]}\` on ${name}, import included, against the import`,
      timed([importing, question]),
      timed([importing]),
    );
}

export const SCALING = {
  wide() {
    const replay = (size) => timed([`import '${madeUpLog("wide", size)}'`, "replay"], ["--max-old-space-size=1024"]);
    against("`replay` on `wide 1200` against `wide 120`, in a heap of 1 GiB", replay(1200), replay(120));
  },

  shuffle() {
    const job = (executors, tasks) =>
      timed([
        `register-executor e{1..${executors}} --cores 4`,
        `create-rdd 1 --partitions ${tasks} --size 10m,7m,12m`,
        `create-rdd 2 --shuffle 1 --partitions ${tasks} --size 1m`,
        "run-job 2",
      ]);
    against("A shuffle of 10,000 by 10,000 on 500 executors, against a tenth of each", job(500, 10_000), job(50, 1000));
  },

  questions() {
    questionsOn("`batches 1500`", madeUpLog("batches", 1500));
    questionsOn("`churn 2000`", madeUpLog("churn", 2000));
    for (const log of process.env.BENCH_LOGS?.split(",") ?? []) questionsOn(basename(log), resolve(log));
  },

  deep() {
    blockctl("import", madeUpLog("deep", 6000), "--state", "deep.state");
    took(
      "`what-if kill-executor 1` on `deep 6000`",
      typical(3, () => blockctl("what-if", "kill-executor", "1", "--state", "deep.state")),
    );
  },

  drain() {
    const drain = (executors) =>
      timed([
        `register-executor e{1..${executors}} --memory 100m`,
        `put-block rdd_1_{1..${executors * 45}} --size 1m --level MEMORY_ONLY_2`,
        `decommission e{1..${executors / 4}} --deadline 2m`,
      ]);
    against("`decommission --deadline` of a quarter of 200 nearly full executors, against 40", drain(200), drain(40));
  },

  workers() {
    const register = (workers) => timed(["start-master m1", `register-worker w{1..${workers}}`]);
    against("Registering 10,000 workers, against 1,000", register(10_000), register(1000));
  },
};
