import { describe, expect, test } from "vitest";
import { readEnvironment } from "../../src/protocol/environment.ts";
import { readConf } from "../../src/protocol/settings.ts";
import { workspace } from "../support/cli.ts";
import { clusterAfter, failureOf, listed, MiB, shownBy } from "../support/cluster.ts";

const GiB = 1024 * MiB;
const conf = (...pairs) => pairs.map((pair) => `--conf ${pair}`).join(" ");
const version = (release) => `set blockctl.sparkVersion ${release}`;
const ALLOCATION = "spark.dynamicAllocation.enabled=true";
const NO_TRACKING = "spark.dynamicAllocation.shuffleTracking.enabled=false";

describe("a pasted line", () => {
  const SIZES = "--master yarn --num-executors 3 --executor-memory 4G";

  test.each([
    `./bin/spark-submit ${SIZES} a.jar`,
    `$SPARK_HOME/bin/spark-submit ${SIZES} a.jar`,
    `$ HADOOP_CONF_DIR=/etc/hadoop nohup "\${SPARK_HOME}/bin/spark3-submit" ${SIZES} a.jar > log 2>&1 &`,
    `sudo -u hdfs spark-submit ${SIZES} a.jar`,
    "spark-submit --master=yarn --conf=spark.executor.instances=3 -c 'spark.executor.memory=4g' a.jar",
    `spark-submit --class a.B --jars a.jar,b.jar --packages g:a:1 --queue etl -v ${SIZES} a.jar`,
    `spark-submit --jars $(echo lib/*.jar | tr ' ' ',') --name job-\`date +%F\` ${SIZES} a.jar`,
    `spark-submit \\\n  --archives env.tar.gz#env \\\n  ${SIZES} a.py`,
    `spark-submit \\\r\n  --deploy-mode cluster \\  # or client\r\n  ${SIZES} \\ \r\n  a.jar`,
    `spark-submit ${SIZES} a.jar --executor-memory 1g --json --help -q`,
    `spark-submit --executor-memory 1g ${SIZES} ${conf("spark.executor.memory=2g")} a.jar`,
  ])("%j", (line) => {
    const { executors } = clusterAfter(line, "advance 5s").run("apps").apps[0];
    expect(executors.map(({ memory }) => memory)).toEqual([4 * GiB, 4 * GiB, 4 * GiB]);
  });

  test("in any other line, a # inside a word starts a comment", () => {
    expect(listed(clusterAfter("register-executor e1#e2 \\", "register-executor e3"))).toEqual(["e1", "e3"]);
  });

  test.each([
    ["--master yarn a.jar --executor-memory 8g", "does not read --executor-memory"],
    ["--master yarn --total-executor-cores 8 a.jar", "ignores --total-executor-cores on YARN"],
    [`--master yarn ${conf("spark.executor.memoryOverHead=1g")} a.jar`, "Did you mean spark.executor.memoryOverhead?"],
    [`--master yarn ${conf("spark.speculation=true")} a.jar`, "may differ: spark.speculation"],
    [`--master yarn ${conf("spark.cores.max=8")} a.jar`, "ignores spark.cores.max on YARN"],
    [`--master k8s://api --num-executors 5 ${conf("blockctl.sparkVersion=2.4")} a.jar`, "ignores --num-executors"],
    [`--master yarn ${conf("spark.executor.pyspark.memory=1g")} a.jar`, "leaves out spark.executor.pyspark.memory"],
    ["a.jar", "runs in local mode"],
  ])("%s has a note", (rest, note) => {
    expect(clusterAfter().run(`spark-submit ${rest}`).notes.join()).toContain(note);
  });

  test.each([
    [false, ["Spark ignores spark.executor.instances under a standalone master."]],
    [true, []],
  ])("a standalone master reads spark.executor.instances only with dynamic allocation: %s", (isOn, notes) => {
    const flags = conf("spark.executor.instances=2", `spark.dynamicAllocation.enabled=${isOn}`);
    expect(clusterAfter("start-master m1").run(`spark-submit ${flags} a.jar`).notes).toEqual(notes);
  });

  test("one for a shell of Spark's is told the form that works", () => {
    expect(failureOf(clusterAfter(), "./bin/pyspark --master yarn").message).toContain("spark-submit FLAGS… shell.py");
  });

  test("a variable that Spark would read is not passed over", () => {
    const { message } = failureOf(clusterAfter(), "SPARK_DRIVER_MEMORY=8g spark-submit a.jar");
    expect(message).toContain("Give --driver-memory");
  });
});

