// npm run bench [-- NAME…]: prints each figure. docs/performance.md explains them.
import { mkdirSync, readFileSync } from "node:fs";
import { cpus } from "node:os";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { launchChromium } from "../scripts/chromium.mjs";
import {
  blockctl,
  DIR,
  exec,
  file,
  inRepo,
  median,
  node,
  PROGRAM,
  peakMiB,
  sideBySide,
  typical,
  workload,
} from "./measure.mjs";
import { openRepl } from "./repl.mjs";
import { faster, longer, peak, row, took } from "./rows.mjs";
import { SCALING } from "./scaling.mjs";
import { historyServer, linesOf, realLog, repeatedLog, sparkScript, sparkTasksPerSecond } from "./spark.mjs";

const bareNode = () => node(["-e", "0"]).ms;

function saved(name, script) {
  blockctl("run", script, "--state", name, "--json");
  return name;
}

const largeState = (name) => saved(name, workload("fill", 100, 100_000));

const againstSpark = (name) => () => {
  const script = workload(name, 100, 100_000);
  const theirs = sparkScript(workload(name, 100, 20_000, 2), script);
  const ours = typical(7, () => blockctl("run", script, "--json"));
  // It fails unless every answer is Spark's.
  node([inRepo("test/reference/compare.mjs"), DIR, process.execPath, PROGRAM]);
  exec("sh", ["-c", "rm *.blk *.jsonl"]);
  faster(`\`${name}\`, 100,000 commands, against warm Spark`, [ours, theirs]);
};

