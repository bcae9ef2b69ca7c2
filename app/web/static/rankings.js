// The neighbours of a term, ranked by the new weights and by the source weights.

import { useQuery } from "./api.js";
import {
  createBadge, createHint, createTable, createTermLink, formatNumber, getRowCount, renderMoreLink, renderPlausibility,
  renderResult,
} from "./components.js";
import { createElement, createLink, renderPanel } from "./dom.js";

export function useRanking(state, centre, { source = false } = {}) {
  const { same_language, min_plausibility } = state;
  const options = source ? { source } : { min_plausibility };
  const limit = getRowCount(state) + 1; // the extra neighbour shows that there are more
  return useQuery("explorer/ranking", { term: centre.key, same_language, limit, ...options }, { live: true });
}

/** Renders `neighbour` with the states of its edges. A state that only some of them have names those edges. */
function renderName(neighbour) {
  const badges = [...Map.groupBy(neighbour.exceptions, (edge) => edge.state)].flatMap(([state, edges]) => {
    if (edges.length === neighbour.edge_count) return [createBadge(state, edges[0].reason)];
    return edges.map(({ start, relation, end, reason }) =>
      createBadge(state, reason, `${state}: ${start.term} ${relation} ${end.term}`));
  });
  return [createTermLink(neighbour), badges.map((badge) => [" ", badge])];
}

const renderTable = (state, columns, neighbours, renderCells) => [
  createTable(columns, neighbours.slice(0, getRowCount(state)).map(renderCells)),
  neighbours.length > getRowCount(state) && renderMoreLink(state, "lm4kg strongest --limit N"),
];

function renderRelation({ relation, outgoing, term }, centre) {
  const [start, end] = outgoing ? [centre.term, term] : [term, centre.term];
  return createElement("span", { class: "relation", title: `${start} ${relation} ${end}` },
    createElement("span", { role: "img", "aria-label": outgoing ? "outgoing" : "incoming" }, outgoing ? "→" : "←"),
    `\u00a0${relation}`);
}

const renderWeight = (state, neighbour, maxWeight) =>
  createLink({ why: neighbour.key, model: "" }, {
    class: "weight",
    "--share": `${(100 * neighbour.weight) / (maxWeight || 1)}%`,
    "aria-label": `${formatNumber(neighbour.weight)}: why ${neighbour.term} has this weight`,
    "aria-current": state.why === neighbour.key && "true",
    "data-id": `weight of ${neighbour.key}`,
  }, formatNumber(neighbour.weight));

function renderEmptyState(state) {
  const isFiltered = state.min_plausibility || state.same_language;
  return isFiltered
    ? createHint("No neighbour passes the filter. ", createLink({ min_plausibility: "", same_language: "" }, {}, "Clear it"))
    : createHint("It has no neighbours.");
}

export function renderRankings(state, centre, ranking) {
  renderPanel("after", createElement("h3", {}, "New ranking"), renderResult(ranking, (neighbours) => {
    if (!neighbours.length) return renderEmptyState(state);
    const columns = { Neighbour: "name", Relation: "kind", Plausibility: "number", Weight: "bar" };
    return [
      !neighbours.some(({ scored, pinned }) => scored || pinned)
        && createElement("p", { class: "warning" }, "None of these edges has a score, so this order is not the model's."),
      renderTable(state, columns, neighbours, (neighbour) => [
        renderName(neighbour), renderRelation(neighbour, centre), renderPlausibility(neighbour.plausibility),
        renderWeight(state, neighbour, neighbours[0].weight),
      ]),
      createHint("Plausibility is the model's estimate that the heaviest edge is true. Choose a weight to see how it comes about."),
    ];
  }));

  const sourceRanking = useRanking(state, centre, { source: true });
  renderPanel("before", createElement("h3", {}, "Source ranking"), renderResult(sourceRanking, (neighbours) => (neighbours.length
    ? renderTable(state, { Neighbour: "name", Weight: "bar" }, neighbours, (neighbour) =>
      [renderName(neighbour), renderWeight(state, neighbour, neighbours[0].weight)])
    : renderEmptyState(state))));
}
