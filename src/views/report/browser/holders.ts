// The panel of executors and their blocks.

import { count } from "../../../support/text.ts";
import { formatSize } from "../../../support/units.ts";
import type { SceneGroup } from "../scene.ts";
import { byId, element } from "./dom.ts";
import { describeSize, type Holder, type Share, sharesOf } from "./moment.ts";

const [MOST_HOLDERS, MOST_SHARES, MOST_RANGES] = [12, 6, 24];

const idsOf = ({ group, blocks }: Share): string[] =>
  blocks.map((block) => (typeof block === "number" ? `rdd_${group.rdd}_${block}` : block));

/** By part of its name or host, or by a block or RDD that it holds, such as rdd_2_7 or rdd_2. */
function matches(holder: Holder, groups: readonly SceneGroup[], sought: string): boolean {
  const { name, host } = holder;
  const holds = (share: Share): boolean => `rdd_${share.group.rdd}` === sought || idsOf(share).includes(sought);
  return (
    name.toLowerCase().includes(sought.toLowerCase()) || host.includes(sought) || sharesOf(holder, groups).some(holds)
  );
}

/** Of many, only the fullest, until all are asked for. */
export function showHolders(
  holders: readonly Holder[],
  groups: readonly SceneGroup[],
  sought: string,
  showsAll: boolean,
): void {
  const found = holders.filter((holder) => sought === "" || matches(holder, groups, sought));
  const shown = showsAll || found.length <= MOST_HOLDERS ? found : fullestOf(found);
  const shares = shown.map((holder) => sharesOf(holder, groups));
  const cards = shown.map((holder, index) => card(holder, shares[index] ?? [], showsAll));
  const none = element("p", "note", sought === "" ? "No executor is running." : "No executor matches at this moment.");
  byId("holders").replaceChildren(...(cards.length > 0 ? cards : [none]));
  const more = byId("more");
  const isCut = shown.length < found.length;
  more.hidden = !isCut && (showsAll || !shares.some(isAbridged));
  more.textContent = isCut ? `The fullest ${shown.length} of ${found.length}. Show all` : "Show every block";
}

const bytesOf = ({ memory, disk }: Holder): number => memory.bytes + disk.bytes;

function fullestOf(holders: readonly Holder[]): Holder[] {
  const holding = holders.filter(({ holdings }) => holdings.length > 0);
  const ranked = holding.length > 0 ? holding.sort((a, b) => bytesOf(b) - bytesOf(a)) : holders;
  return ranked.slice(0, MOST_HOLDERS);
}

const isAbridged = (shares: readonly Share[]): boolean =>
  shares.length > MOST_SHARES || shares.some(({ blocks }) => rangesOf(blocks).length > MOST_RANGES);

function card({ name, host, capacity, memory }: Holder, shares: readonly Share[], isWhole: boolean): HTMLElement {
  const segments = shares
    .filter(({ onDisk }) => !onDisk)
    .map(({ group, bytes }) => {
      const segment = element("i", group.colour);
      segment.style.width = `${(100 * bytes) / capacity}%`;
      return segment;
    });
  const listed = isWhole ? shares : shares.slice(0, MOST_SHARES);
  const rest = listed.length < shares.length ? [element("p", "note", `and ${shares.length - listed.length} more`)] : [];
  return element(
    "div",
    "holder",
    element("p", "pair", element("b", "", name), element("span", "note", host)),
    element("div", "gauge", ...segments),
    element("p", "note", `${describeSize(memory)} of ${formatSize(capacity)}`),
    ...listed.map((share) => shareRow(share, isWhole)),
    ...rest,
  );
}

function shareRow(share: Share, isWhole: boolean): HTMLElement {
  const { group, onDisk, blocks } = share;
  const ranges = rangesOf(blocks);
  const list = isWhole || ranges.length <= MOST_RANGES ? ranges : [...ranges.slice(0, MOST_RANGES), "…"];
  const size = `${describeSize(share)}${onDisk ? " on disk" : ""}`;
  const name = element("span", "key", element("i", `${group.colour}${onDisk ? " hollow" : ""}`), group.name);
  const noun = count(blocks.length, group.rdd === null ? "block" : "partition");
  return element(
    "div",
    "share",
    element("p", "pair", name, element("span", "size", size)),
    element("p", "blocks", `${noun}: ${list.join(", ")}`),
  );
}

/** Such as 0–3, 7. */
function rangesOf(blocks: readonly (number | string)[]): string[] {
  const runs: [number, number][] = [];
  for (const partition of blocks.filter((block) => typeof block === "number").sort((a, b) => a - b)) {
    const last = runs.at(-1);
    if (last?.[1] === partition - 1) last[1] = partition;
    else runs.push([partition, partition]);
  }
  const named = blocks.filter((block) => typeof block === "string");
  return [...runs.map(([from, to]) => (from === to ? String(from) : `${from}–${to}`)), ...named];
}
