// Tells whether commands that were run again have led to the cluster that was saved. Files keep these values, so both
// must stay as they are, and hold nothing that a rewording or another order in memory could change.
import { crc32 } from "node:zlib";
import { type Application, Cluster } from "../../cluster/cluster.ts";
import { stringHash } from "../../protocol/jvm.ts";

/** The clock, each block manager's totals, and the places of each cached block and map output. */
export function digestOf(cluster: Cluster): string {
  const places = Array.from(cluster.apps.values(), (app) => crc32([...placesIn(app)].sort().join("\n")));
  return `${totalsOf(cluster)} ${places.join()}`;
}

/** Both where the driver lists a block and where it really is, which differ while a report is on its way. */
function* placesIn({ driver, executors }: Application): Iterable<string> {
  const { locations } = driver.directory;
  for (const group of locations.groupIds())
    for (const [block, listed] of locations.group(group))
      for (const { executorId, port } of listed) yield `listed ${block} ${executorId} ${port}`;
  for (const shuffle of driver.mapOutputs.shuffleIds())
    for (const [map, { location }] of driver.mapOutputs.outputs(shuffle))
      if (location) yield `output ${shuffle} ${map} ${location.executorId} ${location.port}`;
  for (const [executor, { blockManager }] of executors)
    for (const { id, inMemory } of blockManager.state.blocks.read.entries.values())
      yield `${inMemory ? "memory" : "disk"} ${id} ${executor}`;
}

/** All that format 2 kept to compare with. */
export function totalsOf({ apps, network }: Cluster): string {
  const totals = Array.from(apps.values(), ({ driver, executors }) => [
    Array.from(driver.directory.infos, ([id, info]) => [id, info.blockCount, info.remainingMem, info.diskUsed]),
    Array.from(executors, ([id, { blockManager }]) => {
      const { onHeap, offHeap } = blockManager.state;
      return [id, onHeap.storageUsed, offHeap.storageUsed, blockManager.disk.dir.usedBytes];
    }),
  ]);
  return `${network.now} ${network.held.length} ${stringHash(JSON.stringify(totals))}`;
}
