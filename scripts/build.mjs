// Bundles the program and the library into dist/. Loading one file starts much faster than loading a hundred.
import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import { rmSync, writeFileSync } from "node:fs";
import { setFlagsFromString } from "node:v8";
import { build } from "esbuild";
import { BUNDLE, BYTECODE, compile } from "../bin/program.js";

const common = {
  bundle: true,
  platform: "node",
  target: "node20",
  external: [
    "inquirer",
    "junit-report-builder",
    "fs-native-extensions",
    "cli-progress",
    "yauzl",
    "tar-stream",
    "undici",
    "proxy-from-env",
    "hysnappy",
    "zstddec",
    "xxhash-wasm",
  ],
  logLevel: "warning",
};

rmSync("dist", { recursive: true, force: true });
await build({
  ...common,
  entryPoints: { library: "src/session/library.ts", "decode-worker": "src/io/event-log/decode-worker.ts" },
  outdir: "dist",
  splitting: true,
  format: "esm",
});

// The report's script and style are read only when a report is written. Its policy admits them by their hashes.
async function reportAsset(name) {
  const entryPoints = [`src/views/report/browser/${name}`];
  const [{ text }] = (await build({ entryPoints, bundle: true, minify: true, write: false, target: "es2022" }))
    .outputFiles;
  return { text, hash: `sha256-${createHash("sha256").update(text).digest("base64")}` };
}
const [reportScript, reportStyle] = await Promise.all(["main.ts", "style.css"].map(reportAsset));
writeFileSync("dist/report-assets.json", JSON.stringify({ script: reportScript, style: reportStyle }));

// The program is one function, in the form that bin/program.js calls.
const { outputFiles } = await build({
  ...common,
  entryPoints: ["src/cli/main.ts"],
  write: false,
  format: "iife",
  globalName: "program",
  define: { "import.meta.url": "url" },
  banner: {
    js: '(function (require, importModule, path) {\nconst url = require("node:url").pathToFileURL(path).href;',
  },
  footer: { js: "return program;\n})" },
});
writeFileSync(BUNDLE, outputFiles[0].text.replaceAll('await import("', 'await importModule("'));

// V8 would otherwise compile each function only when it is first called.
setFlagsFromString("--no-lazy");
const script = compile();
setFlagsFromString("--lazy");
writeFileSync(BYTECODE, script.createCachedData());

if (!process.argv.includes("--no-types")) {
  execFileSync(
    process.execPath,
    ["node_modules/typescript/bin/tsc", "--declaration", "--emitDeclarationOnly", "--outDir", "dist/types"],
    { stdio: "inherit" },
  );
}
