"""Any endpoint that serves OpenAI's Chat Completions, such as Ollama or llama.cpp."""

from typing import Any

import httpx2
import openai

from stat_agent_mcp.adapters.language_models.endpoint import NO_KEY, RemoteModel
from stat_agent_mcp.domain.asking.conversation import Conversation, Ending

_ENDINGS = {"length": Ending.CUT_OFF, "content_filter": Ending.REFUSED}


class OpenAiChat(RemoteModel):
    async def _request(
        self, conversation: Conversation, http: httpx2.AsyncClient
    ) -> tuple[str, Ending]:
        client = openai.AsyncOpenAI(
            base_url=self.endpoint.url, api_key=NO_KEY, http_client=http, max_retries=0
        )
        turns: list[Any] = [{"role": x.role, "content": x.text} for x in conversation.turns]
        try:
            # No temperature is sent, since reasoning models refuse one.
            reply = await client.chat.completions.create(
                model=self.endpoint.model,
                messages=[{"role": "system", "content": conversation.instructions}, *turns],
                max_completion_tokens=self.endpoint.max_tokens,
            )
        except openai.APIStatusError as error:
            raise self.endpoint.refused(error.status_code) from None
        except openai.APIError:
            raise self.endpoint.unreachable() from None
        choice = reply.choices[0]
        if choice.message.refusal:
            return choice.message.refusal, Ending.REFUSED
        return choice.message.content or "", _ENDINGS.get(choice.finish_reason, Ending.FINISHED)
