// Loads the bundle with the bytecode that the build saved, which takes a third off a shell command.
// Node 20 has no compile cache of its own.
const { existsSync, readFileSync } = require("node:fs");
const path = require("node:path");
const { Script } = require("node:vm");

const BUNDLE = path.join(__dirname, "../dist/program.js");

/** Bytecode is good only for the kind of Node that made it. Any other compiles the source. */
const BYTECODE = path.join(__dirname, `../dist/program-${process.version}-${process.platform}-${process.arch}.bin`);

const compile = () =>
  new Script(readFileSync(BUNDLE, "latin1"), {
    filename: BUNDLE,
    cachedData: existsSync(BYTECODE) ? readFileSync(BYTECODE) : undefined,
  });

/** A compiled script cannot import by itself, so it is handed the means. */
const load = (script) => script.runInThisContext()(require, (name) => import(name), BUNDLE);

module.exports = { BUNDLE, BYTECODE, compile, load };
