// Where the page is, kept after the # so that Back, reload and links work. Queries and stored text
// stay out of it, and so out of the browser's history.

const parameters = () => new URLSearchParams(location.hash.slice(1));

function namespaceIn(text) {
  try {
    const parsed = JSON.parse(text);
    return Array.isArray(parsed) && parsed.every((each) => typeof each === "string")
      ? parsed
      : null;
  } catch {
    return null; // A mangled link opens the first namespace.
  }
}

export const keyOf = (namespace) => JSON.stringify(namespace);
export const nameOf = (namespace) => namespace.join(" / ") || "Default namespace";

export function here() {
  const given = parameters();
  const namespace = namespaceIn(given.get("ns"));
  const id = given.get("id");
  const version = Number(given.get("version")) || null;
  const memory = id && { id, version, namespace: namespaceIn(given.get("in")) ?? namespace };
  return { namespace, view: given.get("view") ?? "memories", open: given.get("open"), memory };
}

/** A link to where the page is, with these changes. */
export function linkTo(changes) {
  const closed = changes.view && { open: null }; // What is open belongs to its view.
  const { namespace, view, open, memory } = { ...here(), ...closed, ...changes };
  const link = new URLSearchParams({ ns: keyOf(namespace), view });
  if (open) link.set("open", open);
  if (memory) {
    link.set("id", memory.id);
    if (memory.version) link.set("version", memory.version);
    if (keyOf(memory.namespace) !== keyOf(namespace)) link.set("in", keyOf(memory.namespace));
  }
  return `#${link}`;
}

export const linkToMemory = ({ id, namespace }, version) =>
  linkTo({ memory: { id, namespace, version } });
export const go = (changes) => location.assign(linkTo(changes));

/** Takes the token out of the address, where it could be seen or copied by mistake. */
export function takeToken() {
  const given = parameters();
  const token = given.get("token");
  given.delete("token");
  if (token) history.replaceState(null, "", `#${given}`);
  return token;
}
