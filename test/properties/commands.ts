// Random scripts over few names, so that commands meet each other's executors and blocks. Many lines fail, on purpose.
import fc from "fast-check";

const oneOf = fc.constantFrom;

/** A template whose holes are arbitraries. */
export const line = (parts, ...holes) => fc.tuple(...holes).map((values) => String.raw(parts, ...values).trim());

export const maybe = (text, oneIn = 3) => fc.oneof({ weight: oneIn - 1, arbitrary: fc.constant("") }, text);

const executor = oneOf("e1", "e2", "e3", "e4");
const node = oneOf("driver", "e1", "e2", "e3", "e4");
const cached = fc.oneof(
  { weight: 5, arbitrary: line`rdd_${oneOf(1, 2, 3)}_${oneOf(0, 1, 2)}` },
  line`broadcast_${oneOf(0, 1)}_piece0`,
);
export const size = oneOf("0", "1k", "700k", "1m", "2m", "3m", "5m", "9m");
export const duration = oneOf("1ms", "40ms", "1s", "11s", "31s", "61s", "130s", "4m");
export const level = oneOf(
  "MEMORY_ONLY",
  "MEMORY_ONLY_2",
  "MEMORY_ONLY_SER",
  "MEMORY_AND_DISK",
  "MEMORY_AND_DISK_2",
  "MEMORY_AND_DISK_SER_2",
  "DISK_ONLY",
  "DISK_ONLY_3",
  "OFF_HEAP",
);
const message = oneOf(
  "",
  "UpdateBlockInfo",
  "UploadBlock",
  "UploadBlockStream",
  "OpenBlocks",
  "GetPeers",
  "GetLocations",
  "Heartbeat",
  "RegisterBlockManager",
  "RemoveBlock",
  "RemoveRdd",
  "RemoveExecutor",
  "ReplicateBlock",
  "StopExecutor",
  "RemoteProcessDisconnected",
);
const matching = line`${message}${maybe(line`--from ${node}`.map(spaced))}${maybe(line`--to ${node}`.map(spaced))}${maybe(oneOf(" --times 1", " --times 3", " --skip 1", " --reply"), 2)}`;

function spaced(text) {
  return ` ${text}`;
}

const puts = fc.oneof(
  line`put-block ${cached} --on ${executor} --size ${size} --level ${level}${maybe(fc.constant(" --records 40"))}`,
  line`put-block rdd_${oneOf(1, 2, 3)}_{0..5} --size ${size} --level ${level}`,
  line`put-block shuffle_${oneOf(0, 1)}_${oneOf("0", "{0..3}")}_0 --size ${size}`,
);

const storage = fc.oneof(
  line`get-block ${cached} --on ${node}`,
  line`replicate-block ${cached} --on ${executor} --max-replicas ${oneOf(2, 3)}`,
  line`update-block-info ${cached} --on ${executor} --level ${oneOf("NONE", "MEMORY_ONLY", "DISK_ONLY")} --memory ${size}`,
  line`remove-block ${cached}`,
  line`remove-rdd ${oneOf(1, 2, 3)}`,
  line`remove-${oneOf("broadcast", "shuffle")} ${oneOf(0, 1)}`,
  line`acquire-execution-memory ${oneOf("1m", "5m")} --on ${executor}`,
  line`release-execution-memory --on ${executor}`,
);

const queries = fc.oneof(
  line`get-locations ${cached}`,
  line`get-block-status ${cached}${maybe(fc.constant(" --ask-executors"), 2)}`,
  line`get-matching-block-ids 'rdd_*'${maybe(fc.constant(" --ask-executors"), 2)}`,
  line`${oneOf("get-peers", "get-replicate-info")} ${executor}`,
  line`send TriggerThreadDump --to ${node}`,
  fc.constant("get-memory-status"),
);

