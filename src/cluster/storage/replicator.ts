import type { BlockId } from "../../protocol/block-id.ts";
import { type BlockManagerId, FALLBACK_ID } from "../../protocol/block-manager-id.ts";
import type { ReplicateInfo } from "../../protocol/messages/storage.ts";
import { type BlockOrigin, transferRef } from "../../protocol/messages/transfer.ts";
import { NO_PEERS, Peers } from "../../protocol/peers.ts";
import { replicationOf, withReplication } from "../../protocol/storage-level.ts";
import { attempt, type Procedure, RpcFailure } from "../../support/future.ts";
import { plainSection, type Section } from "../../support/snapshot.ts";
import type { BlockManager } from "./block-manager.ts";
import { readBytes } from "./block-reader.ts";
import type { BlockInfo } from "./block-table.ts";
import { prioritize } from "./replication-policy.ts";

export interface PeerCache {
  readonly fetchedAt: number;
  readonly sorted: Section<readonly BlockManagerId[]>;
  readonly skipped: readonly number[];
}

/** Executors that were given the same list share one section, so it is saved once. */
const sharedLists = new WeakMap<readonly BlockManagerId[], Section<readonly BlockManagerId[]>>();

/** Why a block has fewer copies than were asked for. */
export interface Shortfall {
  readonly wanted: number;
  readonly found: number;
  /** What each peer that failed said. */
  readonly failures: readonly string[];
  /** Whether it gave up with peers still untried. */
  readonly peersLeft: boolean;
}

interface Plan {
  readonly existing: readonly BlockManagerId[];
  readonly copies: number;
  readonly maxFailures: number;
  readonly origin: BlockOrigin;
  readonly moves: number;
}

/** The replicating half of Spark's BlockManager. Its procedures return why they fell short, or undefined. */
export class Replicator {
  private readonly replicaOrigin: BlockOrigin;

  constructor(private readonly manager: BlockManager) {
    this.replicaOrigin = { how: "replica", from: manager.env.node };
  }

  /** BlockManager.getPeers. The list can be stale for up to spark.storage.cachedPeersTtl. */
  *peers(forceFetch: boolean): Procedure<Peers> {
    const { env, master, platform, state } = this.manager;
    if (
      state.peers === null ||
      forceFetch ||
      env.network.now - state.peers.fetchedAt > platform.conf.cachedPeersTtlMs
    ) {
      const { sorted, skipped } = yield* env.ask(master, "GetPeers", { blockManagerId: state.id });
      const shared = sharedLists.get(sorted) ?? plainSection(sorted);
      if (sorted !== NO_PEERS.sorted) sharedLists.set(sorted, shared);
      state.peers = { fetchedAt: env.network.now, sorted: shared, skipped };
    }
    const peers = new Peers(state.peers.sorted.read, state.peers.skipped);
    return peers.size === 0 && platform.conf.fallbackStorage ? new Peers([FALLBACK_ID]) : peers;
  }

  *replicateNew(info: BlockInfo): Procedure<Shortfall | undefined> {
    yield* readBytes(this.manager, info);
    const maxFailures = this.manager.platform.conf.maxReplicationFailures;
    return yield* this.replicate(info, {
      existing: [],
      copies: replicationOf(info.level),
      maxFailures,
      origin: this.replicaOrigin,
      moves: 0,
    });
  }

  /** BlockManager.replicateBlock. As in Spark, a block that is not here counts as done. */
  *replicateBlock(
    { blockId, replicas, maxReplicas }: ReplicateInfo,
    migrating = false,
  ): Procedure<Shortfall | undefined> {
    const { env, locks, platform } = this.manager;
    const info = yield* locks.lockForReading(blockId);
    if (info === undefined) return undefined;
    try {
      yield* readBytes(this.manager, info);
      yield* this.peers(true);
      return yield* this.replicate(info, {
        existing: replicas,
        copies: maxReplicas,
        maxFailures: migrating ? platform.conf.maxMigrationFailures : platform.conf.maxReplicationFailures,
        origin: migrating
          ? { how: "migrated", from: env.node }
          : { how: "copied", from: env.node, after: env.network.cause },
        moves: migrating ? info.moves + 1 : 0,
      });
    } finally {
      locks.unlockRead(info);
    }
  }

  /** BlockManager.replicate. After a failure it fetches the peers again and draws anew. */
  private *replicate(
    info: BlockInfo,
    { existing, copies, maxFailures, origin, moves }: Plan,
  ): Procedure<Shortfall | undefined> {
    const { env, app, platform } = this.manager;
    const { id: blockId, size, diskSize, records } = info;
    const body = {
      blockId,
      storageLevel: withReplication(info.level, 1),
      size,
      diskSize,
      records,
      origin,
      moves,
      copies: info.copies,
    };
    const wanted = copies - 1;
    const holders = existing.slice();
    const failed: BlockManagerId[] = [];
    const failures: string[] = [];
    let queue = this.choose((yield* this.peers(false)).without(existing), holders, blockId, wanted);
    while (failed.length <= maxFailures && queue.length > 0 && holders.length < wanted) {
      const peer = queue.shift() as BlockManagerId;
      const reply = yield* attempt(
        env.ask(transferRef(app, peer), "UploadBlock", body, platform.conf.networkTimeoutMs, diskSize),
      );
      if (reply instanceof RpcFailure) {
        failed.push(peer);
        failures.push(reply.message);
        queue = this.choose(
          (yield* this.peers(true)).without([...failed, ...holders]),
          holders,
          blockId,
          wanted - holders.length,
        );
      } else holders.push(peer);
    }
    if (holders.length >= wanted) return undefined;
    const shortfall = { wanted, found: holders.length, failures, peersLeft: queue.length > 0 };
    this.manager.record({ type: "under-replicated", block: blockId, shortfall });
    return shortfall;
  }

  private choose(peers: Peers, holders: readonly BlockManagerId[], block: BlockId, wanted: number): BlockManagerId[] {
    return prioritize(
      this.manager.platform.conf.replicationPolicy,
      this.manager.state.id,
      peers,
      holders,
      block,
      wanted,
    );
  }
}
