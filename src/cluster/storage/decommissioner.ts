import { type BlockId, ownerOf, partitionOf } from "../../protocol/block-id.ts";
import { type BlockManagerId, FALLBACK_ID, sameManager } from "../../protocol/block-manager-id.ts";
import { seededRandom } from "../../protocol/jvm.ts";
import { transferRef } from "../../protocol/messages/transfer.ts";
import { switchesOf } from "../../protocol/switches.ts";
import { attempt, type Procedure, RpcFailure } from "../../support/future.ts";
import type { MigrationEnd } from "../happenings.ts";
import { followsOld } from "../platform.ts";
import type { BlockManager } from "./block-manager.ts";
import { fallbackDir } from "./disk-store.ts";
import { indexFileOf, reportShuffleFile, storedMapOutputs } from "./shuffle-files.ts";

export type MigrationLoop = "rdd" | "shuffle";

/** One of the two loops, which run side by side. */
interface Loop {
  stopped: boolean;
  blocksLeft: boolean;
  /** Whether its last round began after the executor's last task ended. */
  current: boolean;
  rounds: number;
}

export const isLoopDone = ({ stopped, current, blocksLeft }: Loop): boolean => stopped || (current && !blocksLeft);

export interface MigrationState {
  readonly loops: Record<MigrationLoop, Loop>;
  /** Map outputs that have been queued, and how many of them are done with. */
  readonly queued: Set<BlockId>;
  finished: number;
  readonly queue: { readonly block: BlockId; readonly failures: number }[];
  /** Spark's thread for each peer. One that has failed stays listed, so the peer is never tried again. */
  readonly senders: { readonly peer: BlockManagerId; keepRunning: boolean; busy: boolean }[];
  movedBlocks: number;
  movedMapOutputs: number;
  movedBytes: number;
}

/** Spark's BlockManagerDecommissioner. */
export class Decommissioner {
  private tasksEnded = 0;

  constructor(private readonly manager: BlockManager) {
    manager.env.onTimer("migration-round", (kind) => this.startRound(kind as MigrationLoop));
  }

  start(): true {
    const { state, platform } = this.manager;
    if (state.migration) return true;
    const loop = (enabled: boolean): Loop => ({ stopped: !enabled, blocksLeft: true, current: false, rounds: 0 });
    const { migrateRddBlocks, migrateShuffleBlocks } = switchesOf(platform.conf);
    const loops = { rdd: loop(migrateRddBlocks), shuffle: loop(migrateShuffleBlocks) };
    state.migration = {
      loops,
      queued: new Set(),
      finished: 0,
      queue: [],
      senders: [],
      movedBlocks: 0,
      movedMapOutputs: 0,
      movedBytes: 0,
    };
    // Each loop is a thread of its own, which starts once this instant's tasks have.
    for (const kind of ["rdd", "shuffle"] as const) this.manager.env.setTimer("migration-round", 0, kind);
    return true;
  }

  /** lastMigrationInfo. A loop that has given up counts as done, so the executor can exit with its blocks. */
  get isDone(): boolean {
    const { migration } = this.manager.state;
    return migration !== null && Object.values(migration.loops).every(isLoopDone);
  }

  /** A task may have left a map output that no round has seen. */
  taskEnded(): void {
    this.tasksEnded++;
    for (const loop of Object.values(this.manager.state.migration?.loops ?? {})) loop.current = false;
  }

  /** An output that is written again is a new one, for the next round to find. */
  outputWritten(data: BlockId): void {
    const { migration } = this.manager.state;
    if (migration?.queued.delete(data)) migration.finished--;
  }

  private get migration(): MigrationState {
    return this.manager.state.migration as MigrationState;
  }

  private startRound(kind: MigrationLoop): void {
    const { env } = this.manager;
    if (this.migration.loops[kind].stopped) return;
    const thread = kind === "rdd" ? "migrating cached blocks" : "migrating map outputs";
    env.network.because({ by: "decommissioning", executorId: env.node }, () => env.spawn(thread, this.round(kind)));
  }

  private *round(kind: MigrationLoop): Procedure<void> {
    const loop = this.migration.loops[kind];
    const tasksBefore = this.tasksEnded;
    const left = yield* attempt(kind === "rdd" ? this.migrateCachedBlocks() : this.refreshMapOutputs());
    if (left instanceof RpcFailure) this.stop(kind, { why: "failed", reason: left.message });
    else {
      loop.blocksLeft = left;
      loop.current = tasksBefore === this.tasksEnded;
    }
    loop.rounds++;
    if (!loop.stopped)
      this.manager.env.setTimer("migration-round", this.manager.platform.conf.migrationIntervalMs, kind);
  }

  private stop(kind: MigrationLoop, end: MigrationEnd): false {
    const { loops, queued, finished } = this.migration;
    loops[kind].stopped = true;
    const holding = kind === "rdd" ? this.manager.state.blocks.read.entries.size > 0 : queued.size > finished;
    if (holding) this.manager.record({ type: "migration-stopped", loop: kind, end });
    return false;
  }

