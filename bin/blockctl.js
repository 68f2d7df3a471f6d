#!/usr/bin/env node
const { compile, load } = require("./program.js");

void load(compile())
  .main(process.argv.slice(2))
  .then((exitCode) => (process.exitCode = exitCode));
