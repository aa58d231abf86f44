// Collapsing and expanding. A collapsed card is sent without its body, which is most of a window's cost.

import { delegateEvent } from "./dom.js";
import { enhanceContent, fetchEntry } from "./entries.js";
import { preserveScroll, windowList } from "./windows.js";

async function loadBody(card) {
  const placeholder = card.open && card.querySelector(":scope > .unloaded");
  if (!placeholder || placeholder.ariaBusy) return;
  placeholder.ariaBusy = "true";
  placeholder.classList.add("failed"); // shown only if the next line throws
  const entry = await fetchEntry(card.parentElement, "glance").finally(() => (placeholder.ariaBusy = null));
  preserveScroll(() => placeholder.replaceWith(entry.querySelector(".card-body")));
  enhanceContent(card);
}

windowList.addEventListener("toggle", (event) => loadBody(event.target), true);
windowList.querySelectorAll(".card[open]").forEach(loadBody); // opened before this module arrived

delegateEvent("click", ".unloaded a", (link, event) => {
  event.preventDefault();
  const card = link.closest(".card");
  card.querySelector("summary").focus({ preventScroll: true }); // the link is about to be removed
  loadBody(card);
});

/** Expand `entries`, or collapse them if all are open. */
export function toggleEntries(entries) {
  const detailsElements = entries.flatMap((entry) => [...entry.querySelectorAll(":scope > details, :scope > .content > details.thought")]);
  const open = detailsElements.some((details) => !details.open);
  // Bodies are fetched in the order of opening, so those in view go first.
  const getDistance = (details) => Math.abs(details.getBoundingClientRect().top - innerHeight / 2);
  detailsElements.sort((a, b) => getDistance(a) - getDistance(b));
  preserveScroll(() => detailsElements.forEach((details) => (details.open = open)));
}
