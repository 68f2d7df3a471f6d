#!/usr/bin/env node
// history.mjs DIR: has Spark's History Server open the event log of each script in DIR, and holds `serve` to its answers.
// They are kept as NAME.expected.json.gz, by application.
import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { tmpdir } from "node:os";
import { basename, join } from "node:path";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { gzipSync } from "node:zlib";
import { scriptsIn } from "./answers.mjs";
import { answersOf, differences } from "./history-answers.mjs";

const near = (path) => fileURLToPath(new URL(path, import.meta.url));
const BLOCKCTL = near("../../bin/blockctl.js");
const work = mkdtempSync(join(tmpdir(), "blockctl-history-"));
const logs = join(work, "logs");

/** Most scripts call their application `app`, so each log is given an id of its own. */
function runScript(script, index) {
  const [state, own] = [join(work, `${index}.state`), join(work, `${index}`)];
  const args = [BLOCKCTL, "run", script, "--keep-going", "-q", "--state", state, "--event-log", own];
  mkdirSync(own);
  const { status, stderr } = spawnSync(process.execPath, args, { encoding: "utf8", maxBuffer: 2 ** 30 });
  if (status > 3) throw new Error(`${script}: ${stderr}`);
  const apps = readdirSync(own).map((file) => {
    const text = readFileSync(join(own, file), "utf8");
    const [, id] = /"App ID":"(.*?)"/.exec(text);
    const unique = `script${index}-${id}`;
    writeFileSync(join(logs, `script${index}-${file}`), text.replace(`"App ID":"${id}"`, `"App ID":"${unique}"`));
    return { id, unique };
  });
  return { script, state, apps };
}

async function freePort() {
  const probe = createServer().listen(0, "127.0.0.1");
  await once(probe, "listening");
  const { port } = probe.address();
  await once(probe.close(), "close");
  return port;
}

async function startHistoryServer(count) {
  const port = await freePort();
  const JAVA_TOOL_OPTIONS = `-Dspark.history.fs.logDirectory=${logs} -Dspark.history.ui.port=${port}`;
  const env = { ...process.env, MAIN: "org.apache.spark.deploy.history.HistoryServer", JAVA_TOOL_OPTIONS };
  const child = spawn(near("run"), [], { env, stdio: ["ignore", "inherit", "inherit"] });
  const url = `http://127.0.0.1:${port}`;
  for (let listed = 0, tries = 0; listed < count; tries++) {
    if (tries > 600 || child.exitCode !== null) {
      child.kill();
      throw new Error(`The History Server lists ${listed} of ${count} logs.`);
    }
    await sleep(500);
    listed = await fetch(`${url}/api/v1/applications`).then(
      async (response) => (await response.json()).length,
      () => 0,
    );
  }
  return { child, url };
}

async function startServe(state) {
  const args = [BLOCKCTL, "serve", "--state", state, "--port", "0", "--json"];
  const child = spawn(process.execPath, args, { stdio: ["ignore", "pipe", "inherit"] });
  const [line] = await once(createInterface(child.stdout), "line");
  return { child, url: JSON.parse(line).url };
}

const PAGES = [
  "jobs/",
  "stages/",
  "storage/",
  "executors/",
  "environment/",
  "jobs/job/?id=0",
  "stages/stage/?id=0&attempt=0",
];

async function brokenPages(url, id) {
  const statuses = await Promise.all(PAGES.map(async (page) => (await fetch(`${url}/history/${id}/${page}`)).status));
  return PAGES.flatMap((page, index) => (statuses[index] === 200 ? [] : `${id} ${page}: status ${statuses[index]}`));
}

async function agrees({ script, state, apps }, history) {
  const ours = await startServe(state);
  const [recorded, found] = [{}, []];
  try {
    for (const { id, unique } of apps) {
      recorded[id] = await answersOf(history.url, unique, id);
      found.push(...differences(recorded[id], await answersOf(ours.url, id), id));
      found.push(...(await brokenPages(history.url, unique)));
    }
  } finally {
    ours.child.kill();
  }
  writeFileSync(script.replace(/\.blk$/, ".expected.json.gz"), gzipSync(JSON.stringify(recorded)));
  if (found.length > 0) console.log(`${basename(script)}: ${found.length} differences`);
  for (const line of found.slice(0, 4)) console.log(`  ${line.slice(0, 300)}`);
  return found.length === 0;
}

mkdirSync(logs);
const runs = scriptsIn(process.argv[2]).map(runScript);
const history = await startHistoryServer(runs.flatMap(({ apps }) => apps).length);
let agreed = 0;
try {
  for (const run of runs) agreed += Number(await agrees(run, history));
} finally {
  history.child.kill();
  rmSync(work, { recursive: true });
}
console.log(`The History Server agrees on ${agreed} of ${runs.length} scripts.`);
process.exitCode = agreed === runs.length ? 0 : 1;
