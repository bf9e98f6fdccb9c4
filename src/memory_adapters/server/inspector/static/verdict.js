// Why a memory is in an agent's block, or is not.

import { keyOf, nameOf } from "./address.js";
import { h } from "./dom.js";
import { percent, time } from "./parts.js";

/** The server words its reasons, so a new one needs no change here. */
export const worded = (reason) => reason.replaceAll("_", " ");

function whyLeftOut(found, block, isThis) {
  const { memory, replaced_at } = found;
  const considered = block.left_out.find(isThis);
  const isPast = (moment) => !block.as_of || new Date(moment) <= new Date(block.as_of);
  if (considered) {
    const { reason, confidence } = considered;
    const chance = confidence > 0 && `, ${percent(confidence)} likely to be needed`;
    return [`Left out: ${worded(reason)}`, "It was a candidate", chance, "."];
  }
  if (found.is_expired) return ["Expired", "Its time ran out on ", time(memory.expires_at), "."];
  if (!block.readable.map(keyOf).includes(keyOf(memory.namespace))) {
    const names = block.readable.map(nameOf).join(" and ");
    const where = h("bdi", {}, nameOf(memory.namespace));
    return ["In another namespace", "It is in ", where, `, and this agent reads only ${names}.`];
  }
  if (found.is_item) return ["A store item", "Only LangGraph’s store reads it. No block does."];
  if (found.deleted) return ["Deleted", "No agent gets it until it is restored."];
  if (!isPast(memory.at))
    return ["Not said yet", "It is later than the time that you asked about."];
  if (replaced_at && isPast(replaced_at))
    return ["Revised", "This is an earlier version. An agent gets only the current one."];
  if (memory.derived?.ended_by && isPast(memory.derived.ended_at))
    return ["Revised", "A later fact has ended this one."];
  if (memory.derived && memory.derived.stance !== "stated")
    return ["Not a fact", `It was only ${memory.derived.stance}.`];
  return [
    "Not related enough",
    "It was not among the candidates for this message.",
    !memory.derived && " To have it in every block, edit its importance to 1.",
  ];
}

/** `found` has the `memory`, and its state: `deleted`, `replaced_at` and so on. */
export function verdict(found, block) {
  const { id, version, namespace } = found.memory;
  const isThis = ({ memory }) =>
    memory.id === id && memory.version === version && keyOf(memory.namespace) === keyOf(namespace);
  const hit = block.shown.find(isThis);
  const [title, ...reason] = hit
    ? ["In the block", hit.is_cut ? "Only a part of it is quoted." : "The agent gets it."]
    : whyLeftOut(found, block, isThis);
  return h(`p.verdict.${hit ? "in" : "out"}`, {}, h("strong", {}, `${title}.`), " ", reason);
}
