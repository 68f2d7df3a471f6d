// Bundles the program and the library into dist/. Loading one file starts much faster than loading a hundred.
import { execFileSync } from "node:child_process";
import { rmSync } from "node:fs";
import { build } from "esbuild";

rmSync("dist", { recursive: true, force: true });
await build({
  entryPoints: {
    cli: "src/cli/main.ts",
    library: "src/emulator/library.ts",
    "decode-worker": "src/import/decode-worker.ts",
  },
  outdir: "dist",
  bundle: true,
  splitting: true,
  format: "esm",
  platform: "node",
  target: "node20",
  external: [
    "inquirer",
    "junit-report-builder",
    "fs-native-extensions",
    "cli-progress",
    "yauzl",
    "hysnappy",
    "zstddec",
  ],
  banner: {
    js: 'import { createRequire as requireFrom } from "node:module"; const require = requireFrom(import.meta.url);',
  },
  logLevel: "warning",
});
if (!process.argv.includes("--no-types")) {
  execFileSync(
    process.execPath,
    ["node_modules/typescript/bin/tsc", "--declaration", "--emitDeclarationOnly", "--outDir", "dist/types"],
    { stdio: "inherit" },
  );
}
