// A long list, held a few windows at a time: more load as the reader scrolls, and far ones are dropped.

import { buildUrl, getParameters, saveState, updateUrl } from "./history.js";
import { delegateEvent } from "./dom.js";
import { enhanceContent, reloadEntry } from "./entries.js";
import { recordSignatures } from "./patching.js";
import { liveElement } from "./polling.js";
import { fetchFragment } from "./requests.js";
import { rememberPosition } from "./tabs.js";

const MAX_WINDOWS = 8;

export const windowList = document.querySelector(".windows");
export const getItems = () => [...windowList.querySelectorAll("[data-position]")];
export const getPosition = (item) => Number(item.dataset.position);
export let selectedItem = null;
export let isScrollRestored = false;

export let navigationCount = 0; // identifies the latest navigation, so that a stale response is ignored

const emitEvent = (type) => windowList.dispatchEvent(new Event(type));
// In the chain, the row of a failed response shares its position with the block before it.
export const findItem = (position) =>
  windowList.querySelector(`.failure[data-position="${position}"]`) ?? windowList.querySelector(`[data-position="${position}"], [data-results~="${position}"]`);
const findNearestItem = (position) => findItem(position) ?? getItems().find((item) => getPosition(item) >= position) ?? getItems().at(-1);
const getHeaderBottom = () => document.querySelector(".top").getBoundingClientRect().bottom;

export function isInView(item) {
  const box = item.getBoundingClientRect();
  return item.isConnected && box.bottom > getHeaderBottom() + 8 && box.top < innerHeight;
}

export const isAtStart = () => !scrollY && !windowList.firstElementChild.querySelector(".earlier");
const getVisibleItems = () => getItems().filter(isInView);
/** Return the item that keys act on: the selected one while it is visible, else the top visible one. */
export const getActiveItem = () => (selectedItem && isInView(selectedItem) ? selectedItem : getVisibleItems()[0]);

/** Call `change`, which may alter the list's height, and keep `anchor` at its viewport position. */
export function preserveScroll(change, anchor = getActiveItem() ?? windowList) {
  const before = anchor.getBoundingClientRect();
  change();
  const after = anchor.getBoundingClientRect();
  const isCollapsedAbove = anchor.matches(".entry") && after.height < before.height && before.top < getHeaderBottom();
  const shift = after.top - (isCollapsedAbove ? getHeaderBottom() : before.top);
  if (Math.abs(shift) >= 1) scrollBy(0, shift); // even scrolling by nothing would halt a fling
}

const edgeObserver = new IntersectionObserver(
  (changes) => changes.forEach((change) => change.isIntersecting && loadAdjacentWindow(change.target)),
  { rootMargin: "900px" },
);

export function initializeWindow(section) {
  recordSignatures(section);
  for (const edge of section.querySelectorAll(".edge")) edgeObserver.observe(edge);
  let lastHeading;
  for (const child of windowList.children) {
    const headings = child.querySelectorAll("[data-heading]");
    headings[0]?.classList.toggle("repeated", headings[0].dataset.heading === lastHeading);
    lastHeading = headings[headings.length - 1]?.dataset.heading ?? lastHeading;
  }
  if (selectedItem && !selectedItem.isConnected) markSelected(findItem(getPosition(selectedItem)) ?? selectedItem); // its window was loaded again
  enhanceContent(section);
  emitEvent("loaded");
}

async function fetchWindow(url, busyElement) {
  busyElement.ariaBusy = "true";
  const revision = liveElement?.dataset.revision;
  const section = (await fetchFragment(url).finally(() => (busyElement.ariaBusy = null))).firstElementChild;
  section.dataset.revision = revision;
  return section;
}

async function loadAdjacentWindow(edge) {
  if (edge.ariaBusy || windowList.ariaBusy) return;
  const edgeParameters = Object.fromEntries(new URL(edge.href).searchParams);
  const url = buildUrl({ at: null, from: edgeParameters.from ?? null, before: edgeParameters.before ?? null });
  edge.classList.add("failed"); // shown only if the next line throws
  const section = await fetchWindow(url, edge);
  edge.classList.remove("failed");
  const [isEarlier, neighbour] = [edge.matches(".earlier"), edge.parentElement];
  if (!neighbour || neighbour !== (isEarlier ? windowList.firstElementChild : windowList.lastElementChild)) return;
  preserveScroll(() => addWindow(section, isEarlier), getActiveItem() ?? neighbour);
}