const membership = fc.oneof(
  line`register-executor ${executor} --memory ${oneOf("4m", "8m")}${maybe(oneOf(" --host h1", " --off-heap 4m"))}`,
  line`${oneOf("kill-executor", "remove-executor", "heartbeat")} ${executor}`,
  oneOf("kill-host h1", "kill-host h2", "kill-rack /r2"),
  line`decommission ${executor}${maybe(executor.map(spaced))}`,
  line`decommission ${executor} --deadline ${duration}${maybe(fc.constant(" --bandwidth 1m"), 2)}`,
);

const faults = fc.oneof(
  line`${oneOf("hold", "drop")} ${matching}`,
  line`${oneOf("delay", "lag")} ${duration} ${matching}`,
  line`partition ${node} ${node}`,
  line`pause ${node}`,
);

const recovery = fc.oneof(line`advance ${duration}`, line`resume ${node}`, oneOf("release", "step", "heal", "wait"));

const views = fc.oneof(
  line`why ${fc.oneof(cached, executor)}`,
  oneOf("blocks", "executors", "rdds", "check", "messages", "endpoints", "driver-tables", "diagram"),
);

const settings = oneOf(
  "set blockctl.network.latency 5ms",
  "set blockctl.network.latency 0",
  "set blockctl.network.bandwidth 2m",
  "set blockctl.sparkVersion 3.1",
  "set spark.rpc.askTimeout 15s",
  "set spark.storage.replication.policy BasicBlockReplicationPolicy",
  "set spark.storage.decommission.fallbackStorage.path s3a://bucket/",
  "set spark.executor.decommission.forceKillTimeout 40s",
);

export const sometimesInBackground = (lines) => line`${lines}${maybe(fc.constant(" --no-wait"))}`;

/** Any one line that acts on the cluster, as opposed to its history. */
export const command = fc.oneof(
  { weight: 6, arbitrary: sometimesInBackground(puts) },
  { weight: 4, arbitrary: sometimesInBackground(storage) },
  { weight: 2, arbitrary: sometimesInBackground(queries) },
  { weight: 3, arbitrary: sometimesInBackground(membership) },
  { weight: 3, arbitrary: faults },
  { weight: 4, arbitrary: recovery },
  { weight: 1, arbitrary: views },
  { weight: 1, arbitrary: settings },
);

const SHUFFLE_SERVICE = ["set spark.shuffle.service.enabled true", "set spark.shuffle.service.fetch.rdd.enabled true"];

/** Full stores and a slow network keep commands under way for long enough to collide. */
const FULL = ["put-block rdd_1_{0..7} --size 3m --level MEMORY_AND_DISK", "put-block shuffle_0_{0..3}_0 --size 2m"];
const SLOW = ["set blockctl.network.latency 5ms", "set blockctl.network.bandwidth 1m"];

const opening = fc
  .tuple(fc.nat(99), oneOf([], [], SHUFFLE_SERVICE.slice(0, 1), SHUFFLE_SERVICE), oneOf([], FULL), fc.subarray(SLOW))
  .map(([seed, service, blocks, network]) => [
    `set blockctl.seed ${seed}`,
    ...service,
    "register-executor e{1..4} --per-host 2 --per-rack 1 --memory 8m --off-heap 2m",
    ...blocks,
    ...network,
  ]);

/** Lines that work on the history, or that it keeps only for `export`. */
const aboutHistory = fc.oneof(
  fc.constant(["undo"]),
  fc.constant(["blocks", "expect blocks.count ge 0"]),
  fc.constant(["get-locations rdd_1_0", "expect at.count ge 0"]),
  puts.map((put) => [put, "expect stored == true"]),
  command.map((inner) => [`what-if ${inner}`, "expect lostBlocks ge 0"]),
  command.map((inner) => [`! ${inner}`, "expect failed == true"]),
);

const lines = fc.oneof({ weight: 8, arbitrary: command }, aboutHistory);

export const script = fc.tuple(opening, fc.array(lines, { maxLength: 25, size: "max" })).map((parts) => parts.flat(2));
