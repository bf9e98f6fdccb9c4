// Puts the sidebar, the open view and the open memory together, and keeps them in step.

import { go, here, keyOf, linkTo, nameOf } from "./address.js";
import { authorityView } from "./authority.js";
import { cardsOf } from "./cards.js";
import { forget } from "./changes.js";
import { chatsView, conversationsView, threadsView } from "./conversations.js";
import { factsView, graphView } from "./derived.js";
import { detailPanel } from "./detail.js";
import { h, show } from "./dom.js";
import { holdingsOf, kindsIn } from "./holdings.js";
import { itemsView } from "./items.js";
import { memoriesView } from "./memories.js";
import { button, tag } from "./parts.js";
import { recallView } from "./recall.js";
import { searchView } from "./search.js";
import { sidebar } from "./sidebar.js";

/**
 * A view gives its `element`. If it also gives `follow(change)`, it is kept with what was typed
 * into it, and that is called whenever it is shown or something changes. A view that `needs` a
 * kind of thing has a tab only where there is any.
 */
const VIEWS = new Map([
  ["recall", { title: "What an agent gets", draw: recallView }],
  ["memories", { title: "Memories", draw: memoriesView }],
  ["conversations", { title: "Conversations", draw: conversationsView }],
  ["facts", { title: "Facts", draw: factsView }],
  ["search", { title: "Search", draw: searchView }],
  ["authority", { title: "Authority", draw: authorityView }],
  ["graph", { title: "Graph", draw: graphView, needs: "derived" }],
  ["chats", { title: "Chat histories", draw: chatsView, needs: "chats" }],
  ["threads", { title: "Threads", draw: threadsView, needs: "threads" }],
  ["items", { title: "Store items", draw: itemsView, needs: "items" }],
]);

export function workspace({ entries, read_only, max_tokens }) {
  const byKey = new Map(entries.map((entry) => [keyOf(entry.namespace), entry]));
  const kept = new Map();
  const spaces = sidebar(entries);
  const [heading, about, body] = [h("h1", { dir: "auto" }), h("div.meta"), h("div.view")];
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
  let view, question;

  function entryOf(namespace) {
    if (!byKey.has(keyOf(namespace))) byKey.set(keyOf(namespace), { namespace });
    return byKey.get(keyOf(namespace));
  }

  function viewOf(name) {
    const key = keyOf([name, shown.namespace]);
    const onAsked = (asked) => (question = asked);
    const { draw } = VIEWS.get(name) ?? VIEWS.get("memories");
    const own =
      kept.get(key) ?? draw(entryOf(shown.namespace), { entries, max_tokens, onAsked, replay });
    if (own.follow) kept.set(key, own);
    return own;
  }

  function replay(conversation, moment) {
    viewOf("recall").fill(conversation, moment);
    go({ view: "recall", memory: null });
  }

  function showMenu(isOpen) {
    element.classList.toggle("has-menu", isOpen);
    menu.ariaExpanded = isOpen;
    if (isOpen) document.getElementById("finder").focus();
    else if (spaces.element.contains(document.activeElement)) main.focus();
  }

  async function recount(namespace) {
    // The view shows the same failure, with room to explain it.
    const [held] = await holdingsOf([namespace]).catch(() => []);
    if (!held) return;
    Object.assign(entryOf(namespace), held);
    if (keyOf(namespace) !== keyOf(shown.namespace)) return;
    drawHeading();
    spaces.mark(namespace, held);
  }

  function drawHeading() {
    const entry = entryOf(shown.namespace);
    const { namespace, owner, task, role } = entry;
    const kinds = kindsIn(entry).map(({ text }) => text);
    show(heading, nameOf(namespace));
    show(
      about,
      owner && h("span.total", {}, kinds.join(" · ") || "0 memories"),
      owner && keyOf(owner) !== keyOf(namespace) && tag(`alias of ${nameOf(owner)}`, "warning"),
      task && [tag(`task: ${task}`), tag(`role: ${role}`)],
      read_only && tag("read-only key", "warning"),
    );
    for (const tab of tabs) {
      const { view } = tab.dataset;
      const { needs } = VIEWS.get(view);
      tab.href = linkTo({ view, memory: null });
      tab.ariaCurrent = view === shown.view ? "page" : null;
      tab.hidden = Boolean(needs) && !entry[needs] && view !== shown.view;
    }
  }

  function drawView() {
    view = viewOf(shown.view);
    show(body, view.element).scrollTop = 0;
    view.follow?.();
  }

  function firstRowInSight() {
    const { top } = body.getBoundingClientRect();
    return [...body.querySelectorAll(".row")].find((row) => row.getBoundingClientRect().top >= top);
  }

  function drawPanel(before) {
    const { memory } = shown;
    const hadFocus = panel.contains(document.activeElement);
    element.classList.toggle("has-panel", Boolean(memory));
    show(panel, memory && detailPanel(memory, question));
    for (const row of body.querySelectorAll(".card[data-id]"))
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
    if (hasMoved) {
      spaces.mark(shown.namespace);
      recount(shown.namespace);
    }
    if (hasMoved || shown.view !== before.view || shown.open !== before.open) {
      drawHeading();
      drawView();
    }
    if (JSON.stringify(shown.memory) !== JSON.stringify(before.memory)) drawPanel(before.memory);
    showMenu(false);
  }

  function follow(change) {
    const isGone = ["erased", "forgotten"].includes(change.kind);
    if (view.follow) view.follow(change);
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
