// The memories of a namespace, the last stored first.

import { ask } from "./api.js";
import { card, cardsOf } from "./cards.js";
import { h, show } from "./dom.js";
import { feed } from "./feed.js";
import { filters, options } from "./filters.js";
import { choice, empty, form } from "./parts.js";

export function memoriesView({ namespace }) {
  const list = h("div");
  const conditions = filters();
  let deleted = false;

  function reload() {
    const asked = { namespace, deleted, filter: conditions.value() };
    let none = empty(
      "No memories here",
      "What an agent saves shows up here. Chat histories, threads and store items get tabs of their own.",
    );
    if (deleted)
      none = empty(
        "Nothing is deleted",
        "A deleted memory waits here until it is restored or erased.",
      );
    if (Object.values(asked.filter).some(Boolean))
      none = empty("Nothing matches", "Speakers and sessions must match exactly.");
    show(
      list,
      feed((after) => ask("memories", { ...asked, after }), card, none),
    );
  }

  /** In place where it can be, so that the reader stays where they had scrolled to. */
  function follow({ kind, memory } = {}) {
    const [row] = memory?.id ? cardsOf(memory.id, list) : [];
    if (row && kind === "edited") row.replaceWith(card(memory));
    else if (row && row.closest("ul").children.length > 1) row.parentNode.remove();
    else reload();
  }

  const which = choice("Which memories", { current: "Current", deleted: "Deleted" }, (value) => {
    deleted = value === "deleted";
    reload();
  });
  return {
    element: [form("toolbar", reload, which, options("Filters", conditions.fields)), list],
    follow,
  };
}
