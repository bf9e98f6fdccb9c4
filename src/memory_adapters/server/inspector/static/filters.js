// The fields that listing, searching and recalling share.

import { h } from "./dom.js";
import { field } from "./parts.js";

const dayInput = () => h("input", { type: "date", max: "9999-12-31" });

/** Days are the reader's own, as the times on the page are. */
const moment = (input, clock) =>
  input.value ? new Date(`${input.value}T${clock}`).toISOString() : null;

export const numberIn = (input) => (input.value ? input.valueAsNumber : null);
export const momentInput = () =>
  h("input.moment", { type: "datetime-local", step: "any", max: "9999-12-31T23:59" });
export const momentIn = (input) => (input.value ? new Date(input.value).toISOString() : null);

export function setMoment(input, date) {
  input.valueAsNumber = date - date.getTimezoneOffset() * 60_000;
}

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
      until: moment(until, "23:59:59.999"),
    }),
  };
}

/** A folded set of fields, which says so when it hides one that was changed. */
export function options(label, ...fields) {
  const element = h("details.options", {}, h("summary", {}, label), h("div.fields", {}, fields));
  const isChanged = (input) =>
    input.value !== input.defaultValue || input.checked !== input.defaultChecked;
  const inputs = [...element.querySelectorAll("input, textarea")];
  element.mark = () => element.classList.toggle("changed", inputs.some(isChanged));
  element.addEventListener("change", () => {
    element.mark();
    element.closest("form").requestSubmit();
  });
  return element;
}
