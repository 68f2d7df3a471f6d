import { type BlockId, isShuffle } from "../../protocol/block-id.ts";
import { type Section, sectionKind } from "../../support/snapshot.ts";

const fileTable = sectionKind("files", {
  pack: (files: Map<BlockId, number>) => [...files],
  unpack: (files) => new Map(files),
  copy: (files) => new Map(files),
});

/** A block manager's folder. It belongs to the host, so it can outlive the process and be read by others there. */
export interface LocalDir {
  readonly app: string;
  readonly host: string;
  usedBytes: number;
  readonly files: Section<Map<BlockId, number>>;
}

export interface DisksState {
  made: number;
  readonly dirs: Map<string, LocalDir>;
}

/** The disks of all hosts. */
export class Disks {
  /** Goes up whenever a map output may have gone from where it was served. */
  upsets = 0;

  constructor(readonly state: DisksState) {}

  create(app: string, host: string, name = `blockmgr-${this.state.made++}`): string {
    if (!this.state.dirs.has(name)) this.state.dirs.set(name, { app, host, usedBytes: 0, files: fileTable(new Map()) });
    return name;
  }

  /** A folder that has been deleted reads as empty. */
  open(name: string | undefined): DiskStore {
    return new DiskStore(
      this.state.dirs.get(name ?? "") ?? { app: "", host: "", usedBytes: 0, files: fileTable(new Map()) },
      this,
    );
  }

  /** Deletes what an application has left on a host for the shuffle service. */
  deleteLeftovers(app: string, host: string): void {
    for (const [name, dir] of this.state.dirs) if (dir.app === app && dir.host === host) this.delete(name);
  }

  delete(name: string): void {
    this.state.dirs.delete(name);
    this.upsets++;
  }
}

export const fallbackDir = (app: string): string => `fallback-storage/${app}`;

export class DiskStore {
  constructor(
    readonly dir: LocalDir,
    private readonly disks: Disks,
  ) {}

  contains(block: BlockId): boolean {
    return this.dir.files.read.has(block);
  }

  sizeOf(block: BlockId): number | undefined {
    return this.dir.files.read.get(block);
  }

  blocks(): BlockId[] {
    return [...this.dir.files.read.keys()];
  }

  put(block: BlockId, size: number): void {
    this.dir.usedBytes += size - (this.sizeOf(block) ?? 0);
    this.dir.files.write.set(block, size);
  }

  remove(block: BlockId): boolean {
    const size = this.sizeOf(block);
    if (size === undefined) return false;
    this.dir.usedBytes -= size;
    if (isShuffle(block)) this.disks.upsets++;
    return this.dir.files.write.delete(block);
  }
}
