// A search as an agent makes it: the hits, why each ranked, and the block for the prompt.

import { keyOf } from "./address.js";
import { ask } from "./api.js";
import { card } from "./cards.js";
import { h, show } from "./dom.js";
import { dayInput, endOfDay, filters, options } from "./filters.js";
import { check, copyButton, counted, empty, field, form, load, percent, tag } from "./parts.js";

const COLOURS = 12;
const LEAST_SHARE_NAMED = 0.005;
const colours = new Map();

/** The engine names the signals. Each keeps the colour that it got when it was first seen. */
function colourOf(signal) {
  if (!colours.has(signal)) colours.set(signal, `var(--signal-${colours.size % COLOURS})`);
  return colours.get(signal);
}

function reasons(hit) {
  const shares = Object.entries(hit.why)
    .filter(([, share]) => share >= LEAST_SHARE_NAMED)
    .sort((one, other) => other[1] - one[1]);
  const bar = shares.map(([signal, share]) =>
    h("i", { style: { flexGrow: share, background: colourOf(signal) } }),
  );
  const legend = shares.map(([signal, share]) =>
    h(
      "span",
      {},
      h("i", { style: { background: colourOf(signal) } }),
      `${signal.replaceAll("_", " ")} ${percent(share)}`,
    ),
  );
  return [
    h("div.why", {}, h("div.bar", {}, bar), h("div.legend", {}, legend)),
    hit.confidence !== null &&
      h(
        "div.confidence",
        { title: `Score ${hit.score?.toFixed(3)}` },
        h("strong", {}, percent(hit.confidence)),
        "confidence",
      ),
  ];
}

function results({ hits, context, tokens }, namespace) {
  const row = (hit) => {
    const tags = [
      hit.superseded_by && tag("superseded", "warning"),
      keyOf(hit.memory.namespace) !== keyOf(namespace) && tag("shared", "accent"),
    ];
    return h("li.hit", {}, card(hit.memory, { tags, below: reasons(hit) }));
  };
  const none = empty(
    "Nothing is relevant enough",
    "Set the least confidence to 0 in the options to see weak hits.",
  );
  return [
    h(
      "section",
      {},
      h("h2.caption", {}, counted(hits.length, "hit")),
      hits.length ? h("ol.rows", {}, hits.map(row)) : none,
    ),
    h(
      "section.prompt",
      {},
      h(
        "div.caption",
        {},
        h("h2", {}, "What an agent gets"),
        h("span", {}, counted(tokens, "token")),
        context && copyButton(context),
      ),
      context
        ? h("pre.block", { tabindex: 0 }, context)
        : h("p.note", {}, "Nothing: no block is added to its prompt."),
    ),
  ];
}

export function searchView({ namespace, shared }) {
  const query = h("input", {
    type: "search",
    id: "query",
    "aria-label": "Query",
    placeholder: "Ask as an agent would",
    autocomplete: "off",
    spellcheck: "false",
  });
  const topK = h("input", { type: "number", min: 1, max: 100, placeholder: "default" });
  const maxTokens = h("input", { type: "number", min: 1, max: 32000, placeholder: "default" });
  const least = h("input", { type: "number", min: 0, max: 1, step: "any", placeholder: "default" });
  const readsShared = h("input", { type: "checkbox", checked: true });
  const asOf = dayInput();
  const conditions = filters();
  const found = h("div.results", { "aria-live": "polite" });
  const given = (input) => (input.value ? input.valueAsNumber : undefined);

  function run() {
    if (!query.value.trim()) {
      show(
        found,
        empty(
          "See what an agent would recall",
          "Each hit shows its confidence and why it ranked, beside the exact block for the prompt.",
        ),
      );
      return;
    }
    const asked = {
      namespace,
      also: shared && readsShared.checked ? [shared] : [],
      query: query.value,
      top_k: given(topK),
      max_tokens: given(maxTokens),
      min_confidence: given(least),
      as_of: endOfDay(asOf),
      filter: conditions.value(),
    };
    load(found, async () => results(await ask("search", asked), namespace));
  }

  const settings = options(
    "Options",
    [
      field("Most hits", topK),
      field("Most tokens", maxTokens),
      field("Least confidence", least),
      field("As it was on", asOf),
    ],
    conditions.fields,
    shared && check("Read the task’s shared memories too", readsShared),
  );
  run();
  return {
    element: [form("toolbar", run, query, h("button.primary", {}, "Search"), settings), found],
    follow: run,
  };
}
