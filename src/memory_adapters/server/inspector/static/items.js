// The items of LangGraph's store.

import { ask } from "./api.js";
import { h } from "./dom.js";
import { feed } from "./feed.js";
import { empty, tag, time } from "./parts.js";

const item = ({ path, value, at, expires_at }) =>
  h(
    "article.item",
    {},
    h(
      "div.meta",
      {},
      h("bdi.name", {}, path.join(" / ")),
      time(at),
      expires_at && tag(["expires ", time(expires_at)], "warning"),
    ),
    h("pre.text.code", { tabindex: 0 }, value),
  );

export function itemsView({ namespace }) {
  const about = "What a graph has put into LangGraph’s store. These are in no agent’s block.";
  const read = (after) => ask("items", { namespace, after });
  return {
    element: [h("p.note.about", {}, about), feed(read, item, empty("No store items here"))],
  };
}
