// Highlights code and renders math. Each library is fetched the first time that it is needed.

import { createElement } from "./dom.js";

const MAX_TEXT_LENGTH = 60_000;
const startedElements = new WeakSet(); // a second call while a library loads would process the first one's output
let mathStyles;

export async function typesetElement(target) {
  // Search marks and terminal colours say more than highlighting would.
  if (startedElements.has(target) || target.childElementCount || target.textContent.length > MAX_TEXT_LENGTH) return;
  startedElements.add(target);
  await (target.matches(".math") ? renderMath(target) : highlightCode(target));
}

async function highlightCode(code) {
  const { default: hljs } = await import("/static/vendor/highlight/highlight.min.js");
  const language = code.className.replace("language-", "");
  if (hljs.getLanguage(language)) code.innerHTML = hljs.highlight(code.textContent, { language, ignoreIllegals: true }).value;
}

async function renderMath(span) {
  mathStyles ??= document.head.appendChild(createElement("link", { rel: "stylesheet", href: "/static/vendor/temml/Temml-Local.css" }));
  const { default: temml } = await import("/static/vendor/temml/temml.mjs");
  const source = span.textContent;
  try {
    temml.render(source, span, { displayMode: span.matches(".display"), throwOnError: true });
    span.title = source;
  } catch {
    span.textContent = source; // not TeX after all
  }
}
