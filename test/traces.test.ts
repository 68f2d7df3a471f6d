// Thirteen stories recorded on a real standalone cluster of Spark 4.1.2. The expected messages are from those recordings.
import { expect, test } from "vitest";
import { clusterAfter, failureOf, holders } from "./support/cluster.ts";

/** Runs lines, and returns the messages that arrived as text: `FROM>TO Name field=value…`, or `… Name = reply`. */
function play(cluster, ...lines) {
  const fields = (body) =>
    Object.entries(body ?? {}).flatMap(([key, value]) =>
      value?.constructor === Object ? fields(value) : `${key}=${String(value)}`,
    );
  return lines.flatMap((line) => {
    if (line.startsWith("! ")) failureOf(cluster, line.slice(2));
    else cluster.run(line);
    return cluster
      .run("diagram")
      .messages.filter(({ fate }) => fate === "delivered")
      .map(({ from, to, message, kind, body, time }) => ({
        time,
        words: [
          `${from}>${to}`,
          ...(kind === "reply" ? [`${message}=${JSON.stringify(body)}`] : [message, ...fields(body)]),
        ],
      }));
  });
}

const matches = (pattern) => (entry) => pattern.split(" ").every((word) => entry.words.includes(word));
const all = (trace, pattern) => trace.filter(matches(pattern));
const timesOf = (trace, pattern) => all(trace, pattern).map(({ time }) => time);

/** Each message of a chain causes the next. Messages of different chains race on a real cluster. */
function expectChain(trace, ...chain) {
  let rest = trace;
  for (const pattern of chain) {
    const index = rest.findIndex(matches(pattern));
    expect(index, `${pattern} in\n${trace.map(({ words }) => words.join(" ")).join("\n")}`).toBeGreaterThanOrEqual(0);
    rest = rest.slice(index + 1);
  }
}

const WORKER = "--cores 1 --memory 2g";
const SUBMIT = "submit-app demo --executor-memory 512m";
const RDDS = [
  "create-rdd 1 --partitions 3 --size 32k",
  "persist 1",
  "create-rdd 2 --shuffle 1 --partitions 3 --size 1k",
];

/** As in the recordings: executor 1 is on w2 of three workers, or on w1 of two. */
const afterFirstJob = (workers = 3, masters = "m1") =>
  clusterAfter(`start-master ${masters}`, `register-worker w{1..${workers}} ${WORKER}`, SUBMIT, ...RDDS, "run-job 2");

const joins = (id) => [
  `${id}>driver RegisterExecutor`,
  `${id}>${id} RegisteredExecutor`,
  `${id}>driver RegisterBlockManager`,
  `${id}>driver LaunchedExecutor`,
];

function expectLaunch(trace, id, worker, ...causes) {
  const launch = `m1>${worker} LaunchExecutor execId=${id}`;
  expectChain(trace, ...causes, `m1>driver ExecutorAdded id=${id} workerId=${worker} cores=1 memory=512`);
  expectChain(trace, ...causes, launch, ...joins(id));
  expectChain(
    trace,
    launch,
    `${worker}>m1 ExecutorStateChanged execId=${id} state=RUNNING`,
    `m1>driver ExecutorUpdated id=${id} state=RUNNING`,
  );
}

function expectOneMapTaskAgain(cluster) {
  const trace = play(cluster, "run-job 2");
  expect(all(trace, "LaunchTask stage=2.0")).toHaveLength(1);
  expect(all(trace, "LaunchTask stage=3.0")).toHaveLength(3);
  expectChain(
    trace,
    "LaunchTask stage=2.0",
    "UpdateBlockInfo",
    "StatusUpdate state=FINISHED",
    "LaunchTask stage=3.0",
    "GetMapOutputStatuses",
    "FetchShuffleBlocks",
  );
}

const EXIT_137 = [
  "w2>m1 ExecutorStateChanged execId=1 state=EXITED exitStatus=137",
  "m1>driver ExecutorUpdated id=1 state=EXITED exitStatus=137",
  "driver>driver RemoveExecutor executorId=1",
  "driver>driver RemoveExecutor execId=1",
];

function expectWorkerLost(trace) {
  const lost = ["m1>driver ExecutorUpdated id=1 state=LOST", "driver>driver RemoveExecutor executorId=1"];
  expectChain(trace, ...lost, "driver>1 StopExecutor", "1>1 Shutdown");
  expectChain(trace, ...lost, "driver>driver RemoveExecutor execId=1");
  expectChain(trace, lost[0], "m1>driver WorkerRemoved workerId=w2", "driver>driver RemoveWorker workerId=w2");
}

