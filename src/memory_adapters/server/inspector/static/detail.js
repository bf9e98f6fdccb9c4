// The panel that shows one memory in full.

import { linkTo, linkToMemory, nameOf } from "./address.js";
import { ask } from "./api.js";
import { tagsOf } from "./cards.js";
import { edit, erase, setDeleted } from "./changes.js";
import { h, show } from "./dom.js";
import { feedOf } from "./feed.js";
import { button, copyButton, load, number, section, tag, time } from "./parts.js";
import { timeline } from "./timeline.js";

const PART_LENGTH = 10_000;

/** A part at a time: laying out millions of characters would freeze the page. */
function longText(text, className) {
  const body = h(`div.text.${className}`, { dir: "auto", tabindex: 0 });
  const parts = Math.ceil(text.length / PART_LENGTH);
  // A cut never falls between the halves of a surrogate pair.
  const cut = (part) =>
    part * PART_LENGTH + (text.codePointAt(part * PART_LENGTH - 1) > 0xffff ? 1 : 0);
  const position = h("input", {
    type: "number",
    min: 1,
    max: parts,
    "aria-label": "Part",
    onchange: () => turn(0),
  });

  function turn(by) {
    const part = Math.min(Math.max(Math.round(position.value) + by, 1), parts);
    position.value = part;
    show(body, text.slice(cut(part - 1), cut(part))).scrollTop = 0;
  }

  turn(0);
  const pager = [
    button("Previous", () => turn(-1)),
    position,
    `of ${number(parts)}`,
    button("Next", () => turn(1)),
  ];
  return [body, parts > 1 && h("div.pager", {}, pager)];
}

function fields(memory) {
  const rows = {
    Said: time(memory.at),
    Speaker: memory.speaker,
    Session: memory.session,
    Key: memory.key,
    Importance: String(memory.importance),
    Expires: time(memory.expires_at),
    "May justify": memory.action_scope.join(", "),
    "Stored by": memory.stored_by,
    Namespace: nameOf(memory.namespace),
    Id: h("code", {}, memory.id),
  };
  return h(
    "dl",
    {},
    Object.entries(rows).map(([name, value]) => value && [h("dt", {}, name), h("dd", {}, value)]),
  );
}

function derivation({ namespace, derived: { sources, ends, ended_by } }) {
  const link = (id, version, ...children) =>
    h("a.row.step", { href: linkToMemory({ id, namespace }, version) }, children);
  const source = ({ id, version, quote }) =>
    link(
      id,
      version,
      h("div.meta", {}, h("code", {}, id)),
      h("p.excerpt", { dir: "auto" }, quote ? h("q", {}, quote) : "The whole turn"),
    );
  const item = (id) => link(id, null, h("code", {}, id));
  const steps = (title, items, draw) =>
    items.length > 0 && section(title, h("div.timeline", {}, feedOf(items, draw)));
  return [
    steps("Sources", sources, source),
    steps("Ended by", ended_by ? [ended_by] : [], item),
    steps("Ends", ends, item),
  ];
}

function actions(detail, isCurrent) {
  const { memory, deleted } = detail;
  return h(
    "div.actions.writes",
    {},
    isCurrent && !deleted && !memory.derived && button("Edit", () => edit(detail)),
    button(deleted ? "Restore" : "Delete", () => setDeleted(memory, !deleted)),
    button("Erase…", () => erase(memory), "risky"),
  );
}

function contents(detail) {
  const { memory, content, metadata, versions, deleted } = detail;
  const isCurrent = memory.version === versions.at(-1).version;
  return [
    h(
      "div.meta",
      {},
      deleted && tag("deleted", "danger"),
      !isCurrent && tag("earlier version", "warning"),
      tagsOf(memory),
    ),
    longText(content, "prose"),
    h("div.actions", {}, actions(detail, isCurrent), copyButton(content)),
    memory.derived ? derivation(memory) : section("Timeline", timeline(detail)),
    section("Details", fields(memory)),
    metadata !== "{}" && section("Metadata", longText(metadata, "code")),
  ];
}

export function detailPanel(asked) {
  const body = h("div.stack");
  load(body, async () => contents(await ask("memory", asked)));
  const close = h(
    "a.close",
    { href: linkTo({ memory: null }), "aria-label": "Close the memory", title: "Close (Esc)" },
    "×",
  );
  return [h("header", {}, h("h2", {}, "Memory"), close), body];
}
