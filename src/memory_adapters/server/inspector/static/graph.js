// One entity at a time with its neighbours round it, which stays readable however large the graph is.

import { card } from "./cards.js";
import { h, show, svg } from "./dom.js";
import { feedOf } from "./feed.js";
import { button, counted } from "./parts.js";

const [WIDTH, HEIGHT] = [720, 380];
const NODE = { width: 132, height: 32 };
const MOST_NEIGHBOURS = 10;
const MOST_OFFERED = 12;
const LABEL_CHARACTERS = 17;

function shortened(text) {
  const characters = [...text];
  return characters.length > LABEL_CHARACTERS
    ? `${characters.slice(0, LABEL_CHARACTERS - 1).join("")}…`
    : text;
}

/** Each entity with its relations, the best connected first. */
function entitiesOf(relations) {
  const entities = new Map();
  for (const item of relations) {
    const { subject, object } = item.memory.derived.relation;
    item.entities.forEach((key, end) => {
      if (!entities.has(key))
        entities.set(key, { key, name: end ? object : subject, relations: new Set() });
      entities.get(key).relations.add(item);
    });
  }
  return new Map(
    [...entities].sort((one, other) => other[1].relations.size - one[1].relations.size),
  );
}

function node(entity, x, y, open) {
  const onkeydown = (event) =>
    ["Enter", " "].includes(event.key) && (event.preventDefault(), open());
  const behaviour = open
    ? { class: "node", role: "button", tabindex: 0, onclick: open, onkeydown }
    : { class: "node centre", tabindex: -1 };
  return svg(
    "g",
    { transform: `translate(${x} ${y})`, "aria-label": entity.name, ...behaviour },
    svg("title", {}, entity.name),
    svg("rect", { x: -NODE.width / 2, y: -NODE.height / 2, rx: NODE.height / 2, ...NODE }),
    svg("text", {}, shortened(entity.name)),
  );
}

/** Stands for all the relations between the centre and one neighbour, led by one that holds. */
function edge(centre, items, x, y) {
  const item = items.find((each) => each.holds) ?? items[0];
  const inset = Math.min((NODE.width / 2 + 4) / Math.abs(x), (NODE.height / 2 + 4) / Math.abs(y));
  const ends = [inset, 1 - inset].map((part) => `${x * part} ${y * part}`);
  if (item.entities[0] !== centre.key) ends.reverse();
  const type = shortened(item.memory.derived.relation.type.replaceAll("_", " "));
  return svg(
    "g",
    { class: item.holds ? "edge" : "edge ended" },
    svg("path", { d: `M${ends.join("L")}`, "marker-end": "url(#arrow)" }),
    svg(
      "text",
      { x: x * 0.54, y: y * 0.54 },
      items.length > 1 ? `${type} +${items.length - 1}` : type,
    ),
  );
}

function figure(centre, entities, focusOn) {
  const neighbours = Map.groupBy(centre.relations, (item) =>
    item.entities.find((key) => key !== centre.key),
  );
  neighbours.delete(undefined); // Relations of the entity to itself.
  const drawn = [...neighbours].slice(0, MOST_NEIGHBOURS);
  const spokes = drawn.map(([key, items], position) => {
    const angle = (2 * Math.PI * position) / drawn.length;
    const x = (Math.cos(angle) * (WIDTH - NODE.width - 24)) / 2;
    const y = (Math.sin(angle) * (HEIGHT - NODE.height - 24)) / 2;
    return [edge(centre, items, x, y), node(entities.get(key), x, y, () => focusOn(key))];
  });
  const arrow = svg(
    "marker",
    { id: "arrow", refX: 7, refY: 4, markerWidth: 8, markerHeight: 8, orient: "auto" },
    svg("path", { d: "M0 1L7 4L0 7z" }),
  );
  const left = neighbours.size - drawn.length;
  const viewBox = `${-WIDTH / 2} ${-HEIGHT / 2} ${WIDTH} ${HEIGHT}`;
  const frame = h("div", {}, svg("svg", { viewBox }, arrow, spokes, node(centre, 0, 0)));
  // On a narrow screen it scrolls sideways, from the middle.
  requestAnimationFrame(() => (frame.scrollLeft = (frame.scrollWidth - frame.clientWidth) / 2));
  return h(
    "figure.graph",
    {},
    frame,
    h(
      "figcaption.note",
      {},
      "A dashed line has ended, or was only planned, supposed or denied.",
      left > 0 && ` The list has ${counted(left, "more neighbour")}.`,
    ),
  );
}

export function graph(relations) {
  const entities = entitiesOf(relations);
  const [offered, around] = [h("div.entities"), h("div")];
  const finder = h("input", {
    type: "search",
    "aria-label": "Find an entity",
    placeholder: `Find among ${counted(entities.size, "entity", "entities")}`,
    oninput: offer,
  });

  function centreOn(key) {
    const centre = entities.get(key);
    show(
      around,
      figure(centre, entities, focusOn),
      feedOf(
        [...centre.relations].map((item) => item.memory),
        card,
      ),
    );
  }

  function focusOn(key) {
    centreOn(key);
    around.querySelector(".centre").focus();
  }

  function offer() {
    const wanted = finder.value.toLowerCase();
    const matching = [...entities.values()].filter(({ name }) =>
      name.toLowerCase().includes(wanted),
    );
    show(
      offered,
      matching
        .slice(0, MOST_OFFERED)
        .map(({ key, name }) => button(shortened(name), () => focusOn(key))),
    );
  }

  offer();
  centreOn(entities.keys().next().value);
  return [h("div.toolbar", {}, finder, offered), around];
}
