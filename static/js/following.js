// Keeps a transcript's page up to date. At the end of the page it follows; elsewhere nothing moves.

import { createQueue } from "./dom.js";
import { buildUrl, getParameters } from "./history.js";
import { FILTERS, navigationKeys } from "./navigation.js";
import { prepareWindowPatch } from "./patching.js";
import { liveElement, pollRevision } from "./polling.js";
import { fetchFragment, fetchPage } from "./requests.js";
import { addWindow, getActiveItem, initializeWindow, isInView, navigationCount, openWindow, preserveScroll, replaceWindows, windowList } from "./windows.js";

const END_TOLERANCE_PX = 32;
const LIVE_REGIONS = [".bar h1", ".headline", ".sub .tabs a[href*=findings]", ".sub .chips", ".sub .filters", ".ribbon"];

const newEntriesButton = liveElement?.querySelector("button");
let entryCount = Number(liveElement?.dataset.entryCount);
let seenEntryCount = entryCount;

function getEdgePosition(section, selector, parameter) {
  const edge = section.querySelector(`:scope > ${selector}`);
  return edge && Number(new URL(edge.getAttribute("href"), location).searchParams.get(parameter));
}
const getStart = (section) => getEdgePosition(section, ".earlier", "before") ?? 0;
const getEnd = (section) => getEdgePosition(section, ".later", "from");
const fetchSection = async (changes) => (await fetchFragment(buildUrl({ at: null, ...changes }))).firstElementChild;

const isAtEnd = () => getEnd(windowList.lastElementChild) === null && document.documentElement.scrollHeight - innerHeight - scrollY < END_TOLERANCE_PX;

/** Following pauses while the user writes a note, reads a match or selects text. */
function shouldFollow() {
  const isInUse = [...windowList.querySelectorAll(".note-form, mark.active")].some(isInView);
  return isAtEnd() && !isInUse && getSelection().type !== "Range";
}

function updateNewEntriesButton() {
  if (isAtEnd()) seenEntryCount = entryCount;
  const count = entryCount - seenEntryCount;
  const isFiltered = FILTERS.some((name) => getParameters().get(name));
  newEntriesButton.hidden = count <= 0;
  newEntriesButton.lastElementChild.textContent = `${count.toLocaleString()} new${isFiltered ? ", before filtering" : ""}`;
}

function updateRegions(page) {
  const named = [...document.querySelectorAll("[data-live]")].map((region) => `[data-live="${region.dataset.live}"]`);
  for (const selector of [...LIVE_REGIONS, ...named]) {
    const [region, updated] = [document, page].map((root) => root.querySelector(selector));
    if (region && updated && !region.matches(":focus-within") && region.innerHTML !== updated.innerHTML) region.replaceChildren(...updated.childNodes);
  }
  document.title = page.title;
}

/** Return a new rendering of `section` with the same bounds, or null if blocks were inserted or removed within them. */
async function fetchInnerWindow(section) {
  const [start, end] = [getStart(section), getStart(section.nextElementSibling)];
  for (const changes of [{ from: start }, { before: end }]) {
    const updated = await fetchSection(changes);
    if (getStart(updated) === start && getEnd(updated) === end) return updated;
  }
  return null;
}

const reloadWindows = () => openWindow({ at: getActiveItem()?.dataset.position ?? 0 });

/** Windows other than the last are updated only once they are in view. */
async function refreshVisibleWindows(revision) {
  for (const section of [...windowList.children]) {
    if (section.dataset.revision === revision || !section.isConnected || !isInView(section)) continue;
    const [navigationId, isLast] = [navigationCount, !section.nextElementSibling];
    const updated = await (isLast ? fetchSection({ from: getStart(section) }) : fetchInnerWindow(section));
    if (navigationId !== navigationCount) return;
    if (!updated) return reloadWindows();
    const applyPatch = await prepareWindowPatch(section, updated);
    const isFollowing = shouldFollow();
    preserveScroll(() => patchWindow(section, applyPatch, revision));
    if (isFollowing) scrollTo(0, document.documentElement.scrollHeight);
  }
}

function patchWindow(section, applyPatch, revision) {
  applyPatch();
  section.dataset.revision = revision;
  initializeWindow(section);
}

/** Return a function that shows the end of the transcript, given the start of the first window that is not loaded. */
async function prepareEnd(start, revision) {
  if (start === null) return () => {};
  const next = await fetchSection({ from: start });
  const last = getEnd(next) === null ? next : await fetchSection({ before: "end" });
  last.dataset.revision = revision;
  return () => (last === next ? addWindow(last) : replaceWindows(last));
}

/** Everything is fetched first, and then applied at once, so that the scroll position is read and set in one task. */
async function refreshLastWindow(revision) {
  const [section, navigationId] = [windowList.lastElementChild, navigationCount];
  const page = await fetchPage(buildUrl({ at: null, from: getStart(section) }));
  const updated = page.querySelector(".windows > .window");
  const showEnd = shouldFollow() && (await prepareEnd(getEnd(updated), revision));
  const hasShrunk = getStart(updated) < getStart(section);
  const applyPatch = await prepareWindowPatch(section, updated);
  if (navigationId !== navigationCount || windowList.ariaBusy || section !== windowList.lastElementChild) return null;
  const isFollowing = showEnd && shouldFollow();
  preserveScroll(() => {
    updateRegions(page);
    if (hasShrunk) replaceWindows(updated);
    else patchWindow(section, applyPatch, revision);
    if (isFollowing) showEnd();
  });
  if (isFollowing) scrollTo(0, document.documentElement.scrollHeight);
  return page;
}

// Two concurrent patches of one window would insert its new entries twice.
const queueUpdate = createQueue();

/** Call after `startWindows`. `refreshPage(page)` updates the rest of the page, given its new rendering. */
export function followTranscript(refreshPage) {
  if (!liveElement) return;
  const refresh = async (revision) => {
    const page = await refreshLastWindow(revision);
    if (!page) return false;
    entryCount = Number(page.querySelector(".live").dataset.entryCount);
    seenEntryCount = Math.min(seenEntryCount, entryCount);
    updateNewEntriesButton();
    await refreshVisibleWindows(revision);
    await refreshPage(page);
    liveElement.dataset.revision = revision; // before the next queued update reads it
  };
  pollRevision((revision) => queueUpdate(() => refresh(revision)));
  newEntriesButton.addEventListener("click", navigationKeys.End);
  windowList.addEventListener("scrolled", () => {
    updateNewEntriesButton();
    queueUpdate(() => refreshVisibleWindows(liveElement.dataset.revision));
  });
}
