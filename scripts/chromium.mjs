import { execSync } from "node:child_process";
import { chromium } from "playwright-core";

export function launchChromium() {
  const executablePath = process.env.CHROMIUM ?? String(execSync("command -v chromium || true")).trim();
  if (!executablePath) throw new Error("This needs chromium on PATH, or its path in CHROMIUM.");
  return chromium.launch({ executablePath });
}
