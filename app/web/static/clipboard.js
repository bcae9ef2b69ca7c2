// Code snippets with a copy button.

import { createElement, getElement } from "./dom.js";

const NOTICE_DURATION_MS = 2500;
let noticeTimer;

export const createSnippet = (text, name) =>
  createElement("div", { class: "copyable" },
    createElement("code", { tabindex: text.length > 100 && "0" }, text),
    createElement("button", { type: "button", "aria-label": `Copy ${name}`, "data-id": name }, "Copy"));

export function setUpCopyButtons() {
  addEventListener("click", async ({ target }) => {
    if (!target.matches(".copyable button")) return;
    const code = target.previousElementSibling;
    try {
      await navigator.clipboard.writeText(code.textContent);
      showNotice("Copied");
    } catch {
      // The Clipboard API is available only in a secure context: localhost or HTTPS.
      getSelection().selectAllChildren(code);
      showNotice("The text is selected, ready to copy");
    }
  });
}

/** Shows `text` briefly, and announces it to screen readers. */
export function showNotice(text) {
  getElement("notice").textContent = text;
  clearTimeout(noticeTimer);
  noticeTimer = setTimeout(() => getElement("notice").replaceChildren(), NOTICE_DURATION_MS);
}
