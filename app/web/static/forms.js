// Binding between the form fields and the state keys of the same names.

import { getElement } from "./dom.js";
import { buildPageUrl, getState, navigateToUrl } from "./router.js";

const RESULT_IDS = { "path-ends": "found-paths", playground: "expansion", "review-filters": "doubted" };

const filterForm = getElement("filter");
const { min_plausibility: slider, same_language: sameLanguage } = filterForm.elements;
let filledValues = {};

function updateSliderLabel(value) {
  filterForm.querySelector("output").value = Number(value) ? value : "off";
}

/** Copies `state` into the fields. A text field whose key has not changed keeps what the user has typed. */
export function fillForms(state) {
  const values = { ...state, from: state.from || state.term };
  for (const field of document.querySelectorAll("form input:not([type])")) {
    if (values[field.name] !== filledValues[field.name]) field.value = values[field.name];
  }
  filledValues = values;
  slider.value = state.min_plausibility || 0;
  updateSliderLabel(state.min_plausibility);
  sameLanguage.checked = Boolean(state.same_language);
}

function handleSubmit(event) {
  event.preventDefault();
  const form = event.target;
  const changes = Object.fromEntries(new FormData(form));
  if (form.id === "review-filters" && !getState().term) changes.whole_graph = "1";
  navigateToUrl(buildPageUrl({ ...changes, rows: "" }));
  getElement(RESULT_IDS[form.id]).focus({ preventScroll: true });
  // On a narrow screen, scroll the form to the top so that the pending result will be visible.
  if (matchMedia("(max-width: 45rem)").matches) form.scrollIntoView();
}

export function setUpForms() {
  for (const formId of Object.keys(RESULT_IDS)) getElement(formId).addEventListener("submit", handleSubmit);
  slider.addEventListener("input", () => updateSliderLabel(slider.value));
  filterForm.addEventListener("change", ({ target }) => {
    const changes = target.name === "language"
      ? { language: target.value }
      : { min_plausibility: slider.valueAsNumber, same_language: sameLanguage.checked };
    navigateToUrl(buildPageUrl(changes), { replace: true });
  });
}
