// The panel that shows one memory in full.

import { linkTo, linkToMemory, nameOf } from "./address.js";
import { ask } from "./api.js";
import { tagsOf } from "./cards.js";
import { edit, erase, remove, restore } from "./changes.js";
import { h, show } from "./dom.js";
import { feedOf } from "./feed.js";
import { button, copyButton, load, number, section, tag, time } from "./parts.js";
import { timeline } from "./timeline.js";
import { verdict } from "./verdict.js";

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

const linkToSession = ({ namespace, session }) =>
  linkTo({ namespace, view: "conversations", open: session });

function fields(memory) {
  const rows = {
    Said: time(memory.at),
    Speaker: memory.speaker,
    Session: memory.session && h("a.link", { href: linkToSession(memory) }, memory.session),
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

const step = (memory, version, ...children) =>
  h("a.row.step", { href: linkToMemory(memory, version) }, children);
const steps = (title, items, draw) =>
  items.length > 0 && section(title, h("div.timeline", {}, feedOf(items, draw)));

function derivation({ namespace, derived: { sources, ends, ended_by } }) {
  const source = ({ id, version, quote }) =>
    step(
      { id, namespace },
      version,
      h("div.meta", {}, h("code", {}, id)),
      h("p.excerpt", { dir: "auto" }, quote ? h("q", {}, quote) : "The whole turn"),
    );
  const item = (id) => step({ id, namespace }, null, h("code", {}, id));
  return [
    steps("Sources", sources, source),
    steps("Ended by", ended_by ? [ended_by] : [], item),
    steps("Ends", ends, item),
  ];
}

const derivedItem = (item) =>
  step(item, null, h("div.meta", {}, tagsOf(item)), h("p.excerpt", { dir: "auto" }, item.excerpt));

/** A change is to the whole memory, so only its current version offers any. */
function actions(detail) {
  const { memory, deleted, replaced_at } = detail;
  if (replaced_at) return h("a.link", { href: linkToMemory(memory) }, "Open the current version");
  return h(
    "div.actions.writes",
    {},
    !deleted && !memory.derived && button("Edit", () => edit(detail)),
    deleted ? button("Restore", () => restore(detail)) : button("Delete", () => remove(detail)),
    button("Erase…", () => erase(detail), "risky"),
  );
}

/** `question` is the last one asked under “What an agent gets”, in any namespace. */
function inTheBlock(detail, question) {
  const element = h("div.stack.tight");
  const href = linkTo({ view: "recall", memory: null });
  if (!question) show(element, h("a.link", { href }, "Give a message to find out"));
  else
    load(element, async () => {
      const block = await ask("block", question);
      const about = ["For “", h("bdi", {}, block.asked), `”, in ${nameOf(question.namespace)}:`];
      return [h("p.note.excerpt", {}, about), verdict(detail, block)];
    });
  return section("Does the agent get it?", element);
}

function contents(detail, question) {
  const { memory, content, metadata, deleted, replaced_at } = detail;
  return [
    h(
      "div.meta",
      {},
      deleted && tag("deleted", "danger"),
      replaced_at && tag("earlier version", "warning"),
      tagsOf(memory),
    ),
    longText(content, "prose"),
    h("div.actions", {}, actions(detail), copyButton(content)),
    inTheBlock(detail, question),
    memory.derived ? derivation(memory) : section("Timeline", timeline(detail)),
    steps("Derived from it", detail.resting, derivedItem),
    section("Details", fields(memory)),
    metadata !== "{}" && section("Metadata", longText(metadata, "code")),
  ];
}

export function detailPanel(asked, question) {
  const body = h("div.stack");
  load(body, async () => contents(await ask("memory", asked), question));
  const close = h(
    "a.close",
    { href: linkTo({ memory: null }), "aria-label": "Close the memory", title: "Close (Esc)" },
    "×",
  );
  return [h("header", {}, h("h2", {}, "Memory"), close), body];
}