function expectMigration(trace, ...causes) {
  const start = [...causes, "driver>1 DecommissionExecutor", "1>1 DecommissionBlockManager"];
  const end = ["1>driver RemoveExecutor executorId=1", "driver>driver RemoveExecutor execId=1"];
  expectChain(
    trace,
    ...causes,
    "driver>driver DecommissionBlockManagers executorIds=1",
    "driver>1 DecommissionExecutor",
  );
  expectChain(
    trace,
    ...start,
    "1>driver GetPeers",
    "UploadBlockStream",
    "UpdateBlockInfo",
    "UploadBlockStream",
    "UpdateBlockInfo",
    ...end,
  );
  expectChain(
    trace,
    ...start,
    "1>driver GetReplicateInfoForRDDBlocks",
    "UploadBlock",
    "UpdateBlockInfo",
    "1>driver UpdateBlockInfo",
    ...end,
  );
  expectChain(trace, end[0], "w2>m1 ExecutorStateChanged execId=1 state=EXITED exitStatus=0");
  // The blocks move at once, and the exit waits for the next round.
  expect(timesOf(trace, "UploadBlock")).toEqual([0]);
  expect(timesOf(trace, end[0])[0]).toBeGreaterThanOrEqual(30_000);
  expect(timesOf(trace, end[0])[0]).toBeLessThanOrEqual(32_000);
}

function expectNothingRecomputed(cluster) {
  expect(cluster.run("run-job 2")).toMatchObject({ stagesSkipped: 1, tasks: 3 });
  expect(cluster.run("run-job 1").computed).toEqual([]);
}

function expectRecovery(trace, master) {
  const elected = `${master}>${master} ElectedLeader`;
  for (const worker of ["w1", "w2"])
    expectChain(
      trace,
      elected,
      `${master}>${worker} MasterChanged`,
      `${worker}>${master} WorkerSchedulerStateResponse`,
    );
  expectChain(trace, elected, `${master}>driver MasterChanged`, `driver>${master} MasterChangeAcknowledged`);
  for (const name of ["KillExecutor", "LaunchExecutor", "RemoveExecutor", "CompleteRecovery"])
    expect(all(trace, name)).toEqual([]);
}

test("01: a master starts, then three workers", () => {
  const trace = play(clusterAfter(), "start-master m1", `register-worker w{1..3} ${WORKER}`, "advance 61s");
  for (const id of ["w1", "w2", "w3"]) {
    expectChain(
      trace,
      "m1>m1 ElectedLeader",
      `${id}>m1 RegisterWorker cores=1 memory=2048`,
      `m1>${id} RegisteredWorker duplicate=false`,
      `${id}>m1 WorkerLatestState executors=`,
      `${id}>m1 Heartbeat`,
    );
    expect(timesOf(trace, `${id}>m1 Heartbeat`)).toEqual([0, 15_000, 30_000, 45_000, 60_000]);
  }
  expect(timesOf(trace, "m1>m1 CheckForWorkerTimeOut")).toContain(60_000);
});

test("02: an application runs three jobs, unpersists and stops", () => {
  const cluster = clusterAfter("start-master m1", `register-worker w{1..3} ${WORKER}`);
  const placed = [
    ["0", "w3"],
    ["1", "w2"],
    ["2", "w1"],
  ];
  const start = play(cluster, SUBMIT);
  expectChain(start, "driver>m1 RegisterApplication", "m1>driver RegisteredApplication", "ExecutorAdded");
  for (const [id, worker] of placed) expectLaunch(start, id, worker, "driver>m1 RegisterApplication");
  cluster.script(RDDS.join("\n"));

  const first = play(cluster, "run-job 2");
  for (const [id] of placed)
    expectChain(
      first,
      "driver>driver GetLocationsMultipleBlockIds blockIds=rdd_1_0,rdd_1_1,rdd_1_2",
      `driver>${id} LaunchTask stage=0.0`,
      `${id}>driver StatusUpdate state=RUNNING`,
      `${id}>driver GetLocationsAndStatus`,
      `${id}>driver UpdateBlockInfo`,
      `${id}>driver StatusUpdate state=FINISHED`,
      `driver>${id} LaunchTask stage=1.0`,
      `${id}>driver GetMapOutputStatuses shuffleId=0`,
      `${id}>${(Number(id) + 1) % 3} FetchShuffleBlocks`,
      `${id}>driver StatusUpdate state=FINISHED`,
    );
  expect(all(first, "FetchShuffleBlocks")).toHaveLength(6);

  const second = play(cluster, "run-job 1");
  for (const partition of [0, 1, 2])
    expectChain(
      second,
      "GetLocationsMultipleBlockIds",
      `driver>${holders(cluster, `rdd_1_${partition}`)[0]} LaunchTask stage=2.0 partition=${partition}`,
    );
  expect(all(second, "GetLocationsAndStatus")).toEqual([]);

  const third = play(cluster, "run-job 2");
  expect([all(third, "LaunchTask").length, all(third, "LaunchTask stage=4.0").length]).toEqual([3, 3]);
  expect(all(third, "FetchShuffleBlocks")).toHaveLength(6);

  const unpersist = play(cluster, "unpersist 1");
  for (const id of ["driver", "0", "1", "2"])
    expectChain(unpersist, "driver>driver RemoveRdd", `driver>${id} RemoveRdd rddId=1`);
  expect(all(unpersist, "UpdateBlockInfo")).toEqual([]);

  const stop = play(cluster, "stop-app demo");
  for (const [id, worker] of placed) {
    expectChain(stop, `driver>${id} StopExecutor`, `${id}>${id} Shutdown`);
    expectChain(
      stop,
      "driver>m1 UnregisterApplication",
      `m1>${worker} KillExecutor execId=${id}`,
      `m1>${worker} ApplicationFinished`,
    );
    expectChain(stop, `m1>${worker} KillExecutor`, `${worker}>m1 ExecutorStateChanged execId=${id}`);
  }
  expect(all(stop, "LaunchExecutor")).toEqual([]);
});

