#!/usr/bin/env node
// generate-jobs.mjs DIR COUNT SEED: writes COUNT random job scripts to DIR, for `MAIN=Jobs ./run`.
// Each has 3-8 RDDs of 2-8 partitions and 4-10 jobs. See jobs.md.
import { mkdirSync, writeFileSync } from "node:fs";
import { mix } from "./mix.mjs";

const MEMORY = ["MEMORY_ONLY", "MEMORY_ONLY", "MEMORY_ONLY_SER"];
const ANY = [...MEMORY, "MEMORY_AND_DISK", "MEMORY_AND_DISK", "MEMORY_AND_DISK_SER", "DISK_ONLY"];
const SHAPES = ["chain", "diamond", "join", "loop", "tangle"];

function script(shape, seed) {
  const random = () => ((seed = (seed + 0x9e3779b9) | 0), mix(seed) / 2 ** 32);
  const int = (low, high) => low + Math.floor(random() * (high - low + 1));
  const pick = (items) => items[int(0, items.length - 1)];
  const either = (a, b) => (random() < 0.5 ? [a, b] : [b, a]);
  const lines = [],
    rdds = [],
    say = (line) => lines.push(line);
  const lossy = random() < 0.25,
    round = random() < 0.5,
    stride = pick([1, 1, 3]);
  const levels = random() < (lossy ? 0.8 : 0.3) ? MEMORY : ANY;
  let jobs = 0,
    peak = 0,
    snug = 0;
  let losses = lossy ? 3 : 0; // a fourth fetch failure in one stage would abort its job

  // Sizes are in KiB. Round ones make blocks fit to the byte.
  const size = () => (round ? int(1, 10) * 256 : int(1, 3000));
  const create = (partitions, origin, shuffled = false) => {
    const sizes = Array.from({ length: random() < 0.6 ? 1 : int(2, 3) }, size);
    const total = Array.from({ length: partitions }, (_, p) => sizes[p % sizes.length]).reduce((a, b) => a + b);
    rdds.push({ id: rdds.length * stride + 1, partitions, total, shuffled, children: [] });
    say(
      `create-rdd ${rdds.at(-1).id} ${origin} --size ${sizes.map((k) => (k % 1024 ? `${k}k` : `${k / 1024}m`)).join()}`,
    );
    return rdds.at(-1);
  };
  const ids = (parents) => parents.map((parent) => parent.id);
  const source = (partitions = int(2, 8)) => create(partitions, `--partitions ${partitions}`);
  const narrow = (...parents) => {
    const rdd = create(parents[0].partitions, `--from ${ids(parents)}`);
    for (const parent of parents) parent.children.push(rdd);
    return rdd;
  };
  const wide = (parents, partitions = int(2, 8)) =>
    create(partitions, `--shuffle ${ids(parents)} --partitions ${partitions}`, true);
  const child = (parent, partitions) =>
    random() < (lossy && !parent.shuffled ? 0.35 : 0.65) ? narrow(parent) : wide([parent], partitions);
  const combine = (a, b) => (a.partitions === b.partitions && random() < 0.7 ? narrow(a, b) : wide([a, b]));

  const persist = (rdd, level = pick(levels)) => {
    rdd.persisted = true;
    peak = Math.max(
      peak,
      rdds.reduce((sum, each) => sum + (each.persisted ? each.total : 0), 0),
    );
    say(`persist ${rdd.id}${level === "MEMORY_ONLY" && random() < 0.5 ? "" : ` --level ${level}`}`);
  };
  const unpersist = (rdd) => ((rdd.persisted = false), say(`unpersist ${rdd.id}`));
  const job = (rdd) => {
    say(`run-job ${rdd.id}`);
    if (++jobs === planned || random() < 0.85) say("blocks");
  };
  const disturb = () => {
    const cached = rdds.filter((rdd) => rdd.persisted),
      shuffled = rdds.filter((rdd) => rdd.shuffled);
    const rdd = pick(cached);
    if (rdd && random() < 0.15) say(`remove-block rdd_${rdd.id}_${int(0, rdd.partitions - 1)}`);
    if (losses && shuffled.length && random() < 0.3) {
      losses--;
      say(`lose-map-outputs ${pick(shuffled).id}`);
    }
  };
  // Invites a fetch failure: a fully cached RDD hides its lost shuffle until its own child evicts it.
  const hideLoss = (rdd) => {
    const next = pick(rdd.children);
    if (!rdd.persisted) persist(rdd);
    if (next.persisted) unpersist(next);
    job(rdd);
    losses--;
    say(`lose-map-outputs ${rdd.id}`);
    persist(next);
    job(next);
    snug = rdd.total + int(1024, 2048);
  };

  const count = int(shape === "chain" ? 3 : 4, 8),
    planned = int(shape === "loop" ? Math.max(4, count) : 4, 10);
  const shapes = {
    chain: () => source(),
    diamond: () => {
      const top = random() < 0.3 && count > 4 ? child(source()) : source(),
        left = child(top, top.partitions);
      combine(...either(left, random() < 0.3 ? top : child(top, top.partitions)));
    },
    join: () => {
      const side = (spare) => (rdds.length + spare < count && random() < 0.6 ? child(source()) : source());
      wide(either(side(3), side(2)));
    },
    tangle: () => {
      const partitions = int(2, 8);
      source(partitions);
      while (rdds.length < count) {
        const [a, b, kind] = [pick(rdds.slice(-2)), pick(rdds), random()];
        if (kind < 0.1) source(partitions);
        else if (kind < 0.35) child(a, partitions);
        else if (kind < 0.65) narrow(...either(a, b));
        else wide(either(a, b), partitions);
      }
    },
    loop: () => {
      const fixed = random() < 0.5 ? source() : undefined,
        level = pick(levels),
        early = random() < 0.2;
      if (fixed) persist(fixed);
      let old = source(fixed?.partitions);
      persist(old, level);
      job(old);
      while (rdds.length < count) {
        const input = rdds.length + 1 < count && random() < 0.25 ? wide([old], old.partitions) : old;
        const next = fixed ? combine(...either(fixed, input)) : child(input);
        persist(next, level);
        if (early) unpersist(old);
        disturb();
        job(next);
        if (!early && random() < 0.85) unpersist(old);
        old = next;
      }
    },
  };
  shapes[shape]();
  while (rdds.length < count)
    if (shape === "chain" || random() < 0.6) child(rdds.at(-1));
    else combine(...either(rdds.at(-1), pick(rdds)));
  if (shape !== "loop") {
    const share = pick([0.35, 0.7, 0.9]),
      sure = pick(rdds);
    for (const rdd of rdds) if (rdd === sure || random() < share) persist(rdd);
  }
  while (jobs < planned) {
    const rdd = pick(rdds),
      hiding = pick(rdds.filter((each) => each.shuffled && each.children.length));
    if (losses && hiding && jobs + 2 < planned && random() < 0.3) hideLoss(hiding);
    if (jobs) disturb();
    if (jobs && random() < 0.2) (rdd.persisted ? unpersist : persist)(rdd);
    job(random() < 0.6 ? pick(rdds.slice(-2)) : pick(rdds));
  }

  // Memory runs from more than everything persisted at once down to less than one unroll reservation.
  const wanted =
    snug || (random() < 0.35 ? int(700, 6000) : Math.max(1024, peak * pick([0.2, 0.35, 0.5, 0.65, 0.8, 1, 1.5])));
  const memory = round ? Math.ceil(wanted / 256) * 256 : Math.ceil(wanted);
  lines.unshift(`register-executor e1 --host h1 --port 40001 --cores 1 --memory ${memory}k`);
  if (random() < 0.2) lines.unshift(`set spark.storage.unrollMemoryThreshold ${pick([65536, 262144, 2097152])}`);
  if (random() < 0.1) lines.unshift(`set spark.memory.storageFraction ${pick([0.25, 0.75])}`);
  return lines.join("\n") + "\n";
}

const [dir, count, seed] = process.argv.slice(2);
if (!seed) throw new Error("usage: generate-jobs.mjs DIR COUNT SEED");
mkdirSync(dir, { recursive: true });
for (let n = 0; n < Number(count); n++) {
  writeFileSync(`${dir}/jobs-${seed}-${n}.blk`, script(SHAPES[n % SHAPES.length], mix(mix(Number(seed) * 31) + n)));
}
