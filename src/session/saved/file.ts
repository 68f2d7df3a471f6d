import * as fs from "node:fs";
import { createRequire } from "node:module";
import { dirname, join } from "node:path";
import type { LastResult } from "../../commands/define/session.ts";
import { fileFailure } from "../../io/files.ts";
import { BlockctlError, fileError } from "../../support/errors.ts";
import { Emulator } from "../session.ts";
import { isSound } from "./check.ts";
import { damaged, decodeState, encodeState, FIRST_LINE_BYTES, stampOf } from "./format.ts";

export const DEFAULT_STATE = join(".blockctl", "state");

/** The stamp of a file that does not exist yet, or is empty as mktemp leaves it. */
const NO_STATE = "";

/** A cluster saved between commands. Readers need no lock, because a save replaces the whole file at once. */
export class StateFile {
  private readonly target: string;
  private cached: { stamp: string; emulator: Emulator; revision: number } | undefined;

  constructor(readonly path: string) {
    // Renaming onto a link would replace the link.
    this.target = fs.existsSync(path) ? fs.realpathSync(path) : path;
  }

  /** The cluster as it is saved now. It is read again only if another process has changed it. */
  open(): Emulator {
    if (this.cached?.stamp === this.readStamp() && this.cached.revision === this.cached.emulator.revision)
      return this.cached.emulator;
    const file = this.readStamp() === NO_STATE ? undefined : this.guarded("read", () => fs.readFileSync(this.target));
    const emulator = file ? this.load(file) : new Emulator();
    this.cached = { stamp: file ? stampOf(this.path, file) : NO_STATE, emulator, revision: emulator.revision };
    return emulator;
  }

  /** Looks at the cluster without changing it. */
  view<T>(work: (emulator: Emulator) => T): T {
    try {
      return work(this.open());
    } catch (error) {
      throw this.blame(error);
    }
  }

  /** Changes the cluster under the lock, and saves it. A failure is saved too if it changed something, as a timeout does. */
  update<T>(work: (emulator: Emulator) => T): T {
    this.readStamp();
    const lock = this.guarded("write", () => this.lock());
    try {
      const emulator = this.open();
      let result: T;
      try {
        result = work(emulator);
      } catch (error) {
        if (error instanceof BlockctlError && error.code !== "interrupted") this.save(emulator);
        else this.discard();
        throw error;
      }
      this.save(emulator);
      return result;
    } catch (error) {
      throw this.blame(error);
    } finally {
      fs.closeSync(lock);
    }
  }

  /** Forgets the copy in memory, which an interrupted command may have left half changed. */
  discard(): void {
    // Otherwise `expect` would test the command before the one that failed.
    this.writeLast(undefined);
    this.cached = undefined;
  }

  /** The last result sits beside the state, so that `expect` works in a shell and a view leaves the state file alone. */
  readLast(): LastResult | undefined {
    try {
      const { stamp, last } = JSON.parse(fs.readFileSync(`${this.target}.last`, "utf8")) as {
        stamp: string;
        last?: LastResult;
      };
      return stamp === this.cached?.stamp ? last : undefined;
    } catch {
      return undefined;
    }
  }

  /** If this fails, as in a read-only folder, the only loss is that `expect` will say it has no result to test. */
  writeLast(last: LastResult | undefined): void {
    if (this.cached === undefined || this.cached.stamp === NO_STATE) return;
    try {
      fs.writeFileSync(`${this.target}.last`, JSON.stringify({ stamp: this.cached.stamp, last }), {
        mode: this.mode(),
      });
    } catch {}
  }

  /** Sections are decoded on first use, so damage that the checksum missed looks like a bug until the file is checked. */
  private blame(error: unknown): unknown {
    if (error instanceof BlockctlError || this.readStamp() === NO_STATE) return error;
    this.discard();
    if (isSound(this.path, fs.readFileSync(this.target))) return error;
    const refusal = damaged(this.path, "its contents make no sense");
    refusal.details.push(`If nothing but blockctl has written to it, please report this: ${String(error)}`);
    return refusal;
  }

  private load(file: Buffer): Emulator {
    let emulator: Emulator;
    let expected: string | null;
    try {
      const { history, fingerprint } = decodeState(this.path, file);
      [emulator, expected] = [new Emulator(history), fingerprint];
    } catch (error) {
      throw error instanceof BlockctlError && error.code === "file"
        ? error
        : damaged(this.path, "its contents make no sense");
    }
    if (expected === null || expected === emulator.cluster.fingerprint()) return emulator;
    throw fileError(
      `${this.path} was saved with requests in flight, and its commands no longer lead to the same state. It has been left untouched.`,
    );
  }

  private save(emulator: Emulator): void {
    if (emulator.revision === this.cached?.revision) return;
    const settled = emulator.checkpoint();
    emulator.history.compact();
    const bytes = encodeState(emulator.history, settled ? null : emulator.cluster.fingerprint());
    // One fixed name is safe under the lock, and a killed save leaves no growing litter.
    const temporary = `${this.target}.tmp`;
    this.guarded("write", () => {
      try {
        fs.writeFileSync(temporary, bytes, { flush: true, mode: this.mode() });
        fs.renameSync(temporary, this.target);
      } catch (error) {
        fs.rmSync(temporary, { force: true });
        throw error;
      }
    });
    this.cached = { stamp: stampOf(this.path, bytes), emulator, revision: emulator.revision };
  }

  /** A lock of the operating system, which is free again the moment its holder dies. */
  private lock(): number {
    const { waitForLockSync } = createRequire(import.meta.url)("fs-native-extensions") as {
      waitForLockSync: (fd: number) => void;
    };
    fs.mkdirSync(dirname(this.target), { recursive: true });
    const fd = fs.openSync(`${this.target}.lock`, "a+");
    waitForLockSync(fd);
    return fd;
  }

  private mode(): number | undefined {
    return fs.statSync(this.target, { throwIfNoEntry: false })?.mode;
  }

  private readStamp(): string {
    return this.guarded("read", () => {
      const stats = fs.statSync(this.target, { throwIfNoEntry: false });
      if (stats && !stats.isFile()) throw fileError(`${this.path} is not a regular file, so it cannot hold the state.`);
      if (!stats?.size) return NO_STATE;
      const start = Buffer.alloc(FIRST_LINE_BYTES);
      const fd = fs.openSync(this.target, "r");
      fs.readSync(fd, start);
      fs.closeSync(fd);
      return stampOf(this.path, start);
    });
  }

  private guarded<T>(verb: string, work: () => T): T {
    try {
      return work();
    } catch (error) {
      throw error instanceof BlockctlError ? error : fileFailure(verb, this.path, error);
    }
  }
}
