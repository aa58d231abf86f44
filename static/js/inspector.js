// The inspector and the Overview: large values load on demand, and requests copy as code.

import { delegateEvent } from "./dom.js";
import { enhanceContent } from "./entries.js";
import { fetchFragment, fetchText } from "./requests.js";
import { bindKeys, copyText } from "./transcript.js";

/** Replace `link` with the fragment at its URL. After a failure the link stays, so that it can be retried. */
async function loadLink(link) {
  if (!link || link.ariaBusy) return;
  link.ariaBusy = "true";
  const fragment = await fetchFragment(link.href).finally(() => (link.ariaBusy = null));
  const parent = link.parentElement;
  if (document.activeElement === link) {
    parent.tabIndex = -1;
    parent.focus({ preventScroll: true });
  }
  link.replaceWith(fragment);
  enhanceContent(parent);
}

const loadDetails = (details) => details.matches("[data-lazy][open]") && loadLink(details.querySelector(":scope > div > [data-load]:only-child"));
document.addEventListener("toggle", (event) => loadDetails(event.target), true);
document.querySelectorAll("[data-lazy][open]").forEach(loadDetails); // opened before this module arrived

delegateEvent("click", "[data-load]", (link, event) => {
  event.preventDefault();
  loadLink(link);
});

delegateEvent("click", "[data-copy]", (link, event) => {
  if (!navigator.clipboard) return; // over plain HTTP, the link opens the text instead
  event.preventDefault();
  copyText(fetchText(link.href), link.dataset.copy);
});

const followLink = (relation) => () => document.querySelector(`a[rel=${relation}]`)?.click();
bindKeys({ j: followLink("next"), k: followLink("prev") });
