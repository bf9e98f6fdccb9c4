// A list that reads and draws only as far as it is scrolled.

import { h, show } from "./dom.js";
import { button, problem, waiting } from "./parts.js";

const ROWS_AT_ONCE = 50;

/** `read(after)` gives `{items, after}`, where a null `after` is the end. */
export function feed(read, draw, whenEmpty) {
  const list = h("ul.rows");
  const foot = h("div.foot");
  const element = h("div.feed", {}, list, foot);
  const observer = new IntersectionObserver((seen) => seen.at(-1).isIntersecting && extend());
  let undrawn = [];
  let after = 0;

  async function extend() {
    observer.disconnect();
    show(foot, waiting());
    try {
      // A filter can leave many pages in a row empty.
      while (!undrawn.length && after !== null) {
        ({ items: undrawn, after } = await read(after));
        if (!element.isConnected) return;
      }
    } catch (error) {
      show(foot, problem(error), button("Try again", extend));
      return;
    }
    list.append(...undrawn.splice(0, ROWS_AT_ONCE).map((item) => h("li", {}, draw(item))));
    if (undrawn.length || after !== null) {
      show(foot, button("Show more", extend, "quiet"));
      observer.observe(foot);
    } else {
      show(foot, !list.children.length && whenEmpty);
    }
  }

  setTimeout(extend); // Once the caller has put it in the page.
  return element;
}

export const feedOf = (items, draw, whenEmpty) =>
  feed(async () => ({ items: [...items], after: null }), draw, whenEmpty);
