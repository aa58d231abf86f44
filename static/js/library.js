// The library's pages: selecting rows, moving by keyboard, choosing columns and pasting a transcript.

import { delegateEvent, getCookie, listenForKeys, setCookie } from "./dom.js";
import { pollRevision } from "./polling.js";
import { fetchPage } from "./requests.js";
import "./site.js";
import "./suggestions.js";

const TEXT_FIELDS = "input:not([type=checkbox]), textarea, select";
const findAll = (selector) => [...document.querySelectorAll(selector)];
const isVisible = (element) => element.checkVisibility();
const getCheckboxes = () => findAll(".library [name=id]");

function updateSelection() {
  const selectAll = document.querySelector(".library thead input");
  if (!selectAll) return;
  const count = getCheckboxes().filter((checkbox) => checkbox.checked).length;
  const isPageSelected = getCheckboxes().filter(isVisible).every((checkbox) => checkbox.checked);
  Object.assign(selectAll, { checked: isPageSelected, indeterminate: count > 0 && !isPageSelected });
  const allMatches = document.querySelector(".actions [name=all_matches]");
  allMatches.parentElement.hidden = !isPageSelected || count === Number(allMatches.dataset.count);
  allMatches.checked &&= !allMatches.parentElement.hidden;
  const total = allMatches.checked ? Number(allMatches.dataset.count) : count;
  document.querySelector(".actions output").value = `${total.toLocaleString()} selected`;
  document.querySelector(".actions [value=compare]").disabled = total !== 2;
}

delegateEvent("change", ".selection [type=checkbox]", (input) => {
  if (!input.name) for (const checkbox of getCheckboxes()) checkbox.checked = input.checked && isVisible(checkbox);
  updateSelection();
});
updateSelection();

/** Load the results again, keeping the selection, open folds, a typed tag and the focus. Return false to postpone. */
async function refreshLibrary() {
  // An upload's dialog reloads the page when it closes. The selection must not grow unseen.
  if (document.querySelector("dialog[open], [name=all_matches]:checked") || document.querySelector("main textarea")?.value) return false;
  const page = await fetchPage(location.href);
  const [results, freshResults] = [document, page].map((root) => root.getElementById("results"));
  if (document.querySelector("dialog[open]")) return false;
  if (!results || !freshResults) return results === freshResults || location.reload();
  const focusedId = results.contains(document.activeElement) && document.activeElement.id;
  for (const element of results.querySelectorAll("input[id], details[id]")) {
    const { checked, value, open } = element;
    Object.assign(page.getElementById(element.id) ?? {}, element.matches("input") ? { checked, value } : { open });
  }
  results.replaceWith(freshResults);
  if (focusedId) document.getElementById(focusedId)?.focus({ preventScroll: true });
  updateSelection();
}
pollRevision(refreshLibrary);

// A page that Back restores from memory may predate an upload, a label or a deletion.
addEventListener("pageshow", (event) => {
  if (!event.persisted) return;
  document.querySelector(".selection")?.reset();
  refreshLibrary();
});

// The cookie holds only the columns that the user switched, so that others still follow the data.
delegateEvent("change", ".columns input", (input) => {
  const choices = new URLSearchParams(getCookie("columns"));
  choices.delete(input.value);
  choices.append(input.value, Number(input.checked));
  setCookie("columns", new URLSearchParams([...choices].slice(-30)));
  refreshLibrary();
});

// `review.js` reads this, to step through the list from which a transcript was opened.
delegateEvent("click", "[data-review] a[href^='/transcripts/']", (link) => {
  const storageKey = `review:${link.pathname.split("/")[2]}`;
  const { review } = link.closest("[data-review]").dataset;
  if (review) sessionStorage.setItem(storageKey, review);
  else sessionStorage.removeItem(storageKey);
});

function moveFocus(step) {
  const links = findAll("a.row-link").filter(isVisible);
  const index = links.findIndex((link) => link.closest("tr").contains(document.activeElement));
  links[index < 0 ? 0 : index + step]?.focus();
}

const keys = {
  j: () => moveFocus(1),
  k: () => moveFocus(-1),
  x: () => document.activeElement.closest("tr")?.querySelector("[name=id]")?.click(),
};

function handleKey(event) {
  const isBusy = event.target.matches(TEXT_FIELDS) || document.querySelector("dialog[open]");
  if (!isBusy && !event.ctrlKey && !event.metaKey && !event.altKey && Object.hasOwn(keys, event.key)) keys[event.key]();
}
listenForKeys(handleKey);

addEventListener("paste", (event) => {
  const text = event.clipboardData.getData("text");
  if (event.target.matches(TEXT_FIELDS) || !text.trim()) return;
  const form = document.querySelector(".upload");
  form.pasted.value = text;
  form.requestSubmit();
});
