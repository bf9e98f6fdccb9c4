// The namespaces, with the roles of a task under its name.

import { here, keyOf, linkTo, nameOf } from "./address.js";
import { signOut, usesKey } from "./api.js";
import { h, show } from "./dom.js";
import { feedOf } from "./feed.js";
import { button, counted, number } from "./parts.js";

const taskOf = ({ namespace, task }) => (task ? [...namespace.slice(0, -1), task] : null);
const linkToNamespace = (namespace) => linkTo({ namespace, view: "memories", memory: null });

export const brand = () =>
  h("div.brand", {}, h("img", { src: "icon.svg", alt: "" }), "Memory inspector");

function row({ entry, startsTask }) {
  const key = keyOf(entry.namespace);
  return [
    startsTask && h("div.task", {}, h("bdi", {}, nameOf(taskOf(entry))), h("span", {}, "task")),
    h(
      entry.role ? "a.row.space.role" : "a.row.space",
      {
        href: linkToNamespace(entry.namespace),
        title: nameOf(entry.namespace),
        "data-key": key,
        "aria-current": key === keyOf(here().namespace) && "true",
      },
      h("bdi", {}, entry.role ?? nameOf(entry.namespace)),
      h("span.count", {}, number(entry.memories)),
    ),
  ];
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
    show(list, feedOf(rows, row, unlisted));
  }

  /** Marks the open namespace, and shows its newest count. */
  function mark(namespace, memories) {
    for (const link of list.querySelectorAll("[data-key]")) {
      const isOpen = link.dataset.key === keyOf(namespace);
      link.ariaCurrent = isOpen ? "true" : null;
      if (isOpen && memories !== undefined) show(link.lastChild, number(memories));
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
