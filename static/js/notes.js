// Writing, changing and deleting notes.

import { reloadEntry, transcriptUrl } from "./entries.js";
import { fetchFragment, sendRequest } from "./requests.js";

const buildNoteUrl = (id) => `/api/v1${transcriptUrl}notes/${id ? `${id}/` : ""}`;

// A draft survives its entry being rendered again, or being unloaded and loaded by scrolling.
const drafts = new Map();
new MutationObserver(() => {
  for (const [form, { position, id }] of drafts) {
    const entry = !form.isConnected && document.querySelector(`article.entry[data-position="${position}"]`);
    if (!entry) continue;
    entry.querySelector(`[data-note="${id}"]`)?.remove();
    entry.append(form);
  }
}).observe(document.body, { childList: true, subtree: true });
addEventListener("beforeunload", (event) => {
  if ([...drafts.keys()].some(({ text }) => text.value !== text.defaultValue)) event.preventDefault();
});

export function addNote(entry, button) {
  const position = entry ? Number(entry.dataset.position) : null;
  const form = createNoteForm(entry, null, (text) => sendRequest(buildNoteUrl(), { method: "POST", json: { position, text } }));
  (entry ?? button.closest(".notes")).append(form);
  form.text.focus();
}

export function editNote(entry, button) {
  const note = button.closest(".user-note");
  const id = note.dataset.note;
  const form = createNoteForm(entry, id, (text) => sendRequest(buildNoteUrl(id), { method: "PATCH", json: { text } }));
  form.text.defaultValue = note.querySelector("p").textContent;
  form.onreset = () => form.replaceWith(note);
  note.replaceWith(form);
  form.text.focus();
  form.text.setSelectionRange(form.text.value.length, form.text.value.length);
}

export async function deleteNote(entry, button) {
  const note = button.closest(".user-note");
  if (!confirm("Delete this note?")) return;
  await sendRequest(buildNoteUrl(note.dataset.note), { method: "DELETE" });
  note.remove();
}

/** Render the notes around `savedForm` again. Reloading the page would lose what is typed in other fields. */
async function reloadNoteList(savedForm) {
  const list = savedForm.closest(".notes, .opening");
  const fresh = (await fetchFragment(list.matches(".notes") ? location.href : transcriptUrl)).querySelector(`.${list.className}`);
  for (const [form, { id }] of drafts) {
    if (!list.contains(form)) continue;
    const note = fresh.querySelector(`[data-note="${id}"]`);
    if (note) note.replaceWith(form);
    else fresh.append(form);
  }
  list.replaceWith(fresh);
}

function createNoteForm(originEntry, id, save) {
  const form = document.getElementById("note-form").content.firstElementChild.cloneNode(true);
  drafts.set(form, { position: originEntry?.dataset.position, id });
  form.addEventListener("reset", () => drafts.delete(form));
  form.onreset = () => form.remove();
  form.onkeydown = (event) => {
    if (event.isComposing) return;
    if (event.key === "Escape" && form.text.value === form.text.defaultValue) form.reset();
    else if (event.key === "Escape") form.text.blur(); // only Cancel discards typed text
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) form.requestSubmit();
  };
  form.oninput = () => form.text.setCustomValidity(form.text.value.trim() ? "" : "Write a note, or press Cancel.");
  form.onsubmit = async (event) => {
    event.preventDefault();
    const button = form.querySelector("button");
    if (button.disabled) return;
    button.disabled = true;
    await save(form.text.value).finally(() => (button.disabled = false));
    drafts.delete(form);
    if (!originEntry) return reloadNoteList(form);
    const entry = form.closest("article.entry");
    const wasFolded = entry.querySelector("details")?.open === false;
    await reloadEntry(entry, entry.dataset.size ?? (entry.closest(".selected") ? "panel" : "glance"));
    if (wasFolded) entry.querySelector("details").open = false;
    entry.focus({ preventScroll: true });
  };
  return form;
}
