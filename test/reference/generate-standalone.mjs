#!/usr/bin/env node
// generate-standalone.mjs DIR COUNT SEED: writes COUNT random scripts for the standalone master to DIR.
// A script may only name executors that are running, so the generator follows the master's placement.
// Standalone.scala stops at a command that names anything else. See standalone.md.
import { mkdirSync, writeFileSync } from "node:fs";
import { mix } from "./mix.mjs";

const POLICIES = {
  CORES_FREE_DESC: (a, b) => POLICIES.CORES_FREE_ASC(b, a),
  CORES_FREE_ASC: (a, b) => a.cores - b.cores || POLICIES.WORKER_ID(a, b),
  MEMORY_FREE_DESC: (a, b) => POLICIES.MEMORY_FREE_ASC(b, a),
  MEMORY_FREE_ASC: (a, b) => a.memory - b.memory || POLICIES.WORKER_ID(a, b),
  WORKER_ID: (a, b) => (a.id < b.id ? -1 : 1),
};

// Scripts take these mixes in turn. `limited` is the share of applications that start with an executor limit.
const MIXES = [
  { limited: 0.2, steps: { submit: 6, stop: 3, join: 3, request: 1, kill: 1, release: 1, lose: 1 } }, // queueing
  { limited: 0.2, steps: { submit: 2, stop: 1, join: 3, collide: 1, rejoin: 2, kill: 3, lose: 3, decommission: 2 } }, // lost workers
  {
    limited: 0.8,
    steps: { submit: 2, stop: 1, join: 2, request: 6, shrink: 2, release: 3, kill: 1, decommission: 0.5 },
  }, // limits
  {
    limited: 0.4,
    retries: true,
    steps: { submit: 3, stop: 0.5, join: 1, request: 2, drain: 3, kill: 5, release: 1, decommission: 0.5 },
  }, // crashes
];

