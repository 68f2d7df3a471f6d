#!/usr/bin/env node
// compare.mjs DIR COMMAND...: runs `COMMAND run X.blk --json` for each script in DIR and holds it against
// X.expected.jsonl.
import { execFile } from "node:child_process";
import { availableParallelism } from "node:os";
import { promisify } from "node:util";
import { firstDifference, records, scriptsIn } from "./answers.mjs";

const MOST_SHOWN = 20;

const [dir, program, ...args] = process.argv.slice(2);
if (!program) throw new Error("usage: compare.mjs DIR COMMAND...");

async function check(script) {
  const limits = { maxBuffer: 2 ** 28, timeout: 60_000 };
  const { stdout } = await promisify(execFile)(program, [...args, "run", script, "--json"], limits);
  return firstDifference(script, records(stdout));
}

const queue = scriptsIn(dir);
const total = queue.length;
let failed = 0;
await Promise.all(
  Array.from({ length: availableParallelism() }, async () => {
    for (let script; (script = queue.shift()); ) {
      const fault = await check(script).catch((error) => error.message.split("\n", 2).join(" "));
      if (fault && ++failed <= MOST_SHOWN) console.log(`${script}: ${fault}`);
    }
  }),
);
console.log(`${total - failed} of ${total} scripts match Spark`);
process.exitCode = failed || !total ? 1 : 0;