describe("settings", () => {
  const DEFAULTS =
    "\uFEFF# ours\r\nspark.master  yarn \r\nspark.executor.memory=2g\r\nspark.executor.cores : 2\r\nspark.executor.instances\t\\\r\n  5\r\n";

  test.each([
    ["", 2],
    [conf("spark.executor.memory=3g"), 3],
    [`--executor-memory 4g ${conf("spark.executor.memory=3g")}`, 4],
  ])("a flag goes before --conf, that before the file, and that before set: %s", (flags, heap) => {
    const space = workspace({ "spark-defaults.conf": DEFAULTS });
    space.ok("set spark.executor.memory 9g");
    const result = space.result(`submit-app a --properties-file spark-defaults.conf ${flags}`.trim());
    expect(result).toMatchObject({ manager: "YARN", heap: heap * GiB, cores: 2, targetExecutors: 5 });
  });

  test("of one application do not reach the next", () => {
    const cluster = clusterAfter(`submit-app a --master yarn ${conf("spark.memory.fraction=0.3")}`);
    expect(cluster.run("submit-app b --master yarn").maxMemory).toBe(Math.floor(724 * MiB * 0.6));
  });

  test("go by their older names too, which today's names beat", () => {
    const [old, current] = ["spark.yarn.executor.memoryOverhead=2048", "spark.executor.memoryOverhead=1g"];
    const container = (...pairs) => clusterAfter().run(`submit-app a --master yarn ${conf(...pairs)}`).containerMemory;
    expect([container(old), container(current, old)]).toEqual([3 * GiB, 2 * GiB]);
  });

  test("the old name of the executor timeout expires an executor", () => {
    const lines = ["set spark.storage.blockManagerSlaveTimeoutMs 70000", "register-executor e1 e2", "pause e1"];
    expect(listed(clusterAfter(...lines, "advance 121s"))).toEqual(["e2"]);
  });

  test("of a log are read under their older names", () => {
    const { values } = readEnvironment([
      ["spark.storage.blockManagerSlaveTimeoutMs", "70000"],
      ["spark.unsafe.offHeap", "true"],
    ]);
    expect(readConf(values)).toMatchObject({ executorTimeoutMs: 70_000, offHeapEnabled: true });
  });

  test.each([
    ["2.4", 1],
    ["3.0", 0],
  ])("count only from the release that brought them: a shuffle service on %s loses %i blocks", (release, lost) => {
    const service = ["set spark.shuffle.service.enabled true", "set spark.shuffle.service.fetch.rdd.enabled true"];
    const cluster = clusterAfter(...service, version(release), "register-executor e1");
    cluster.run("put-block rdd_1_0 --size 1m --level DISK_ONLY");
    expect(cluster.run("kill-executor e1").lostBlocks).toBe(lost);
  });

  test("that the release does not have yet get a note", () => {
    const [cluster, key] = [clusterAfter(version("3.2")), "spark.executor.memoryOverheadFactor"];
    const note = `Spark 3.2 ignores ${key}, which came in 3.3.`;
    const result = cluster.run(`submit-app a --master yarn ${conf(`${key}=1`)}`);
    expect(result).toMatchObject({ containerMemory: GiB + 384 * MiB, notes: [note] });
    expect(cluster.run(`set ${key} 1`).warning).toBe(note);
  });

  test("of a release that is newer than any we know get a warning", () => {
    expect(clusterAfter().run(version("5.0")).warning).toContain("knows Spark up to 4.1");
  });

  test("a value that begins with a dash is no flag", () => {
    const { warning } = clusterAfter().run("set spark.executor.extraJavaOptions -XX:+UseG1GC");
    expect(warning).toContain("does not emulate");
  });
});

