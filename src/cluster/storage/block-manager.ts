import { type BlockId, blockHash, broadcastGroup, isBroadcast } from "../../protocol/block-id.ts";
import { type BlockManagerId, DRIVER, INVALID_EXECUTOR_ID, shuffleServiceOf } from "../../protocol/block-manager-id.ts";
import { inHashOrder } from "../../protocol/jvm.ts";
import { addressIn, type Body, type EndpointRef, refTo, shuffleServiceAddress } from "../../protocol/message.ts";
import { blockManagerMaster } from "../../protocol/messages/storage.ts";
import { shuffleService } from "../../protocol/messages/transfer.ts";
import {
  type BlockStatus,
  currentLevel,
  isDeserialized,
  LEVELS,
  replicationOf,
  useDisk,
  useMemory,
  withReplication,
} from "../../protocol/storage-level.ts";
import { attempt, type Future, type Procedure } from "../../support/future.ts";
import { plainSection, type Section } from "../../support/snapshot.ts";
import { REREGISTRATION_FAILED } from "../exit-codes.ts";
import type { Fact, Holding } from "../happenings.ts";
import { followsOld, type Platform, type Process } from "../platform.ts";
import type { RpcEnv } from "../rpc/rpc-env.ts";
import { BlockLocks } from "./block-locks.ts";
import { type BlockInfo, BlockTable, blockTable } from "./block-table.ts";
import { Decommissioner, type MigrationState } from "./decommissioner.ts";
import type { DiskStore } from "./disk-store.ts";
import { type MemoryPool, memoryPool } from "./memory-pool.ts";
import { MemoryStore, type Refusal } from "./memory-store.ts";
import { type PeerCache, Replicator, type Shortfall } from "./replicator.ts";
import { storageEndpoint, transferServer } from "./storage-endpoint.ts";
import type { Unrolling } from "./unrolling.ts";

export interface BlockManagerState {
  /** It gains its rack when the driver answers the registration. */
  id: BlockManagerId;
  readonly localDir: string;
  readonly usesShuffleService: boolean;
  readonly onHeap: MemoryPool;
  readonly offHeap: MemoryPool;
  readonly blocks: Section<BlockTable>;
  /** The shuffle blocks that commands have put here, which add up to map outputs. */
  readonly shuffleSegments: Set<BlockId>;
  /** By data file, the tasks that wrote each map output on its disk. */
  readonly mapTaskIds: Section<Map<BlockId, readonly number[]>>;
  peers: PeerCache | null;
  migration: MigrationState | null;
}

export function newBlockManagerState(
  { conf, disks }: Platform,
  app: string,
  id: BlockManagerId,
  onHeap: number,
  offHeap: number,
): BlockManagerState {
  return {
    id,
    localDir: disks.create(app, id.host),
    usesShuffleService: conf.shuffleService && id.executorId !== DRIVER,
    onHeap: memoryPool(onHeap, conf.storageFraction),
    offHeap: memoryPool(offHeap, conf.storageFraction),
    blocks: blockTable(new BlockTable()),
    shuffleSegments: new Set(),
    mapTaskIds: plainSection(new Map()),
    peers: null,
    migration: null,
  };
}

export interface PutOutcome {
  readonly stored: boolean;
  /** Why it did not go into memory, or was not stored at all. */
  readonly refusal: Refusal | undefined;
  /** Why it has fewer copies than its level asks for. */
  readonly underReplicated: Shortfall | undefined;
}

export const STORED: PutOutcome = { stored: true, refusal: undefined, underReplicated: undefined };

/** Stores and removes one process's blocks, and tells the driver. Reading is in block-reader.ts. */
export class BlockManager {
  readonly env: RpcEnv;
  readonly app: string;
  readonly master: EndpointRef<typeof blockManagerMaster>;
  readonly locks: BlockLocks;
  readonly memory: MemoryStore;
  readonly disk: DiskStore;
  readonly replicator: Replicator;
  readonly decommissioner: Decommissioner;
  private reregistering = false;

  constructor(
    readonly platform: Platform,
    private readonly process: Process,
    readonly state: BlockManagerState,
  ) {
    this.env = process.env;
    this.app = process.env.app as string;
    this.master = refTo(blockManagerMaster, addressIn(this.app, DRIVER));
    this.locks = new BlockLocks(this);
    this.memory = new MemoryStore(this);
    this.disk = platform.disks.open(state.localDir);
    this.replicator = new Replicator(this);
    this.decommissioner = new Decommissioner(this);
    this.env.transferPort = state.id.port;
    this.env.setupEndpoint(storageEndpoint, this);
    this.env.setupEndpoint(transferServer, this);
  }

