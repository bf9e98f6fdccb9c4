// The namespaces, with the roles of a task under its name.

import { here, keyOf, linkTo, nameOf } from "./address.js";
import { signOut, usesKey } from "./api.js";
import { h, show } from "./dom.js";
import { feed } from "./feed.js";
import { holdingsOf, kindsIn } from "./holdings.js";
import { button, counted, number } from "./parts.js";

const ROWS_AT_ONCE = 50;

const taskOf = ({ namespace, task }) => (task ? [...namespace.slice(0, -1), task] : null);
const linkToNamespace = (namespace, view = "memories") => linkTo({ namespace, view, memory: null });

/** The number of memories; or with none, whatever else there is. */
const amountIn = (held) => (!held.memories && kindsIn(held)[0]?.text) || number(held.memories);

export const brand = () =>
  h("div.brand", {}, h("img", { src: "icon.svg", alt: "" }), "Memory inspector");

function row({ entry, startsTask }) {
  const key = keyOf(entry.namespace);
  return [
    startsTask && h("div.task", {}, h("bdi", {}, nameOf(taskOf(entry))), h("span", {}, "task")),
    h(
      entry.role ? "a.row.space.role" : "a.row.space",
      {
        href: linkToNamespace(entry.namespace, kindsIn(entry)[0]?.view),
        title: nameOf(entry.namespace),
        "data-key": key,
        "aria-current": key === keyOf(here().namespace) && "true",
      },
      h("bdi", {}, entry.role ?? nameOf(entry.namespace)),
      h("span.count", {}, amountIn(entry)),
    ),
  ];
}

/** Someone with no memories may still have chat histories, threads or store items. */
async function countOthers(entries) {
  const unknown = entries.filter((entry) => !entry.memories && !entry.owner);
  if (!unknown.length) return;
  const held = await holdingsOf(unknown.map((entry) => entry.namespace));
  unknown.forEach((entry, position) => Object.assign(entry, held[position]));
}

export function sidebar(entries) {
  const list = h("div.spaces");
  const finder = h("input", {
    type: "search",
    id: "finder",
    "aria-label": "Find a namespace",
    placeholder: "Find a namespace",
    spellcheck: "false",
    autocomplete: "off",
    oninput: draw,
  });

  function draw() {
    const wanted = finder.value.toLowerCase();
    const matching = entries.filter((entry) =>
      `${nameOf(entry.namespace)} ${entry.task ?? ""}`.toLowerCase().includes(wanted),
    );
    const rows = matching.map((entry, position) => ({
      entry,
      startsTask:
        entry.task && keyOf(taskOf(entry)) !== keyOf(taskOf(matching[position - 1] ?? {})),
    }));
    // An alias is not listed, and a forgotten namespace still has its trace.
    const unlisted =
      finder.value.trim() &&
      h(
        "a.row.space",
        { href: linkToNamespace([finder.value]) },
        h("bdi", {}, `Open “${finder.value}” anyway`),
      );
    const read = async (from) => {
      const items = rows.slice(from, from + ROWS_AT_ONCE);
      await countOthers(items.map(({ entry }) => entry));
      return { items, after: from + ROWS_AT_ONCE < rows.length ? from + ROWS_AT_ONCE : null };
    };
    show(list, feed(read, row, unlisted));
  }

  /** Marks the open namespace, and shows its newest count. */
  function mark(namespace, held) {
    for (const link of list.querySelectorAll("[data-key]")) {
      const isOpen = link.dataset.key === keyOf(namespace);
      link.ariaCurrent = isOpen ? "true" : null;
      if (isOpen && held) show(link.lastChild, amountIn(held));
    }
  }

  draw();
  const foot = h(
    "footer",
    {},
    counted(entries.length, "namespace"),
    usesKey && button("Sign out", () => signOut(), "quiet"),
  );
  return {
    element: h("nav.sidebar", { "aria-label": "Namespaces" }, brand(), finder, list, foot),
    mark,
  };
}
