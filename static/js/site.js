// Shared by all pages: dialogs, menus, filters, uploading and the time zone.

import { delegateEvent, getCookie, runWhenIdle, setCookie, showToast } from "./dom.js";
import "./upload.js";

addEventListener("unhandledrejection", (event) => showToast(event.reason.message, "error"));

delegateEvent("click", "[data-dialog]", (opener, event) => {
  event.preventDefault();
  document.getElementById(opener.dataset.dialog).showModal();
});

delegateEvent("change", "[data-submit-on-change]", (form, { target }) => target.matches("select, [type=checkbox]") && form.requestSubmit());

delegateEvent("submit", "[data-submit-on-change]", (form, event) => {
  event.preventDefault();
  location.search = new URLSearchParams([...new FormData(form)].filter(([, value]) => value));
});

// Going back must show the filters in the URL, not those submitted when leaving it.
addEventListener("pageshow", (event) => event.persisted && document.querySelectorAll("[data-submit-on-change]").forEach((form) => form.reset()));

for (const type of ["click", "keyup"]) {
  document.addEventListener(type, (event) => {
    const isDismissal = type === "click" ? !event.target.closest(".menu > summary, .menu label") : event.key === "Escape";
    if (isDismissal) document.querySelector(".menu[open]")?.removeAttribute("open");
  });
}

// A double click submits once. A second request would discard the first one's response, which may hold a new token.
delegateEvent("click", "form[method=post] button", (_, event) => event.detail > 1 && event.preventDefault());

// The Copy button beside a token or a link
delegateEvent("click", ".copyable button", async (button) => {
  const field = button.previousElementSibling;
  field.select();
  await navigator.clipboard?.writeText(field.value); // there is no clipboard over plain HTTP
  showToast(navigator.clipboard ? "Copied" : "Selected: press Ctrl+C to copy");
});

// The server shows times in the zone that this cookie names. Asking for the zone takes a frame or two.
function storeTimeZone() {
  const zone = Intl.DateTimeFormat().resolvedOptions().timeZone;
  const getStoredZone = () => getCookie("time_zone") ?? "UTC";
  if (zone === getStoredZone()) return;
  setCookie("time_zone", zone);
  if (zone === getStoredZone() && document.querySelector("time, .library, .usage")) location.reload();
}
if (document.querySelector("time, .library, .usage, .welcome")) runWhenIdle(storeTimeZone);
