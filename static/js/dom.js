// DOM helpers.

export function createElement(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

export function showToast(text, level = "") {
  document.querySelector(".toasts").replaceChildren(createElement("p", { className: `toast ${level}` }, text));
}

/** Call `handler` for events on any present or future element that matches `selector`. */
export function delegateEvent(type, selector, handler) {
  document.addEventListener(type, (event) => {
    const target = event.target.closest?.(selector);
    const opensElsewhere = type === "click" && (event.ctrlKey || event.metaKey || event.shiftKey);
    if (target && !opensElsewhere) handler(target, event);
  });
}

/** Call `handler` for each key press, starting with those that `early.js` queued before the page was ready. */
export function listenForKeys(handler) {
  addEventListener("keydown", handler);
  window.earlyKeys.forEach(handler);
  window.earlyKeys = null;
}

export const getCookie = (name) => document.cookie.match(`(?:^|; )${name}=([^;]*)`)?.[1];
export const setCookie = (name, value) => (document.cookie = `${name}=${value}; path=/; max-age=31536000; samesite=lax`);

/** Return a function that runs each action after the one before it has settled, and returns the action's promise. */
export function createQueue() {
  let lastAction = Promise.resolve();
  return (action) => (lastAction = lastAction.catch(() => {}).then(action));
}

/** Without the timeout, a busy page may never run `callback`. */
export const runWhenIdle = (callback) => (window.requestIdleCallback ? requestIdleCallback(callback, { timeout: 200 }) : setTimeout(callback));
