"""A Pydantic AI model that says "Noted.", so that examples run offline."""

from pydantic_ai.messages import ModelResponse, TextPart
from pydantic_ai.models.function import FunctionModel


class ScriptedModel(FunctionModel):
    last_prompt = ""

    def __init__(self):
        def reply(messages, info):
            self.last_prompt = "\n".join(part.content for it in messages for part in it.parts)
            return ModelResponse([TextPart("Noted.")])

        super().__init__(reply)
