// The chain page: selecting a row shows its card beside the list.

import { getParameters, updateUrl } from "./history.js";
import { delegateEvent } from "./dom.js";
import { enhanceContent, fetchEntry, transcriptUrl } from "./entries.js";
import { followTranscript } from "./following.js";
import { navigationKeys } from "./navigation.js";
import { patchEntry, recordSignatures } from "./patching.js";
import { fetchFragment } from "./requests.js";
import { bindKeys, buildBlockKeys } from "./transcript.js";
import { getActiveItem, isAtStart, scheduleScrollEnd, selectItem, selectedItem, startWindows, windowList } from "./windows.js";

const panel = document.querySelector(".selected");
const isNarrow = matchMedia("(max-width: 900px)");
const getSelectedCard = () => (panel.hidden ? null : panel.querySelector("article.entry"));

windowList.addEventListener("selected", async () => {
  const { position } = selectedItem.dataset;
  if (!panel.hidden && panel.dataset.for === position) return;
  const entryFragment = await fetchFragment(`${transcriptUrl}blocks/${position}/?size=panel&chain`);
  if (selectedItem?.dataset.position !== position) return;
  panel.querySelector(".slot").replaceChildren(entryFragment);
  panel.querySelector(".in-conversation").search = `at=${position}`;
  panel.dataset.for = position;
  panel.hidden = false;
  panel.scrollTop = panel.parentElement.scrollTop = 0;
  if (isNarrow.matches) selectedItem.scrollIntoView({ block: "nearest" }); // out from under the card
  recordSignatures(panel.querySelector(".slot"));
  enhanceContent(panel);
});

// Unless the selected row is in view, the URL follows the top visible row.
windowList.addEventListener("scrolled", () => {
  const item = getActiveItem();
  const isImplied = !item || item === selectedItem || (isAtStart() && !getParameters().has("at"));
  updateUrl({ from: isImplied ? null : item.dataset.position });
});

delegateEvent("click", ".line", (line, event) => {
  event.preventDefault();
  selectItem(line, null);
});

function clearSelection() {
  panel.hidden = true;
  selectItem(null);
  updateUrl({ at: null });
  scheduleScrollEnd();
}

if (isNarrow.matches) {
  for (const picture of document.querySelectorAll(".picture-panel")) picture.open = false;
}

async function refreshSelectedCard() {
  const card = getSelectedCard();
  if (card) patchEntry(card, await fetchEntry(card, card.dataset.size ?? "panel"));
}

function refreshCharts(page) {
  const selector = ".chain > aside > :is(.picture-panel, p.quiet)";
  const [charts, updatedCharts] = [document, page].map((root) => [...root.querySelectorAll(selector)]);
  if (charts.some((chart) => chart.matches(":has(:focus-visible)"))) return;
  updatedCharts.forEach((chart, index) => (chart.open = charts[index]?.open ?? !isNarrow.matches));
  charts[0].before(...updatedCharts);
  for (const chart of charts) chart.remove();
}

startWindows();
recordSignatures(panel.querySelector(".slot"));
followTranscript((page) => {
  refreshCharts(page);
  return refreshSelectedCard();
});
bindKeys({
  ...navigationKeys,
  ...buildBlockKeys(getSelectedCard),
  v: () => location.assign(`${transcriptUrl}?at=${getActiveItem()?.dataset.position ?? 0}`),
  Escape: clearSelection,
  Home: () => navigationKeys.Home().then(clearSelection),
  End: () => navigationKeys.End().then(clearSelection),
});
