// The entry point. All panels are rendered from the URL and the query cache whenever either changes.

import { cacheEvents, invalidateQueries, pollQueries, trackQueries, useQuery } from "./api.js";
import { setUpCopyButtons } from "./clipboard.js";
import { createHint, createTermLabel } from "./components.js";
import { createElement, getElement, renderPanel } from "./dom.js";
import { renderExpansion } from "./expansion.js";
import { renderExplanation, setUpExplanation } from "./explanation.js";
import { fillForms, setUpForms } from "./forms.js";
import { getView, renderLayout } from "./layout.js";
import { renderNeighbourhood } from "./neighbourhood.js";
import { renderPaths } from "./paths.js";
import { renderRankings, useRanking } from "./rankings.js";
import { renderReview } from "./review.js";
import { getState, interceptLinks } from "./router.js";
import { setUpSearch } from "./search.js";
import { renderStartPage, renderUnresolvedTerm } from "./start.js";
import { renderEdgeStates } from "./states.js";
import { setUpVerdicts } from "./verdicts.js";

const VIEW_TITLES = { paths: "Paths between two terms", review: "The least plausible edges", expand: "Query expansion" };
const TERM_PANEL_IDS = ["drawing", "why", "after", "before", "states"];

/** Returns the concept for `state.term`. While it is loading or unknown, renders the start panel. */
function resolveTerm(state) {
  const result = useQuery("explorer/concept", { term: state.term }, { live: true });
  if (!result.data) renderUnresolvedTerm(state.term, result);
  return result.data;
}

function renderNeighboursView(state, centre) {
  const ranking = useRanking(state, centre);
  renderRankings(state, centre, ranking);
  renderNeighbourhood(state, centre, ranking);
  renderExplanation(state, centre);
  const summary = renderEdgeStates(centre);
  renderPanel("title",
    createElement("h2", {}, createTermLabel(centre)),
    createHint([...centre.remarks, summary].filter(Boolean).join(". ")));
}

function renderPage() {
  const state = getState();
  const view = getView(state);
  const usesTerm = Boolean(state.term) && (view === "" || view === "review");
  const centre = usesTerm && resolveTerm(state);
  const visibleId = view || (centre && "neighbours");
  for (const id of ["neighbours", ...Object.keys(VIEW_TITLES)]) getElement(id).hidden = id !== visibleId;
  getElement("filter").hidden = !visibleId || view === "review";
  getElement("language-filter").hidden = view !== "";
  getElement("language-choice").hidden = view === "";
  renderLayout(state);

  if (!view && !state.term) renderStartPage();
  else if (centre || !usesTerm) renderPanel("start");

  const title = VIEW_TITLES[view] ?? (centre?.term || state.term || "Explore the graph");
  document.title = `${title} · lm4kg`;
  if (visibleId === "neighbours") return renderNeighboursView(state, centre);
  renderPanel("title", createElement("h2", {}, title));
  TERM_PANEL_IDS.forEach((id) => renderPanel(id));
  if (view === "paths") renderPaths(state);
  if (view === "review") renderReview(state, centre);
  if (view === "expand") renderExpansion(state);
}

/** Focuses the element that the change from `previous` to `state` opened. */
function moveFocus(previous, state) {
  const emptyField = document.querySelector("main section:not([hidden]) input:required:placeholder-shown");
  if (state.why && state.why !== previous.why) {
    getElement("why").focus({ preventScroll: true });
  } else if (state.view !== previous.view && emptyField) {
    emptyField.focus();
  } else if (state.term !== previous.term) {
    getElement("title").focus({ preventScroll: true });
    scrollTo(0, 0);
  } else if (previous.why && !state.why) {
    // The focus returns to the weight, unless the user has moved it out of the explanation.
    if (document.activeElement.matches("body, #why")) document.querySelector(`[data-id="weight of ${CSS.escape(previous.why)}"]`)?.focus();
  } else if (state.model !== previous.model) {
    getElement("why").focus({ preventScroll: true });
  }
}

const refreshPage = () => trackQueries(renderPage);
let renderedState = getState();

function handleNavigation() {
  const [previous, state] = [renderedState, getState()];
  renderedState = state;
  // Repeating a request, such as pressing the same button again, asks for the present answer.
  if (JSON.stringify(state) === JSON.stringify(previous)) invalidateQueries();
  fillForms(state);
  refreshPage();
  moveFocus(previous, state);
}

interceptLinks();
setUpCopyButtons();
setUpSearch();
setUpForms();
setUpExplanation();
setUpVerdicts(refreshPage);
addEventListener("popstate", handleNavigation);
cacheEvents.addEventListener("change", refreshPage);
handleNavigation();
if (!location.search) getElement("search").elements.term.focus();
pollQueries();
