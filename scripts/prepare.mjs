// A global install from a git URL runs this without the development dependencies, so it fetches them first.
import { execSync } from "node:child_process";
import { existsSync } from "node:fs";

if (!existsSync("node_modules/esbuild")) {
  execSync("npm ci --global=false --prefix . --include=dev --ignore-scripts", { stdio: ["ignore", 2, 2] });
}
await import("./build.mjs");
