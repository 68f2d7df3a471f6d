// A global install from a git URL runs this without the development dependencies, so it fetches them first.
import { execSync } from "node:child_process";
import { existsSync } from "node:fs";

// From a git URL, a global install links to npm's temporary clone unless it is told to copy. The link is then dead.
const { npm_config_global: global, npm_config_install_links: copies, _PACOTE_NO_PREPARE_: gitUrl } = process.env;
if (gitUrl && global === "true" && copies !== "true") {
  console.error("To install blockctl globally from a git URL, add --install-links.");
  process.exit(1);
}

if (!existsSync("node_modules/esbuild")) {
  execSync("npm ci --global=false --prefix . --include=dev --ignore-scripts", { stdio: ["ignore", 2, 2] });
}
await import("./build.mjs");