  /** For changing. Views use `state.blocks.read`, which leaves the saved form in place. */
  get table(): BlockTable {
    return this.state.blocks.write;
  }

  get storageUsed(): number {
    return this.state.onHeap.storageUsed + this.state.offHeap.storageUsed;
  }

  /** Where other executors fetch this one's map outputs. */
  get shuffleServerId(): BlockManagerId {
    return this.state.usesShuffleService ? shuffleServiceOf(this.state.id) : this.state.id;
  }

  *initialize(): Procedure<void> {
    const { id, localDir, usesShuffleService } = this.state;
    if (usesShuffleService) {
      yield* this.env.ask(refTo(shuffleService, shuffleServiceAddress(id.host)), "RegisterExecutor", {
        appId: this.app,
        execId: id.executorId,
        localDirs: localDir,
      });
    }
    this.state.id = yield* this.register(false);
  }

  registration(isReRegister: boolean): Body<typeof blockManagerMaster, "RegisterBlockManager"> {
    const { id, localDir, onHeap, offHeap } = this.state;
    return {
      blockManagerId: id,
      localDirs: localDir,
      maxOnHeapMemSize: onHeap.max,
      maxOffHeapMemSize: offHeap.max,
      sender: this.env.address,
      isReRegister,
    };
  }

  /** BlockManager.reregister: the driver has forgotten us, so we tell it everything again. */
  *reregister(): Procedure<void> {
    if ((yield* this.register(true)).executorId === INVALID_EXECUTOR_ID) {
      return this.platform.exit(
        this.process,
        REREGISTRATION_FAILED,
        "the driver has removed this executor, and refused to register its block manager again",
      );
    }
    const blocks = inHashOrder(this.table.entries.keys(), blockHash);
    this.record({ type: "reregistered", blocks: blocks.length });
    for (const block of blocks) {
      const info = this.table.entries.get(block);
      if (info?.tellMaster && !(yield* this.tryToReport(block, this.currentStatus(info)))) return;
    }
  }

  /** BlockManager.doPutIterator, or for a replica putBytes, which unrolls only what it has to deserialize. */
  *put(info: BlockInfo, asBytes = false): Procedure<PutOutcome> {
    const closed = this.refuseIfDecommissioning(info.id);
    if (closed) return { stored: false, refusal: closed, underReplicated: undefined };
    const locked = this.locks.tryLockNew(info) ? info : yield* this.locks.lockNewOrExisting(info);
    if (locked !== info) {
      this.locks.unlockRead(locked);
      return STORED;
    }
    const outcome = yield* this.write(info, asBytes);
    if (outcome.stored) this.locks.unlockWrite(info);
    else this.memory.release(info.level, outcome.refusal?.heldBytes ?? 0);
    return outcome;
  }

  refuseIfDecommissioning(block: BlockId): Refusal | undefined {
    if (this.state.migration === null || isBroadcast(block)) return undefined;
    const refusal = { shortage: null, heldBytes: 0 };
    this.record({ type: "refused", block, size: null, refusal });
    return refusal;
  }

  /**
   * Stores, reports and replicates a new block. The caller holds its write lock, and still does if it was stored.
   * `unrolling` is what a task has reserved while it computed the block.
   */
  *write(info: BlockInfo, asBytes: boolean, unrolling?: Unrolling): Procedure<PutOutcome> {
    const { id: block, level } = info;
    try {
      const exact = asBytes && !isDeserialized(level);
      let refusal: Refusal | undefined;
      if (unrolling) refusal = yield* unrolling.finish();
      else if (useMemory(level) && !this.memory.putIfRoom(info, exact))
        refusal = yield* exact ? this.memory.putBytes(info) : this.memory.unroll(info);
      if (refusal && !useDisk(level)) {
        this.record({ type: "refused", block, size: info.size, refusal });
        this.locks.remove(info);
        return { stored: false, refusal, underReplicated: undefined };
      }
      if (refusal) {
        this.record({ type: "spilled", block, refusal });
        this.memory.release(level, refusal.heldBytes);
      }
      const { inMemory, origin } = info;
      if (!inMemory) this.disk.put(block, info.diskSize);
      this.record({ type: "stored", block, size: inMemory ? info.size : info.diskSize, inMemory, origin });
      if (info.tellMaster && !(yield* this.tryToReport(block, this.currentStatus(info)))) this.reregisterAsync();
      const underReplicated = replicationOf(level) > 1 ? yield* this.replicator.replicateNew(info) : undefined;
      return refusal || underReplicated ? { stored: true, refusal, underReplicated } : STORED;
    } catch (error) {
      // Spark takes back a put that fails halfway, and tries to tell the driver.
      this.record({ type: "put-abandoned", block });
      yield* attempt(this.removeLocked(info, true));
      throw error;
    }
  }

