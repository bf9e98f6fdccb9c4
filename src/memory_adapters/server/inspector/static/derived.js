// What is known of the user: standing facts, and a model's facts, summaries and relations.

import { ask } from "./api.js";
import { card } from "./cards.js";
import { h, show } from "./dom.js";
import { feed, feedOf } from "./feed.js";
import { graph } from "./graph.js";
import { choice, empty, load, number } from "./parts.js";

const none = (what) =>
  empty(
    `No ${what} here`,
    h("code", {}, "memory-adapters distill"),
    " has a model of your choice derive them from the memories.",
  );

function derivedView(namespace, draw) {
  const element = h("div");
  load(element, async () => {
    const { items, is_whole } = await ask("derived", { namespace });
    return [
      !is_whole &&
        h(
          "p.note",
          {},
          `From the newest ${number(items.length)} derived items. A search covers all.`,
        ),
      draw(items),
    ];
  });
  return { element };
}

function facts(namespace, items) {
  const list = h("div");
  const kinds = { fact: "Facts", summary: "Summaries", deleted: "Deleted" };
  const readDeleted = (after) =>
    ask("memories", { namespace, derived: true, deleted: true, after });
  const showKind = (kind) => {
    if (kind === "deleted") {
      show(list, feed(readDeleted, card, empty("No derived item is deleted")));
      return;
    }
    const own = items.map((item) => item.memory).filter((memory) => memory.derived.kind === kind);
    show(list, feedOf(own, card, none(kinds[kind].toLowerCase())));
  };
  showKind("fact");
  return [h("div.toolbar", {}, choice("Which items", kinds, showKind)), list];
}

export function factsView({ namespace }) {
  const standing = feed(
    () => ask("standing", { namespace }),
    card,
    h("p.note", {}, "No memory reads like one."),
  );
  const part = (name, title, about, list) =>
    h(`section.${name}`, {}, h("h2", {}, title), h("p.note.about", {}, about), list);
  return {
    element: h(
      "div.results",
      {},
      part(
        "standing",
        "Standing facts",
        "Memories that read like a lasting constraint, preference or rule, the surest first. They may reach an agent even when the message does not mention them.",
        standing,
      ),
      part(
        "derived",
        "Derived by a model",
        "What a language model made of the turns. Each leads to the turns that it rests on.",
        derivedView(namespace, (items) => facts(namespace, items)).element,
      ),
    ),
  };
}

export const graphView = ({ namespace }) =>
  derivedView(namespace, (items) => {
    const relations = items.filter((item) => item.entities);
    return relations.length ? graph(relations) : none("relations");
  });
