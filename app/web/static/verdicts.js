// The verdicts that the user has collected. They stay in the browser until a downloaded sheet is applied.

import { SERVER_UNREACHABLE_MESSAGE } from "./api.js";
import { createSnippet, showNotice } from "./clipboard.js";
import { createHint, formatCount } from "./components.js";
import { createElement, getElement, renderPanel } from "./dom.js";

const STORAGE_KEY = "lm4kg-verdicts";
const SHEET_NAME = "verdicts.csv";
const ACTIONS = { accept: "Accept", reject: "Reject", reverse: "Reverse" };

/** Returns the pairs of an edge and its verdict, by the edge's id. */
export const readVerdicts = () => JSON.parse(localStorage.getItem(STORAGE_KEY) ?? "{}");

function saveVerdict(edge, verdict) {
  const verdicts = readVerdicts();
  if (verdict) verdicts[edge.id] = [edge, verdict];
  else delete verdicts[edge.id];
  localStorage.setItem(STORAGE_KEY, JSON.stringify(verdicts));
}

/** Creates the controls that set the verdict on `edge`, whose present one is in `verdicts`. */
export function createVerdictControls(edge, isReversible, verdicts) {
  const verdict = verdicts[edge.id]?.[1] ?? "";
  const label = `Verdict on ${edge.start} ${edge.relation} ${edge.end}`;
  return createElement("div", { class: "verdict", role: "group", "aria-label": label, "data-edge": JSON.stringify(edge) },
    Object.entries(ACTIONS).map(([action, text]) => createElement("button", {
      type: "button", value: action, "aria-pressed": String(action === verdict), "data-id": `${action} ${edge.id}`,
      disabled: action === "reverse" && !isReversible,
    }, text)),
    createElement("input", {
      list: "relations", placeholder: "Other relation", "aria-label": "Other relation", autocapitalize: "none",
      value: !Object.hasOwn(ACTIONS, verdict) && verdict, "data-id": `relation ${edge.id}`,
    }));
}

export function renderSheet(verdicts) {
  const count = Object.keys(verdicts).length;
  renderPanel("sheet", count > 0 && [
    createElement("p", { class: "scopes" },
      createElement("strong", {}, formatCount(count, "verdict")),
      createElement("button", { type: "button", name: "download" }, "Download the sheet"),
      createElement("button", { type: "button", name: "clear" }, "Clear")),
    createHint("The graph changes only when you apply the sheet:"),
    createSnippet(`lm4kg review apply ${SHEET_NAME}`, "the command that applies the sheet"),
  ]);
}

async function downloadSheet() {
  const body = JSON.stringify(Object.values(readVerdicts()));
  const response = await fetch("explorer/sheet", { method: "POST", headers: { "Content-Type": "application/json" }, body }).catch(() => null);
  if (!response?.ok) return showNotice(response ? `The server failed (${response.status}); see its log.` : SERVER_UNREACHABLE_MESSAGE);
  createElement("a", { href: URL.createObjectURL(await response.blob()), download: SHEET_NAME }).click();
}

/** Handles the verdict controls, and calls `render` after each change, also one in another tab. */
export function setUpVerdicts(render) {
  const setVerdict = (control, verdict) => saveVerdict(JSON.parse(control.parentElement.dataset.edge), verdict);
  getElement("review").addEventListener("click", ({ target }) => {
    if (target.name === "download") return downloadSheet();
    if (target.name === "clear" && confirm("Discard the collected verdicts?")) localStorage.removeItem(STORAGE_KEY);
    else if (target.matches(".verdict button")) setVerdict(target, target.ariaPressed === "true" ? "" : target.value);
    else return;
    render();
  });
  getElement("review").addEventListener("input", ({ target }) => {
    if (!target.matches(".verdict input")) return;
    setVerdict(target, target.value.trim());
    // The next render keeps this field, and its caret, only if its attributes are up to date.
    if (target.value.trim()) target.setAttribute("value", target.value.trim());
    else target.removeAttribute("value");
    render();
  });
  addEventListener("storage", render);
}
