"""An Agent Framework chat client that says "Noted.", so that examples run offline."""

from agent_framework import BaseChatClient, ChatMiddlewareLayer, ChatResponse, Message


class ScriptedModel(ChatMiddlewareLayer, BaseChatClient):
    last_prompt = ""

    async def _inner_get_response(self, *, messages, **options):
        self.last_prompt = "\n".join(message.text for message in messages)
        return ChatResponse(messages=[Message("assistant", ["Noted."])])
