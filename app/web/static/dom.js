// DOM construction. All text from the graph enters the page here, as text nodes and never as HTML.

import { buildPageUrl } from "./router.js";

export const getElement = (id) => document.getElementById(id);

const flattenChildren = (children) => children.flat(Infinity).filter(Boolean);

function populateElement(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("--")) element.style.setProperty(name, value);
    else if (value || value === 0) element.setAttribute(name, value);
  }
  element.append(...flattenChildren(children));
  return element;
}

/** Creates an element. An attribute `--x` sets that CSS variable. `children` may nest; falsy ones are dropped. */
export const createElement = (tag, attributes = {}, ...children) =>
  populateElement(document.createElement(tag), attributes, children);

export const createSvgElement = (tag, attributes = {}, ...children) =>
  populateElement(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

/** Creates a link to the current state with `changes` applied. */
export const createLink = (changes, attributes, ...children) =>
  createElement("a", { href: buildPageUrl(changes), ...attributes }, children);

/** Replaces only the parts of `node` that differ from `newNode`, which preserves clicks and selections. */
function patchNode(node, newNode) {
  if (node.isEqualNode(newNode)) return;
  const children = [...newNode.childNodes];
  if (!node.cloneNode().isEqualNode(newNode.cloneNode())) node.replaceWith(newNode);
  else if (node.childNodes.length !== children.length) node.replaceChildren(...children);
  else children.forEach((child, index) => patchNode(node.childNodes[index], child));
}

const getControlKey = (control) => control.dataset.id ?? control.textContent;

/** Sets the content of the panel `id` to `children`, and restores the focus if its control was replaced. */
export function renderPanel(id, ...children) {
  const [panel, focused] = [getElement(id), document.activeElement];
  patchNode(panel, populateElement(panel.cloneNode(), {}, children));
  if (focused.isConnected) return;
  const controls = [...panel.querySelectorAll("a, button, input, select")];
  controls.find((control) => getControlKey(control) === getControlKey(focused))?.focus({ preventScroll: true });
}