  /** BlockManager.dropFromMemory. The caller holds the block's write lock, which this releases. */
  *dropFromMemory(info: BlockInfo, by: BlockId | null, shortBy: number): Procedure<void> {
    const { id: block, size } = info;
    const toDisk = useDisk(info.level);
    this.beforeChange(block);
    if (toDisk) this.disk.put(block, info.diskSize);
    this.memory.remove(info);
    this.record({ type: "evicted", block, size, toDisk, by, shortBy });
    try {
      if (info.tellMaster && !(yield* this.tryToReport(block, this.currentStatus(info), size))) this.reregisterAsync();
    } finally {
      if (toDisk) this.locks.unlockWrite(info);
      else this.locks.remove(info);
    }
  }

  *removeBlock(block: BlockId, tellMaster: boolean): Procedure<boolean> {
    const info = yield* this.locks.lockForWriting(block);
    if (info) yield* this.removeLocked(info, tellMaster);
    return info !== undefined;
  }

  /** Removes the blocks of one RDD or broadcast, and returns how many there were. */
  *removeGroup(of: "rdd" | "broadcast", id: number, tellMaster: boolean): Procedure<number> {
    const blocks = this.state.blocks.read.blocksOf(of === "rdd" ? id : broadcastGroup(id));
    if (blocks.length > 0) this.record({ type: "group-removed", of, id, count: blocks.length });
    for (const block of blocks) yield* this.removeBlock(block, tellMaster);
    return blocks.length;
  }

  /** BlockManager.getStatus. Reading the size of a block in memory counts as a use. */
  status(block: BlockId): BlockStatus | null {
    const info = this.state.blocks.read.entries.has(block) ? this.table.entries.get(block) : undefined;
    return info ? { ...this.currentStatus(info), storageLevel: info.level } : null;
  }

  *report(block: BlockId, status: BlockStatus): Procedure<void> {
    if (!(yield* this.tryToReport(block, status))) this.reregisterAsync();
  }

  beforeChange(block: BlockId): void {
    this.platform.journal.beforeChange(this.env, block);
  }

  record(what: Fact): void {
    this.platform.journal.record(this.env, what);
  }

  /** Its memory dies with the process, and so do its files unless a shuffle service looks after them. */
  beforeDeath(): Holding | null {
    const { localDir, usesShuffleService } = this.state;
    this.platform.journal.beforeChanges(this.env, () => [
      ...this.state.blocks.read.entries.keys(),
      ...this.disk.blocks(),
    ]);
    if (!usesShuffleService) this.platform.disks.delete(localDir);
    const [memory, disk] = [this.storageUsed, this.disk.dir.usedBytes];
    return memory + disk === 0 ? null : { memory, disk, filesStay: usesShuffleService && disk > 0 };
  }

  private register(isReRegister: boolean): Future<BlockManagerId> {
    return this.env.ask(this.master, "RegisterBlockManager", this.registration(isReRegister));
  }

  private reregisterAsync(): void {
    if (this.reregistering) return;
    this.reregistering = true;
    this.env.spawn("registering again", this.reregister()).whenDone({ wake: () => (this.reregistering = false) });
  }

  private *removeLocked(info: BlockInfo, tellMaster: boolean): Procedure<void> {
    const status = this.currentStatus(info);
    this.beforeChange(info.id);
    this.memory.remove(info);
    this.disk.remove(info.id);
    this.locks.remove(info);
    if (!tellMaster || !info.tellMaster) return;
    const asNone =
      this.state.usesShuffleService &&
      status.diskSize > 0 &&
      followsOld(this.platform, this.env, "removalReportedAsNone");
    yield* this.report(info.id, {
      ...status,
      storageLevel: asNone ? LEVELS.NONE : withReplication(status.storageLevel, 0),
    });
  }

  /** BlockManager.getCurrentBlockStatus. */
  private currentStatus(info: BlockInfo): BlockStatus {
    const { inMemory, level } = info;
    const onDisk = useDisk(level) && this.disk.contains(info.id);
    if (inMemory) this.memory.touch(info);
    return {
      storageLevel: currentLevel(level, inMemory, onDisk),
      memSize: inMemory ? info.size : 0,
      diskSize: onDisk ? info.diskSize : 0,
    };
  }

  private tryToReport(
    blockId: BlockId,
    { storageLevel, memSize, diskSize }: BlockStatus,
    droppedMemSize = 0,
  ): Future<boolean> {
    const body = {
      blockManagerId: this.state.id,
      blockId,
      storageLevel,
      memSize: Math.max(memSize, droppedMemSize),
      diskSize,
    };
    return this.env.ask(this.master, "UpdateBlockInfo", body);
  }
}
