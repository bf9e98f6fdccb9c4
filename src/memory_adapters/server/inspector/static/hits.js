// A memory that was ranked, with its confidence and the signals that lifted it.

import { keyOf, nameOf } from "./address.js";
import { card } from "./cards.js";
import { h } from "./dom.js";
import { percent, tag } from "./parts.js";

const MIN_SHARE_NAMED = 0.005;
const COLOURS = 12;
const SIGNALS = new Map([
  ["words", "It has words of the message, above all rare ones."],
  ["meaning", "It is close to the message in meaning."],
  ["conversation", "The turns around it, in the conversation that it is from, match the message."],
  ["history", "It matches the turns that led up to the message."],
  ["speaker", "Who said it, such as the user or a person whom the message names."],
  ["form", "It reads like something to remember, such as a fact or a preference."],
  ["time", "It fits a date or a period that the message names."],
  ["related", "It is like other memories that match, or may update one of them."],
  ["request", "A request of this kind often needs such a memory."],
  ["importance", "It was stored with a high importance."],
  ["recency", "It is recent."],
  ["pinned", "Its importance is 1, which puts it into every block."],
  ["standing", "It reads like a rule for all replies, so every message gets it."],
  ["revision", "It revises a memory that matches."],
  ["graph", "It is a relation that leads on from a name in the message."],
]);

function dot(signal, style = {}) {
  const colour = ([...SIGNALS.keys()].indexOf(signal) + COLOURS) % COLOURS;
  return h("i", { style: { background: `var(--signal-${colour})`, ...style } });
}

function reasons({ why, confidence }, confidenceIs) {
  const shares = Object.entries(why)
    .filter(([, share]) => share >= MIN_SHARE_NAMED)
    .sort((one, other) => other[1] - one[1]);
  const bar = shares.map(([signal, share]) => dot(signal, { flexGrow: share }));
  const legend = shares.map(([signal, share]) =>
    h("span", { title: SIGNALS.get(signal) }, dot(signal), `${signal} ${percent(share)}`),
  );
  return [
    shares.length > 0 && h("div.why", {}, h("div.bar", {}, bar), h("div.legend", {}, legend)),
    confidence > 0 && h("div.confidence", {}, h("strong", {}, percent(confidence)), confidenceIs),
  ];
}

/** With `as_of`, a hit may be an earlier version, and opens that one. */
export function hitRow(hit, { namespace, as_of }, confidenceIs) {
  const { memory } = hit;
  const tags = [
    hit.superseded_by && tag("revised later", "warning"),
    hit.is_brought && tag("goes with another memory"),
    hit.is_cut && tag("only a part is quoted", "warning"),
    keyOf(memory.namespace) !== keyOf(namespace) &&
      tag(`from ${nameOf(memory.namespace)}`, "accent"),
  ];
  const below = reasons(hit, confidenceIs);
  return h("div.hit", {}, card(memory, { tags, below, version: as_of && memory.version }));
}

/** Explains the figure, and the signals that these hits have. */
export function glossary(hits, figure) {
  const used = new Set(hits.flatMap((hit) => Object.keys(hit.why)));
  const terms = [...SIGNALS]
    .filter(([signal]) => used.has(signal))
    .map(([signal, meaning]) => [h("dt.legend", {}, dot(signal), signal), h("dd", {}, meaning)]);
  return (
    hits.length > 0 &&
    h(
      "details.glossary",
      {},
      h("summary", {}, "What the percentages and colours mean"),
      h("p", {}, `${figure} The bar shows what lifts it above the other memories:`),
      h("dl", {}, terms),
    )
  );
}
