"""A script for `ScriptedLlm` that plays the model's part in distillation."""

import json

from tests.support.scripted_llm import completion


def fact(text, quote=None, **more):
    """`quote` defaults to the whole turn. `also` cites further turns, as {text: quote}."""
    return {"list": "facts", "text": text, "quote": quote, **more}


def relation(subject, type, object, quote=None, **more):
    names = {"subject": subject, "type": type, "object": object}
    return {"list": "relations", **names, "quote": quote, **more}


def data_of(request):
    return json.loads(request["messages"][-1]["content"])


def task_of(request):
    if "candidates" in data_of(request):
        return "update"
    return "extract" if request["messages"][0]["content"].startswith("Extract") else "summary"


class Reader:
    """`offers` maps a turn's text to what is extracted from it. `choices` maps a candidate's text
    to a tool, the text of its target and perhaps a joined text; any other is added. A summary is
    the turns end to end. `overrides` maps a task to a reply, or to a function that may give one.
    """

    def __init__(self):
        self.offers, self.choices, self.overrides = {}, {}, {}

    def __call__(self, request):
        task = task_of(request)
        override = self.overrides.get(task)
        reply = override(request) if callable(override) else override
        return reply or getattr(self, task)(data_of(request))

    def extract(self, data):
        labels = {turn["text"]: turn["turn"] for turn in [*data.get("recent", ()), *data["new"]]}
        reply = {"facts": [], "relations": []}
        for turn in data["new"]:
            for offer in map(dict, self.offers.get(turn["text"], ())):
                sources = [{"turn": turn["turn"], "quote": offer.pop("quote") or turn["text"]}]
                for text, quote in offer.pop("also", {}).items():
                    sources.append({"turn": labels[text], "quote": quote})
                reply[offer.pop("list")].append({**offer, "sources": sources})
        return json.dumps(reply)

    def calls(self, data):
        texts = {each["id"]: each["text"] for each in [*data["known"], *data["candidates"]]}
        for candidate in data["candidates"]:
            name, target, *text = self.choices.get(candidate["text"], ("ADD", None))
            ids = [id for id in candidate["similar"] if texts[id] == target]
            arguments = {"candidate": candidate["id"], **dict(zip(["text"], text, strict=False))}
            yield (name, arguments | {"id": ids[0]}) if ids else ("ADD", arguments)

    def update(self, data):
        return completion(tool_calls=list(self.calls(data)))

    def summary(self, data):
        text = " ".join([data["summary"], *(turn["text"] for turn in data["new"])])
        return json.dumps({"summary": text})
