// Updates loaded windows from new renderings. Unchanged elements stay, with their state and any text selection.

import { enhanceContent, fetchEntry } from "./entries.js";

const CLIENT_OWNED = ".raw, .raw-source, .excerpt, .user-note, .note-form, .toolbar, .permalink";

// Recorded before scripts change an element, so that only the server's changes count.
const signatures = new WeakMap();

/** A card's body is excluded, because a collapsed card is sent without one. Its summary shows any change to it. */
function computeSignature(element) {
  if (!element.matches("article.entry")) return element.outerHTML;
  const parts = [...element.children].filter((child) => !child.matches(CLIENT_OWNED));
  const texts = parts.map((part) => (part.matches(".card") ? part.firstElementChild : part).textContent);
  return JSON.stringify([element.className, element.dataset.results, texts]);
}

export function recordSignatures(section) {
  for (const child of section.children) if (!signatures.has(child)) signatures.set(child, computeSignature(child));
}

/** Return the children of `section` by key: an item's position, or else the offset from the item before. */
function indexChildren(section) {
  let [itemKey, offset] = ["", 0];
  return new Map(
    [...section.children].map((child) => {
      if (child.dataset.position) [itemKey, offset] = [child.dataset.position + (child.matches(".failure") ? "!" : ""), 0];
      return [`${itemKey}/${offset++}`, child];
    }),
  );
}

function copyAttributes(element, updated) {
  const isSelected = element.classList.contains("current");
  for (const { name, value } of updated.attributes) element.setAttribute(name, value);
  element.classList.toggle("current", isSelected);
}

/** Give `entry` the content of `updated`, keeping notes, a draft, the focus, and which parts are expanded. */
export function patchEntry(entry, updated, signature = computeSignature(updated)) {
  if (signatures.get(entry) === signature) return;
  const focusIndex = [...entry.querySelectorAll("summary")].indexOf(document.activeElement);
  const expanded = [...entry.querySelectorAll("details")];
  updated.querySelectorAll("details").forEach((details, index) => {
    if (details.className === expanded[index]?.className) details.open = expanded[index].open;
  });
  const [oldParts, newParts] = [entry, updated].map(({ children }) => [...children].filter((child) => !child.matches(CLIENT_OWNED)));
  oldParts[0].before(...newParts);
  for (const part of oldParts) part.remove();
  copyAttributes(entry, updated);
  entry.querySelectorAll("summary")[focusIndex]?.focus({ preventScroll: true });
  signatures.set(entry, signature);
  enhanceContent(entry);
}

/** Return a function that updates `element` from `updated` and returns the element that then stands in its position. */
async function prepareChild(element, updated) {
  const signature = computeSignature(updated);
  if (!element) return () => updated;
  if (signatures.get(element) === signature || element.matches(".opening:has(.note-form)")) return () => element;
  if (!element.dataset.position) return () => updated;
  const needsBody = element.dataset.size || (element.querySelector(".card[open]") && updated.querySelector(".unloaded"));
  const rendering = needsBody ? await fetchEntry(element, element.dataset.size ?? "glance") : updated;
  return () => {
    if (element.matches("article.entry")) patchEntry(element, rendering, signature);
    else patchRow(element, rendering, signature);
    return element;
  };
}

function patchRow(row, updated, signature) {
  copyAttributes(row, updated);
  row.replaceChildren(...updated.childNodes);
  signatures.set(row, signature);
}

/** Fetch what is needed, and return a synchronous function that makes `section` equal to `updated`. */
export async function prepareWindowPatch(section, updated) {
  const elements = indexChildren(section);
  const patches = await Promise.all([...indexChildren(updated)].map(([key, child]) => prepareChild(elements.get(key), child)));
  return () => {
    const children = patches.map((applyPatch) => applyPatch());
    for (const child of [...section.children]) if (!children.includes(child)) child.remove();
    children.forEach((child, index) => section.children[index] === child || section.insertBefore(child, section.children[index] ?? null));
  };
}
