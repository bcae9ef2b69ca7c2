// A radial diagram of a term and its neighbours, clockwise in the order of the new ranking.

import { useQuery } from "./api.js";
import { DEFAULT_ROW_COUNT, createHint, createTermLink, formatNumber, renderResult } from "./components.js";
import { createElement, createSvgElement, renderPanel } from "./dom.js";
import { buildPageUrl } from "./router.js";

const MIN_STROKE_WIDTH = 1.5;
const MAX_STROKE_WIDTH = 11;
const CENTRE = { x: 50, y: 50 };

/** Returns `count` positions in percent of the diagram. Rows are evenly spaced, so labels cannot overlap. */
function computePositions(count) {
  const rightCount = Math.ceil(count / 2);
  return Array.from({ length: count }, (_, index) => {
    const side = index < rightCount ? 1 : -1;
    const [row, rowCount] = side > 0 ? [index, rightCount] : [count - 1 - index, count - rightCount];
    const height = (2 * row + 1) / rowCount - 1; // between -1 and 1
    return { x: 50 + side * 50 * Math.sqrt(1 - height ** 2), y: 50 + 50 * height, side };
  });
}

const createLine = (from, to, attributes) => createSvgElement("line", {
  x1: `${from.x}%`, y1: `${from.y}%`, x2: `${to.x}%`, y2: `${to.y}%`, ...attributes,
});

function createSpoke(state, neighbour, position, maxWeight) {
  const className = neighbour.pinned ? "pinned" : neighbour.scored ? "scored" : "unscored";
  const strokeWidth = MIN_STROKE_WIDTH + ((MAX_STROKE_WIDTH - MIN_STROKE_WIDTH) * neighbour.weight) / maxWeight;
  return createSvgElement("a", {
    href: buildPageUrl({ why: neighbour.key, model: "" }), tabindex: -1,
    class: `spoke ${className}${state.why === neighbour.key ? " selected" : ""}`,
  },
  createSvgElement("title", {}, `${neighbour.term}: ${formatNumber(neighbour.weight)}`),
  createLine(CENTRE, position, { class: "reach" }),
  createLine(CENTRE, position, { "stroke-width": strokeWidth }));
}

const createNode = (concept, { x, y }, className) =>
  createTermLink(concept, { class: `node ${className}`, tabindex: -1, "--x": `${x}%`, "--y": `${y}%` });

function createDiagram(state, centre, neighbours) {
  const positions = computePositions(neighbours.length);
  // Sorting by key keeps the URL, and so the cached result, when only the ranking changes.
  const sorted = neighbours.toSorted((a, b) => (a.key < b.key ? -1 : 1));
  const { data: links = [] } = neighbours.length < 2 ? {} : useQuery("explorer/links", {
    term: sorted.map(({ term }) => term),
    language: sorted.map(({ language }) => language),
    min_plausibility: state.min_plausibility,
  }, { live: true });
  const getPosition = (sortedIndex) => positions[neighbours.indexOf(sorted[sortedIndex])];
  // The ranking table gives keyboard and screen reader users the same information.
  return createElement("div", { class: "ring", "aria-hidden": "true" },
    createSvgElement("svg", {},
      createSvgElement("g", {}, links.map(([from, to]) => createLine(getPosition(from), getPosition(to), { class: "link" }))),
      neighbours.map((neighbour, index) => createSpoke(state, neighbour, positions[index], neighbours[0].weight || 1))),
    neighbours.map((neighbour, index) => createNode(neighbour, positions[index], positions[index].side > 0 ? "right" : "left")),
    createNode(centre, CENTRE, "centre"));
}

export function renderNeighbourhood(state, centre, ranking) {
  renderPanel("drawing", createElement("h3", {}, "Neighbourhood"), renderResult(ranking, (neighbours) => [
    createDiagram(state, centre, neighbours.slice(0, DEFAULT_ROW_COUNT)),
    createHint(
      "Thickness follows the new ranking, clockwise from the top. ",
      neighbours.some(({ scored, pinned }) => !scored && !pinned) && "A dashed line has no score. ",
      "Faint lines join neighbours to each other. Choose a name to open it, or a line to see why."),
  ]));
}
