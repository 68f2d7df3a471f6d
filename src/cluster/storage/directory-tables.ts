// The tables of the BlockManagerMasterEndpoint, under Spark's names.
import type { BlockId } from "../../protocol/block-id.ts";
import { type BlockManagerId, locationName } from "../../protocol/block-manager-id.ts";
import type { BlockStatus } from "../../protocol/storage-level.ts";
import { entriesOf, type Tables } from "../rpc/table-changes.ts";
import type { BlockDirectory } from "./block-directory.ts";

const statusFields = (status: BlockStatus): Tables => ({ ...status });

export const idFields = ({ executorId, host, port, rack }: BlockManagerId): Tables => ({
  executorId,
  host,
  port,
  topologyInfo: rack,
});

/** All that is on record about these executors and blocks. Either list stands for all if it is left out. */
export function directoryTables(
  { infos, locations, state }: BlockDirectory,
  executors?: readonly string[],
  blocks?: readonly BlockId[],
): Tables {
  const services = [...state.blockStatusByShuffleService.keys()].filter(
    (key) => executors?.some((id) => key.startsWith(`${id}@`)) ?? true,
  );
  const leaving = (executors ?? [...infos.keys()]).filter((id) => infos.get(id)?.decommissioning);
  const listed = (blocks ?? locations.groupIds().flatMap((id) => [...locations.group(id).keys()])).filter(
    (block) => locations.of(block).length > 0,
  );
  return {
    blockManagerIdByExecutor: entriesOf(infos, ({ id }) => idFields(id), executors),
    blockManagerInfo: entriesOf(
      infos,
      (info) => ({
        maxOnHeapMem: info.maxOnHeapMem,
        maxOffHeapMem: info.maxOffHeapMem,
        _blocks: entriesOf(info.blocks.read, statusFields, blocks),
        _remainingMem: info.remainingMem,
        _lastSeenMs: info.lastSeenMs,
      }),
      executors,
    ),
    executorIdToLocalDirs: entriesOf(state.executorIdToLocalDirs, (dir) => dir, executors),
    decommissioningBlockManagerSet: new Map(leaving.map((id) => [id, true])),
    blockLocations: new Map(listed.map((block) => [block, locations.of(block).map(locationName)])),
    blockStatusByShuffleService: entriesOf(
      state.blockStatusByShuffleService,
      (statuses) => entriesOf(statuses.read, statusFields, blocks),
      services,
    ),
  };
}
