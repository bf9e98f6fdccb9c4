// What a namespace holds, in words.

import { ask } from "./api.js";
import { counted } from "./parts.js";

/** The server counts no more chat histories or threads than it lists. */
export const MAX_LISTED = 500;

const KINDS = [
  { kind: "memories", view: "memories", one: "memory", many: "memories" },
  { kind: "derived", view: "facts", one: "derived item" },
  { kind: "chats", view: "chats", one: "chat history", many: "chat histories", isCapped: true },
  { kind: "threads", view: "threads", one: "thread", isCapped: true },
  { kind: "items", view: "items", one: "store item" },
];

export const holdingsOf = async (namespaces) => (await ask("holdings", { namespaces })).items;

/** Each kind of which there is any, with the view that shows it. */
export const kindsIn = (held) =>
  KINDS.filter(({ kind }) => held[kind]).map(({ kind, view, one, many, isCapped }) => ({
    view,
    text:
      (isCapped && held[kind] >= MAX_LISTED ? "at least " : "") + counted(held[kind], one, many),
  }));
