// Everything that writes. Each dialog names all that goes, and each change is announced, so that
// the views can follow it.

import { keyOf, nameOf } from "./address.js";
import { ask } from "./api.js";
import { confirmLoss, dialog } from "./dialogs.js";
import { h, show } from "./dom.js";
import { holdingsOf, kindsIn } from "./holdings.js";
import { button, check, counted, field, number, time, toast } from "./parts.js";

// A text box lays out all of its text at each keystroke.
const MAX_EDITED_CHARACTERS = 100_000;
const MAX_NAMED = 5;

/** The server refuses a change if the memory has moved on from this version. */
const asSeen = ({ namespace, id, version }) => ({ namespace, id, version });

function announce(kind, memory, message) {
  if (message) toast(message);
  dispatchEvent(new CustomEvent("changed", { detail: { kind, memory } }));
}

/** What else changes when a memory's text goes. */
function alsoChanged({ resting, ended }, fate) {
  const list = (lead, memories) =>
    memories.length > 0 && [
      h("p", {}, lead),
      h(
        "ul.named",
        {},
        memories.slice(0, MAX_NAMED).map(({ excerpt }) => h("li", { dir: "auto" }, excerpt)),
        memories.length > MAX_NAMED &&
          h("li", {}, `and ${number(memories.length - MAX_NAMED)} more`),
      ),
    ];
  return [
    list(`What was derived from it is ${fate} too:`, resting),
    list("What it had ended may hold again:", ended),
  ];
}

export function remove(detail) {
  const { memory, resting, ended } = detail;
  const act = async () => {
    await ask("delete", asSeen(memory));
    announce("deleted", memory, "Deleted. You can restore it.");
  };
  if (!resting.length && !ended.length)
    return act().catch((error) => toast(`Not deleted: ${error.message}`));
  dialog({
    title: "Delete this memory?",
    body: [
      h("blockquote", { dir: "auto" }, memory.excerpt),
      alsoChanged(detail, "hidden"),
      h("p", {}, "Restoring it undoes all of this."),
    ],
    verb: "Delete it",
    act,
  });
}

export function restore({ memory }) {
  ask("restore", asSeen(memory)).then(
    () => announce("restored", memory, "Restored."),
    (error) => toast(`Not restored: ${error.message}`),
  );
}

export function erase(detail) {
  const { memory, versions } = detail;
  const earlier = counted(versions.length - 1, "earlier version");
  confirmLoss({
    title: "Erase this memory?",
    subject: memory.excerpt,
    effects: alsoChanged(detail, "erased"),
    consequence: `It goes with ${versions.length > 1 ? `its ${earlier} and ` : ""}all that was derived from it. Chat histories and threads keep their own copies.`,
    verb: "Erase for good",
    async act() {
      await ask("erase", asSeen(memory));
      announce("erased", memory, "Erased.");
    },
  });
}

export async function forget(namespace) {
  const [held] = await holdingsOf([namespace]).catch((error) => (toast(error.message), []));
  if (!held) return;
  const owner = nameOf(held.owner);
  const kinds = kindsIn(held).map(({ text }) => text);
  confirmLoss({
    title: "Forget this namespace?",
    subject: `${owner}: ${kinds.join(", ") || "no memories"}`,
    effects:
      keyOf(held.owner) !== keyOf(namespace) &&
      h(
        "p",
        {},
        `“${nameOf(namespace)}” is an alias. It is all the memories of “${owner}” that go.`,
      ),
    consequence:
      "All its memories go, deleted ones too, with its derived items, chat histories, threads, store items and aliases. Namespaces below it stay.",
    word: "forget",
    verb: "Forget for good",
    async act() {
      await ask("forget", { namespace: held.owner });
      announce("forgotten", { namespace }, "Forgotten.");
    },
  });
}

/** `edited()` is undefined until the text differs, so an untouched field is never written back. */
function textBox(label, text, attributes) {
  if (text.length > MAX_EDITED_CHARACTERS) {
    const note = `${label} is over ${number(MAX_EDITED_CHARACTERS)} characters, too long to edit here. It stays as it is.`;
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

/** `unsaved` is what the person had typed into an edit that was refused. */
export function edit(detail, unsaved) {
  const { memory, content, metadata } = detail;
  const text = textBox("Text", content, { rows: 5, required: true });
  const details = textBox("Metadata", metadata, { rows: 3, class: "code" });
  const importance = h("input", {
    type: "number",
    min: 0,
    max: 1,
    step: "any",
    required: true,
    value: memory.importance,
  });
  const keepsDate = h("input", { type: "checkbox", checked: true });
  const endsExpiry = h("input", { type: "checkbox" });
  const ofNewText = h(
    "div.stack",
    { hidden: true },
    check(
      h(
        "span",
        {},
        "Keep its date, ",
        time(memory.at),
        ". Otherwise it counts as said now, after all else.",
      ),
      keepsDate,
    ),
    alsoChanged(detail, "erased"),
  );
  text.element.addEventListener("input", () => (ofNewText.hidden = text.edited() === undefined));
  const offer = h("div.actions");

  async function offerNewVersion() {
    const now = await ask("memory", { ...asSeen(memory), version: null }).catch(() => null);
    if (!now || now.deleted || now.memory.version === memory.version) return;
    announce("edited", now.memory);
    const reopen = () => {
      close();
      edit(now, text.edited());
    };
    show(offer, button("Reopen with the new text", reopen));
  }

  const close = dialog({
    title: "Edit this memory",
    body: [
      unsaved &&
        field("What you had typed, which was not saved", h("blockquote", { dir: "auto" }, unsaved)),
      text.element,
      ofNewText,
      details.element,
      field("Importance, from 0 to 1 (1 pins it)", importance),
      memory.expires_at && check("Never expire", endsExpiry),
      h(
        "p.note",
        {},
        "The version before stays in the history. To be rid of a text, erase the memory.",
      ),
      offer,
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
      try {
        const request = { ...asSeen(memory), ...changes, keeps_date: keepsDate.checked };
        announce("edited", await ask("edit", request), "Saved.");
      } catch (error) {
        await offerNewVersion();
        throw error;
      }
    },
  });
}
