// Random scripts for masters, workers, applications and jobs.
import fc from "fast-check";
import { duration, level, line, maybe, size, sometimesInBackground } from "./commands.ts";

const oneOf = fc.constantFrom;
const perhaps = (...flags) => maybe(oneOf(...flags.map((flag) => ` ${flag}`)));

const master = oneOf("m1", "m2");
const worker = oneOf("w1", "w2", "w3");
const executor = oneOf("0", "1", "2", "3", "4");
const node = fc.oneof(fc.constant("driver"), master, worker, executor);
const rdd = oneOf(1, 2, 3, 4, 5, 6);

/** Spark never repeats these, so a job that loses one waits for ever. They may be late, but are not dropped. */
const IRREPLACEABLE = ["", "LaunchTask", "StatusUpdate"];
const DROPPABLE = `RegisterWorker RegisteredWorker Heartbeat MasterChanged MasterChangeAcknowledged ElectedLeader
  WorkerSchedulerStateResponse LaunchExecutor KillExecutor KillExecutors RequestExecutors ExecutorStateChanged
  ExecutorUpdated RegisterApplication RegisterExecutor StopExecutor KillTask UpdateBlockInfo GetMapOutputStatuses
  GetLocationsMultipleBlockIds GetLocationsAndStatus FetchShuffleBlocks OpenBlocks RemoteProcessDisconnected`.split(
  /\s+/,
);

const matching = (names) =>
  line`${oneOf(...names)} ${maybe(line`--${oneOf("from", "to")} ${node}`)}${perhaps("--times 1", "--times 3")}`;

const faults = fc.oneof(
  line`drop ${matching(DROPPABLE)}`,
  line`hold ${matching([...IRREPLACEABLE, ...DROPPABLE])}`,
  line`delay ${duration} ${matching([...IRREPLACEABLE, ...DROPPABLE])}`,
  // With no --times, since a counted lag outlasts `heal`.
  line`lag ${duration} ${oneOf(...IRREPLACEABLE, ...DROPPABLE)} ${maybe(line`--to ${node}`)}`,
  line`partition ${node} ${node}`,
  line`pause ${node}`,
);

const deployment = fc.oneof(
  line`${oneOf("start", "kill")}-master ${master}`,
  line`register-worker ${worker} --cores ${oneOf(1, 2)} --memory 1g${perhaps("--host h1")}`,
  line`${oneOf("kill", "decommission")}-worker ${worker}`,
  line`${oneOf("kill-executor", "release-executor", "remove-executor", "decommission")} ${executor}`,
  line`kill-executor ${executor}`,
  line`request-executors ${oneOf(0, 1, 4)}`,
  oneOf(
    "kill-host h1",
    "kill-host h2",
    "submit-app other --executor-memory 512m",
    "submit-app other --deploy-mode cluster --driver-memory 512m --executor-memory 512m --no-wait",
    "why other",
    "why demo",
    "why w1",
    "stop-app other",
    "stop-app demo",
    "master-state",
  ),
);

const extras = perhaps(
  "--local-checkpoint",
  "--records 40",
  "--broadcast 0",
  "--fail-partition 1",
  "--fail-partition 0 --fail-times 2",
);

const lineage = fc.oneof(
  line`create-rdd ${oneOf(5, 6)} --${oneOf("from", "shuffle")} ${oneOf("1", "2", "3", "4", "2,3", "1,4")} --size ${size} --task-time ${duration}${extras}`,
  line`persist ${rdd} --level ${level}`,
  line`${oneOf("unpersist", "lose-map-outputs")} ${rdd}`,
  line`remove-block rdd_${rdd}_${oneOf(0, 1)}`,
  line`remove-${oneOf("shuffle", "broadcast")} ${oneOf(0, 1)}`,
);

/** Any one line that acts on the cluster, as opposed to its history. */
export const command = fc.oneof(
  { weight: 4, arbitrary: line`run-job ${rdd}${oneOf("", " --no-wait", " --no-wait")}` },
  { weight: 4, arbitrary: sometimesInBackground(deployment) },
  { weight: 3, arbitrary: lineage },
  { weight: 3, arbitrary: faults },
  { weight: 3, arbitrary: line`advance ${oneOf("1ms", "200ms", "1s", "2s", "3s", "11s", "61s", "130s")}` },
  { weight: 1, arbitrary: fc.oneof(line`resume ${node}`, oneOf("release", "step", "heal", "wait")) },
  { weight: 1, arbitrary: fc.oneof(line`why ${executor}`, oneOf("workers", "apps", "jobs", "timeline", "check")) },
);

const settings = fc.subarray([
  "set spark.shuffle.service.enabled true",
  "set spark.dynamicAllocation.enabled true",
  "set spark.dynamicAllocation.shuffleTracking.timeout 90s",
  "set spark.decommission.enabled true",
  "set blockctl.network.latency 5ms",
  "set blockctl.network.bandwidth 4m",
]);

/** Executors get about 10 MiB of storage memory, so that these RDDs evict each other. */
const opening = fc
  .tuple(fc.nat(99), settings, level, oneOf([], ["run-job 4"], ["run-job 4 --no-wait"]))
  .map(([seed, set, cached, job]) => [
    `set blockctl.seed ${seed}`,
    "set spark.memory.fraction 0.05",
    ...set,
    "start-master m1 m2",
    "register-worker w{1..3} --cores 2 --memory 1g",
    "submit-app demo --executor-memory 512m --total-executor-cores 4",
    "broadcast 0 --size 5m",
    "create-rdd 1 --partitions 4 --size 3m --task-time 1s,2s",
    "create-rdd 2 --shuffle 1 --partitions 6 --size 2m --task-time 2s",
    "create-rdd 3 --shuffle 1 --partitions 6 --size 1m --task-time 1s --broadcast 0",
    "create-rdd 4 --shuffle 2,3 --partitions 4 --size 3m --task-time 3s,1s",
    `persist 1 --level ${cached}`,
    "persist 2",
    ...job,
  ]);

const lines = fc.oneof(
  { weight: 16, arbitrary: command },
  fc.constant("undo"),
  command.map((inner) => `what-if ${inner}`),
);

export const script = fc.tuple(opening, fc.array(lines, { maxLength: 25, size: "max" })).map((parts) => parts.flat());
