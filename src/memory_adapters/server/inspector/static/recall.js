// Exactly the block that an agent gets, and why each memory is in it or is not.

import { go, keyOf, nameOf } from "./address.js";
import { ask } from "./api.js";
import { card } from "./cards.js";
import { h, show } from "./dom.js";
import { feedOf } from "./feed.js";
import { momentIn, momentInput, numberIn, options, setMoment } from "./filters.js";
import { glossary, hitRow } from "./hits.js";
import {
  button,
  check,
  copyButton,
  counted,
  empty,
  field,
  form,
  load,
  number,
  tag,
  time,
} from "./parts.js";
import { verdict, worded } from "./verdict.js";

function results(block) {
  const brought = new Set(block.shown.flatMap((hit) => hit.needs));
  const row = (hit) =>
    hitRow(
      { ...hit, is_brought: brought.has(hit.memory.id) },
      { ...block, namespace: block.readable[0] },
      "likely needed",
    );
  const leftOut = [...Map.groupBy(block.left_out, (hit) => hit.reason)].map(([reason, hits]) =>
    h(
      "details.left-out",
      {},
      h("summary", {}, `Left out: ${worded(reason)}`, h("span.count", {}, number(hits.length))),
      feedOf(hits, row),
    ),
  );
  const prompt = h(
    "section.prompt",
    {},
    h(
      "div.caption",
      {},
      h("h2", {}, "Added to the agent’s prompt"),
      h("span", {}, counted(block.tokens, "token")),
      block.text && copyButton(block.text),
    ),
    block.text
      ? h("pre.block", { tabindex: 0 }, block.text)
      : h("p.note", {}, "Nothing: no block is added to its prompt."),
  );
  const memories = h(
    "section",
    {},
    leftOut.length > 0 && [h("h2.caption", {}, "Other candidates"), leftOut],
    h("h2.caption", {}, `In the block: ${counted(block.shown.length, "memory", "memories")}`),
    glossary(
      [...block.shown, ...block.left_out],
      "The large figure is the chance that the reply needs the memory.",
    ),
    h("div.shown", {}, feedOf(block.shown, row)),
  );
  return [prompt, memories];
}

function readAs({ turns, asked, as_of }, toPresent) {
  return [
    turns > 1 && [`Read as ${turns} turns. The block is for “`, h("bdi", {}, asked), "”. "],
    as_of && [
      "This is memory as it was on ",
      time(as_of),
      ", without what was deleted since.",
      button("Use it as it is now", toPresent, "quiet"),
    ],
  ];
}

function findings({ items, is_whole }, block) {
  const row = (found) =>
    found.is_expired || found.is_item
      ? h(
          "div.card",
          {},
          h(
            "p.excerpt",
            { dir: "auto" },
            found.memory.excerpt || h("em", {}, "An expired text is not shown."),
          ),
          h("div.meta", {}, time(found.memory.at), tag(nameOf(found.memory.namespace))),
          verdict(found, block),
        )
      : card(found.memory, {
          tags: found.is_alike && tag("other words, like meaning"),
          below: verdict(found, block),
          version: found.replaced_at && found.memory.version,
        });
  const isOwn = ({ memory }) => block.readable.map(keyOf).includes(keyOf(memory.namespace));
  const [own, others] = [items.filter(isOwn), items.filter((found) => !isOwn(found))];
  const isOpen = own.every((found) => found.is_alike);
  const elsewhere =
    others.length > 0 &&
    h(
      "details.left-out",
      { open: isOpen },
      h("summary", {}, "In other namespaces", h("span.count", {}, number(others.length))),
      feedOf(others, row),
    );
  return [
    items.every((found) => found.is_alike) &&
      h(
        "p.verdict.out",
        {},
        h(
          "strong",
          {},
          is_whole ? "No memory has these words." : "This agent has no memory with these words.",
        ),
        " It was never saved, or was erased, or has expired and been purged. Chat histories and threads are not memories, and are not searched.",
      ),
    isOpen ? [elsewhere, feedOf(own, row)] : [feedOf(own, row), elsewhere],
    !is_whole && h("p.note", {}, "The search stopped early, so there may be more."),
  ];
}

