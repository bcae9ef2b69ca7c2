// The search box with autocompletion, following the ARIA combobox pattern.

import { buildApiUrl, fetchJson } from "./api.js";
import { createTermLabel, formatCount } from "./components.js";
import { createElement, getElement } from "./dom.js";
import { buildPageUrl, getState, getTermChanges, navigateToUrl } from "./router.js";

const form = getElement("search");
const input = form.elements.term;
const listbox = getElement("suggestions");
let requestController = new AbortController();

function renderSuggestions(suggestions) {
  listbox.replaceChildren(...suggestions.map((concept, index) =>
    createElement("li", { id: `suggestion-${index}`, role: "option", "data-key": concept.key },
      createElement("span", {}, createTermLabel(concept)), " ", createElement("small", {}, formatCount(concept.edges, "edge")))));
  listbox.hidden = !suggestions.length;
  input.ariaExpanded = String(!listbox.hidden);
  selectOption(null);
}

const getSelectedOption = () => listbox.querySelector("[aria-selected=true]");

function selectOption(selected) {
  for (const option of listbox.children) option.ariaSelected = String(option === selected);
  if (selected) input.setAttribute("aria-activedescendant", selected.id);
  else input.removeAttribute("aria-activedescendant");
}

function closeSuggestions() {
  requestController.abort();
  renderSuggestions([]);
}

async function fetchSuggestions() {
  if (!input.value.trim()) return closeSuggestions();
  selectOption(null);
  requestController.abort();
  const { signal } = (requestController = new AbortController());
  const { data = [] } = await fetchJson(buildApiUrl("explorer/suggestions", { text: input.value }), signal);
  if (!signal.aborted) renderSuggestions(data);
}

function openTerm(term) {
  closeSuggestions();
  input.value = term;
  navigateToUrl(buildPageUrl({ ...getTermChanges(term), view: getState().view === "review" && "review" }));
  getElement("title").focus(); // this also dismisses an on-screen keyboard
}

function handleKeyDown(event) {
  if (event.isComposing) return;
  if (event.key === "Escape") {
    if (!listbox.hidden) event.stopPropagation(); // an open explanation stays open
    closeSuggestions();
  }
  if (event.key !== "ArrowDown" && event.key !== "ArrowUp") return;
  event.preventDefault();
  const selected = getSelectedOption();
  if (listbox.hidden) fetchSuggestions();
  else if (event.key === "ArrowDown") selectOption(selected ? selected.nextElementSibling : listbox.firstElementChild);
  else selectOption(selected ? selected.previousElementSibling : listbox.lastElementChild);
}

export function setUpSearch() {
  input.addEventListener("input", fetchSuggestions);
  input.addEventListener("keydown", handleKeyDown);
  input.addEventListener("blur", closeSuggestions);
  // Keep the focus in the input; its blur handler would close the listbox before the click event.
  listbox.addEventListener("mousedown", (event) => event.preventDefault());
  listbox.addEventListener("click", ({ target }) => {
    const option = target.closest("li");
    if (option) openTerm(option.dataset.key);
  });
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    openTerm(getSelectedOption()?.dataset.key ?? input.value);
  });
  addEventListener("popstate", closeSuggestions);
}
