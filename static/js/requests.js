// HTTP requests. A failure throws an error whose message can be shown to the user.

import { createElement } from "./dom.js";

const UNREACHABLE_MESSAGE = "Turnview could not be reached. Is the server still running?";
export const LOGGED_OUT_MESSAGE = "You are no longer logged in. Reload the page.";

const createHttpError = (message, status) => Object.assign(new Error(message), { status });

let isRefreshing = false;

/** Await `action`, marking the requests sent meanwhile as automatic, so that they do not fill the server's log. */
export async function runAsRefresh(action) {
  isRefreshing = true;
  try {
    return await action();
  } finally {
    isRefreshing = false;
  }
}

export async function sendRequest(url, { method = "GET", json, partial } = {}) {
  const headers = partial ? { "X-Partial": "1" } : {};
  if (isRefreshing) headers["X-Refresh"] = "1";
  if (method !== "GET") {
    headers["Content-Type"] = "application/json";
    headers["X-CSRFToken"] = document.querySelector("[name=csrfmiddlewaretoken]")?.value;
  }
  const response = await fetch(url, { method, headers, body: json && JSON.stringify(json) }).catch(() => {
    throw new Error(UNREACHABLE_MESSAGE);
  });
  for (const toast of document.querySelectorAll(".toast.error")) {
    if (toast.textContent === UNREACHABLE_MESSAGE) toast.remove();
  }
  if (response.redirected || response.status === 401) throw createHttpError(LOGGED_OUT_MESSAGE, 401);
  if (response.ok) return response;
  const { detail } = await response.json().catch(() => ({}));
  throw createHttpError(detail ?? `Loading failed: the server answered ${response.status}.`, response.status);
}

export const fetchText = async (url) => (await sendRequest(url)).text();
export const fetchJson = async (url) => (await sendRequest(url)).json();
export const fetchPage = async (url) => new DOMParser().parseFromString(await fetchText(url), "text/html");

/** Fetch server-rendered HTML as a DocumentFragment. */
export async function fetchFragment(url) {
  const response = await sendRequest(url, { partial: true });
  return createElement("template", { innerHTML: await response.text() }).content;
}
