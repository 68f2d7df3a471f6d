// Bundles the program and the library into dist/. Loading one file starts much faster than loading a hundred.
import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { build } from "esbuild";
import { BUNDLE } from "../bin/program.js";

const common = {
  bundle: true,
  platform: "node",
  target: "node20",
  external: [
    "inquirer",
    "junit-report-builder",
    "fs-native-extensions",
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
// One character beyond ASCII would have V8 keep the whole source at two bytes each.
const escaped = (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`;
const source = outputFiles[0].text.replace(/[\u0080-\uffff]/g, escaped);
writeFileSync(BUNDLE, source.replaceAll('await import("', 'await importModule("'));

const scratch = mkdtempSync(join(tmpdir(), "blockctl-build-"));
try {
  const bytecode = join(import.meta.dirname, "bytecode.mjs");
  execFileSync(process.execPath, [bytecode], { cwd: scratch, env: {}, stdio: ["ignore", "ignore", "pipe"] });
} finally {
  rmSync(scratch, { recursive: true });
}

if (!process.argv.includes("--no-types")) {
  execFileSync(
    process.execPath,
    ["node_modules/typescript/bin/tsc", "--declaration", "--emitDeclarationOnly", "--outDir", "dist/types"],
    { stdio: "inherit" },
  );
}
