// The query expansion view: the added terms, and the expanded query in each engine's format.

import { useQuery } from "./api.js";
import { createSnippet } from "./clipboard.js";
import { createHint, createTable, formatNumber, renderResult } from "./components.js";
import { createElement, renderPanel } from "./dom.js";
import { renderLanguageChoice } from "./languages.js";

const FORMAT_LABELS = { lucene: "Lucene and Solr", elasticsearch: "Elasticsearch and OpenSearch", json: "JSON" };

const describeOrigin = (edge) => (edge
  ? [edge.start, " ", createElement("span", { class: "relation" }, edge.relation), " ", edge.end]
  : "your documents");

export function renderExpansion(state) {
  const { query, min_plausibility } = state;
  const language = renderLanguageChoice(state);
  if (!query) return renderPanel("expansion", createHint("Give a search query to see the terms that could stand in for its words."));
  const useExpansion = (format) => useQuery("expand", { query, language, min_plausibility, format });
  renderPanel("expansion", renderResult(useExpansion("json"), (terms) => [
    createElement("div", {}, terms.length
      ? [
        createTable({ Term: "", Boost: "number", Because: "" },
          terms.map(({ term, boost, edge }) => [term, formatNumber(boost), describeOrigin(edge)])),
        createHint("A typed word has a boost of 1."),
      ]
      : createElement("p", {}, "The graph has nothing to add.")),
    createElement("div", {}, Object.entries(FORMAT_LABELS).map(([format, label]) => [
      createElement("h3", {}, label),
      renderResult(useExpansion(format), (data) => createSnippet(format === "lucene" ? data : JSON.stringify(data), label)),
    ])),
  ]));
}
