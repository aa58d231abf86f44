// Suggests filters for the last term in the library's search box, as an ARIA combobox.

import { createElement, delegateEvent } from "./dom.js";
import { fetchJson } from "./requests.js";

const MAX_SUGGESTIONS = 12;
const LAST_TERM = /(?:[^\s"]|"[^"]*"?)*$/;
const box = document.querySelector(".search [name=q]");
const listbox = document.getElementById("suggestions");
let facetsRequest;

/** Return `[text, hint]` pairs. Until a field is complete, each field is offered once. */
function findSuggestions(fields, typed) {
  const term = typed.toLowerCase().replaceAll('"', "");
  const isMatch = ([text]) => text.toLowerCase().replaceAll('"', "").includes(term);
  const names = fields.map(({ prefix, hint }) => [prefix, hint]).filter(([prefix]) => isMatch([prefix]) && prefix.toLowerCase() !== term);
  const values = term.length > 1 ? fields.flatMap((field) => field.values).filter(isMatch) : [];
  return [...names, ...values].slice(0, MAX_SUGGESTIONS);
}

function showSuggestions(suggestions) {
  const createOption = ([text, hint], index) =>
    createElement("li", { role: "option", id: `suggestion-${index}` }, createElement("code", { className: "clip" }, text), createElement("span", {}, hint));
  listbox.replaceChildren(...suggestions.map(createOption));
  listbox.hidden = !suggestions.length;
  box.ariaExpanded = !listbox.hidden;
  box.removeAttribute("aria-activedescendant");
}

async function updateSuggestions() {
  facetsRequest ??= fetchJson(`/facets/${location.search}`);
  const { fields } = await facetsRequest;
  if (document.activeElement === box) showSuggestions(findSuggestions(fields, box.value.match(LAST_TERM)[0]));
}

function acceptSuggestion(option) {
  const text = option.firstElementChild.textContent;
  box.value = box.value.replace(LAST_TERM, () => text);
  if (/[:=]$/.test(text)) updateSuggestions();
  else box.form.requestSubmit();
}

function handleKey(event) {
  const options = [...listbox.children];
  const index = options.findIndex((option) => option.ariaSelected === "true");
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (step && options.length) {
    const next = options.at((Math.max(index, step < 0 ? 0 : -1) + step) % options.length);
    for (const option of options) option.ariaSelected = option === next;
    box.setAttribute("aria-activedescendant", next.id);
  } else if (step) updateSuggestions();
  else if (event.key === "Enter" && index >= 0) acceptSuggestion(options[index]);
  else if (event.key === "Escape") box.blur();
  else return;
  event.preventDefault();
}

for (const type of ["focus", "input"]) box?.addEventListener(type, updateSuggestions);
box?.addEventListener("blur", () => showSuggestions([]));
box?.addEventListener("keydown", handleKey);
delegateEvent("mousedown", "#suggestions li", (option, event) => {
  event.preventDefault(); // keeps the focus in the box
  acceptSuggestion(option);
});
if (document.activeElement === box) updateSuggestions();