test("03: an executor is killed between jobs", () => {
  const cluster = afterFirstJob();
  const trace = play(cluster, "kill-executor 1");
  expectChain(trace, ...EXIT_137);
  expectLaunch(trace, "3", "w2", EXIT_137[0]);
  expectOneMapTaskAgain(cluster);
});

test("04: an executor is killed during a reduce stage", () => {
  const cluster = clusterAfter(
    "start-master m1",
    `register-worker w{1..3} ${WORKER}`,
    SUBMIT,
    ...RDDS.slice(0, 2),
    "run-job 1",
    "create-rdd 2 --shuffle 1 --partitions 6 --size 1k --task-time 3s",
    // The real replacement took longer to start than the job to end.
    "delay 20s RegisterExecutor",
    "run-job 2 --no-wait",
    "advance 1s",
  );
  const [lost] = cluster.run("timeline 1").tasks.filter(({ executor, stage }) => executor === "1" && stage === "2.0");
  const trace = play(cluster, "kill-executor 1", "wait");
  expectChain(
    trace,
    ...EXIT_137,
    `LaunchTask stage=2.0 partition=${lost.partition} attempt=1`,
    "IsExecutorAlive executorId=1",
    "IsExecutorAlive=false",
    "StatusUpdate state=FAILED kind=FetchFailed location=1",
    "LaunchTask stage=1.1",
    "UpdateBlockInfo",
    "StatusUpdate state=FINISHED",
    "LaunchTask stage=2.1",
    "GetMapOutputStatuses",
    "FetchShuffleBlocks",
  );
  expect(timesOf(trace, "LaunchTask stage=1.1")).toEqual([timesOf(trace, "kind=FetchFailed")[0] + 200]);
  expect(all(trace, "LaunchTask stage=2.1")).toHaveLength(4);
});

test("05: a worker is killed, and its executor is not", () => {
  const cluster = afterFirstJob();
  const trace = play(cluster, "kill-worker w2");
  expectWorkerLost(trace);
  expect(all(trace, "LaunchExecutor")).toEqual([]);
  expectOneMapTaskAgain(cluster);
});

test("06: a worker freezes, times out and wakes", () => {
  // As recorded, the master's check comes 60.1 s after the last heartbeat.
  const cluster = clusterAfter(
    "start-master m1",
    "advance 14900ms",
    `register-worker w{1..3} ${WORKER}`,
    SUBMIT,
    ...RDDS,
    "run-job 2",
  );
  const frozen = play(cluster, "advance 46s", "pause w2", "advance 60s");
  expectWorkerLost(frozen);
  expectChain(frozen, "CheckForWorkerTimeOut", "ExecutorUpdated state=LOST");
  const woken = play(cluster, "resume w2");
  expectChain(woken, "w2>m1 ExecutorStateChanged execId=1 state=EXITED exitStatus=0");
  const again = ["w2>m1 Heartbeat", "m1>w2 ReconnectWorker", "w2>m1 RegisterWorker workerId=w2"];
  expectChain(woken, ...again, "m1>w2 RegisteredWorker duplicate=false", "w2>m1 WorkerLatestState executors=");
  expectLaunch(woken, "3", "w2", ...again);
  expect(all(woken, "ReconnectWorker")).toHaveLength(4);
  expect(all(woken, "RegisterWorker")).toHaveLength(1);
  expectOneMapTaskAgain(cluster);
});

