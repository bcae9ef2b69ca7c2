// Components and formatters that several panels share.

import { createElement, createLink } from "./dom.js";
import { getTermChanges } from "./router.js";

export const DEFAULT_ROW_COUNT = 15;
const MAX_ROW_COUNT = 960;
const NUMBER_FORMAT = new Intl.NumberFormat("en", { maximumSignificantDigits: 3, useGrouping: false });
const LANGUAGE_NAMES = new Intl.DisplayNames("en", { type: "language" });

/** Formats `number` with three significant digits, as the server does in its explanations. */
export const formatNumber = (number) => NUMBER_FORMAT.format(number);

export const formatCount = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

/** Capitalizes the server message `text`, and marks up its backquoted code and its exponents. */
export function renderMessage(text) {
  const sentence = text.replace(/^\p{Ll}(?=[\p{Ll} ])/u, (letter) => letter.toUpperCase());
  return sentence.split(/(`[^`]+`|(?<=\d)\^[\d.]+(?= =))/).map((segment, index) => {
    if (index % 2 === 0) return segment;
    return segment[0] === "`" ? createElement("code", {}, segment.slice(1, -1)) : createElement("sup", {}, segment.slice(1));
  });
}

export const createHint = (...children) => createElement("p", { class: "hint" }, children);

export const createLoadingIndicator = (text = "Loading…") => createElement("p", { class: "loading" }, text);

/** Returns `renderData(data)`, the error message, or a loading indicator with `loadingText`. */
export function renderResult({ data, error }, renderData, loadingText = undefined) {
  if (error) return createElement("p", { class: "error", role: "alert" }, renderMessage(error));
  return data === undefined ? createLoadingIndicator(loadingText) : renderData(data);
}

export function getLanguageName(code) {
  try {
    return LANGUAGE_NAMES.of(code);
  } catch {
    return code; // a graph may contain codes that are not valid BCP 47 tags
  }
}

/** Creates the label of a term, with its language code unless that is English. */
export const createTermLabel = ({ term, language }) => [
  createElement("bdi", {}, term),
  language !== "en" && [" ", createElement("small", { class: "language", title: getLanguageName(language) }, language)],
];

export const createTermLink = (concept, attributes = {}) =>
  createLink(getTermChanges(concept.key), { class: "term", ...attributes }, createTermLabel(concept));

export const renderTriple = ({ start, relation, end }) =>
  createElement("span", { class: "statement" },
    createTermLink(start), " ", createElement("span", { class: "relation" }, relation), " ", createTermLink(end));

/** Renders the excerpt of the source text that comes closest to stating an edge, if it has one. */
export const renderEvidence = ({ evidence }) => evidence && createHint("The text: ", createElement("q", {}, evidence));

export const createBadge = (state, title = "", text = state) =>
  createElement("span", { class: "badge", "data-state": state, title }, text);

export const getRowCount = ({ rows }) => Math.min(Math.max(parseInt(rows) || 0, DEFAULT_ROW_COUNT), MAX_ROW_COUNT);

/** Renders the end of a truncated list: a link that doubles its length or, at the limit, the `command` that has the rest. */
export function renderMoreLink(state, command) {
  const rowCount = getRowCount(state);
  return rowCount < MAX_ROW_COUNT
    ? createElement("p", {}, createLink({ rows: 2 * rowCount }, { class: "button" }, "Show more"))
    : createHint(renderMessage(`There are more. \`${command}\` lists them all.`));
}

export function renderPlausibility(value) {
  if (value === null || value === undefined) return createElement("span", { class: "plausibility" }, "–");
  return createElement("span", { class: value < 0.5 ? "plausibility low" : "plausibility" }, value.toFixed(2));
}

/** Creates a table of `rows`. `columns` maps each header to the CSS class of its cells. */
export function createTable(columns, rows) {
  const classNames = Object.values(columns);
  const createRow = (tag, cells) =>
    createElement("tr", {}, cells.map((cell, index) => createElement(tag, { class: classNames[index] }, cell)));
  return createElement("table", {},
    createElement("thead", {}, createRow("th", Object.keys(columns))),
    createElement("tbody", {}, rows.map((cells) => createRow("td", cells))));
}
