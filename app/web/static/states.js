// The edges of a term whose weight does not come from the model, grouped by state and reason.

import { useQuery } from "./api.js";
import { createBadge, createHint, formatCount, renderMessage, renderTriple } from "./components.js";
import { createElement, renderPanel } from "./dom.js";

function renderGroup({ state, count, edges }) {
  const edgesByReason = Map.groupBy(edges, (edge) => edge.reason);
  return createElement("div", { class: "state" },
    createElement("h4", {}, createBadge(state), ` ${formatCount(count, "edge")}`),
    [...edgesByReason].map(([reason, reasonEdges]) => [
      createElement("p", {}, renderMessage(reason)),
      createElement("ul", {}, reasonEdges.map((edge) => createElement("li", {}, renderTriple(edge)))),
    ]),
    count > edges.length && createHint(`and ${(count - edges.length).toLocaleString("en")} more`));
}

/** Renders the panel for `centre`, and returns a summary of its edge counts for the heading. */
export function renderEdgeStates(centre) {
  const { data: groups } = useQuery("explorer/states", { term: centre.key }, { live: true });
  const unscoredGroups = groups?.filter(({ state }) => state !== "scored") ?? [];
  renderPanel("states", unscoredGroups.length > 0 && [
    createElement("h3", {}, "Not the model's verdict"),
    createElement("div", { class: "groups" }, unscoredGroups.map(renderGroup)),
  ]);
  if (!groups?.length) return null;
  const total = groups.reduce((sum, { count }) => sum + count, 0);
  const counts = unscoredGroups.map(({ state, count }) => `${count.toLocaleString("en")} ${state}`);
  return `${formatCount(total, "edge")}${counts.length ? `: ${counts.join(", ")}` : ", scored by the model"}`;
}
