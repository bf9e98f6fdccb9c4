// Small pieces that several views use.

import { h, show } from "./dom.js";

const TOAST_MILLISECONDS = 6000;
const MOMENT = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });

export const number = (value) => value.toLocaleString();
export const percent = (share) => (share < 0.005 ? "<1%" : `${Math.round(share * 100)}%`);
export const counted = (count, one, many = `${one}s`) =>
  `${number(count)} ${count === 1 ? one : many}`;

export const time = (iso) =>
  iso && h("time", { datetime: iso, title: iso }, MOMENT.format(new Date(iso)));
export const tag = (text, tone = "plain") => h(`span.tag.${tone}`, {}, text);
export const field = (label, input) => h("label.field", {}, h("span", {}, label), input);
export const check = (label, input) => h("label.check", {}, input, label);
export const problem = (error) => h("p.problem", { role: "alert" }, error.message);
export const waiting = () => h("p.waiting", {}, "Loading…");
export const empty = (title, ...hint) =>
  h("div.empty", {}, h("strong", {}, title), h("p", {}, hint));
export const section = (title, ...children) => h("section", {}, h("h3", {}, title), children);

export function button(label, onclick, tone = "plain", attributes = {}) {
  return h(`button.${tone}`, { type: "button", onclick, ...attributes }, label);
}

export function form(className, onsubmit, ...children) {
  const submit = (event) => {
    event.preventDefault();
    onsubmit();
  };
  return h(`form.${className}`, { onsubmit: submit }, children);
}

/** Buttons of which one is pressed. */
export function choice(label, options, onchange) {
  const buttons = Object.entries(options).map(([value, text], position) => {
    const press = ({ currentTarget }) => {
      for (const each of buttons) each.ariaPressed = each === currentTarget;
      onchange(value);
    };
    return button(text, press, "plain", { "aria-pressed": String(position === 0) });
  });
  return h("div.choice", { role: "group", "aria-label": label }, buttons);
}

/** Fills `parent` with what `build` gives, or with its error. A slow answer never covers a newer one. */
export async function load(parent, build) {
  const placeholder = waiting();
  show(parent, placeholder);
  const content = await build().catch(problem);
  if (placeholder.parentNode === parent) show(parent, content);
}

export function toast(text) {
  const note = h("p", {}, text);
  show(document.getElementById("toast"), note);
  setTimeout(() => note.remove(), TOAST_MILLISECONDS);
}

/** Browsers offer the clipboard only to HTTPS and loopback pages. */
export function copyButton(text) {
  const copy = () =>
    navigator.clipboard.writeText(text).then(
      () => toast("Copied."),
      (error) => toast(`Not copied: ${error.message}`),
    );
  return navigator.clipboard && button("Copy", copy, "quiet");
}
