// The Conversation and Chain tabs lead to the position that was last in view in either of them.

import { transcriptUrl } from "./entries.js";

const storageKey = `position:${transcriptUrl}`;

function updateTabs() {
  const position = sessionStorage.getItem(storageKey);
  for (const [path, parameter] of [["", "at"], ["chain/", "from"]]) {
    const tab = [...document.querySelectorAll(".sub .tabs a")].find((link) => link.pathname === transcriptUrl + path);
    if (tab.ariaCurrent !== "page") tab.search = position ? `${parameter}=${position}` : "";
  }
}

/** `position` is null at the start of the transcript. */
export function rememberPosition(position) {
  sessionStorage.setItem(storageKey, position ?? "");
  updateTabs();
}

updateTabs();
