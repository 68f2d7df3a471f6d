#!/usr/bin/env node
// generate.mjs DIR COUNT SEED: writes COUNT random scripts of each profile to DIR.
// A profile avoids the mixes in which Spark's own outcome depends on thread timing or hash order.
import { mkdirSync, writeFileSync } from "node:fs";
import { mix } from "./mix.mjs";

const PLAIN = ["MEMORY_ONLY", "MEMORY_ONLY_SER", "MEMORY_AND_DISK", "MEMORY_AND_DISK_SER", "DISK_ONLY", "OFF_HEAP"];
const TWICE = ["MEMORY_ONLY_2", "MEMORY_ONLY_SER_2", "MEMORY_AND_DISK_2", "MEMORY_AND_DISK_SER_2", "DISK_ONLY_2"];
const NO_PROACTIVE = "spark.storage.replication.proactive false";
const SERVICE = ["spark.shuffle.service.enabled true", "spark.shuffle.service.fetch.rdd.enabled true"];

const PROFILES = {
  eviction: {
    executors: 2,
    tight: true,
    levels: PLAIN,
    steps: { put: 12, putAgain: 1, get: 8, ask: 2, broadcast: 2, remove: 2, execution: 2 },
  },
  replication: {
    executors: 5,
    levels: [...TWICE, "MEMORY_ONLY"],
    steps: { put: 16, get: 2, ask: 3, remove: 1, join: 1.5, kill: 1, decommission: 1 },
  },
  pressure: {
    executors: 4,
    tight: true,
    settings: [NO_PROACTIVE],
    levels: [...PLAIN, ...TWICE, "DISK_ONLY_3"],
    steps: {
      put: 16,
      putAgain: 1,
      get: 5,
      ask: 2,
      replicate: 1.5,
      remove: 1,
      join: 1,
      restart: 0.5,
      kill: 0.5,
      decommission: 1,
    },
  },
  "shuffle-service": {
    executors: 4,
    tight: true,
    settings: [NO_PROACTIVE, ...SERVICE],
    levels: [...PLAIN, "DISK_ONLY_2", "MEMORY_AND_DISK_2"],
    steps: { put: 14, get: 6, ask: 2, remove: 2, join: 1, kill: 1, decommission: 0.5 },
  },
  reregistration: {
    executors: 3,
    settings: [NO_PROACTIVE],
    levels: [...PLAIN, ...TWICE],
    steps: { put: 10, get: 2, broadcast: 1, remove: 1, forget: 2 },
  },
  drift: {
    executors: 2,
    tight: true,
    forgetLast: true,
    levels: ["MEMORY_AND_DISK", "MEMORY_AND_DISK_SER"],
    steps: { put: 8, get: 8 },
  },
  bookkeeping: {
    executors: 3,
    settings: [NO_PROACTIVE],
    levels: [...PLAIN, ...TWICE, "NONE", "NONE"],
    steps: { report: 14, ask: 3, removeRdd: 1, join: 0.5, kill: 0.5 },
  },
};

