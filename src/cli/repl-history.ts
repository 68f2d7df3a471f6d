import { appendFileSync, mkdirSync, readFileSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, join } from "node:path";
import { withoutSecrets } from "../session/language/secrets.ts";

export const HISTORY_LINES = 1000;

const path = (): string =>
  process.env.BLOCKCTL_HISTORY ??
  join(process.env.XDG_STATE_HOME || join(homedir(), ".local", "state"), "blockctl", "history");

/** Newest first, as readline wants it. The prompt works without its history, so errors are not reported. */
export function loadHistory(): string[] {
  try {
    return readFileSync(path(), "utf8").split("\n").filter(Boolean).slice(-HISTORY_LINES).reverse();
  } catch {
    return [];
  }
}

export function remember(line: string): void {
  if (withoutSecrets(line) !== line) return;
  try {
    mkdirSync(dirname(path()), { recursive: true });
    appendFileSync(path(), `${line}\n`, { mode: 0o600 });
  } catch {}
}
