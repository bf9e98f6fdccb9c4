// Conversations: the turns that were saved as memories, chat histories and LangGraph threads.

import { here, linkTo } from "./address.js";
import { ask } from "./api.js";
import { card } from "./cards.js";
import { h } from "./dom.js";
import { feed, feedOf } from "./feed.js";
import { MAX_LISTED } from "./holdings.js";
import { button, empty, form, load, number, tag, time } from "./parts.js";

const isModel = (speaker) => /^(assistant|ai|bot|model)$/i.test(speaker);

function row(open, name, excerpt, ...details) {
  return h(
    "a.row.card",
    { href: linkTo({ open, memory: null }) },
    h("div.meta", {}, h("bdi.name", {}, name), details),
    excerpt && h("p.excerpt", { dir: "auto" }, excerpt),
  );
}

const heading = (all, name) =>
  h(
    "div.toolbar",
    {},
    h("a.link", { href: linkTo({ open: null, memory: null }) }, `← ${all}`),
    h("h2", { dir: "auto" }, name),
  );

/** As lines that are easy to change, unless those would lose a name or be misread. */
function asPasted(turns) {
  const messages = turns.map(({ speaker, excerpt }) => ({
    role: isModel(speaker) ? "assistant" : "user",
    name: speaker,
    content: excerpt,
  }));
  const isPlain = ({ role, name, content }) => (name ?? role) === role && !/\n\w+:/.test(content);
  return messages.every(isPlain)
    ? messages.map(({ role, content }) => `${role}: ${content}`).join("\n")
    : JSON.stringify(messages, null, 2);
}

function savedTurns(namespace, session, replay) {
  const turns = [];
  const read = (after) => ask("memories", { namespace, filter: { session }, to_read: true, after });

  function turn(memory) {
    const count = turns.push(memory);
    const upToHere = () => asPasted(turns.slice(0, count));
    const justBefore = new Date(new Date(memory.at) - 1);
    return h(
      isModel(memory.speaker) ? "div.turn.model" : "div.turn.person",
      {},
      card(memory, { hasSession: false }),
      !isModel(memory.speaker) &&
        button("What does the agent get here?", () => replay(upToHere(), justBefore), "quiet"),
    );
  }

  const none = empty("No saved turn has this session");
  return [heading("All conversations", session), h("div.chat", {}, feed(read, turn, none))];
}

export function conversationsView({ namespace }, { replay }) {
  if (here().open) return { element: savedTurns(namespace, here().open, replay) };
  const seen = new Set([null]);

  /** Each session once, by its newest turn. */
  async function read(from) {
    const { items, after } = await ask("memories", { namespace, after: from });
    const sessions = [...Map.groupBy(items, (memory) => memory.session)];
    return { items: sessions.filter(([name]) => !seen.has(name) && seen.add(name)), after };
  }

  const draw = ([name, turns]) => {
    const last = turns.find(({ speaker }) => !isModel(speaker)) ?? turns[0];
    return row(name, name, last.excerpt, time(turns[0].at));
  };
  const none = empty(
    "No conversations here",
    "Turns that were saved with a session show here. Those without one are under Memories.",
  );
  return { element: feed(read, draw, none) };
}

function transcript({ sections }) {
  const turn = ({ speaker, role, text, channel }) =>
    h(
      `div.turn.${role === "user" ? "person" : role ? "model" : "value"}`,
      {},
      h(
        "div.card",
        {},
        h("p.excerpt", { dir: "auto" }, text),
        h("div.meta", {}, speaker && h("bdi.speaker", {}, speaker), channel && tag(channel)),
      ),
    );
  const parts = sections.filter(({ turns }) => turns.length);
  if (!parts.length) return empty("It is empty, or is gone");
  return parts.map(({ title, turns }) =>
    h("section.chat", {}, title && h("h3.caption", {}, title), feedOf(turns, turn)),
  );
}

function historiesView(namespace, { list, one, all, about, unnamed }) {
  const element = h("div");
  const { open } = here();
  if (open) {
    load(element, async () => {
      const reply = await ask(one, { namespace, id: open });
      return [heading(all, reply.name ?? unnamed), transcript(reply)];
    });
    return { element };
  }
  const name = h("input", { type: "search", "aria-label": "Id", placeholder: "Find by exact id" });
  const reload = () =>
    load(element, async () => {
      const { items } = await ask(list, { namespace, name: name.value.trim() ? name.value : null });
      const nameOf = (each) => each.name ?? unnamed;
      items.sort((a, b) => nameOf(a).localeCompare(nameOf(b), undefined, { numeric: true }));
      return [
        items.length >= MAX_LISTED &&
          h("p.note", {}, `These are ${number(MAX_LISTED)} of them. Find any other by its id.`),
        feedOf(items, (each) => row(each.id, nameOf(each), each.last), empty("None here")),
      ];
    });
  reload();
  return { element: [h("p.note.about", {}, about), form("toolbar", reload, name), element] };
}

export const chatsView = ({ namespace }) =>
  historiesView(namespace, {
    list: "chats",
    one: "chat",
    all: "All chat histories",
    about:
      "A framework’s exact record of each session. It is apart from the memories: changing one leaves the other as it is.",
    unnamed: "A session with no recorded id",
  });

export const threadsView = ({ namespace }) =>
  historiesView(namespace, {
    list: "threads",
    one: "thread",
    all: "All threads",
    about:
      "The state that LangGraph’s checkpointer keeps for each thread. It is apart from the memories: changing one leaves the other as it is.",
    unnamed: "A thread that is gone",
  });
