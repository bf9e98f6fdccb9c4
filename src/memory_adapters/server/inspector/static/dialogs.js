// Modal dialogs. The browser keeps the focus inside, and gives it back on closing.

import { h, show } from "./dom.js";
import { button, field, form, problem } from "./parts.js";

/** Stays open, with the error and whatever was typed, until `act` succeeds or the person cancels.
 * Gives a function that closes it. */
export function dialog({ title, body, verb, tone = "primary", act }) {
  const errors = h("div");
  const submit = h(`button.${tone}`, {}, verb);
  const cancel = button("Cancel", () => element.close());

  async function run() {
    submit.disabled = true;
    try {
      await act();
      element.close();
    } catch (error) {
      show(errors, problem(error));
      submit.disabled = false;
      cancel.focus();
    }
  }

  const element = h(
    "dialog",
    { "aria-label": title, onclose: () => element.remove() },
    form("stack", run, h("h2", {}, title), body, errors, h("div.actions", {}, cancel, submit)),
  );
  document.body.append(element);
  element.showModal();
  return () => element.close();
}

/** For what cannot be undone. With a `word`, the person must type it. */
export function confirmLoss({ subject, effects, consequence, word, ...rest }) {
  const body = [
    h("blockquote", { dir: "auto" }, subject),
    effects,
    h("p", {}, consequence, " ", h("strong", {}, "This cannot be undone.")),
    word &&
      field(
        `Type “${word}” to go on`,
        h("input", { required: true, pattern: word, autocomplete: "off" }),
      ),
  ];
  dialog({ ...rest, body, tone: "danger" });
}