test("07: the driver decommissions an executor", () => {
  const cluster = afterFirstJob();
  const trace = play(cluster, "decommission 1", "advance 40s");
  expectMigration(trace);
  expectChain(trace, "ExecutorStateChanged state=EXITED", "m1>driver ExecutorUpdated id=1 state=EXITED exitStatus=0");
  expectLaunch(trace, "3", "w2", "ExecutorStateChanged state=EXITED");
  expectNothingRecomputed(cluster);
});

test("08: a worker is decommissioned", () => {
  const cluster = afterFirstJob();
  const trace = play(cluster, "decommission-worker w2", "advance 40s");
  expectMigration(trace, "w2>m1 WorkerDecommissioning", "m1>driver ExecutorUpdated id=1 state=DECOMMISSIONED");
  expect([...all(trace, "ExecutorUpdated state=EXITED"), ...all(trace, "LaunchExecutor")]).toEqual([]);
  expectNothingRecomputed(cluster);
});

test("09: a worker repeats its id, another takes its address, and a stranger sends a heartbeat", () => {
  const cluster = clusterAfter("start-master m1");
  const at = "--host h5 --port 7091 --cores 1 --memory 1g";
  expectChain(
    play(cluster, `register-worker a ${at}`, `register-worker a ${at}`, `register-worker b ${at}`),
    "a>m1 RegisterWorker",
    "m1>a RegisteredWorker duplicate=false",
    "a>m1 RegisterWorker",
    "m1>a RegisteredWorker duplicate=true",
    "b>m1 RegisterWorker",
    "m1>b RegisterWorkerFailed",
  );
  for (const id of ["unknown", "a"])
    expect(play(cluster, `send Heartbeat workerId=${id} worker=a --from a --to m1`)).toHaveLength(1);
});

test("10: the master is killed and restarted", () => {
  const cluster = afterFirstJob(2);
  cluster.run("set spark.deploy.recoveryMode FILESYSTEM");
  const down = play(cluster, "kill-master m1", "run-job 1", "advance 15s");
  expect(all(down, "StatusUpdate state=FINISHED")).toHaveLength(3);
  for (const id of ["w1", "w2"]) expectChain(down, `${id}>${id} ReregisterWithMaster`);
  expectRecovery(play(cluster, "start-master m1"), "m1");
  expect(cluster.run("master-state").status).toBe("ALIVE");
  expectNothingRecomputed(cluster);
});

test("11: a standby takes over", () => {
  const cluster = clusterAfter();
  const start = play(cluster, "start-master m1 m2", `register-worker w1 w2 ${WORKER}`, SUBMIT);
  for (const id of ["w1", "w2"]) {
    expectChain(start, `${id}>m1 RegisterWorker`, `m1>${id} RegisteredWorker`, `${id}>m1 WorkerLatestState`);
    expectChain(start, `${id}>m2 RegisterWorker`, `m2>${id} MasterInStandby`);
  }
  expectChain(start, "driver>m2 RegisterApplication");
  expectChain(start, "driver>m1 RegisterApplication", "m1>driver RegisteredApplication");
  expect(all(start, "m2>driver")).toEqual([]);
  cluster.script([...RDDS, "run-job 2", "delay 3s ElectedLeader"].join("\n"));
  const trace = play(cluster, "kill-master m1", "advance 3s");
  for (const id of ["w1", "w2"])
    expectChain(trace, `${id}>m2 RegisterWorker`, `m2>${id} MasterInStandby`, "ElectedLeader");
  expectRecovery(trace, "m2");
  expect(cluster.run("master-state")).toMatchObject({ master: "m2", status: "ALIVE" });
  expectNothingRecomputed(cluster);
});

test("12: an executor freezes", () => {
  const cluster = afterFirstJob(2);
  const trace = play(cluster, "pause 1", "advance 200s");
  const kill = [
    "driver>driver ExpireDeadHosts",
    "driver>m1 KillExecutors executorIds=1",
    "m1>w1 KillExecutor execId=1",
  ];
  const killed = "w1>m1 ExecutorStateChanged execId=1 state=KILLED exitStatus=137";
  expectChain(trace, ...kill, killed);
  expectChain(
    trace,
    ...kill.slice(0, 2),
    "driver>driver RemoveExecutor executorId=1",
    "driver>driver RemoveExecutor execId=1",
  );
  expectLaunch(trace, "2", "w1", ...kill);
  const [expiredAt] = timesOf(trace, "KillExecutors");
  expect(timesOf(trace, "LaunchExecutor")).toEqual([expiredAt]);
  expect(timesOf(trace, killed)).toEqual([expiredAt + 10_000]);
  expect(cluster.run("run-job 2")).toMatchObject({ stagesRun: 2, failedTasks: 0 });
});

