import { mkdtempSync, rmSync } from "node:fs";
import { rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { onExit } from "signal-exit";

const WHOLE = { recursive: true, force: true };

/**
 * A private temporary folder, made on first use. It is removed when the process ends, even by a signal. A program that
 * handles a signal itself goes on as it would have.
 */
export class Scratch {
  private made: { readonly path: string; readonly stopWatching: () => void } | undefined;

  readonly folder = (): string => {
    if (this.made === undefined) {
      const stopWatching = onExit(() => this.made && rmSync(this.made.path, WHOLE));
      this.made = { path: mkdtempSync(join(tmpdir(), "blockctl-")), stopWatching };
    }
    return this.made.path;
  };

  async remove(): Promise<void> {
    if (this.made === undefined) return;
    // While this waits, a signal that came during synchronous work is delivered. Without a listener it would be lost.
    await rm(this.made.path, WHOLE);
    this.made.stopWatching();
    this.made = undefined;
  }
}
