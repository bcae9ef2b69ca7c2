// The derivation of a neighbour's weight and, on request, the model's features for its edges.

import { useQuery } from "./api.js";
import {
  createBadge, createHint, createTermLabel, formatNumber, renderEvidence, renderMessage, renderPlausibility, renderResult,
  renderTriple,
} from "./components.js";
import { createElement, createLink, getElement, renderPanel } from "./dom.js";
import { buildPageUrl, getState, navigateToUrl } from "./router.js";

const CLOSED_STATE = { why: "", model: "" };
const FOCUS_MARGIN_PX = 8;

function renderContribution(edge, contribution) {
  const { plausibility } = edge.scores;
  return createElement("li", {},
    createElement("p", {},
      renderTriple(edge),
      edge.state !== "scored" && [" ", createBadge(edge.state)],
      plausibility !== undefined && createElement("small", {}, " plausibility ", renderPlausibility(plausibility))),
    renderEvidence(edge),
    createElement("p", {}, renderMessage(contribution)));
}

function describeSourceWeight({ edges, source_weight }) {
  const sum = edges.map((edge) => formatNumber(edge.source_weight)).join(" + ");
  return edges.length > 1
    ? `The source ranking adds up the weights that these edges came with: ${sum} = ${formatNumber(source_weight)}.`
    : `The source ranking has the weight that this edge came with: ${formatNumber(source_weight)}.`;
}

const createChips = (entries) => createElement("p", { class: "chips" }, entries.map(([name, value]) =>
  createElement("span", { class: "chip", "--share": `${100 * value}%` }, name, createElement("small", {}, formatNumber(value)))));

function renderFeatures(edges) {
  const hasField = (field) => edges.some((edge) => Object.keys(edge[field]).length);
  return [
    edges.map((edge) => [
      createElement("p", {}, createElement("q", {}, edge.sentence ?? `${edge.start} ${edge.relation} ${edge.end}`), " ", edge.reason),
      createChips([...edge.words.map(({ word, probability }) => [word, probability]), ...Object.entries(edge.factors)]),
    ]),
    hasField("words") && createHint("Under each word is its probability, given all the others."),
    hasField("factors") && createHint(
      "Each “from” is the probability that the statement is true, judged on that evidence alone. ",
      "The cosine says how alike the two terms are: 1 is the same."),
  ];
}

function renderModelSection(state, { term, neighbour, edges }) {
  if (!edges.some((edge) => Object.keys(edge.scores).length)) return null;
  if (!state.model) return createElement("p", {}, createLink({ model: "1" }, { class: "button" }, "Ask the model for its evidence"));
  const result = useQuery("explain", { one: term.key, other: neighbour.key });
  return [
    createElement("h4", {}, "The model's evidence"),
    renderResult(result, renderFeatures, "Asking the model. The first time, it takes some seconds to load…"),
  ];
}

export function renderExplanation(state, centre) {
  if (!state.why) return renderPanel("why");
  const parameters = { term: centre.key, neighbour: state.why, min_plausibility: state.min_plausibility };
  const result = useQuery("explorer/weight", parameters, { live: true });
  const { neighbour, weight } = result.data ?? {};
  const title = !neighbour ? "Why this weight"
    : ["Why ", createTermLabel(neighbour), weight === null ? " is not in the new ranking" : ` weighs ${formatNumber(weight)}`];
  renderPanel("why",
    createElement("div", { class: "title" },
      createElement("h3", {}, title),
      createLink(CLOSED_STATE, { class: "button" }, "Close")),
    renderResult(result, (explanation) => [
      createElement("ul", { class: "edges" },
        explanation.edges.map((edge, index) => renderContribution(edge, explanation.parts[index]))),
      createElement("div", { class: "steps" }, explanation.steps.map((step) => createElement("p", {}, renderMessage(step)))),
      createHint(describeSourceWeight(explanation)),
      renderModelSection(state, explanation),
    ]));
}

function closeExplanation() {
  if (getState().why) navigateToUrl(buildPageUrl(CLOSED_STATE));
}

/** Returns by how many pixels the explanation covers the element with the keyboard focus. */
function measureFocusOverlap() {
  const focused = document.querySelector(":focus-visible:not(.target, #why *)");
  if (!focused) return 0;
  const [box, panel] = [focused, getElement("why")].map((element) => element.getBoundingClientRect());
  return box.right > panel.left && box.left < panel.right && box.top < panel.bottom ? Math.max(0, box.bottom - panel.top) : 0;
}

/** Scrolls the focused element above the explanation or, if the page cannot scroll that far, closes it. */
function revealFocus() {
  const overlap = measureFocusOverlap();
  if (overlap) scrollBy(0, overlap + FOCUS_MARGIN_PX);
  if (measureFocusOverlap()) closeExplanation();
}

export function setUpExplanation() {
  addEventListener("keydown", ({ key, isComposing }) => key === "Escape" && !isComposing && closeExplanation());
  addEventListener("focusin", () => requestAnimationFrame(revealFocus)); // after the browser has scrolled to it
  new ResizeObserver(() => requestAnimationFrame(revealFocus)).observe(getElement("why"));
}
