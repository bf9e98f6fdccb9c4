// A memory as a row that opens it.

import { here, linkToMemory } from "./address.js";
import { h } from "./dom.js";
import { counted, tag, time } from "./parts.js";

const LONG_CHARACTERS = 2000;

function derivedTags({ kind, stance, ended_by, sources }) {
  return [
    tag(kind, "accent"),
    stance !== "stated" && tag(stance, "warning"),
    ended_by && tag("ended", "warning"),
    tag(counted(sources.length, "source")),
  ];
}

export function tagsOf(memory) {
  return [
    memory.derived && derivedTags(memory.derived),
    memory.pinned && tag("pinned", "accent"),
    memory.key && tag(`key: ${memory.key}`),
    memory.version > 1 && tag(`version ${memory.version}`),
    memory.action_scope.length > 0 &&
      tag(`may justify: ${memory.action_scope.join(", ")}`, "accent"),
    memory.expires_at && tag(["expires ", time(memory.expires_at)], "warning"),
    memory.characters > LONG_CHARACTERS && tag(counted(memory.characters, "character")),
  ];
}

/** With a `version`, the row opens that one and not the current. */
export function card(memory, { tags, below, version, hasSession = true } = {}) {
  return h(
    "a.row.card",
    {
      href: linkToMemory(memory, version),
      "data-id": memory.id,
      "aria-current": here().memory?.id === memory.id && "true",
    },
    h("p.excerpt", { dir: "auto" }, memory.excerpt),
    h(
      "div.meta",
      {},
      memory.speaker && h("bdi.speaker", {}, memory.speaker),
      time(memory.at),
      hasSession && memory.session && h("span", {}, "session ", h("bdi", {}, memory.session)),
      tags,
      tagsOf(memory),
    ),
    below,
  );
}

export const cardsOf = (id, within) => [
  ...within.querySelectorAll(`.card[data-id="${CSS.escape(id)}"]`),
];
