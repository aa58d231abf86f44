// The conversation page.

import { updateUrl } from "./history.js";
import { delegateEvent } from "./dom.js";
import { transcriptUrl } from "./entries.js";
import { refreshMatches, resumeFind } from "./find.js";
import { toggleEntries } from "./folding.js";
import { followTranscript } from "./following.js";
import { navigationKeys } from "./navigation.js";
import { refreshOutline, updateOutline } from "./outline.js";
import { bindKeys, buildBlockKeys } from "./transcript.js";
import { getActiveItem, getItems, isAtStart, selectItem, selectedItem, startWindows, windowList } from "./windows.js";

for (const type of ["scrolled", "selected"]) {
  windowList.addEventListener(type, () => {
    const entry = getActiveItem();
    if (!entry) return;
    updateUrl({ at: isAtStart() && entry !== selectedItem ? null : entry.dataset.position });
    updateOutline(entry.dataset.turn);
  });
}

delegateEvent("focusin", ".windows article.entry", (entry) => entry === selectedItem || selectItem(entry, null));

// On a narrow screen the chips scroll, and the active one must stay visible.
const chip = document.querySelector(".sub .chip[aria-current]:not(:first-child)");
if (chip) chip.parentElement.scrollLeft = chip.offsetLeft - chip.parentElement.offsetLeft - 40;

startWindows();
resumeFind();
followTranscript(() => Promise.all([refreshMatches(), refreshOutline(getActiveItem()?.dataset.turn)]));
bindKeys({
  ...navigationKeys,
  ...buildBlockKeys(getActiveItem),
  o: () => getActiveItem() && toggleEntries([getActiveItem()]),
  O: () => toggleEntries(getItems()),
  v: () => location.assign(`${transcriptUrl}chain/?at=${getActiveItem()?.dataset.position ?? 0}`),
});