describe("Spark would not start", () => {
  test.each([
    [conf("spark.executor.heartbeatInterval=120s"), "must be shorter than spark.network.timeout"],
    [conf("spark.network.timeout=30s"), "spark.network.timeoutInterval"],
    [conf("spark.storage.blockManagerSlaveTimeoutMs=70s", "spark.executor.heartbeatInterval=80s"), "heartbeatInterval"],
    [conf("spark.memory.offHeap.enabled=true"), "spark.memory.offHeap.size must be above 0"],
    [conf("spark.unsafe.offHeap=true"), "spark.memory.offHeap.size must be above 0"],
    [conf("spark.memory.storageFraction=1"), "must be below 1"],
    [conf("spark.memory.fraction=0"), "leaves tasks no memory"],
    ["--executor-memory 449m", "at least 450.0 MiB"],
    ["--executor-memory 4096", "for MiB, write 4096m"],
    ["--driver-memory 400m", "spark.driver.memory"],
    ["--executor-memory 1.5g", "a whole number"],
    ["--num-executors 0", "at least 1"],
    [conf("spark.task.cpus=2"), "gives each task 2"],
    [conf("spark.executor.extraJavaOptions=-Xmx4g"), "may not set the heap"],
    [conf("spark.executor.defaultJavaOptions=-Dspark.a=b"), "may not hold Spark's settings"],
    ["--driver-java-options -Xmx4g", "Use spark.driver.memory"],
    [conf("spark.executor.memoryOverheadFactor=0"), "must be above 0"],
    [conf("spark.network.crypto.enabled=true"), "needs spark.authenticate"],
    [conf("spark.authenticate.enableSaslEncryption=true"), "needs spark.authenticate"],
    [conf(ALLOCATION, "spark.dynamicAllocation.minExecutors=3", "spark.dynamicAllocation.maxExecutors=2"), "is above"],
    [`--num-executors 3 ${conf(ALLOCATION, "spark.dynamicAllocation.maxExecutors=2")}`, "begin with 3 executors"],
    [conf(ALLOCATION, "spark.dynamicAllocation.schedulerBacklogTimeout=500ms"), "at least 1s"],
    [conf(ALLOCATION, NO_TRACKING), "a way to keep map outputs"],
    [`${conf(ALLOCATION, "blockctl.sparkVersion=3.3")}`, "a way to keep map outputs"],
    [conf("spark.rpc.message.maxSize=2048"), "at most 2047"],
    [conf("spark.kryoserializer.buffer.max=2g"), "at most 2047m"],
    ["--driver-memory 2GB", "one letter"],
    [conf("spark.storage.unrollMemoryThreshold=1m"), "no unit"],
    [conf("spark.storage.decommission.fallbackStorage.path=s3a://bucket/dir"), "end in a slash"],
    ["--deploy-mode Cluster", "lower case"],
    ["--master local --deploy-mode cluster", "local mode has no cluster"],
    ["--master yarn-cluster", "no master since Spark 3.0"],
    ["--proxy-user a --principal b", "only one of"],
    ["--deploy-mode cluster --class org.apache.spark.sql.hive.thriftserver.HiveThriftServer2", "cluster mode"],
  ])("with %s", (flags, reason) => {
    const cluster = clusterAfter();
    const { message } = failureOf(cluster, `spark-submit --master yarn ${flags} a.jar`);
    expect(message).toMatch(/^Spark would not start/);
    expect(message).toContain(reason);
    expect(cluster.run("apps").apps).toEqual([]);
  });

  test.each([
    "--executor-memory 450m",
    "--deploy-mode cluster --driver-memory 2GB",
    conf("spark.storage.decommission.fallbackStorage.path=s3a://id:key@bucket/dir/"),
    conf("spark.rpc.message.maxSize=2047", "spark.kryoserializer.buffer.max=2047m"),
    conf("spark.memory.fraction=1.", "spark.memory.storageFraction=3e-1"),
    conf("spark.network.timeout=60s"),
    conf("spark.network.crypto.enabled=true", "spark.authenticate=true"),
    conf(ALLOCATION, NO_TRACKING, "spark.shuffle.service.enabled=true"),
    conf(ALLOCATION, NO_TRACKING, "spark.decommission.enabled=true"),
    conf("spark.dynamicAllocation.minExecutors=3", "spark.dynamicAllocation.maxExecutors=2"),
    `--master yarn-cluster ${conf("blockctl.sparkVersion=2.4")}`,
  ])("but does with %s", (flags) => {
    expect(clusterAfter().run(`spark-submit --master yarn ${flags} a.jar`).manager).toBe("YARN");
  });

  test.each(["spark.memory.storageFraction 1", "spark.executor.extraJavaOptions -Xmx4g"])("after set %s", (pair) => {
    expect(failureOf(clusterAfter(`set ${pair}`), "register-executor e1").message).toMatch(/^Spark would not start/);
  });

  test("a Python driver on a standalone worker", () => {
    const { message } = failureOf(clusterAfter("start-master m1"), "spark-submit --deploy-mode cluster a.py");
    expect(message).toContain("Python or R");
  });
});