test("13: remote reads, replicas, a broadcast, eviction, a kill, a failing task and a release", () => {
  const cluster = clusterAfter(
    "start-master m1",
    `register-worker w{1..3} ${WORKER}`,
    SUBMIT,
    ...RDDS.slice(0, 2),
    "run-job 1",
  );
  const job = (id, flags, level) => {
    cluster.run(`create-rdd ${id} --partitions 3 ${flags}`);
    if (level) cluster.run(`persist ${id} --level ${level}`);
    return play(cluster, `run-job ${id}`);
  };

  // The recording reads remotely through a coalesce, which create-rdd does not have.
  const [holder] = holders(cluster, "rdd_1_1");
  const reader = holder === "0" ? "1" : "0";
  expectChain(
    play(cluster, `get-block rdd_1_1 --on ${reader}`),
    `${reader}>driver GetLocationsAndStatus blockId=rdd_1_1`,
    `${reader}>${holder} OpenBlocks`,
  );

  const block = "blockId=rdd_5_1";
  expectChain(
    job(5, "--size 32k", "MEMORY_ONLY_2"),
    `GetLocationsAndStatus ${block}`,
    `UpdateBlockInfo ${block}`,
    "GetPeers",
    `UploadBlock ${block}`,
    `UpdateBlockInfo ${block}`,
    "StatusUpdate state=FINISHED",
  );

  const piece = "blockId=broadcast_3_piece1";
  expectChain(
    play(cluster, "broadcast 3 --size 5m"),
    "UpdateBlockInfo blockId=broadcast_3_piece0 memSize=4194304",
    `driver>driver UpdateBlockInfo ${piece}`,
  );
  const spread = job(7, "--size 1k --broadcast 3");
  const destroyed = play(cluster, "send RemoveBroadcast broadcastId=3 removeFromDriver=true");
  for (const id of ["0", "1", "2"]) {
    expectChain(
      spread,
      `driver>${id} LaunchTask`,
      `${id}>driver GetLocationsAndStatus ${piece}`,
      "OpenBlocks",
      `${id}>driver UpdateBlockInfo ${piece}`,
      `${id}>driver StatusUpdate state=FINISHED`,
    );
    expectChain(
      destroyed,
      "driver>driver RemoveBroadcast",
      `driver>${id} RemoveBroadcast`,
      `${id}>driver UpdateBlockInfo ${piece}`,
    );
  }

  job(9, "--size 70m", "MEMORY_AND_DISK");
  const evicting = job(11, "--size 70m", "MEMORY_ONLY");
  for (const id of ["0", "1", "2"]) {
    const report = `${id}>driver UpdateBlockInfo`;
    expectChain(
      evicting,
      `${report} memSize=32768 diskSize=0`,
      `${report} diskSize=73400320`,
      `${report} memSize=73400320 diskSize=0`,
      `${id}>driver StatusUpdate state=FINISHED`,
    );
  }

  const kill = play(cluster, "kill-executor 1");
  expectChain(kill, ...EXIT_137);
  expectLaunch(kill, "3", "w2", EXIT_137[0]);
  expect(all(kill, "ReplicateBlock")).toEqual([]);

  cluster.run("create-rdd 12 --partitions 1 --size 1k --fail-partition 0");
  const failing = play(cluster, "! run-job 12");
  expectChain(
    failing,
    ...[0, 1, 2, 3].flatMap((attempt) => [
      `LaunchTask attempt=${attempt}`,
      "StatusUpdate state=RUNNING",
      "StatusUpdate state=FAILED kind=ExceptionFailure",
    ]),
  );
  expect(all(failing, "LaunchTask")).toHaveLength(4);

  const release = play(cluster, "request-executors 0", "release-executor 0");
  expectChain(
    release,
    "driver>m1 RequestExecutors total=0",
    "driver>m1 KillExecutors executorIds=0",
    "m1>w3 KillExecutor execId=0",
    "w3>m1 ExecutorStateChanged execId=0 state=KILLED",
  );
  expect([...all(release, "LaunchExecutor"), ...all(release, "ExecutorUpdated")]).toEqual([]);
});