  /** decommissionRddCacheBlocks: one block at a time. Spark goes in hash order; here by RDD, then partition. */
  private *migrateCachedBlocks(): Procedure<boolean> {
    const { env, master, state, replicator, platform } = this.manager;
    if ((yield* replicator.peers(false)).without([FALLBACK_ID]).size === 0)
      return this.stop("rdd", { why: "no-peers" });
    const blocks = yield* env.ask(master, "GetReplicateInfoForRDDBlocks", { blockManagerId: state.id });
    let failed = 0;
    for (const block of blocks.toSorted(
      ({ blockId: a }, { blockId: b }) => ownerOf(a) - ownerOf(b) || partitionOf(a) - partitionOf(b),
    )) {
      const size = state.blocks.read.entries.get(block.blockId)?.size;
      if ((yield* replicator.replicateBlock(block, true)) !== undefined) failed++;
      else if (size !== undefined) {
        this.moved("movedBlocks", size);
        yield* this.manager.removeBlock(block.blockId, true);
        this.manager.record({ type: "block-migrated", block: block.blockId });
      }
    }
    if (failed > 0)
      this.manager.record({ type: "blocks-not-migrated", count: failed, retryMs: platform.conf.migrationIntervalMs });
    return failed > 0;
  }

  /** refreshMigratableShuffleBlocks. Finding new outputs counts as work left, so the exit waits for the next round. */
  private *refreshMapOutputs(): Procedure<boolean> {
    const { env, replicator, platform } = this.manager;
    const { queued, queue, senders } = this.migration;
    const found = storedMapOutputs(this.manager).filter((block) => !queued.has(block));
    for (const block of found) {
      queued.add(block);
      queue.push({ block, failures: 0 });
    }
    const peers = yield* replicator.peers(false);
    const known = senders.map(({ peer }) => peer);
    for (const sender of senders) if (peers.without([sender.peer]).size === peers.size) sender.keepRunning = false;
    for (const peer of seededRandom(platform.conf.seed, `peers of ${env.address}`).shuffle(peers.without(known).list()))
      senders.push({ peer, keepRunning: true, busy: false });
    if (!senders.some(({ keepRunning }) => keepRunning)) return this.stop("shuffle", { why: "peers-failed" });
    this.wakeSenders();
    return found.length > 0 || queued.size > this.migration.finished;
  }

  private wakeSenders(): void {
    const { env, platform } = this.manager;
    for (const sender of this.migration.senders
      .filter(({ keepRunning }) => keepRunning)
      .slice(0, platform.conf.shuffleMigrationThreads)) {
      if (!sender.busy && sender.keepRunning && this.migration.queue.length > 0)
        env.spawn(`sending map outputs to ${sender.peer.executorId}`, this.send(sender));
    }
  }

  private *send(sender: MigrationState["senders"][number]): Procedure<void> {
    const { migration } = this;
    const { conf } = this.manager.platform;
    sender.busy = true;
    for (let next; sender.keepRunning && (next = migration.queue.shift()); ) {
      let failure = yield* attempt(this.copyMapOutput(next.block, sender.peer));
      if (failure && conf.fallbackStorage) failure = yield* attempt(this.copyMapOutput(next.block, FALLBACK_ID));
      const failures = next.failures + Number(this.costsAnAttempt(failure));
      if (failure) sender.keepRunning = false;
      if (failure && failures < conf.maxMigrationFailures) migration.queue.push({ block: next.block, failures });
      else migration.finished++;
      if (failure)
        this.manager.record({
          type: "output-not-migrated",
          block: next.block,
          attempts: failures,
          most: conf.maxMigrationFailures,
          reason: failure.message,
        });
    }
    sender.busy = false;
    if (!sender.keepRunning) this.wakeSenders();
  }

  /** A peer that is itself leaving costs the output none. */
  private costsAnAttempt(failure: RpcFailure | undefined): boolean {
    const { env, platform } = this.manager;
    if (failure === undefined) return false;
    return failure.kind !== "decommissioning" || followsOld(platform, env, "leavingPeerCostsAttempt");
  }

  /** The data file goes first, because the report of the index file is what moves the map output. */
  private *copyMapOutput(data: BlockId, peer: BlockManagerId): Procedure<undefined> {
    const { env, app, disk, platform, state } = this.manager;
    const total = disk.sizeOf(data);
    if (total === undefined) return undefined;
    const toFallback = sameManager(peer, FALLBACK_ID);
    const mapTaskIds = state.mapTaskIds.read.get(data) ?? [];
    for (const blockId of [data, indexFileOf(data)]) {
      const size = disk.sizeOf(blockId) ?? 0;
      if (toFallback) {
        if (env.bandwidth > 0) yield* env.sleep(env.transmit(size) - env.network.now);
        platform.disks.open(platform.disks.create(app, FALLBACK_ID.host, fallbackDir(app))).put(blockId, size);
        yield* reportShuffleFile(this.manager, FALLBACK_ID, { blockId, size, mapTaskIds });
      } else
        yield* env.ask(
          transferRef(app, peer),
          "UploadBlockStream",
          { blockId, size, mapTaskIds },
          platform.conf.networkTimeoutMs,
          size,
        );
    }
    this.moved("movedMapOutputs", total);
    this.manager.record({ type: "output-migrated", block: data, size: total, to: peer.executorId });
    return undefined;
  }

  private moved(counter: "movedBlocks" | "movedMapOutputs", bytes: number): void {
    this.migration[counter]++;
    this.migration.movedBytes += bytes;
  }
}
