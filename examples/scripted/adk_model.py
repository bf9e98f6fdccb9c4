"""An ADK model that says "Noted.", so that examples run offline."""

from google.adk.models import BaseLlm, LlmResponse
from google.genai.types import ModelContent


class ScriptedModel(BaseLlm):
    model: str = "scripted"
    last_prompt: str = ""

    async def generate_content_async(self, llm_request, stream=False):
        self.last_prompt = "\n".join(part.text for it in llm_request.contents for part in it.parts)
        yield LlmResponse(content=ModelContent("Noted."))
