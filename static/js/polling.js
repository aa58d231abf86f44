// Polls the page's revision while its tab is visible.

import { fetchJson, runAsRefresh } from "./requests.js";

const POLL_INTERVAL_MS = 550;
const RETRY_INTERVAL_MS = 3000;
const DELETED_MESSAGE = "This transcript has been deleted, or is no longer shared with you.";

export const liveElement = document.querySelector(".live");

const sleep = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));
const waitForVisibilityChange = () => new Promise((resolve) => document.addEventListener("visibilitychange", resolve, { once: true }));

function showStatus(text) {
  const status = liveElement.querySelector("[role=status]");
  if (status.textContent !== text) status.textContent = text; // a screen reader announces every assignment
}

/** Return the delay until the next poll, or null if polling again cannot succeed without the user. */
async function checkRevision(refresh) {
  let revision;
  try {
    ({ revision } = await fetchJson(liveElement.dataset.revisionUrl));
    const isOutdated = revision !== null && revision !== liveElement.dataset.revision;
    if (isOutdated && (await runAsRefresh(() => refresh(revision))) !== false) liveElement.dataset.revision = revision;
  } catch (error) {
    showStatus(`Not updating. ${error.message}`);
    return revision === undefined && error.status < 500 ? null : RETRY_INTERVAL_MS;
  }
  showStatus(revision === null ? DELETED_MESSAGE : "");
  return revision === null ? null : POLL_INTERVAL_MS;
}

/** Await `refresh(revision)` whenever the revision changes. If it returns false or throws, a later poll calls it again. */
export async function pollRevision(refresh) {
  let delay = POLL_INTERVAL_MS;
  while (liveElement) {
    await (delay === null ? waitForVisibilityChange() : sleep(delay));
    while (document.hidden) await waitForVisibilityChange();
    delay = await checkRevision(refresh);
  }
}
