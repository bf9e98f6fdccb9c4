// The hits of a plain search, as retrievers and search tools get them.

import { ask } from "./api.js";
import { h, show } from "./dom.js";
import { feedOf } from "./feed.js";
import { filters, momentIn, momentInput, numberIn, options } from "./filters.js";
import { glossary, hitRow } from "./hits.js";
import { check, counted, empty, field, form, load } from "./parts.js";

function results({ hits }, asked) {
  const none = empty(
    "Nothing is relevant enough",
    "Set the least confidence to 0 in the options to see weak hits.",
  );
  return [
    h("h2.caption", {}, counted(hits.length, "hit")),
    glossary(hits, "The large figure is the chance that the memory bears on the query."),
    feedOf(hits, (hit) => hitRow(hit, asked, "confidence"), none),
  ];
}

export function searchView({ namespace, shared }) {
  const query = h("input", {
    type: "search",
    id: "query",
    "aria-label": "Query",
    placeholder: "Search the memories",
    autocomplete: "off",
    spellcheck: "false",
  });
  const topK = h("input", { type: "number", min: 1, max: 100, placeholder: "default" });
  const least = h("input", { type: "number", min: 0, max: 1, step: "any", placeholder: "default" });
  const readsShared = h("input", { type: "checkbox", checked: true });
  const asOf = momentInput();
  const conditions = filters();
  const found = h("div", { "aria-live": "polite" });

  function run() {
    if (!query.value.trim()) {
      const hint =
        "These are the hits that a retriever or a search tool gets. For an agent’s prompt, see “What an agent gets”.";
      return show(found, empty("Search by words and meaning", hint));
    }
    const asked = {
      namespace,
      also: shared && readsShared.checked ? [shared] : [],
      query: query.value,
      top_k: numberIn(topK),
      min_confidence: numberIn(least),
      as_of: momentIn(asOf),
      filter: conditions.value(),
    };
    load(found, async () => results(await ask("search", asked), asked));
  }

  const settings = options(
    "Options",
    field("Most hits", topK),
    field("Least confidence", least),
    conditions.fields,
    field("As it was on", asOf),
    shared && check("Read the task’s shared memories too", readsShared),
  );
  return {
    element: [form("toolbar", run, query, h("button.primary", {}, "Search"), settings), found],
    follow: run,
  };
}