const BENCHMARKS = {
  fill: againstSpark("fill"),
  churn: againstSpark("churn"),
  replicate: againstSpark("replicate"),

  shell() {
    const put = (state) => (run) => blockctl("put-block", `rdd_7_${5000 + run}`, "--size", "1k", "--state", state);
    const small = saved("small.state", workload("fill", 3, 10));
    longer("A shell command on a small cluster, against `node -e 0`", sideBySide(21, put(small), bareNode));
    longer("`put-block` on 100,000 saved blocks, likewise", sideBySide(21, put(largeState("shell.state")), bareNode));
  },

  million() {
    const [large, small] = [workload("fill", 10_000, 1_000_000), workload("fill", 1000, 100_000)];
    const run = (script) => () => blockctl("run", script, "--json");
    const work = "A million blocks on 10,000 executors";
    longer(`${work}, against a tenth of both`, sideBySide(3, run(large), run(small)));
    peak(work, peakMiB("run", large, "--json"));
  },

  job() {
    const script = file(
      "job.blk",
      "register-executor e{1..100} --memory 1g --cores 4\ncreate-rdd 1 --partitions 100000 --size 1k\npersist 1\nrun-job 1\n",
    );
    const theirs = (100_000 / sparkTasksPerSecond(linesOf(realLog()))) * 1000;
    const ours = typical(3, () => blockctl("run", script, "--json"));
    faster("A job of 100,000 cached tasks, against Spark's rate in local mode", [ours, theirs]);
  },

  import() {
    const script = file("import.blk", `import '${realLog()}'\n`);
    const ours = typical(7, () => blockctl("run", script, "--json"));
    faster("Import of a 170 MB log, against a warm History Server", [ours, historyServer(realLog())]);
  },

  "long-import"() {
    const lines = linesOf(realLog());
    const [long, short] = [10, 1].map((times) =>
      file(`import-${times}.blk`, `import '${repeatedLog(lines, times)}'\n`),
    );
    const run = (script) => () => blockctl("run", script, "--json");
    const work = "Import of a log ten times as long";
    longer(`${work}, both uncompressed`, sideBySide(3, run(long), run(short)));
    peak(work, peakMiB("run", long, "--json"));
  },

  fit() {
    blockctl("import", realLog(), "--state", "fit.state");
    for (const command of ["replay", "advise", "fit"])
      took(`\`${command}\` on 50,000 tasks`, blockctl(command, "--state", "fit.state"));
  },

  report() {
    const [log, page] = [realLog(), join(DIR, "report.html")];
    const script = file("report.blk", `import '${log}'\n`);
    const times = sideBySide(
      3,
      () => blockctl("report", page, "--from", log),
      () => blockctl("run", script, "--json"),
    );
    longer("`report --from` on a 170 MB log, against its import", times);
  },

  async "open-report"() {
    const page = join(DIR, "wide.html");
    blockctl("report", page, "--state", saved("wide.state", workload("fill", 1000, 100_000)));
    const browser = await launchChromium();
    const times = [];
    for (let run = 0; run < 5; run++) {
      const tab = await browser.newPage();
      await tab.goto(pathToFileURL(page).href);
      // The second frame begins once the first has been drawn.
      times.push(await tab.evaluate("new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))"));
      await tab.close();
    }
    await browser.close();
    took("Opening the report of 1,000 executors and 100,000 blocks in Chromium", median(times));
  },

  ...SCALING,

  async repl() {
    const { press, close } = await openRepl(largeState("repl.state"));
    const times = { "A REPL step": [], "`why`": [], "`undo`": [], Tab: [] };
    for (let run = 11; run < 22; run++) {
      times["A REPL step"].push(await press(`put-block rdd_${run}_5000 --size 1k\r`));
      times["`why`"].push(await press(`why rdd_${run + 20}_7\r`));
      times["`undo`"].push(await press("undo\r"));
      await press(`get-locations rdd_${run}_999`, "999");
      times.Tab.push(await press("\t", " "));
      await press("\r");
    }
    close();
    for (const [work, each] of Object.entries(times)) took(`${work}, with 100,000 blocks`, median(each));
  },

  views() {
    const state = largeState("views.state");
    for (const command of ["what-if kill-host h1", "check", "blocks"]) {
      const ms = typical(3, () => blockctl(...command.split(" "), "--state", state));
      took(`\`${command}\` from a shell, with 100,000 blocks`, ms);
    }
  },

  survey() {
    const build = workload("fill", 2000, 100_000);
    const survey = file("survey.blk", `source '${build}' -q\nwhat-if --each host\n`);
    const alone = file("build.blk", `source '${build}' -q\n`);
    const run = (script) => () => blockctl("run", script, "--json");
    const work = "Building 100,000 blocks on 500 hosts and `what-if --each host`, against building alone";
    longer(work, sideBySide(3, run(survey), run(alone)));
  },

  tables() {
    const [long, short] = [10_000, 1000].map((steps) => workload("fill", 10, steps));
    const times = sideBySide(
      3,
      () => blockctl("run", long),
      () => blockctl("run", short),
    );
    longer("Tables after each of 10,000 steps, against 1,000", times);
  },

  async advance() {
    const { createCluster } = await import(inRepo("dist/library.js"));
    const once = () => {
      const cluster = createCluster();
      cluster.run("register-executor e{1..1000}");
      const began = performance.now();
      cluster.run("advance 1h");
      return performance.now() - began;
    };
    took("`advance 1h` with 1,000 executors, through the library", typical(3, once));
  },

  test() {
    mkdirSync(join(DIR, "suite"));
    const script = readFileSync(inRepo("examples/removed-executor-returns.blk"), "utf8");
    for (let n = 0; n < 500; n++)
      file(
        `suite/${n}.blk`,
        `${script}register-executor e{2..4}\nput-block rdd_${n}_{0..9} --size 1m\nexpect stored == true\n`,
      );
    took(
      "`test` on 500 small scripts",
      typical(3, () => blockctl("test", "suite")),
    );
  },

  explore() {
    const script = inRepo("examples/removed-executor-returns.blk");
    const rate = 10_000 / (typical(3, () => blockctl("explore", script, "--seeds", "10000")) / 1000);
    row("`explore`, 10,000 seeds", `${rate.toFixed(0)} seeds/s`);
  },
};

const names = process.argv.length > 2 ? process.argv.slice(2) : Object.keys(BENCHMARKS);
const unknown = names.find((name) => !Object.hasOwn(BENCHMARKS, name));
if (unknown) {
  console.error(`There is no benchmark "${unknown}". Choose from ${Object.keys(BENCHMARKS).join(", ")}.`);
  process.exit(2);
}
console.log(`Node ${process.versions.node}, ${cpus().length} cores of ${cpus()[0].model}\n`);
console.log("| Work | Measured |\n| --- | --- |");
for (const name of names) await BENCHMARKS[name]();
