"""Embeds, and does nothing else: the floor."""


class System:
    def __init__(self, location, model):
        self._model = model

    def add(self, turns):
        self._model.embed([turn["content"] for turn in turns])

    def store(self, turn):
        self.add([turn])

    def search(self, question):
        self._model.embed([question])
