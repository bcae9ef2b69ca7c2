// Client-side routing. The query string of the URL is the only state of the page.

const STATE_KEYS = [
  "view", // "paths", "review" or "expand"; absent for the neighbours view
  "term",
  "why", // the neighbour whose weight is explained
  "model", // set to request the model's features for that neighbour's edges
  "min_plausibility",
  "same_language",
  "from", // the endpoints of a path
  "to",
  "whole_graph", // set to review all edges instead of the term's
  "query",
  "language", // of the paths and the expansion
  "rows", // the length of the rankings or the review list
  "since", // the filters of the review
  "until",
  "relation",
  "source",
  "below",
];

/** Returns the state changes that open `term` and reset the state of the previous term. */
export const getTermChanges = (term) => ({ view: "", term, why: "", model: "", whole_graph: "", language: "", rows: "" });

export function getState() {
  const parameters = new URLSearchParams(location.search);
  return Object.fromEntries(STATE_KEYS.map((key) => [key, parameters.get(key)?.trim() ?? ""]));
}

/** Returns the URL of the current state with `changes` applied. */
export function buildPageUrl(changes) {
  const entries = Object.entries({ ...getState(), ...changes }).filter(([, value]) => value);
  const query = String(new URLSearchParams(entries)).replaceAll("%2F", "/");
  return query ? `./?${query}` : "./";
}

export function navigateToUrl(url, { replace = false } = {}) {
  const isCurrent = new URL(url, location).href === location.href;
  history[replace || isCurrent ? "replaceState" : "pushState"](null, "", url);
  dispatchEvent(new PopStateEvent("popstate"));
}

/** Makes clicks on internal links change the state without reloading the page. */
export function interceptLinks() {
  addEventListener("click", (event) => {
    const url = event.target.closest("a")?.getAttribute("href");
    if (!url?.startsWith("./") || event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    navigateToUrl(url);
  });
}
