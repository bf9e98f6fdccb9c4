// The authority gate's trace, newest first.

import { ask } from "./api.js";
import { card } from "./cards.js";
import { h } from "./dom.js";
import { feed, feedOf } from "./feed.js";
import { counted, empty, tag, time } from "./parts.js";

function ruling({ allowed, action, asked_by, at, reason, cited, memories }) {
  const unseen = new Set(cited.map(([id]) => id)).size - memories.length;
  return h(
    "article.ruling",
    {},
    h(
      "div.meta",
      {},
      allowed ? tag("allowed", "accent") : tag("refused", "danger"),
      h("bdi.action", {}, action),
      asked_by && h("span", {}, "asked by ", h("bdi", {}, asked_by)),
      time(at),
    ),
    h("p", {}, reason),
    memories.length > 0 && feedOf(memories, (memory) => card(memory, { version: memory.version })),
    unseen > 0 &&
      h(
        "p.note",
        {},
        `Not shown: ${counted(unseen, "cited memory", "cited memories")}, unknown, erased, expired or in another namespace.`,
      ),
  );
}

export function authorityView({ namespace, shared }) {
  const read = (after) => ask("decisions", { namespace, also: shared ? [shared] : [], after });
  const none = empty(
    "No decisions yet",
    "Each call of ",
    h("code", {}, "authorize"),
    " is recorded here, with the memories that it cited.",
  );
  return { element: feed(read, ruling, none) };
}
