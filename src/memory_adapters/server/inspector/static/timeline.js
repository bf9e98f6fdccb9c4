// A memory's versions, with the other memories that it supersedes or that supersede it.

import { linkToMemory } from "./address.js";
import { ask } from "./api.js";
import { h, show } from "./dom.js";
import { feedOf } from "./feed.js";
import { problem, tag, time } from "./parts.js";

function step({ memory, label, href, isShown }) {
  return h(
    "a.row.step",
    { href, "aria-current": isShown && "true" },
    h(
      "div.meta",
      {},
      time(memory.at),
      label,
      memory.stored_by && h("span", {}, "by ", h("bdi", {}, memory.stored_by)),
    ),
    h("p.excerpt", { dir: "auto" }, memory.excerpt),
  );
}

export function timeline({ memory: shown, versions }) {
  const element = h("div.timeline");
  const own = versions.toReversed().map((memory, age) => ({
    memory,
    label: tag(
      age === 0 && versions.length > 1
        ? `version ${memory.version}, current`
        : `version ${memory.version}`,
    ),
    href: linkToMemory(memory, age ? memory.version : null),
    isShown: memory.version === shown.version,
  }));
  const others = (memories, label, tone) =>
    memories
      .toSorted((one, other) => new Date(other.at) - new Date(one.at))
      .map((memory) => ({ memory, label: tag(label, tone), href: linkToMemory(memory) }));

  show(element, feedOf(own, step));
  // This takes a search, which may first have to load the model and the index.
  element.ariaBusy = true;
  ask("revisions", { namespace: shown.namespace, id: shown.id })
    .then(({ earlier, later }) => {
      const steps = [
        ...others(later, "supersedes this", "warning"),
        ...own,
        ...others(earlier, "superseded by this"),
      ];
      if (steps.length > own.length) show(element, feedOf(steps, step));
    })
    .catch((error) => element.append(problem(error)))
    .finally(() => (element.ariaBusy = false));
  return element;
}
