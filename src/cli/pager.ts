import { isatty } from "node:tty";
import type { Stream } from "./stream.ts";

/** For less, however it is started: keep colours, leave the text on the screen, and say how to get out. */
const LESS = "-FIRXe -Ps?eThat is all:Space for more., / searches, q returns$";

const INTERRUPTED = 130;

/** Writes what `out` has held since it was at `mark`, through the user's pager if that would scroll off a terminal. */
export async function page(out: Stream, mark: number): Promise<void> {
  const pager = process.env.PAGER ?? "less -FIRX";
  if (out.height - mark < out.rows || pager === "" || !isatty(0)) return out.flush();
  const text = out.take();
  const { spawnSync } = await import("node:child_process");
  // Ctrl-C is the pager's to act on.
  const ignore = (): void => {};
  process.on("SIGINT", ignore);
  const { status, signal } = spawnSync(pager, {
    shell: true,
    input: text,
    stdio: ["pipe", "inherit", "ignore"],
    env: { LESS, LESSCHARSET: "utf-8", ...process.env },
  });
  await new Promise(setImmediate);
  process.off("SIGINT", ignore);
  if (status !== 0 && status !== INTERRUPTED && signal === null) out.line(text.trimEnd());
  out.flush();
}

/** Holds all that `work` prints, to page it. Notes and errors follow it, as they would have. */
export async function paged<T>({ out, err }: { out: Stream; err: Stream }, work: () => T | Promise<T>): Promise<T> {
  const mark = out.height;
  out.held = err.held = out.isTerminal;
  try {
    return await work();
  } finally {
    out.held = err.held = false;
    await page(out, mark);
    err.flush();
  }
}
