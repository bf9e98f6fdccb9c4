"""A model for the OpenAI Agents SDK that says "Noted.", so that examples run offline."""

from agents import Model, ModelResponse, Usage, set_tracing_disabled
from openai.types.responses import ResponseOutputMessage, ResponseOutputText

set_tracing_disabled(True)  # The SDK would send traces to OpenAI.


class ScriptedModel(Model):
    last_prompt = ""

    async def get_response(self, system_instructions, input, *args, **options):
        self.last_prompt = "\n".join(str(item["content"]) for item in input)
        text = ResponseOutputText(type="output_text", text="Noted.", annotations=[])
        reply = ResponseOutputMessage(
            id="reply", type="message", role="assistant", status="completed", content=[text]
        )
        return ModelResponse([reply], Usage(), None)

    def stream_response(self, *args, **options):
        raise NotImplementedError("This model does not stream.")