describe("containerMemory", () => {
  const OFF_HEAP = conf("spark.memory.offHeap.enabled=true", "spark.memory.offHeap.size=1g");

  test.each([
    ["--master yarn a.jar", 1024 + 384],
    ["--master yarn --executor-memory 10g a.jar", 11_264],
    [`--master yarn ${OFF_HEAP} a.jar`, 2048 + 384],
    [`--master yarn ${OFF_HEAP} ${conf("blockctl.sparkVersion=2.4")} a.jar`, 1024 + 384],
    [`--master yarn ${conf("spark.executor.pyspark.memory=1g")} a.py`, 2048 + 384],
    [`--master yarn ${conf("spark.executor.pyspark.memory=1g")} a.jar`, 1024 + 384],
    ["--master k8s://https://api:443 --deploy-mode cluster --executor-memory 10g a.py", 14_336],
  ])("of %s is %i MiB", (rest, mebibytes) => {
    const { executors } = clusterAfter(`spark-submit ${rest}`, "advance 5s").run("executors");
    expect(executors.find(({ executor }) => executor === "1").containerMemory).toBe(mebibytes * MiB);
  });
});

describe("a manager of containers", () => {
  const YARN = "submit-app a --master yarn --executor-cores 2";

  test("starts executors after blockctl.executorStartup, and replaces a lost one", () => {
    const cluster = clusterAfter("set blockctl.executorStartup 20s", YARN, "advance 19s");
    expect(listed(cluster)).toEqual([]);
    cluster.script("advance 1s\nkill-executor 1\nadvance 20s");
    expect(listed(cluster)).toEqual(["2", "3"]);
  });

  test.each([
    ["kill-executor %", "FAILED"],
    ["kill-host h%", "RUNNING"],
    ["decommission % --deadline 10s", "RUNNING"],
  ])("three times `%s` leaves the application %s", (loss, state) => {
    const losses = ["1", "2", "3"].flatMap((id) => ["advance 5s", loss.replace("%", id)]);
    expect(clusterAfter("spark-submit --master yarn a.jar", ...losses).run("apps").apps[0].state).toBe(state);
  });

  test.each([
    ["30s", "FAILED"],
    ["31s", "RUNNING"],
  ])("counts failures for their validity interval: one every %s leaves the application %s", (gap, state) => {
    const losses = ["1", "2", "3", "4", "5"].map((id) => `advance ${gap}\nkill-executor ${id}`);
    const cluster = clusterAfter(`${YARN} ${conf("spark.yarn.executor.failuresValidityInterval=1m")}`);
    cluster.script(losses.slice(0, state === "FAILED" ? 3 : 5).join("\n"));
    expect(cluster.run("apps").apps[0].state).toBe(state);
  });

  test("has its story told with the time of each step", () => {
    const job = ["create-rdd 1 --partitions 3 --size 1m --task-time 1m", "run-job 1 --no-wait", "advance 3s"];
    const story = shownBy(`submit-app a --master yarn ${conf(ALLOCATION)}`, ...job, "why a");
    expect(story).toMatch(/At 1s, because.*\n.*wants 1 executor\nAt 2s\n.*wants 3 executors/);
  });

  test("has no executors to list once its application has ended, and says so", () => {
    expect(shownBy(YARN, "stop-app a", "executors")).toContain("a has ended: it was stopped.");
  });

  test("shows what runs, what waits and what is on disk", () => {
    const cluster = clusterAfter(YARN, "advance 5s", "create-rdd 1 --partitions 12 --size 1m --task-time 10s");
    cluster.script("create-rdd 2 --shuffle 1 --partitions 2 --size 1m\nrun-job 2 --no-wait\nadvance 15s");
    expect(cluster.run("apps").apps).toMatchObject([{ pendingTasks: 4, targetExecutors: 2 }]);
    const rows = cluster.run("executors").executors.filter(({ executor }) => executor !== "driver");
    expect(rows.map(({ runningTasks }) => runningTasks)).toEqual([2, 2]);
    expect(rows.map(({ shuffleBytes }) => Math.floor(shuffleBytes / MiB))).toEqual([2, 2]);
  });

  test.each([
    ["cluster", "FAILED"],
    ["client", "RUNNING"],
  ])("in %s mode, the loss of the driver's host leaves the application %s", (mode, state) => {
    const cluster = clusterAfter(
      `${YARN} --deploy-mode ${mode}`,
      "register-executor e1 --host driver",
      "kill-host driver",
    );
    expect(cluster.run("apps").apps[0].state).toBe(state);
  });
});

