// The review view: the doubted edges, each with its likely mistake and the controls for a verdict.

import { useQuery } from "./api.js";
import {
  createHint, createTermLabel, formatCount, getRowCount, renderEvidence, renderMessage, renderMoreLink, renderPlausibility,
  renderResult, renderTriple,
} from "./components.js";
import { createElement, createLink, renderPanel } from "./dom.js";
import { createVerdictControls, readVerdicts, renderSheet } from "./verdicts.js";

const EMPTY_MESSAGE = "No doubted edge passes the filters. `lm4kg score` scores those that are pending.";

function renderEdge({ edge, start, end, reversible }, verdicts) {
  const details = [
    edge.likely_mistake && `Likely mistake: ${edge.likely_mistake}`,
    edge.source && `Source: ${edge.source}`,
    edge.added && `Added ${new Date(edge.added).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" })}`,
  ];
  return createElement("li", {},
    renderPlausibility(edge.plausibility),
    createElement("div", {},
      renderTriple({ start, relation: edge.relation, end }),
      renderEvidence(edge),
      createHint(details.filter(Boolean).join(" · "))),
    createVerdictControls(edge, reversible, verdicts));
}

function renderEdgeList(state, centre, verdicts) {
  const { since, until, relation, source, below, whole_graph } = state;
  const parameters = { term: !whole_graph && centre.key, since, until, relation, source, below, limit: getRowCount(state) };
  // The whole-graph query is a full scan, which is too expensive to poll.
  const result = useQuery("explorer/review", parameters, { live: !whole_graph });
  return [
    renderResult(result, ({ rows, total }) => (rows.length
      ? [
        createHint(`${rows.length.toLocaleString("en")} of ${formatCount(total, "doubted edge")}. `,
          "Plausibility is the model's probability that an edge is true, and the model can be wrong."),
        createElement("ol", {}, rows.map((row) => renderEdge(row, verdicts))),
        rows.length < total && renderMoreLink(state, "lm4kg review"),
      ]
      : createElement("p", {}, renderMessage(EMPTY_MESSAGE))),
    whole_graph ? "Reading every edge…" : undefined),
    whole_graph && result.status === 503 && createHint(renderMessage("`lm4kg review` has no time limit.")),
  ];
}

export function renderReview(state, centre) {
  const createScopeLink = (whole_graph, ...label) =>
    createLink({ whole_graph, rows: "" }, { class: "button", "aria-current": Boolean(state.whole_graph) === Boolean(whole_graph) && "true" }, label);
  const verdicts = readVerdicts();
  renderPanel("scopes", centre && createScopeLink("", "Around ", createTermLabel(centre)), createScopeLink("1", "In the whole graph"));
  renderPanel("doubted", centre || state.whole_graph
    ? renderEdgeList(state, centre, verdicts)
    : createHint("Open a term to review its edges, or read the whole graph's, which takes long if it is large."));
  renderPanel("relations", useQuery("explorer/relations").data?.map((name) => createElement("option", { value: name })));
  renderSheet(verdicts);
}
