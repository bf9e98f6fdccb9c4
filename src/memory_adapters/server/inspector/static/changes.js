// Everything that writes. Each change is announced, so that the views can follow it.

import { nameOf } from "./address.js";
import { ask, call } from "./api.js";
import { confirmLoss, dialog } from "./dialogs.js";
import { h } from "./dom.js";
import { check, field, number, toast } from "./parts.js";

// A text box lays out all of its text at each keystroke.
const MOST_EDITED_CHARACTERS = 100_000;

function announce(kind, memory, message) {
  toast(message);
  dispatchEvent(new CustomEvent("changed", { detail: { kind, memory } }));
}

export async function setDeleted(memory, deleted) {
  try {
    await call("set_deleted", { namespace: memory.namespace, ids: [memory.id], deleted });
  } catch (error) {
    toast(`Not ${deleted ? "deleted" : "restored"}: ${error.message}`);
    return;
  }
  if (deleted) announce("deleted", memory, "Deleted. You can restore it.");
  else announce("restored", memory, "Restored.");
}

export function erase(memory) {
  confirmLoss({
    title: "Erase this memory?",
    subject: memory.excerpt,
    consequence:
      "All its versions go, and all that was derived from it. Chat histories and checkpoints keep their own copies.",
    verb: "Erase for good",
    async act() {
      await call("erase", { namespace: memory.namespace, ids: [memory.id] });
      announce("erased", memory, "Erased.");
    },
  });
}

export function forget(namespace) {
  confirmLoss({
    title: "Forget this namespace?",
    subject: nameOf(namespace),
    consequence:
      "All its memories, chat histories, checkpoints, store items and aliases go. Namespaces below it stay.",
    word: "forget",
    verb: "Forget for good",
    async act() {
      await call("forget", { namespace });
      announce("forgotten", { namespace }, "Forgotten.");
    },
  });
}

/** `edited()` is undefined until the text differs, so an untouched field is never written back. */
function textBox(label, text, attributes) {
  if (text.length > MOST_EDITED_CHARACTERS) {
    const note = `${label} is over ${number(MOST_EDITED_CHARACTERS)} characters, too long to edit here. It stays as it is.`;
    return { element: h("p.note", {}, note), edited: () => undefined };
  }
  // Spelling checkers may send the text to a service.
  const box = h("textarea", { spellcheck: "false", dir: "auto", ...attributes });
  box.value = text;
  const untouched = box.value;
  // A text box turns every line ending into LF.
  const ending = text.includes("\r\n") && !/(?<!\r)\n/.test(text) ? "\r\n" : "\n";
  const edited = () => (box.value === untouched ? undefined : box.value.replaceAll("\n", ending));
  return { element: field(label, box), edited };
}

export function edit({ memory, content, metadata }) {
  const text = textBox("Text", content, { rows: 6, required: true });
  const details = textBox("Metadata", metadata, { rows: 4, class: "code" });
  const importance = h("input", {
    type: "number",
    min: 0,
    max: 1,
    step: "any",
    required: true,
    value: memory.importance,
  });
  const endsExpiry = h("input", { type: "checkbox" });
  dialog({
    title: "Edit this memory",
    body: [
      text.element,
      details.element,
      field("Importance, from 0 to 1 (1 pins it)", importance),
      memory.expires_at && check("Never expire", endsExpiry),
      h(
        "p.note",
        {},
        "The version before stays in the history. To be rid of a text, erase the memory.",
      ),
    ],
    verb: "Save",
    async act() {
      const changes = {
        content: text.edited(),
        metadata: details.edited(),
        importance:
          importance.valueAsNumber === memory.importance ? undefined : importance.valueAsNumber,
        ends_expiry: endsExpiry.checked || undefined,
      };
      if (Object.values(changes).every((each) => each === undefined)) return;
      const { namespace, id, version } = memory;
      announce("edited", await ask("edit", { namespace, id, version, ...changes }), "Saved.");
    },
  });
}
