// The filters that listing and searching share.

import { h } from "./dom.js";
import { field } from "./parts.js";

export const dayInput = () => h("input", { type: "date", max: "9999-12-31" });

/** Days are the reader's own, as the times on the page are. */
const moment = (input, clock) =>
  input.value ? new Date(`${input.value}T${clock}`).toISOString() : null;
export const endOfDay = (input) => moment(input, "23:59:59.999");

export function filters() {
  const [speaker, session] = [h("input"), h("input")];
  const [since, until] = [dayInput(), dayInput()];
  return {
    fields: [
      field("Speaker", speaker),
      field("Session", session),
      field("Said from", since),
      field("Said until", until),
    ],
    value: () => ({
      speaker: speaker.value || null,
      session: session.value || null,
      since: moment(since, "00:00"),
      until: endOfDay(until),
    }),
  };
}

/** A folded set of fields, which says so when it hides one that was changed. */
export function options(label, ...fields) {
  const element = h("details.options", {}, h("summary", {}, label), h("div.fields", {}, fields));
  const isChanged = (input) =>
    input.value !== input.defaultValue || input.checked !== input.defaultChecked;
  element.addEventListener("change", () => {
    element.classList.toggle("changed", [...element.querySelectorAll("input")].some(isChanged));
    element.closest("form").requestSubmit();
  });
  return element;
}