function script({ limited, retries, steps: weights }, seed) {
  const random = () => ((seed = (seed + 0x9e3779b9) | 0), mix(seed) / 2 ** 32);
  const int = (low, high) => low + Math.floor(random() * (high - low + 1));
  const pick = (items) => items[int(0, items.length - 1)];
  const take = (items, item = pick(items)) => items.splice(items.indexOf(item), 1)[0];
  const size = (mebibytes) => (mebibytes % 1024 ? `${mebibytes}m` : `${mebibytes / 1024}g`);
  const lines = [],
    say = (line) => lines.push(line);
  const show = () => lines.at(-1) === "master-state" || say("master-state");
  const setting = (key, chance, value, usual) =>
    random() < chance ? (say(`set spark.deploy.${key} ${value}`), value) : usual;

  const spread = setting("spreadOutApps", 0.55, random() < 0.2, true);
  const policy = setting("workerSelectionPolicy", 0.4, pick(Object.keys(POLICIES)), "CORES_FREE_DESC");
  const defaultCores = setting("defaultCores", 0.25, int(2, 8), Infinity);
  const maxRetries = setting("maxExecutorRetries", retries ? 0.9 : 0.1, pick([-1, -1, 0, 1, 1, 2, 2, 2, 3]), 10);
  const memoryPerCore = pick([
    [256, 512],
    [2048, 4096],
    [256, 512, 1024, 2048],
  ]); // memory-bound, core-bound, both
  const workers = [],
    vacated = [],
    apps = [],
    ended = []; // a worker's cores and memory are what it has free
  const numbers = Array.from({ length: 12 }, (_, n) => n + 1); // drawn at random: id order is not joining order
  let executors = [],
    submitted = 0,
    ports = 7000;

  const of = (app) => executors.filter((executor) => executor.app === app);
  function schedule() {
    for (const app of apps) {
      const step = app.cores ?? 1,
        planned = [];
      const order = workers.filter((worker) => !worker.leaving).sort(POLICIES[policy]);
      let coresLeft = app.maxCores - of(app).reduce((sum, executor) => sum + executor.cores, 0);
      const grant = (worker) => {
        if (coresLeft < step || worker.cores < step) return false;
        let executor = !app.cores && planned.find((other) => other.worker === worker);
        if (!executor) {
          if (worker.memory < app.memory || of(app).length + planned.length >= app.limit) return false;
          planned.push((executor = { app, worker, cores: 0 }));
          worker.memory -= app.memory;
        }
        executor.cores += step;
        worker.cores -= step;
        coresLeft -= step;
        return true;
      };
      if (spread) while (order.filter(grant).length);
      else for (const worker of order) while (grant(worker));
      for (const executor of order.flatMap((worker) => planned.filter((other) => other.worker === worker))) {
        executors.push({ ...executor, id: app.launched++ });
        app.failures = 0;
      }
    }
  }
  const free = (executor) => {
    take(executors, executor);
    executor.worker.cores += executor.cores;
    executor.worker.memory += executor.app.memory;
  };
  const end = (app) => (of(app).forEach(free), ended.push(take(apps, app)));
  const abandon = (worker) => (executors = executors.filter((executor) => executor.worker !== worker));
  const register = (address) => {
    const cores = pick([1, 2, 3, 4, 4, 6, 8, 8, 16]),
      memory = Math.max(1024, cores * pick(memoryPerCore));
    const worker = { id: `w${take(numbers)}`, address, cores, memory };
    say(`register-worker ${worker.id} ${address} --cores ${cores} --memory ${size(memory)}`);
    return worker;
  };
  const request = (app, total) => (say(`request-executors ${total} --app ${app.name}`), (app.limit = total));
  const release = (executor) => (say(`release-executor ${executor.id} --app ${executor.app.name}`), free(executor));
  const kill = (executor, { app } = executor) => {
    say(`kill-executor ${executor.id} --app ${app.name}`);
    free(executor);
    if (++app.failures >= maxRetries && maxRetries >= 0 && !of(app).length) end(app);
  };
  const lose = (worker) => (
    say(`kill-worker ${take(workers, worker).id}`), abandon(worker), vacated.push(worker.address)
  );
  const small = (app) => of(app).length >= 1 && of(app).length <= 4;

  // Each step is [whether it can be taken, the step, whether the master schedules after it].
  const steps = {
    join: [() => numbers.length, () => workers.push(register(`--host h${int(1, 5)} --port ${++ports}`))],
    rejoin: [() => numbers.length && vacated.length, () => workers.push(register(take(vacated)))],
    collide: [() => numbers.length && workers.length, () => register(pick(workers).address), false],
    submit: [
      () => apps.length < 4 && submitted < 9,
      () => {
        const cores = random() < 0.65 ? pick([1, 1, 2, 2, 3, 4]) : undefined;
        const total = random() < 0.6 ? int(cores ?? 1, 12) : undefined,
          limit = random() < limited ? int(0, 4) : undefined;
        const app = {
          name: `a${++submitted}`,
          memory: pick([512, 512, 768, 1024, 1024, 1536, 2048, 4096]),
          cores,
          launched: 0,
          failures: 0,
        };
        const flags = Object.entries({
          "executor-cores": cores,
          "total-executor-cores": total,
          "initial-executors": limit,
        });
        say(
          `submit-app ${app.name} --executor-memory ${size(app.memory)}${flags.map(([flag, n]) => (n === undefined ? "" : ` --${flag} ${n}`)).join("")}`,
        );
        apps.push({ ...app, maxCores: total ?? defaultCores, limit: limit ?? Infinity });
      },
    ],
    stop: [() => apps.length, (app = pick(apps)) => (say(`stop-app ${app.name}`), end(app))],
    request: [() => apps.length, () => request(pick(apps), int(0, 7))],
    requestLate: [() => ended.length, () => request(pick(ended), int(1, 4)), false],
    shrink: [
      () => executors.length,
      (executor = pick(executors)) => {
        request(executor.app, int(0, of(executor.app).length - 1));
        if (random() < 0.5) {
          schedule();
          release(executor);
        }
      },
    ],
    release: [() => executors.length, () => release(pick(executors))],
    kill: [() => executors.length, () => kill(pick(executors))],
    lose: [() => workers.length, () => lose(pick(workers))],
    // With a limit of 0 nothing is replaced, so failures add up.
    drain: [
      () => apps.some(small) && lines.length < 32,
      (app = pick(apps.filter(small))) => {
        request(app, 0);
        while ((schedule(), of(app).length)) {
          const executor = pick(of(app));
          pick(of(app).length > 1 ? [kill, kill, release, () => lose(executor.worker)] : [kill])(executor);
        }
        show();
      },
    ],
    decommission: [
      () => workers.some((worker) => !worker.leaving),
      () => {
        const worker = pick(workers.filter((other) => !other.leaving));
        say(`decommission-worker ${worker.id}`);
        worker.leaving = true;
        abandon(worker);
      },
      false,
    ],
  };
  const perform = (name) => {
    const [possible, step, schedules = true] = steps[name];
    if (!possible()) return false;
    step();
    if (schedules) schedule();
    return true;
  };

  const length = int(18, 37),
    weighted = Object.entries({ ...weights, requestLate: 0.25 }).flatMap(([name, weight]) =>
      Array(weight * 4).fill(name),
    );
  say("start-master m1");
  for (let left = random() < 0.1 ? 0 : int(2, 5); left > 0; left--) perform("join");
  perform("submit");
  show();
  for (let tries = 0; lines.length < length && tries < 500; tries++) {
    if (perform(pick(weighted)) && random() < 0.6) show();
  }
  show();
  return lines.join("\n") + "\n";
}

const [dir, count, seed] = process.argv.slice(2);
if (!seed) throw new Error("usage: generate-standalone.mjs DIR COUNT SEED");
mkdirSync(dir, { recursive: true });
for (let n = 0; n < Number(count); n++) {
  writeFileSync(`${dir}/standalone-${seed}-${n}.blk`, script(MIXES[n % MIXES.length], mix(mix(Number(seed)) + n)));
}
