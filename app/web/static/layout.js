// The elements that all views share: the edge counts, the tabs and the outage banner.

import { getOutageMessage, useQuery } from "./api.js";
import { createLoadingIndicator, renderMessage } from "./components.js";
import { createElement, createLink, renderPanel } from "./dom.js";

const VIEW_LABELS = { "": "Neighbours", paths: "Paths", review: "Least plausible", expand: "Expand a query" };

export const getView = (state) => (Object.hasOwn(VIEW_LABELS, state.view) ? state.view : "");

const formatInteger = (count) => count.toLocaleString("en");

function renderCounts({ edges, scored, pending, skipped, failed, exact }) {
  const unscoredCounts = Object.entries({ pending, skipped, failed }).filter(([, count]) => count);
  return [
    pending > 0 && createElement("progress", { "aria-label": "Scoring", value: edges - pending, max: edges }),
    createElement("span", {},
      `${formatInteger(scored)} of ${formatInteger(edges)} edges scored`,
      unscoredCounts.map(([state, count]) => `, ${formatInteger(count)} ${state}`),
      exact === false && " when last counted"),
  ];
}

export function renderLayout(state) {
  const { data: status, error } = useQuery("status", {}, { live: true });
  renderPanel("counts", status ? renderCounts(status) : !error && createElement("span", { class: "loading" }, "Counting edges…"));
  renderPanel("views", Object.entries(VIEW_LABELS).map(([view, label]) =>
    createLink({ view, why: "", model: "", whole_graph: "", rows: "" }, { "aria-current": view === getView(state) && "page" }, label)));
  const outageMessage = getOutageMessage();
  renderPanel("outage", outageMessage && [
    createElement("p", {}, renderMessage(outageMessage)),
    createLoadingIndicator("This page will carry on by itself. Until then, what it shows may be out of date."),
  ]);
}