function script(profile, seed) {
  const random = () => ((seed = (seed + 0x9e3779b9) | 0), mix(seed) / 2 ** 32);
  const int = (low, high) => low + Math.floor(random() * (high - low + 1));
  const pick = (items) => items[int(0, items.length - 1)];
  const lines = [],
    up = [],
    blocks = [],
    racked = random() < 0.5;
  let started = 0,
    ports = 40000;
  const say = (line) => lines.push(line);
  const size = () => `${random() < 0.5 ? int(1, 8) * 256 : int(1, 3000)}k`;
  const fresh = () => (blocks.push(`rdd_${int(1, 4)}_${blocks.length}`), blocks.at(-1));
  const known = () => (blocks.length ? pick(blocks) : "rdd_9_0");
  const register = (id) => {
    const host = int(1, 5);
    say(
      `register-executor ${id} --host h${host} --port ${++ports} --memory ${profile.tight ? int(4, 10) : 512}m` +
        `${profile.tight ? (random() < 0.5 ? ` --off-heap ${int(2, 5)}m` : "") : " --off-heap 512m"}${racked ? ` --rack /r${host % 3}` : ""}`,
    );
  };
  const put = (block, on = pick(up), levels = profile.levels) =>
    say(`put-block ${block} --on ${on} --size ${size()} --level ${pick(levels)}`);
  const steps = {
    put: () => put(fresh()),
    putAgain: () => put(known()),
    get: () => say(`get-block ${known()} --on ${pick(up)}`),
    ask: () =>
      say(
        pick([
          `get-locations ${known()}`,
          `get-peers ${pick(up)}`,
          `get-replicate-info ${pick(up)}`,
          "get-memory-status",
          `get-block-status ${known()}${pick(["", " --ask-executors"])}`,
          `get-matching-block-ids rdd_${int(1, 4)}_*${pick(["", " --ask-executors"])}`,
        ]),
      ),
    replicate: () => say(`replicate-block ${known()} --on ${pick(up)} --max-replicas ${int(2, 3)}`),
    report: () =>
      say(
        `update-block-info ${random() < 0.3 ? fresh() : known()} --on ${pick(up)} --level ${pick(profile.levels)} --memory ${size()} --disk ${size()}`,
      ),
    broadcast: () =>
      random() < 0.75
        ? put(`broadcast_${int(0, 2)}_piece${int(0, 2)}`, pick([...up, "driver"]), ["MEMORY_AND_DISK_SER"])
        : say(`remove-broadcast ${int(0, 2)}${random() < 0.5 ? " --from-driver" : ""}`),
    removeRdd: () => say(`remove-rdd ${int(1, 4)}`),
    remove: () => (random() < 0.3 ? steps.removeRdd() : say(`remove-block ${known()}`)),
    execution: () =>
      say(
        random() < 0.5
          ? `acquire-execution-memory ${int(1, 6)}m --on ${pick(up)}`
          : `release-execution-memory --on ${pick(up)}`,
      ),
    join: () => (up.push(`e${++started}`), register(up.at(-1))),
    restart: () => register(pick(up)),
    kill: () => up.length > 2 && say(`kill-executor ${up.splice(int(0, up.length - 1), 1)[0]}`),
    decommission: () => (say(`decommission ${pick(up)}`), say("state")),
    forget: () => {
      const id = pick(up);
      say(`remove-executor ${id}`);
      if (random() < 0.5) steps.removeRdd();
      if (!profile.tight && random() < 0.4) put(fresh(), id, PLAIN);
      say(`heartbeat ${id}`);
      say("state");
    },
  };
  for (const setting of profile.settings ?? []) say(`set ${setting}`);
  if (racked && random() < 0.7)
    say("set spark.storage.replication.policy org.apache.spark.storage.BasicBlockReplicationPolicy");
  if (random() < 0.2) say(`set spark.storage.unrollMemoryThreshold ${pick([65536, 262144])}`);
  if (random() < 0.2) say(`set spark.memory.storageFraction ${pick([0.25, 0.75])}`);
  if (random() < 0.2) say(`set spark.storage.maxReplicationFailures ${int(0, 3)}`);
  while (up.length < profile.executors) steps.join();
  const weighted = Object.entries(profile.steps).flatMap(([name, weight]) => Array(weight * 2).fill(name));
  for (let left = int(25, 50); left > 0; left--) steps[pick(weighted)]();
  if (profile.forgetLast) {
    steps.forget();
    steps.removeRdd();
  }
  say("state");
  return lines.join("\n") + "\n";
}

const [dir, count, seed] = process.argv.slice(2);
if (!seed) throw new Error("usage: generate.mjs DIR COUNT SEED");
mkdirSync(dir, { recursive: true });
Object.entries(PROFILES).forEach(([name, profile], p) => {
  for (let n = 0; n < Number(count); n++) {
    writeFileSync(`${dir}/${name}-${seed}-${n}.blk`, script(profile, mix(mix(Number(seed) * 31 + p) + n)));
  }
});
