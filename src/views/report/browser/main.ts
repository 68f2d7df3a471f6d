// The report's script: moves along the timeline by pointer, touch or keyboard. The page can be read without it.

import { latestIndexBy } from "../../../support/numbers.ts";
import type { Scene } from "../scene.ts";
import { byId } from "./dom.ts";
import { showHolders } from "./holders.ts";
import { changesIn, describeDoing, describeTotals, type Holder, holdersAt } from "./moment.ts";

const DIRECTIONS: Partial<Record<string, number>> = { ArrowLeft: -1, ArrowDown: -1, ArrowRight: 1, ArrowUp: 1 };

type ShowPanel = (holders: readonly Holder[]) => void;

function startPanel(scene: Scene): ShowPanel {
  if (scene.holdings.length === 0) return () => undefined;
  const finder = byId<HTMLInputElement>("find");
  let shown: readonly Holder[] = [];
  let showsAll = false;
  const show: ShowPanel = (holders) => {
    shown = holders;
    showHolders(holders, scene.groups, finder.value.trim(), showsAll);
  };
  finder.addEventListener("input", () => show(shown));
  byId("more").addEventListener("click", () => {
    showsAll = true;
    show(shown);
  });
  byId("held").hidden = false;
  return show;
}

function startControls(scene: Scene, showPanel: ShowPanel): void {
  const [slider, tracks, cursor] = [byId<HTMLInputElement>("moment"), byId("tracks"), byId("cursor")];
  const shares = scene.moments.map(({ share }) => share);
  let changes: number[] | undefined;
  const goTo = (moment: number): void => {
    const { share = 0, name = "" } = scene.moments[moment] ?? {};
    const holders = holdersAt(scene, moment);
    slider.valueAsNumber = moment;
    slider.ariaValueText = name;
    cursor.style.left = `${100 * share}%`;
    byId("when").textContent = name;
    byId("totals").textContent = describeTotals(scene, holders);
    byId("doing").textContent = describeDoing(scene, moment);
    showPanel(holders);
  };
  const step = (direction: number): void => {
    changes ??= changesIn(scene);
    const now = slider.valueAsNumber;
    goTo((direction > 0 ? changes.find((it) => it > now) : changes.findLast((it) => it < now)) ?? now);
  };
  const follow = ({ clientX }: PointerEvent): void => {
    const { left, width } = tracks.getBoundingClientRect();
    const halfStep = 0.5 / (shares.length - 1);
    goTo(Math.max(0, latestIndexBy((clientX - left) / width + halfStep, shares)));
  };
  slider.addEventListener("input", () => goTo(slider.valueAsNumber));
  slider.addEventListener("keydown", (event) => {
    const direction = DIRECTIONS[event.key];
    if (direction === undefined) return;
    event.preventDefault();
    step(direction);
  });
  // A finger that comes down may be about to scroll the page, so only its tap or its drag counts.
  tracks.addEventListener("click", (event) => {
    follow(event);
    slider.focus({ preventScroll: true });
  });
  tracks.addEventListener("pointermove", (event) => {
    if (event.buttons > 0) follow(event);
  });
  byId("earlier").addEventListener("click", () => step(-1));
  byId("later").addEventListener("click", () => step(1));
  byId("controls").hidden = cursor.hidden = false;
  goTo(scene.opensAt);
}

const data = document.getElementById("scene");
if (data) {
  const scene = JSON.parse(data.textContent) as Scene;
  const showPanel = startPanel(scene);
  if (scene.moments.length > 1) startControls(scene, showPanel);
  else showPanel(holdersAt(scene, 0));
}
