// The language of the paths and expansion views.

import { useQuery } from "./api.js";
import { getLanguageName } from "./components.js";
import { createElement, createLink, renderPanel } from "./dom.js";

const LANGUAGE_OPTION = /: try `--language ([^`]+)`/;

const getUriLanguage = (text) => text.match(/^\/c\/([^/]+)\//)?.[1];

/** Renders the choice among the graph's languages, and returns the chosen one. A URI in `texts` overrides it. */
export function renderLanguageChoice(state, ...texts) {
  const { data: codes = [] } = useQuery("explorer/languages");
  const fallback = getUriLanguage(state.term) ?? (codes.includes("en") ? null : codes[0]) ?? "en";
  const language = texts.map(getUriLanguage).find(Boolean) ?? (state.language || fallback);
  const options = [...new Set([...codes, language])].map((code) => [getLanguageName(code), code]).sort();
  // Patching the options of a select resets its choice, so `data-version` makes any change replace all of it.
  const attributes = { name: "language", "data-id": "language", "data-version": [language, ...codes] };
  renderPanel("language-choice", "Language ", createElement("select", attributes,
    options.map(([name, code]) => createElement("option", { value: code, selected: code === language }, name))));
  return language;
}

/** Returns `result` without the command-line option that its error suggests, and a link that has the same effect. */
export function replaceLanguageHint(result) {
  const code = result.error?.match(LANGUAGE_OPTION)?.[1];
  if (!code) return [result, null];
  const link = createLink({ language: code }, { class: "button" }, `Search in ${getLanguageName(code)}`);
  return [{ error: result.error.replace(LANGUAGE_OPTION, "") }, createElement("p", {}, link)];
}
