// The paths view: the best paths between two terms or texts.

import { useQuery } from "./api.js";
import { createHint, createTermLink, renderPlausibility, renderResult } from "./components.js";
import { createElement, renderPanel } from "./dom.js";
import { renderLanguageChoice, replaceLanguageHint } from "./languages.js";

const createConcept = (term, language) =>
  ({ term, language, key: language === "en" ? term : `/c/${language}/${term.replaceAll("/", "%2F")}` });

function renderStep(edge, previousTerm) {
  const isForward = edge.start === previousTerm;
  return createElement("span", { class: "step" },
    createElement("span", { class: "relation" }, isForward ? `${edge.relation} →` : `← ${edge.relation}`),
    " ", renderPlausibility(edge.plausibility));
}

const renderPath = ({ terms, edges, text }, language) => createElement("li", {},
  createElement("p", { class: "chain" }, terms.map((term, index) =>
    [index > 0 && renderStep(edges[index - 1], terms[index - 1]), createTermLink(createConcept(term, language))])),
  createHint(text));

export function renderPaths(state) {
  const { from, to, min_plausibility } = state;
  const language = renderLanguageChoice(state, from, to); // a path stays within one language
  if (!from || !to) return renderPanel("found-paths", createHint("Give two terms, or two sentences, to see what joins them."));
  const [result, languageLink] = replaceLanguageHint(useQuery("paths", { start: from, end: to, language, min_plausibility }));
  renderPanel("found-paths", renderResult(result, (paths) => (paths.length
    ? [
      createElement("ol", {}, paths.map((path) => renderPath(path, language))),
      createHint("The best path comes first. Under each relation is its plausibility.",
        !min_plausibility && " With the filter off, edges that the model finds implausible are still left out."),
    ]
    : createElement("p", {}, "No short path of plausible edges joins the two."))), languageLink);
}
