// The keys and links that move through a list of windows.

import { getParameters, pushHistoryEntry } from "./history.js";
import { createQueue, delegateEvent, showToast } from "./dom.js";
import { transcriptUrl } from "./entries.js";
import { fetchJson } from "./requests.js";
import { findItem, getActiveItem, getItems, getPosition, openWindow, revealBlock, selectItem, selectedItem, windowList } from "./windows.js";

export const FILTERS = ["show", "tool", "status", "kind"];

function moveSelection(offset) {
  const [allItems, origin] = [getItems(), getActiveItem()];
  const isUnselected = origin !== selectedItem && offset > 0;
  selectItem(allItems[allItems.indexOf(origin) + (isUnselected ? 0 : offset)] ?? origin);
  selectedItem?.focus({ preventScroll: true });
}

// A turn's start or a failed result may have no item of its own, so the next step starts from this position.
let lastTarget = {};

async function stepToTarget(to, direction) {
  const origin = getActiveItem();
  const position = !origin ? 0 : origin === lastTarget.item ? lastTarget.position : getPosition(origin);
  const bound = direction < 0 ? `before=${position}` : `after=${origin === selectedItem ? position : position - 1}`;
  const tool = encodeURIComponent(getParameters().get("tool") ?? "");
  const target = await fetchJson(`${transcriptUrl}step/?to=${to}&tool=${tool}&${bound}`);
  if (target.position === null) return showToast(`No ${direction < 0 ? "earlier" : "later"} ${to}`);
  lastTarget = { position: target.position, item: await revealBlock(target.position) };
  const isFilteredOut = lastTarget.item && !findItem(target.position) && FILTERS.some((name) => getParameters().get(name));
  if (to === "error" && isFilteredOut) location.assign(`?at=${target.position}`);
}

async function scrollToEdge(edge, changes, top) {
  const section = edge === ".earlier" ? windowList.firstElementChild : windowList.lastElementChild;
  if (section.querySelector(edge) && !(await openWindow(changes))) return;
  selectItem(null);
  scrollTo(0, top);
}

// A move starts where the one before it ends, so moves are serialized.
const enqueueMove = createQueue();
const queueMove = (action) => () => enqueueMove(action).then();

export const navigationKeys = {
  j: queueMove(() => moveSelection(1)),
  k: queueMove(() => moveSelection(-1)),
  J: queueMove(() => stepToTarget("turn", 1)),
  K: queueMove(() => stepToTarget("turn", -1)),
  e: queueMove(() => stepToTarget("error", 1)),
  E: queueMove(() => stepToTarget("error", -1)),
  Home: queueMove(() => scrollToEdge(".earlier", { at: null, from: 0 }, 0)),
  End: queueMove(() => scrollToEdge(".later", { at: null, before: "end" }, 1e9)),
};

delegateEvent("click", "[data-at]", (link, event) => {
  event.preventDefault();
  pushHistoryEntry();
  revealBlock(Number(link.dataset.at));
});
