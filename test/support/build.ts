import { execFileSync } from "node:child_process";

/** Builds dist/ before any test, so that those which start the program run the current source. */
export default function build({ config }) {
  execFileSync(process.execPath, ["scripts/build.mjs"], { cwd: config.root, stdio: "inherit" });
}
