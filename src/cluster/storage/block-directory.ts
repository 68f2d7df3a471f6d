import { type BlockId, blockHash, isBroadcast, isRdd } from "../../protocol/block-id.ts";
import {
  type BlockManagerId,
  DRIVER,
  FALLBACK_ID,
  isShuffleService,
  sameManager,
  shuffleServiceOf,
} from "../../protocol/block-manager-id.ts";
import { inHashOrder } from "../../protocol/jvm.ts";
import type { Cause } from "../../protocol/lineage.ts";
import type { Body } from "../../protocol/message.ts";
import type { BlockLocationsAndStatus, blockManagerMaster, ReplicateInfo } from "../../protocol/messages/storage.ts";
import { NO_PEERS, Peers } from "../../protocol/peers.ts";
import { type BlockStatus, isValid, replicationOf, useDisk, useMemory } from "../../protocol/storage-level.ts";
import { getOrInsert } from "../../support/maps.ts";
import type { Section } from "../../support/snapshot.ts";
import { ListenerBus } from "../listener-bus.ts";
import type { Platform } from "../platform.ts";
import type { RpcEnv } from "../rpc/rpc-env.ts";
import { BlockLocations, type BlockLocationsState } from "./block-locations.ts";
import {
  type BlockManagerInfo,
  forget,
  newInfo,
  recordReport,
  type Statuses,
  statusTable,
} from "./block-manager-info.ts";
import { directoryTables } from "./directory-tables.ts";

export interface DirectoryState {
  /** Whether a disk block is also listed at its host's shuffle service. */
  readonly serviceServesRdds: boolean;
  /** blockManagerInfo, by executor id. */
  readonly infos: Map<string, BlockManagerInfo>;
  readonly blockLocations: BlockLocationsState;
  readonly executorIdToLocalDirs: Map<string, string>;
  /** By executor id and host; it outlives the executor. */
  readonly blockStatusByShuffleService: Map<string, Section<Statuses>>;
}

export const emptyDirectory = (serviceServesRdds: boolean): DirectoryState => ({
  serviceServesRdds,
  infos: new Map(),
  blockLocations: new Map(),
  executorIdToLocalDirs: new Map(),
  blockStatusByShuffleService: new Map(),
});

const serviceKey = ({ executorId, host }: BlockManagerId): string => `${executorId}@${host}`;

/** The tables of Spark's BlockManagerMasterEndpoint. The messages that change them are in master-endpoint.ts. */
export class BlockDirectory {
  readonly infos: Map<string, BlockManagerInfo>;
  readonly locations: BlockLocations;
  private available: Peers | undefined = undefined;

  constructor(
    private readonly platform: Platform,
    private readonly env: RpcEnv,
    private readonly listenerBus: ListenerBus,
    readonly state: DirectoryState,
    /** Hears of each block whose last copy has gone. */
    private readonly onLost: (block: BlockId, cause: Cause) => void,
  ) {
    this.infos = state.infos;
    this.locations = new BlockLocations(state.blockLocations);
  }

  infoOf(id: BlockManagerId): BlockManagerInfo | undefined {
    const info = this.infos.get(id.executorId);
    return info && sameManager(info.id, id) ? info : undefined;
  }

  /** What the driver has on record for one copy, at an executor or at a shuffle service. */
  statusAt(at: BlockManagerId, block: BlockId): BlockStatus | undefined {
    return (isShuffleService(at) ? this.serviceStatuses(at) : this.infoOf(at)?.blocks)?.read.get(block);
  }

  add(
    id: BlockManagerId,
    { sender, localDirs, maxOnHeapMemSize, maxOffHeapMemSize }: Body<typeof blockManagerMaster, "RegisterBlockManager">,
  ): void {
    this.watch(id.executorId);
    const info = newInfo(id, sender, maxOnHeapMemSize, maxOffHeapMemSize, this.env.network.now);
    this.infos.set(id.executorId, info);
    this.state.executorIdToLocalDirs.set(id.executorId, localDirs);
    this.available = undefined;
    if (this.state.serviceServesRdds && !this.serviceStatuses(id))
      this.state.blockStatusByShuffleService.set(serviceKey(id), statusTable(new Map()));
    const { executorId, host, port, rack } = id;
    const { maxOnHeapMem, maxOffHeapMem, lastSeenMs: time } = info;
    this.listenerBus.post({
      type: "BlockManagerAdded",
      time,
      executorId,
      host,
      port,
      rack,
      maxOnHeapMem,
      maxOffHeapMem,
    });
  }

  /** Forgets a block manager. Returns its RDD blocks that have copies elsewhere. */
  remove(info: BlockManagerInfo): BlockId[] {
    const blocks = inHashOrder(info.blocks.read.keys(), blockHash);
    this.platform.journal.beforeChanges(this.env, () => blocks);
    this.watch(info.id.executorId, blocks);
    this.infos.delete(info.id.executorId);
    this.available = undefined;
    const surviving = blocks.filter((block) => this.removeLocation(block, info.id, "executor-lost"));
    this.listenerBus.post({
      type: "BlockManagerRemoved",
      time: this.env.network.now,
      executorId: info.id.executorId,
      held: { blocks: blocks.length, lastCopies: blocks.length - surviving.length },
    });
    return surviving.filter(isRdd);
  }

  markSeen(info: BlockManagerInfo): void {
    if (this.env.network.probe) this.watch(info.id.executorId);
    info.lastSeenMs = this.env.network.now;
  }

  markDecommissioning(executorId: string): void {
    this.watch(executorId);
    const info = this.infos.get(executorId);
    if (info) info.decommissioning = true;
    this.available = undefined;
  }

