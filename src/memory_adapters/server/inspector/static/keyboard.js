// Shortcuts. Everything can also be reached with Tab and Enter.

import { go, here } from "./address.js";

const STEPS = new Map([
  ["ArrowDown", 1],
  ["j", 1],
  ["ArrowUp", -1],
  ["k", -1],
]);
const VIEWS = new Map([
  ["/", "search"],
  ["a", "recall"],
]);

/** Among the rows of whichever column has the focus. */
function moveFocus(step) {
  const column =
    document.activeElement.closest(".sidebar, .panel") ?? document.querySelector("main");
  const rows = [...column.querySelectorAll(".row")];
  rows[Math.max(rows.indexOf(document.activeElement) + step, 0)]?.focus();
}

export function onKey(event, workspace) {
  if (event.ctrlKey || event.metaKey || event.altKey || document.querySelector("dialog")) return;
  const { key, target } = event;
  const isTyping =
    target.matches("input, textarea") && !(target.type === "search" && key === "ArrowDown");
  if (key === "Escape") {
    workspace.showMenu(false);
    if (here().memory) go({ memory: null });
    return;
  }
  if (isTyping || (key.startsWith("Arrow") && target.matches(".text, .block, .panel"))) return;
  if (STEPS.has(key)) {
    moveFocus(STEPS.get(key));
  } else if (VIEWS.has(key)) {
    go({ view: VIEWS.get(key), memory: null });
    workspace.navigate();
    document.querySelector("#query, #messages").focus();
  } else if (key === "n") {
    workspace.showMenu(true);
  } else {
    return;
  }
  event.preventDefault();
}
