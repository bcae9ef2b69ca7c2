// The start panel, which suggests terms when the URL has no term or an unknown one.

import { useQuery } from "./api.js";
import { createHint, createTermLink, renderMessage, renderResult } from "./components.js";
import { createElement, renderPanel } from "./dom.js";

const START_TERM_COUNT = 12;
const EMPTY_GRAPH_MESSAGE = "The graph is empty. `lm4kg run` loads and scores a sample, and `lm4kg load FILE` loads your own edges.";

const createTermList = (concepts) =>
  createElement("ul", { class: "choices" }, concepts.map((concept) => createElement("li", {}, createTermLink(concept))));

export function renderStartPage() {
  const result = useQuery("explorer/suggestions", { limit: START_TERM_COUNT }, { live: true });
  const advice = useQuery("status", {}, { live: true }).data?.advice;
  renderPanel("start", createElement("section", { class: "card" }, renderResult(result, (concepts) => (concepts.length
    ? [
      createElement("p", {}, "Open a term to see its neighbours, how the model has ranked them, and why. These are well connected:"),
      createTermList(concepts),
    ]
    : createElement("p", {}, renderMessage(advice ?? EMPTY_GRAPH_MESSAGE))))));
}

/** Renders the loading state or the error in `result`, with suggestions if `term` is unknown. */
export function renderUnresolvedTerm(term, result) {
  const suggestions = result.status === 404 ? useQuery("explorer/suggestions", { text: term }).data : null;
  // The server's message refers to command-line options, so it is replaced when there are suggestions.
  const error = suggestions?.length ? `The graph has no term “${term}”.` : result.error;
  const isLoading = suggestions === undefined;
  renderPanel("start", createElement("section", { class: "card" },
    renderResult(isLoading ? {} : { error }),
    suggestions?.length > 0 && [createHint("Did you mean one of these?"), createTermList(suggestions)]));
}
