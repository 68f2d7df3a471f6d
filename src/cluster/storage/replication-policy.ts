import { type BlockId, blockHash } from "../../protocol/block-id.ts";
import type { BlockManagerId } from "../../protocol/block-manager-id.ts";
import { JavaRandom } from "../../protocol/jvm.ts";
import type { Peers } from "../../protocol/peers.ts";
import type { Conf } from "../../protocol/settings.ts";

/** BlockReplicationPolicy.prioritize: the peers to try, in order. The same block always draws the same numbers. */
export function prioritize(
  policy: Conf["replicationPolicy"],
  self: BlockManagerId,
  peers: Peers,
  holders: readonly BlockManagerId[],
  block: BlockId,
  wanted: number,
): BlockManagerId[] {
  const random = new JavaRandom(blockHash(block));
  if (policy === "RandomBlockReplicationPolicy" || self.rack === null || wanted === 0)
    return sample(peers, wanted, random);
  const chosen: BlockManagerId[] = [];
  const otherHosts = peers.list().filter(({ host }) => host !== self.host);
  const choose = (candidates: BlockManagerId[]): void => {
    if (candidates.length > 0) chosen.push(candidates[random.nextInt(candidates.length)] as BlockManagerId);
  };
  if (!holders.some(({ rack }) => rack === self.rack)) choose(otherHosts.filter(({ rack }) => rack === self.rack));
  if (!holders.some(({ rack }) => rack !== null && rack !== self.rack) && wanted > chosen.length)
    choose(otherHosts.filter(({ rack }) => rack !== self.rack));
  return wanted > chosen.length
    ? [...chosen, ...sample(peers.without(chosen), wanted - chosen.length, random)]
    : chosen;
}

/** Floyd's sampling when there is a choice, and otherwise a shuffle. */
function sample(peers: Peers, wanted: number, random: JavaRandom): BlockManagerId[] {
  if (peers.size <= wanted) return random.shuffle(peers.list());
  const indexes: number[] = [];
  for (let bound = peers.size - wanted + 1; bound <= peers.size; bound++) {
    const drawn = random.nextInt(bound);
    indexes.push(indexes.includes(drawn) ? bound - 1 : drawn);
  }
  return indexes.map((index) => peers.at(index));
}
