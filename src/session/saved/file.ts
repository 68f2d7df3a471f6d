import * as fs from "node:fs";
import { dirname, join } from "node:path";
import { DamagedFile, fileFailure, followLinks } from "../../io/files.ts";
import { waitForLock } from "../../io/lock.ts";
import { BlockctlError, fileError } from "../../support/errors.ts";
import { describeDivergence } from "../rerun.ts";
import { Emulator } from "../session.ts";
import { FIRST_LINE_BYTES, stampOf } from "./format.ts";
import { openState, saveState } from "./state.ts";

export const DEFAULT_STATE = join(".blockctl", "state");

/** The stamp of a file that does not exist yet, or is empty as mktemp leaves it. */
export const NO_STATE = "";

/** A cluster saved between commands. Readers need no lock, because a save replaces the whole file at once. */
export class StateFile {
  private cached: { stamp: string; emulator: Emulator; revision: number } | undefined;

  constructor(
    readonly path: string,
    /** Hears it if opening the file has led to another cluster than the one that was saved. */
    private readonly note?: (text: string) => void,
  ) {}

  /** The cluster as it is saved now. It is read again only if another process has changed it. */
  open(): Emulator {
    const { cached } = this;
    const stamp = this.readStamp();
    if (cached?.stamp === stamp && cached.revision === cached.emulator.revision) return cached.emulator;
    if (stamp === NO_STATE) return this.remember(NO_STATE, new Emulator());
    const file = this.guarded("read", () => fs.readFileSync(this.path));
    const { emulator, divergence } = openState(this.path, file);
    if (divergence) for (const line of describeDivergence(divergence)) this.note?.(line);
    return this.remember(stampOf(this.path, file), emulator);
  }

  /** Of the state that was last opened or saved, else of the file. It is NO_STATE for a file that cannot be read. */
  get stamp(): string {
    try {
      return this.cached?.stamp ?? this.readStamp();
    } catch {
      return NO_STATE;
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
        const isWhole =
          error instanceof BlockctlError && error.code !== "interrupted" && !(error instanceof DamagedFile);
        if (isWhole) this.save(emulator);
        else this.discard();
        throw error;
      }
      this.save(emulator);
      return result;
    } finally {
      fs.closeSync(lock);
    }
  }

  /** Forgets the copy in memory, which an interrupted command may have left half changed. */
  discard(): void {
    this.cached = undefined;
  }

  private save(emulator: Emulator): void {
    if (emulator.revision === this.cached?.revision) return;
    const bytes = saveState(emulator);
    this.guarded("write", () => {
      const target = followLinks(this.path);
      // One fixed name is safe under the lock, and a killed save leaves no growing litter.
      const temporary = `${target}.tmp`;
      try {
        fs.writeFileSync(temporary, bytes, { flush: true, mode: fs.statSync(target, { throwIfNoEntry: false })?.mode });
        fs.renameSync(temporary, target);
      } catch (error) {
        fs.rmSync(temporary, { force: true });
        throw error;
      }
    });
    this.remember(stampOf(this.path, bytes), emulator);
  }

  private remember(stamp: string, emulator: Emulator): Emulator {
    this.cached = { stamp, emulator, revision: emulator.revision };
    return emulator;
  }

  /** A lock of the operating system, which is free again the moment its holder dies. */
  private lock(): number {
    const target = followLinks(this.path);
    fs.mkdirSync(dirname(target), { recursive: true });
    const fd = fs.openSync(`${target}.lock`, "a+");
    waitForLock(fd);
    return fd;
  }

  private readStamp(): string {
    return this.guarded("read", () => {
      const stats = fs.statSync(this.path, { throwIfNoEntry: false });
      if (stats && !stats.isFile()) throw fileError(`${this.path} is not a regular file, so it cannot hold the state.`);
      if (!stats?.size) return NO_STATE;
      const start = Buffer.alloc(FIRST_LINE_BYTES);
      const fd = fs.openSync(this.path, "r");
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
