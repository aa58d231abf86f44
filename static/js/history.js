// The URL holds the scroll position and filters, so a reload, a link or Back returns to them.

export const getParameters = () => new URLSearchParams(location.search);

/** Return the page's URL with `changes` applied to its query. A null value removes the parameter. */
export function buildUrl(changes) {
  const url = new URL(location.search, location);
  for (const [name, value] of Object.entries({ from: null, before: null, ...changes })) {
    if (value === null || value === "") url.searchParams.delete(name);
    else url.searchParams.set(name, value);
  }
  return url;
}

export const updateUrl = (changes) => history.replaceState({ ...history.state }, "", buildUrl(changes));

/** Keep `values` with this history entry. They are for what is too fine for the URL, such as a scroll offset. */
export const saveState = (values) => history.replaceState({ ...history.state, ...values }, "");

/** Push a history entry, so that Back returns to the current position. */
export function pushHistoryEntry() {
  saveState({});
  history.pushState({}, "");
}

history.scrollRestoration = "manual";
// Following a link to a #fragment fires this too, but with no state.
addEventListener("popstate", (event) => event.state && location.reload());
