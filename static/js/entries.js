// Server-rendered entries and their enhancements: highlighting, math and media error messages.

import { createElement, runWhenIdle } from "./dom.js";
import { getParameters } from "./history.js";
import { fetchFragment } from "./requests.js";
import { typesetElement } from "./typeset.js";

export const transcriptUrl = document.querySelector("[data-base]").dataset.base;
export const buildBlockUrl = (entry, suffix = "") => `${transcriptUrl}blocks/${entry.dataset.position}/${suffix}`;

export async function fetchEntry(entry, size) {
  const parameters = new URLSearchParams({ size, q: getParameters().get("q") ?? "" });
  const chainPanel = entry.closest(".selected");
  if (chainPanel) parameters.set("chain", "");
  const position = chainPanel?.dataset.for ?? entry.dataset.position;
  return (await fetchFragment(`${transcriptUrl}blocks/${position}/?${parameters}`)).querySelector(".entry");
}

/** Replace the content of `entry` with a new rendering at `size`. */
export async function reloadEntry(entry, size) {
  entry.replaceChildren(...(await fetchEntry(entry, size)).children);
  entry.dataset.size = size;
  enhanceContent(entry);
}

function showMediaError({ target: media }) {
  if (!media.matches?.(".media :is(img, audio, video)")) return;
  const text = "It cannot be shown here: the data is damaged, or this browser does not play it. It can still be downloaded.";
  (media.closest(".picture") ?? media).replaceWith(createElement("p", { className: "panel absent" }, text));
}
document.addEventListener("error", showMediaError, true);

// Highlighting and math cost more than the rest of a page, so each waits until it is in view.
const viewportObserver = new IntersectionObserver(
  (observations) => {
    for (const { target } of observations.filter((observation) => observation.isIntersecting)) {
      viewportObserver.unobserve(target);
      runWhenIdle(() => target.isConnected && typesetElement(target));
    }
  },
  { rootMargin: "200px" },
);

export function enhanceContent(root) {
  for (const target of root.querySelectorAll("code[class^=language-], .math")) viewportObserver.observe(target);
  for (const media of root.querySelectorAll(".media :is(img, audio, video)")) {
    if (media.error || (media.complete && !media.naturalWidth && media.currentSrc)) showMediaError({ target: media });
  }
}
enhanceContent(document);
