// Block actions and their key bindings, shared by a transcript's pages.

import { createElement, delegateEvent, listenForKeys, showToast } from "./dom.js";
import { buildBlockUrl, reloadEntry, transcriptUrl } from "./entries.js";
import { addNote, deleteNote, editNote } from "./notes.js";
import { fetchFragment, fetchText } from "./requests.js";
import "./review.js";
import "./site.js";
import "./tabs.js";

const toolbar = document.getElementById("toolbar").content.firstElementChild.cloneNode(true);
const { permalink } = document.querySelector("[data-permalink]").dataset;

export async function copyText(text, description) {
  if (!navigator.clipboard) throw new Error("The browser allows copying only over HTTPS or on localhost.");
  // A promise, so that Safari still counts this as part of the click.
  const blob = Promise.resolve(text).then((value) => new Blob([value], { type: "text/plain" }));
  await navigator.clipboard.write([new ClipboardItem({ "text/plain": blob })]);
  showToast(`Copied ${description}`);
}

const actions = {
  copy: (entry) => copyText(fetchText(buildBlockUrl(entry, "raw/")), "the block"),
  "copy-markdown": (entry) => copyText(fetchText(buildBlockUrl(entry, "raw/?as=markdown")), "as Markdown"),
  "copy-link": (entry) => copyText(`${location.origin}${permalink}?at=${entry.dataset.position}`, "the link"),
  "copy-transcript": () => copyText(fetchText(`/api/v1${transcriptUrl}export/markdown/`), "as Markdown"),
  expand: (entry) => reloadEntry(entry, "full"),
  trace: async (entry) => {
    await reloadEntry(entry, "panel");
    if (!entry.querySelector(".origin")) showToast("None of its values comes from an earlier result or message.");
  },
  raw: async (entry) => {
    const rawElements = entry.querySelectorAll(":scope > :is(.raw, .raw-source)");
    if (rawElements.length) return rawElements.forEach((element) => element.remove());
    const [text, caption] = await Promise.all([fetchText(buildBlockUrl(entry, "raw/")), fetchFragment(buildBlockUrl(entry, "source/"))]);
    if (text.length > 1e6) return location.assign(buildBlockUrl(entry, "raw/")); // too large to lay out inline
    entry.prepend(caption, createElement("pre", { className: "raw" }, text));
  },
  "add-note": addNote,
  "edit-note": editNote,
  "delete-note": deleteNote,
};

delegateEvent("click", "[data-action]", (button, event) => {
  event.preventDefault();
  actions[button.dataset.action](button.closest("article.entry"), button);
});

// One toolbar moves to the active entry, so that thousands of blocks need not each carry one.
for (const type of ["pointerover", "focusin"]) {
  delegateEvent(type, "article.entry", (entry) => toolbar.parentElement === entry || entry.append(toolbar));
}

delegateEvent("click", "a.picture", (link, event) => {
  event.preventDefault();
  if (link.matches(".pdf")) return link.replaceWith(createElement("iframe", { src: link.href, title: "PDF" }));
  const image = createElement("img", { src: link.href, alt: link.firstElementChild.alt });
  const lightbox = createElement("dialog", { className: "lightbox", onclick: () => lightbox.close(), onclose: () => lightbox.remove() }, image);
  document.body.append(lightbox);
  lightbox.showModal();
});

/** Return the key bindings of the toolbar's buttons, which act on the result of `getEntry`. */
export function buildBlockKeys(getEntry) {
  const bindAction = (name) => () => getEntry() && toolbar.querySelector(`[data-action=${name}]`) && actions[name](getEntry());
  return { r: bindAction("raw"), c: bindAction("copy"), t: bindAction("trace"), n: bindAction("add-note") };
}

/** Bind single keys, and replay those pressed before the page was ready. */
export function bindKeys(pageKeys) {
  const keys = { ...pageKeys, "?": () => document.getElementById("keys").showModal() };
  const handleKey = (event) => {
    const isBusy = event.target.matches("input, textarea, select, audio, video") || document.querySelector("dialog[open], .menu[open]");
    if (isBusy || event.ctrlKey || event.metaKey || event.altKey || !Object.hasOwn(keys, event.key)) return;
    event.preventDefault();
    keys[event.key]();
  };
  delegateEvent("click", "[data-key]", (button, event) => {
    event.preventDefault();
    keys[button.dataset.key]();
  });
  listenForKeys(handleKey);
}