  update(info: BlockManagerInfo, block: BlockId, report: BlockStatus): void {
    this.platform.journal.beforeChange(this.env, block);
    if (this.env.network.probe) this.watch(info.id.executorId, [block]);
    const valid = isValid(report.storageLevel);
    const known = !valid && info.blocks.read.has(block);
    const status = recordReport(info, block, report);
    if (status === undefined) this.env.took("invalidLevel");
    else if (useMemory(status.storageLevel) && status.memSize < report.memSize) this.env.took("memoryNotRecorded");
    if (valid) this.locations.add(block, info.id);
    else this.removeLocation(block, info.id, replicationOf(report.storageLevel) === 0 ? "removed" : "evicted");
    if (!this.state.serviceServesRdds) return;
    if (status && status.diskSize > 0 && !isBroadcast(block)) this.serviceStatuses(info.id)?.write.set(block, status);
    else if (known) this.serviceStatuses(info.id)?.write.delete(block);
    if (!isRdd(block) || !useDisk(report.storageLevel)) return;
    if (valid) this.env.took("listedAtService");
    if (valid) this.locations.add(block, shuffleServiceOf(info.id));
    else this.removeLocation(block, shuffleServiceOf(info.id), "removed");
  }

  /** Clears an RDD. Returns the files that only a shuffle service can delete, because their executor is not listed. */
  removeRdd(rddId: number): { service: BlockManagerId; blockIds: BlockId[] }[] {
    const orphans = new Map<string, { service: BlockManagerId; blockIds: BlockId[] }>();
    const blocks = this.locations.group(rddId);
    this.platform.journal.beforeChanges(this.env, () => blocks.keys());
    if (this.env.network.probe) this.watch(undefined, [...blocks.keys()]);
    for (const [block, locations] of blocks) {
      this.onLost(block, "removed");
      for (const at of locations) {
        const info = this.infoOf(at);
        if (info) forget(info, block);
        if (!this.state.serviceServesRdds) continue;
        this.serviceStatuses(at)?.write.delete(block);
        if (
          !isShuffleService(at) ||
          locations.some((other) => other !== at && !isShuffleService(other) && other.executorId === at.executorId)
        )
          continue;
        getOrInsert(orphans, serviceKey(at), () => ({ service: at, blockIds: [] })).blockIds.push(block);
      }
    }
    this.locations.removeGroup(rddId);
    this.listenerBus.post({ type: "UnpersistRDD", time: this.env.network.now, rddId, blocks: blocks.size });
    return [...orphans.values()];
  }

  peersOf(id: BlockManagerId): Peers {
    if (!this.infoOf(id)) {
      this.env.took("noPeersForStranger");
      return NO_PEERS;
    }
    // Spark registers the fallback storage as a block manager, so it is offered as a peer like any other.
    const fallback = this.platform.conf.fallbackStorage ? [FALLBACK_ID] : [];
    if (
      this.available === undefined ||
      this.available.without(fallback).size + fallback.length !== this.available.size
    ) {
      const executors = [...this.infos.values()].filter(
        (info) => info.id.executorId !== DRIVER && !info.decommissioning,
      );
      this.available = new Peers(
        [...executors.map((info) => info.id), ...fallback].sort((a, b) => a.hashCode - b.hashCode),
      );
    }
    return this.available.without([id]);
  }

  /** Prefers a copy that the requester can read from its own host's disk; otherwise the first location decides. */
  locationsAndStatus(block: BlockId, requesterHost: string): BlockLocationsAndStatus | null {
    const locations = this.locations.of(block);
    const [first] = locations;
    if (first === undefined) return null;
    const preferred =
      this.state.serviceServesRdds && isRdd(block)
        ? (locations.find((at) => isShuffleService(at) && at.host === requesterHost) ??
          locations.find(isShuffleService))
        : locations.find((at) => at.host === requesterHost && isOnDisk(this.statusAt(at, block)));
    const preferredStatus = preferred && this.statusAt(preferred, block);
    const holder = preferred && preferredStatus ? preferred : first;
    const status = preferredStatus ?? this.infoOf(first)?.blocks.read.get(block);
    if (status === undefined) return null;
    const localDirs =
      holder.host === requesterHost && isOnDisk(status)
        ? this.state.executorIdToLocalDirs.get(holder.executorId)
        : undefined;
    return { locations, status, localDirs: localDirs ?? null };
  }

  /** How to make one more copy of a block than it has, leaving `holder` to do it. */
  replicateInfo(blockId: BlockId, holder: BlockManagerId): ReplicateInfo {
    const locations = this.locations.of(blockId);
    return { blockId, replicas: locations.filter((at) => !sameManager(at, holder)), maxReplicas: locations.length + 1 };
  }

  /** Has a trace watch these blocks, at one executor or at all. Hot paths look for a trace first, to allocate nothing. */
  private watch(executorId: string | undefined, blocks: readonly BlockId[] = []): void {
    const executors = executorId === undefined ? undefined : [executorId];
    this.env.network.probe?.watch(this.env, () => directoryTables(this, executors, blocks));
  }

  /** Returns whether the block is still listed somewhere. */
  private removeLocation(block: BlockId, at: BlockManagerId, cause: Cause): boolean {
    const listed = this.locations.remove(block, at).length > 0;
    if (!listed) this.onLost(block, cause);
    return listed;
  }

  private serviceStatuses(id: BlockManagerId): Section<Statuses> | undefined {
    return this.state.blockStatusByShuffleService.get(serviceKey(id));
  }
}

const isOnDisk = (status: BlockStatus | undefined): boolean => status !== undefined && useDisk(status.storageLevel);
