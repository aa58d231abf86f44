// The outline follows the scroll position, and lists the calls of the active turn.

import { createElement, delegateEvent } from "./dom.js";
import { transcriptUrl } from "./entries.js";
import { fetchFragment } from "./requests.js";
import { windowList } from "./windows.js";

const outline = document.querySelector(".outline > div");

async function loadTurns(turn) {
  outline.replaceChildren(await fetchFragment(`${transcriptUrl}outline/?turn=${Math.max(turn, 0)}`));
}

/** Load the listed turns again after the transcript has changed, unless the keyboard focus is in the outline. */
export async function refreshOutline(turn) {
  if (!outline.offsetParent || outline.matches(":has(:focus-visible)") || turn === undefined) return;
  const fragment = await fetchFragment(`${transcriptUrl}outline/?turn=${turn}`);
  const { scrollTop } = outline;
  outline.replaceChildren(fragment);
  outline.scrollTop = scrollTop;
  await updateOutline(turn);
}

export async function updateOutline(turn) {
  const getRow = () => outline.querySelector(`[data-turn="${turn}"]`);
  if (!outline.offsetParent) return;
  if (!getRow()) await loadTurns(turn);
  const calls = createElement("ol", {}, ...[...windowList.querySelectorAll(`[data-turn="${turn}"]:has(> .card)`)].map(createCallLink));
  const visibleCalls = outline.querySelector("ol ol");
  if (getRow()?.matches(".current") && calls.isEqualNode(visibleCalls)) return; // redrawing would take the focus away
  outline.querySelector(".current")?.classList.remove("current");
  visibleCalls?.remove();
  getRow()?.classList.add("current");
  getRow()?.append(calls);
  const top = (getRow()?.offsetTop ?? 0) - outline.scrollTop;
  if (top < 0 || top > outline.clientHeight - 80) outline.scrollTop += top - 80;
}

function createCallLink(entry) {
  const [tool, summary] = [".name", ".arguments"].map((part) => entry.querySelector(part).textContent);
  const name = createElement("span", { className: "clip" }, createElement("b", {}, tool), " ", summary.replace(/^\w+: /, ""));
  const link = createElement("a", { href: `${transcriptUrl}?at=${entry.dataset.position}` }, name);
  if (entry.matches(".error")) link.append(entry.querySelector("summary .badge").textContent);
  link.classList.toggle("failed", entry.matches(".error"));
  link.dataset.at = entry.dataset.position;
  return createElement("li", {}, link);
}

delegateEvent("click", "[data-turns]", (link, event) => {
  event.preventDefault();
  loadTurns(Number(link.dataset.turns));
});
