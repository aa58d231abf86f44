// The review bar: steps through the filtered list from which this transcript was opened, and labels each run.

import { delegateEvent, showToast } from "./dom.js";
import { fetchFragment, sendRequest } from "./requests.js";

const MAX_LABELS = 9;
const transcriptId = location.pathname.split("/")[2];
const listQuery = sessionStorage.getItem(`review:${transcriptId}`);
const getBar = () => document.querySelector(".review");

/** The tab remembers the order of the labels, so that a key keeps its meaning as labels come and go. */
async function loadBar() {
  const knownLabels = JSON.parse(sessionStorage.getItem("review-labels")) ?? [];
  const parameters = new URLSearchParams([["list", listQuery], ...knownLabels.map((label) => ["label", label])]);
  const bar = (await fetchFragment(`/review/${transcriptId}/?${parameters}`)).firstElementChild;
  const labels = [...bar.querySelectorAll("[data-label]")].map((button) => button.dataset.label);
  if (labels.length) sessionStorage.setItem("review-labels", JSON.stringify(labels.slice(0, MAX_LABELS)));
  getBar()?.remove();
  document.body.append(bar);
}

/** `label` is null to remove the label. */
async function saveLabel(label) {
  await sendRequest(`/api/v1/transcripts/${transcriptId}/`, { method: "PATCH", json: { attributes: { label } } });
  await loadBar();
  showToast(label === null ? "Removed the label" : `Labelled ${label}`);
}

// Actions run in order, so that a label is saved before a quick `]` leaves the page.
let queue = listQuery ? loadBar() : null;

function enqueueAction(action) {
  queue = queue.then(action).catch((error) => showToast(error.message, "error"));
}

function openNeighbour(link) {
  sessionStorage.setItem(`review:${link.pathname.split("/")[2]}`, listQuery);
  const view = location.pathname.split("/")[3];
  location.assign(link.pathname + (view && !["blocks", "files"].includes(view) ? `${view}/` : ""));
}

delegateEvent("click", ".review a[rel]", (link, event) => {
  event.preventDefault();
  enqueueAction(() => openNeighbour(link));
});

delegateEvent("click", ".review [data-label]", (button, event) => {
  if (event.detail > 1) return; // the second click of a double click would remove the label again
  enqueueAction(() => saveLabel(button.ariaPressed === "true" ? null : button.dataset.label));
});

delegateEvent("submit", ".review form", (form, event) => {
  event.preventDefault();
  const label = form.label.value.trim();
  form.label.blur();
  if (label) enqueueAction(() => saveLabel(label));
});

addEventListener("keydown", (event) => {
  if (event.key === "Escape" && event.target.matches(".review input")) event.target.blur();
  const isBusy = event.target.matches("input, textarea, select") || document.querySelector("dialog[open]");
  // AltGr, which reports Ctrl with Alt, types brackets on many keyboard layouts.
  const isShortcut = event.metaKey || (event.ctrlKey && !event.altKey) || (event.altKey && !/[[\]]/.test(event.key));
  if (!listQuery || isBusy || isShortcut || !/^[[\]l1-9]$/.test(event.key)) return;
  event.preventDefault();
  enqueueAction(() => {
    const control = getBar().querySelector(`[aria-keyshortcuts="${event.key}"]`);
    if (control?.matches("input")) control.focus();
    else if (control?.matches("a")) openNeighbour(control);
    else if (control) return saveLabel(control.ariaPressed === "true" ? null : control.dataset.label);
  });
});
