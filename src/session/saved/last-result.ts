// Keeps the last result from one command to the next, for `expect`. It holds only for the state with the same stamp.
import { accessSync, constants, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import type { LastResult } from "../../commands/define/session.ts";
import { followLinks } from "../../io/files.ts";
import { NO_STATE } from "./file.ts";

export interface LastResults {
  read(stamp: string): LastResult | undefined;
  write(stamp: string, last: LastResult): void;
  forget(): void;
}

interface Kept {
  readonly state: string;
  readonly last: LastResult;
}

/** For the prompt, which a shell beside it must not disturb. */
export class LastResultInMemory implements LastResults {
  private kept: Kept | undefined;

  read(stamp: string): LastResult | undefined {
    return this.kept?.state === stamp ? this.kept.last : undefined;
  }

  write(stamp: string, last: LastResult): void {
    this.kept = { state: stamp, last };
  }

  forget(): void {
    this.kept = undefined;
  }
}

/** For a shell. It sits beside the state, so that a view leaves that alone. After any failure `expect` finds no result. */
export class LastResultFile implements LastResults {
  constructor(private readonly statePath: string) {}

  read(stamp: string): LastResult | undefined {
    try {
      const { path } = this;
      // A result that no later command could have removed may be stale.
      accessSync(dirname(path), constants.W_OK);
      const { state, last } = JSON.parse(readFileSync(path, "utf8")) as Kept;
      return state === stamp ? last : undefined;
    } catch {
      return undefined;
    }
  }

  write(stamp: string, last: LastResult): void {
    if (stamp === NO_STATE) return;
    try {
      writeFileSync(this.path, JSON.stringify({ state: stamp, last } satisfies Kept), {
        mode: statSync(this.statePath).mode,
      });
    } catch {}
  }

  forget(): void {
    try {
      rmSync(this.path, { force: true });
    } catch {}
  }

  private get path(): string {
    return `${followLinks(this.statePath)}.last`;
  }
}
