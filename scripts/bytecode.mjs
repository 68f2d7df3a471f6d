// Saves the bytecode of what everyday commands use. That of the whole program would take longer to load than they run.
// It runs those commands in the working directory, which the build makes for it.
import { writeFileSync } from "node:fs";
import { BYTECODE, compile, load } from "../bin/program.js";

const EVERYDAY = [
  "register-executor e1 e2 e3 --memory 8m",
  "put-block rdd_1_0 rdd_1_1 --size 3m --level MEMORY_AND_DISK_2",
  "put-block rdd_2_0 --on e1 --size 5m --json",
  "get-block rdd_1_0 --on e3",
  "get-locations rdd_1_0",
  "expect at.count > 0",
  "blocks",
  "executors",
  "remove-block rdd_1_1",
  "advance 1m",
  "kill-executor e2",
  "remove-rdd 1",
  "undo",
];

const script = compile();
const { main } = load(script);
for (const line of EVERYDAY) if ((await main(line.split(" "))) !== 0) throw new Error(`${line} failed.`);
writeFileSync(BYTECODE, script.createCachedData());
