// Puts the sidebar, the open view and the open memory together, and keeps them in step.

import { go, here, keyOf, linkTo, nameOf } from "./address.js";
import { call } from "./api.js";
import { authorityView } from "./authority.js";
import { cardsOf } from "./cards.js";
import { forget } from "./changes.js";
import { factsView, graphView } from "./derived.js";
import { detailPanel } from "./detail.js";
import { h, show } from "./dom.js";
import { memoriesView } from "./memories.js";
import { button, counted, tag } from "./parts.js";
import { searchView } from "./search.js";
import { sidebar } from "./sidebar.js";

/** A view gives its `element`, and `follow(change)` if it can do better than be drawn afresh. */
const VIEWS = new Map([
  ["memories", { title: "Memories", draw: memoriesView }],
  ["search", { title: "Search", draw: searchView }],
  ["facts", { title: "Facts", draw: factsView }],
  ["graph", { title: "Graph", draw: graphView }],
  ["authority", { title: "Authority", draw: authorityView }],
]);

export function workspace({ entries, read_only }) {
  const byKey = new Map(entries.map((entry) => [keyOf(entry.namespace), entry]));
  const entryOf = (namespace) => byKey.get(keyOf(namespace)) ?? { namespace };
  const spaces = sidebar(entries);
  const [heading, total] = [h("h1", { dir: "auto" }), h("span.total")];
  const [about, body] = [h("div.meta"), h("div.view")];
  const tabs = [...VIEWS].map(([view, { title }]) => h("a", { "data-view": view }, title));
  const panel = h("aside.panel", { "aria-label": "Memory", tabindex: -1 });
  const menu = button("Namespaces", () => showMenu(true), "menu");
  const head = h(
    "header",
    {},
    menu,
    h("div.title", {}, heading, about),
    button("Forget…", () => forget(here().namespace), "risky.writes"),
  );
  const main = h(
    "main",
    { tabindex: -1 },
    head,
    h("nav.tabs", { "aria-label": "Views" }, tabs),
    body,
  );
  const shade = h("div.shade", { onclick: () => showMenu(false) });
  const skip = button("Skip the namespaces", () => main.focus(), "skip");
  const element = h(
    read_only ? "div.workspace.read-only" : "div.workspace",
    {},
    skip,
    spaces.element,
    shade,
    main,
    panel,
  );
  let shown = {};
  let view;

  function showMenu(isOpen) {
    element.classList.toggle("has-menu", isOpen);
    menu.ariaExpanded = isOpen;
    if (isOpen) document.getElementById("finder").focus();
    else if (spaces.element.contains(document.activeElement)) main.focus();
  }

  async function recount(namespace) {
    // The view shows the same failure, with room to explain it.
    const memories = await call("count", { namespace }).catch(() => null);
    if (memories === null) return;
    entryOf(namespace).memories = memories;
    if (keyOf(namespace) !== keyOf(shown.namespace)) return;
    show(total, counted(memories, "memory", "memories"));
    spaces.mark(namespace, memories);
  }

  function drawHeading(namespace) {
    const { task, role } = entryOf(namespace);
    show(heading, nameOf(namespace));
    show(
      about,
      show(total),
      task && [tag(`task: ${task}`), tag(`role: ${role}`)],
      read_only && tag("read-only key", "warning"),
    );
    spaces.mark(namespace);
    recount(namespace);
  }

  function drawView() {
    view = (VIEWS.get(shown.view) ?? VIEWS.get("memories")).draw(entryOf(shown.namespace));
    show(body, view.element).scrollTop = 0;
    for (const tab of tabs) {
      tab.href = linkTo({ view: tab.dataset.view, memory: null });
      tab.ariaCurrent = tab.dataset.view === shown.view ? "page" : null;
    }
  }

  function firstRowInSight() {
    const { top } = body.getBoundingClientRect();
    return [...body.querySelectorAll(".row")].find((row) => row.getBoundingClientRect().top >= top);
  }

  function drawPanel(before) {
    const { memory } = shown;
    const hadFocus = panel.contains(document.activeElement);
    element.classList.toggle("has-panel", Boolean(memory));
    show(panel, memory && detailPanel(memory));
    for (const row of body.querySelectorAll(".card"))
      row.ariaCurrent = row.dataset.id === memory?.id ? "true" : null;
    if (memory) panel.focus();
    else if (before && hadFocus) (cardsOf(before.id, body)[0] ?? firstRowInSight() ?? main).focus();
  }

  function navigate() {
    if (!here().namespace)
      history.replaceState(
        null,
        "",
        linkTo({ namespace: entries[0]?.namespace ?? [], memory: null }),
      );
    const before = shown;
    shown = here();
    const hasMoved = keyOf(shown.namespace) !== keyOf(before.namespace);
    if (hasMoved) drawHeading(shown.namespace);
    if (hasMoved || shown.view !== before.view) drawView();
    if (JSON.stringify(shown.memory) !== JSON.stringify(before.memory)) drawPanel(before.memory);
    showMenu(false);
  }

  function follow(change) {
    const isGone = ["erased", "forgotten"].includes(change.kind);
    if (view.follow && change.kind !== "forgotten") view.follow(change);
    else drawView();
    recount(shown.namespace);
    if (isGone) go({ memory: null });
    else if (change.kind === "edited" && shown.memory?.version)
      go({ memory: { ...shown.memory, version: null } });
    else drawPanel();
  }

  spaces.element.addEventListener("click", (event) => event.target.closest("a") && showMenu(false));
  return { element, navigate, follow, showMenu };
}
