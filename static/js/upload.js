// Takes files that are chosen, dropped or pasted, sends them with progress, and shows the report.

import { createElement, delegateEvent } from "./dom.js";
import { LOGGED_OUT_MESSAGE } from "./requests.js";

const dialog = document.getElementById("upload"); // absent for a reader who may not upload
const statusElement = dialog?.querySelector(".upload-status");
let isLibraryChanged = false;

delegateEvent("submit", ".upload", (form, event) => {
  event.preventDefault();
  uploadFiles([], form.pasted.value);
});

delegateEvent("change", ".upload [type=file]", (input) => {
  uploadFiles([...input.files].map((file) => [file.webkitRelativePath || file.name, file]), "");
  input.value = ""; // so that the same file can be chosen again
});

let isInternalDrag = false; // a picture dragged from the page counts as a file too
const hasFiles = (event) => dialog && !isInternalDrag && event.dataTransfer.types.includes("Files");
const setDragging = (isDragging) => document.body.classList.toggle("dragging", isDragging);

addEventListener("dragstart", () => (isInternalDrag = true));
addEventListener("dragend", () => (isInternalDrag = false));
addEventListener("dragover", (event) => {
  if (!hasFiles(event)) return;
  event.preventDefault();
  setDragging(true);
});
addEventListener("dragleave", (event) => event.relatedTarget || setDragging(false));
addEventListener("drop", async (event) => {
  if (!hasFiles(event)) return;
  event.preventDefault();
  setDragging(false);
  // The items can be read only while the event lasts.
  const dropped = [...event.dataTransfer.items].map((item) => item.webkitGetAsEntry() ?? item.getAsFile());
  const join = takeJoinChoice();
  showProgress("Looking through the files…");
  uploadFiles((await Promise.all(dropped.filter(Boolean).map(collectFiles))).flat(), "", join);
});

async function collectFiles(entry) {
  if (entry instanceof File) return [[entry.name, entry]];
  if (entry.isFile) return [[entry.fullPath.slice(1), await new Promise((...callbacks) => entry.file(...callbacks))]];
  const reader = entry.createReader();
  const entries = [];
  for (let batch; (batch = await new Promise((...callbacks) => reader.readEntries(...callbacks))).length; ) entries.push(...batch);
  return (await Promise.all(entries.map(collectFiles))).flat();
}

/** Return whether Join is checked, and uncheck it: it applies to one upload. */
function takeJoinChoice() {
  const checkboxes = document.querySelectorAll(".upload [name=join]:checked");
  for (const checkbox of checkboxes) checkbox.checked = false;
  return checkboxes.length > 0;
}

function uploadFiles(files, pasted, join = takeJoinChoice()) {
  if (!files.length && !pasted.trim()) return showError("Choose a file, or paste one.");
  const form = dialog.querySelector(".upload");
  const body = new FormData();
  body.set("csrfmiddlewaretoken", form.csrfmiddlewaretoken.value);
  body.set("pasted", pasted);
  if (join) body.set("join", "on");
  for (const [path, file] of files) body.append("file", file, path);

  const progress = showProgress(files.length > 1 ? `Sending ${files.length.toLocaleString()} files…` : "Sending…");
  // XMLHttpRequest, because fetch does not report an upload's progress.
  const xhr = new XMLHttpRequest();
  xhr.upload.onprogress = (event) => (progress.value = event.loaded / event.total);
  xhr.upload.onload = () => showProgress("Reading, checking and indexing…");
  xhr.onerror = () => showError("The upload did not arrive. It may be over the size limit, or the server may have stopped.");
  xhr.onload = () => (xhr.responseURL === form.action ? handleResponse(xhr) : showError(LOGGED_OUT_MESSAGE));
  xhr.open("POST", form.action);
  xhr.setRequestHeader("X-Partial", "1");
  xhr.send(body);
}

function handleResponse(xhr) {
  if (xhr.status === 204) {
    isLibraryChanged = false; // closing the dialog must not start a second navigation
    dialog.close();
    statusElement.replaceChildren();
    return location.assign(xhr.getResponseHeader("Location"));
  }
  const page = new DOMParser().parseFromString(xhr.responseText, "text/html");
  const report = page.querySelector(".report");
  if (!report) return showError((page.querySelector("main p") ?? page.body).textContent.trim() || "The upload failed.");
  statusElement.replaceChildren(report);
  isLibraryChanged ||= "changed" in report.dataset;
}

const saveReport = (uploadReport) => history.replaceState({ ...history.state, uploadReport }, "");

// The history entry keeps the report, so that Back from one of its links returns to it.
delegateEvent("click", "#upload .report a", () => saveReport(statusElement.innerHTML));
if (dialog && history.state?.uploadReport) {
  statusElement.innerHTML = history.state.uploadReport;
  dialog.showModal();
}

dialog?.addEventListener("close", () => {
  takeJoinChoice();
  if (history.state?.uploadReport) saveReport(null);
  if (!isLibraryChanged) return;
  if (document.getElementById("results")) location.reload(); // keeps the filters
  else location.assign("/");
});

function showProgress(text) {
  const progress = createElement("progress", { ariaLabel: "Upload" });
  statusElement.replaceChildren(createElement("p", {}, text), progress);
  if (!dialog.open) dialog.showModal();
  return progress;
}

function showError(text) {
  showProgress("");
  statusElement.replaceChildren(createElement("p", { className: "notice error" }, text));
}
