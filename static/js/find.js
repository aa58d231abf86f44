// Find queries the server, so it reaches blocks that are collapsed, truncated or not loaded.

import { getParameters, saveState, updateUrl } from "./history.js";
import { delegateEvent } from "./dom.js";
import { reloadEntry, transcriptUrl } from "./entries.js";
import { fetchFragment, fetchJson } from "./requests.js";
import { findItem, getActiveItem, getPosition, markRibbon, isScrollRestored, revealBlock, windowList } from "./windows.js";

const form = document.querySelector(".find");
const countOutput = form.querySelector("output");
// `counts` has the number of matches in each block of `positions`. `index` counts over all of them.
let matches = { query: "", positions: [], counts: [], total: 0, index: -1 };
let pendingSearch = null;
let moveCount = 0; // identifies the latest move, so that a stale response is ignored

const sumValues = (values) => values.reduce((sum, value) => sum + value, 0);
const getMarks = (position) => [...windowList.querySelectorAll(`mark[data-block="${position}"]`)];

const markMatches = () => markRibbon("hit", (start, end) => matches.positions.some((position) => position >= start && position < end));

async function requestMatches(query) {
  const { positions, counts } = await fetchJson(`${transcriptUrl}find/?${new URLSearchParams({ q: query })}`);
  return { query, positions, counts, total: sumValues(counts), index: -1 };
}

async function fetchMatches(query) {
  matches = await requestMatches(query);
  markMatches();
}

/** Count the matches again after the transcript has changed, keeping the current match and the scroll position. */
export async function refreshMatches() {
  const previous = matches;
  if (!previous.query) return;
  const updated = await requestMatches(previous.query);
  if (matches !== previous) return; // the query changed during the request
  const current = previous.total && previous.index >= 0 && locateMatch();
  matches = updated;
  if (current) matches.index = Math.min(findMatchIndex(current.position) + current.index, matches.total - 1);
  if (current) getMarks(current.position)[current.index]?.classList.add("active");
  markMatches();
  showCount();
}

function showCount() {
  const { query, total, index } = matches;
  countOutput.value = !query ? "" : total ? `${(index + 1).toLocaleString()} of ${total.toLocaleString()}` : "No matches";
}

/** Return the block of the current match, the match's index in that block, and the block's match count. */
function locateMatch() {
  let index = matches.index;
  let block = 0;
  while (index >= matches.counts[block]) index -= matches.counts[block++];
  return { position: matches.positions[block], index, count: matches.counts[block] };
}

/** Return the mark of a match, expanding a truncated `entry`, or else adding an excerpt to it. */
async function loadMark(entry, { position, index, count }) {
  // Truncation can hide a match between two visible ones, so any match but the first needs the whole block.
  const isIncomplete = getMarks(position).length < (index ? count : 1);
  if (isIncomplete && entry.querySelector("[data-action=expand]")) await reloadEntry(entry, "full");
  if (getMarks(position)[index]) return getMarks(position)[index];
  const parameters = new URLSearchParams({ q: matches.query, match: index });
  const excerpt = (await fetchFragment(`${transcriptUrl}blocks/${position}/excerpt/?${parameters}`)).firstElementChild;
  for (const previous of entry.querySelectorAll(".excerpt")) previous.remove();
  return entry.appendChild(excerpt).querySelector("mark");
}

async function showMatch(entry, moveId) {
  const mark = entry && moveId === moveCount && (await loadMark(entry, locateMatch()));
  if (!mark || moveId !== moveCount) return;
  for (let details = mark.closest("details"); details; details = details.parentElement.closest("details")) details.open = true;
  windowList.querySelector("mark.active")?.classList.remove("active");
  mark.classList.add("active");
  mark.scrollIntoView({ block: "center" });
}

function clearMarks() {
  for (const excerpt of windowList.querySelectorAll(".excerpt")) excerpt.remove();
  for (const mark of windowList.querySelectorAll("mark")) mark.replaceWith(...mark.childNodes);
}

async function goToMatch(index, options) {
  const moveId = ++moveCount;
  matches.index = (index + matches.total) % matches.total;
  saveState({ match: { query: matches.query, index: matches.index } });
  showCount();
  await showMatch(await revealBlock(locateMatch().position, options), moveId);
}

function findMatchIndex(position) {
  const block = matches.positions.findIndex((matchPosition) => matchPosition >= position);
  return sumValues(matches.counts.slice(0, Math.max(block, 0)));
}

async function runSearch() {
  while (matches.query !== form.q.value) {
    const startPosition = getActiveItem() ? getPosition(getActiveItem()) : 0;
    moveCount++;
    await fetchMatches(form.q.value);
    if (matches.query !== form.q.value) continue; // the query changed during the request
    const wasFiltered = getParameters().has("show");
    updateUrl({ q: matches.query, show: null });
    for (const chip of document.querySelectorAll(".sub .chip")) chip.ariaCurrent = chip.search ? null : "true";
    showCount();
    if (matches.positions.length) await goToMatch(findMatchIndex(startPosition), { reload: true });
    else if (wasFiltered) await revealBlock(startPosition, { reload: true });
    else clearMarks();
  }
}

function scheduleSearch() {
  pendingSearch ??= runSearch().finally(() => (pendingSearch = null));
}

function stepMatch(offset) {
  const isCurrent = matches.query === form.q.value && matches.index >= 0;
  if (isCurrent) Promise.resolve(pendingSearch).then(() => matches.positions.length && goToMatch(matches.index + offset));
  else scheduleSearch();
}

form.q.addEventListener("input", (event) => event.isComposing || scheduleSearch());
form.q.addEventListener("compositionend", scheduleSearch);
form.q.addEventListener("keydown", (event) => {
  if (event.isComposing || !["Enter", "Escape"].includes(event.key)) return;
  event.preventDefault();
  if (event.key === "Enter") stepMatch(event.shiftKey ? -1 : 1);
  else form.q.blur();
});
delegateEvent("click", "[data-step]", (button) => stepMatch(Number(button.dataset.step)));

/** Resume a query from the URL, or one typed before this module loaded. */
export async function resumeFind() {
  if (form.q.value !== form.q.defaultValue) return scheduleSearch();
  if (!form.q.value) return;
  const start = Number(windowList.dataset.start ?? 0);
  const moveId = ++moveCount;
  await fetchMatches(form.q.value);
  if (moveId !== moveCount) return;
  const saved = history.state?.match;
  const isSaved = saved?.query === matches.query && saved.index < matches.total;
  matches.index = isSaved ? saved.index : findMatchIndex(start);
  showCount();
  const entry = matches.total && findItem(locateMatch().position);
  if (!isScrollRestored) await showMatch(entry, moveId);
  else if (entry) getMarks(locateMatch().position)[locateMatch().index]?.classList.add("active");
}