export function recallView({ namespace, shared }, { entries, max_tokens, onAsked }) {
  const messages = h("textarea", {
    id: "messages",
    "aria-label": "Message or conversation",
    placeholder: "Type what the user said, or paste the conversation",
    spellcheck: "false",
    dir: "auto",
    onkeydown(event) {
      if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
      event.preventDefault();
      question.requestSubmit();
    },
  });
  const maxTokens = h("input", { type: "number", min: 1, max: 32000, placeholder: max_tokens });
  const topK = h("input", { type: "number", min: 1, max: 100, placeholder: "no limit" });
  const least = h("input", { type: "number", min: 0, max: 1, step: "any", placeholder: "default" });
  const [zone, session] = [h("input", { placeholder: "UTC" }), h("input")];
  const also = h("textarea", { rows: 1, placeholder: "a namespace a line" });
  const readsShared = h("input", { type: "checkbox", checked: true });
  const asOf = momentInput();
  const words = h("input", { type: "search", placeholder: "Words from it, or its id" });
  const [note, found] = [h("p.note.read-as"), h("div.found", { "aria-live": "polite" })];
  const shown = h("div.results", { "aria-live": "polite" });
  const missing = form(
    "missing",
    find,
    h("div.toolbar", {}, field("Missing a memory?", words), h("button", {}, "Why?")),
    found,
  );
  let asked, block;

  const named = (name) => entries.find((each) => nameOf(each.namespace) === name)?.namespace;

  function find() {
    if (!words.value.trim()) return show(found);
    load(found, async () => {
      const request = { namespace, also: asked.also, words: words.value };
      return findings(await ask("find", request), await block);
    });
  }

  function run() {
    show(note);
    missing.hidden = !messages.value.trim();
    if (missing.hidden) {
      const hint = [
        "This shows exactly what memory adds to the prompt, and why anything is left out. Paste a conversation as JSON messages, or as lines that start with ",
        [h("code", {}, "user:"), " and ", h("code", {}, "assistant:"), "."],
      ];
      return show(shown, empty("Why did it forget?", hint));
    }
    const others = also.value.split("\n").filter((name) => name.trim());
    asked = {
      namespace,
      also: [
        ...(shared && readsShared.checked ? [shared] : []),
        ...others.map((name) => named(name) ?? [name]),
      ],
      messages: messages.value,
      max_tokens: numberIn(maxTokens),
      top_k: numberIn(topK),
      min_confidence: numberIn(least),
      tz: zone.value.trim() || null,
      session: session.value || null,
      as_of: momentIn(asOf),
    };
    onAsked(asked);
    const own = (block = ask("block", asked));
    load(shown, async () => {
      const made = await own;
      if (own === block) show(note, readAs(made, toPresent));
      return results(made);
    });
    find();
  }

  function toPresent() {
    asOf.value = "";
    settings.mark();
    submit();
  }

  function submit() {
    go({ memory: null }); // An open memory's verdict was on the message before.
    run();
  }

  const settings = options(
    "Settings",
    h(
      "p.note",
      {},
      "Give the keywords that your adapter has. Those left empty are at its defaults.",
    ),
    field("max_tokens", maxTokens),
    field("top_k", topK),
    field("min_confidence", least),
    field("tz", zone),
    field("also", also),
    field("session or thread_id", session),
    field("As it was on", asOf),
    shared && check("Read the task’s shared memories too", readsShared),
  );
  const question = form("toolbar", submit, messages, h("button.primary", {}, "Show"), settings);

  function fill(text, moment) {
    messages.value = text;
    setMoment(asOf, moment);
    settings.mark();
  }

  return { element: [question, note, missing, shown], follow: run, fill };
}