test("local[N] runs N tasks at once in the driver's heap, and retries none", () => {
  const cluster = clusterAfter("submit-app a --master local[2] --driver-memory 2g --executor-memory 8g");
  cluster.run("create-rdd 1 --partitions 4 --size 1m --task-time 1s");
  expect(cluster.run("run-job 1").durationMs).toBe(2000);
  expect(cluster.run("executors").executors).toMatchObject([{ maxMemory: Math.floor(1748 * MiB * 0.6) }]);
  cluster.script("create-rdd 2 --partitions 1 --size 1m --fail-partition 0\n! run-job 2");
  expect(cluster.run("jobs").jobs[1].failedTasks).toBe(1);
});

describe("the decommissioning switches", () => {
  const YARN = "submit-app a --master yarn";
  const BLOCK = ["advance 5s", "put-block rdd_1_0 --on 1 --size 1m"];
  const ON = conf("spark.decommission.enabled=true", "spark.storage.decommission.enabled=true");
  const MASTER = ["start-master m1", "register-worker w1 w2"];

  test.each([
    ["", { outcome: "drained", withSparkDefaults: { outcome: "lost-blocks" } }],
    [conf("spark.executor.cores=2"), { outcome: "lost-blocks", switchedOffBy: "spark.decommission.enabled" }],
    [ON, { outcome: "drained" }],
  ])("of an application submitted with %j", (flags, expected) => {
    const result = clusterAfter(`${YARN} ${flags}`, ...BLOCK).run("decommission 1 --deadline 1m");
    expect(result).toMatchObject(expected);
    expect(result.withSparkDefaults !== undefined).toBe(flags === "");
  });

  test("are tried the other way by what-if, even if the application has its own", () => {
    const cluster = clusterAfter(`${YARN} ${conf("spark.decommission.enabled=false")}`, ...BLOCK);
    const result = cluster.run("what-if decommission 1 --deadline 1m");
    expect(result).toMatchObject({ lostBlocks: 1, withDecommissioning: { lostBlocks: 0 } });
  });

  test.each([
    [conf("spark.executor.cores=2"), { switchedOffBy: "spark.decommission.enabled" }],
    [ON, {}],
  ])("of a worker follow an application with %s", (flags, result) => {
    expect(clusterAfter(...MASTER, `submit-app a ${flags}`).run("decommission-worker w1")).toEqual(result);
  });

  test("the force-kill timeout ends an executor that was started by hand", () => {
    const lines = ["set spark.executor.decommission.forceKillTimeout 1m", "register-executor e1 e2 --memory 8m"];
    const stuck = [...lines, "put-block rdd_1_{0,1} --size 6m", "decommission e1", "advance 59s"];
    expect(listed(clusterAfter(...stuck))).toEqual(["e1", "e2"]);
    expect(shownBy(...stuck, "advance 1s", "why e1")).toContain("at 1m it was stopped by the cluster manager");
  });
});

test("a request for executors that the master refuses leaves the target as it was", () => {
  const cluster = clusterAfter(
    "start-master m1",
    `submit-app a ${conf(ALLOCATION)}`,
    "kill-master m1",
    "start-master m1",
  );
  cluster.script("create-rdd 1 --partitions 8 --size 1m\nrun-job 1 --no-wait\nadvance 10s");
  expect(cluster.run("apps").apps).toMatchObject([{ pendingTasks: 8, targetExecutors: 0 }]);
});

test("before 3.4, shuffle tracking has to be turned on", () => {
  const lines = [version("3.3"), "set spark.dynamicAllocation.enabled true"];
  expect(failureOf(clusterAfter(...lines), "submit-app a --master yarn").message).toContain("shuffleTracking.enabled");
  const tracking = clusterAfter(...lines, "set spark.dynamicAllocation.shuffleTracking.enabled true");
  expect(tracking.run("submit-app a --master yarn").targetExecutors).toBe(0);
});
