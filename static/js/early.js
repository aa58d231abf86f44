// Runs before the first paint: queues key presses, then loads the page's module.
{
  // Keys pressed before the script is ready wait here for it.
  window.earlyKeys = [];
  addEventListener("keydown", (event) => {
    const isTyping = event.target.matches("input:not([type=checkbox]), textarea, select");
    const isFind = event.ctrlKey || event.metaKey ? event.key === "f" : event.key === "/" && !isTyping;
    const box = document.querySelector("input[type=search]");
    if (isFind && box?.offsetParent && event.target !== box && !document.querySelector("dialog[open]")) {
      event.preventDefault();
      box.focus();
      box.select();
    } else if (!isTyping) {
      window.earlyKeys?.push(event);
    }
  });

  const { module } = document.currentScript.dataset;
  addEventListener("DOMContentLoaded", () => import(module));
}
