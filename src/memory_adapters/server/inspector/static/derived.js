// What a model made of the memories: facts and summaries as a list, relations as a graph.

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

export const factsView = ({ namespace }) =>
  derivedView(namespace, (items) => facts(namespace, items));

export const graphView = ({ namespace }) =>
  derivedView(namespace, (items) => {
    const relations = items.filter((item) => item.entities);
    return relations.length ? graph(relations) : none("relations");
  });