export function addWindow(section, isEarlier = false) {
  windowList[isEarlier ? "prepend" : "append"](section);
  const farthest = isEarlier ? windowList.lastElementChild : windowList.firstElementChild;
  const isInUse = isInView(farthest) || farthest.querySelector(".note-form");
  if (windowList.childElementCount > MAX_WINDOWS && !isInUse) farthest.remove();
  initializeWindow(section);
}

export function replaceWindows(section) {
  edgeObserver.disconnect();
  windowList.replaceChildren(section);
  initializeWindow(section);
}

/** Replace the list with the window that `changes` names. Return false if a later navigation superseded this one. */
export async function openWindow(changes) {
  const navigationId = ++navigationCount;
  const section = await fetchWindow(buildUrl(changes), windowList);
  if (navigationId !== navigationCount) return false;
  replaceWindows(section);
  return true;
}

function markSelected(item) {
  selectedItem?.classList.remove("current");
  selectedItem = item;
  item?.classList.add("current");
}

/** Select `item`. `block` is the scrollIntoView alignment, or null for no scrolling. */
export function selectItem(item, block = "nearest") {
  markSelected(item);
  if (!item) return;
  if (block) item.scrollIntoView({ block: item.offsetHeight > innerHeight / 2 ? "start" : block });
  updateUrl({ at: item.dataset.position });
  emitEvent("selected");
}

function isLoaded(position) {
  const allItems = getItems();
  const reachesBack = !windowList.firstElementChild.querySelector(".earlier") || (allItems[0] && getPosition(allItems[0]) < position);
  return findItem(position) || (reachesBack && allItems.some((item) => getPosition(item) > position));
}

/** Select the block at `position`, or the next one if it is filtered out, loading its window if necessary. */
export async function revealBlock(position, { reload = false } = {}) {
  navigationCount++;
  const wasLoaded = !reload && isLoaded(position);
  if (!wasLoaded && !(await openWindow({ at: position }))) return null;
  const item = findNearestItem(position);
  const keepsScroll = wasLoaded && item.matches(".line") && isInView(item); // the chain shows the card beside it
  selectItem(item, keepsScroll ? "nearest" : "start");
  return item;
}

delegateEvent("click", ".windows .edge", (edge, event) => {
  event.preventDefault();
  loadAdjacentWindow(edge);
});

/** Toggle class `name` on each ribbon cell by `predicate(start, end)` of its position range. */
export function markRibbon(name, predicate) {
  const cells = [...document.querySelectorAll(".ribbon a")];
  const start = (index) => Number(cells[index]?.dataset.from ?? Infinity);
  cells.forEach((cell, index) => cell.classList.toggle(name, predicate(start(index), start(index + 1))));
}

let scrollEndTimer;

/** Emit "scrolled" once scrolling has paused. */
export function scheduleScrollEnd() {
  clearTimeout(scrollEndTimer);
  scrollEndTimer = setTimeout(() => {
    const visiblePositions = getVisibleItems().map(getPosition);
    markRibbon("here", (start, end) => start <= visiblePositions.at(-1) && end > visiblePositions[0]);
    emitEvent("scrolled");
    saveScroll();
  }, 80);
}

function saveScroll() {
  const item = getActiveItem();
  if (!item) return;
  const isTop = isAtStart() && item !== selectedItem;
  saveState({ scroll: isTop ? null : { position: getPosition(item), top: item.getBoundingClientRect().top, size: item.dataset.size } });
  rememberPosition(isTop ? null : getPosition(item));
}

/** Return to the offset within a block that `saveScroll` stored before a reload or a navigation. */
async function restoreScroll({ position, top, size }) {
  const item = findItem(position);
  if (!item) return;
  isScrollRestored = true;
  if (size) await reloadEntry(item, size);
  scrollBy(0, item.getBoundingClientRect().top - top);
}

/** Call after the page has added its own listeners. */
export function startWindows() {
  const savedScroll = history.state?.scroll;
  windowList.addEventListener("selected", scheduleScrollEnd);
  addEventListener("scroll", scheduleScrollEnd, { passive: true });
  windowList.addEventListener("loaded", scheduleScrollEnd);
  windowList.firstElementChild.dataset.revision = liveElement?.dataset.revision;
  initializeWindow(windowList.firstElementChild);
  const { start: position } = windowList.dataset;
  if (position && !getParameters().has("from")) selectItem(findNearestItem(position), "start");
  else if (Number(getParameters().get("from")) && getActiveItem()) scrollBy(0, getActiveItem().getBoundingClientRect().top - getHeaderBottom());
  if (position && !selectedItem) markSelected(findItem(position));
  if (savedScroll) restoreScroll(savedScroll);
}
