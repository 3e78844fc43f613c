"""What both SDKs need: a deadline, and an HTTP client that sends only what was configured."""

import logging
from abc import ABC, abstractmethod

import anyio
import httpx2

from stat_agent_mcp.adapters.language_models.endpoint import Endpoint
from stat_agent_mcp.domain.asking.conversation import Completion, Conversation, Ending, Health
from stat_agent_mcp.domain.deadline import Deadline
from stat_agent_mcp.domain.errors import StatError
from stat_agent_mcp.presentation.prompts.instructions import PROBE

NO_KEY = "unused"
"""Given no key, an SDK would look for one in the environment and on disk."""

_POLL_SECONDS = 0.05
_CONNECT_SECONDS = 5
_LOOPBACK = {"localhost", "127.0.0.1", "::1"}
_HEADERS = {"host", "accept", "content-type", "content-length", "user-agent", "anthropic-version"}
# The SDKs build their reply objects without checking them.
_MALFORMED = (AttributeError, LookupError, TypeError, ValueError)


class RemoteModel(ABC):
    def __init__(self, endpoint: Endpoint) -> None:
        self.endpoint = endpoint
        # OPENAI_LOG and ANTHROPIC_LOG would have these write out URLs and prompts.
        for name in ("openai", "anthropic", "httpx2"):
            logging.getLogger(name).setLevel(logging.CRITICAL)

    def complete(self, conversation: Conversation, deadline: Deadline) -> Completion:
        seconds = deadline.remaining
        # Asynchronous, because a blocking request cannot be dropped when the call is cancelled.
        reply = anyio.run(self._until_over, conversation, deadline) if seconds else None
        if isinstance(reply, Completion):
            return reply
        raise reply or self.endpoint.too_slow(seconds)

    def health(self, deadline: Deadline) -> list[Health]:
        name = f"{self.endpoint.role}, {self.endpoint.model}"
        try:
            self.complete(PROBE, deadline)
        except StatError as error:
            return [Health(name, error.message)]
        return [Health(name)]

    @abstractmethod
    async def _request(
        self, conversation: Conversation, http: httpx2.AsyncClient
    ) -> tuple[str, Ending]: ...

    async def _until_over(
        self, conversation: Conversation, deadline: Deadline
    ) -> Completion | StatError | None:
        reply = None
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(_cancel_when_over, deadline, tasks.cancel_scope)
            reply = await self._reply(conversation)
            tasks.cancel_scope.cancel()
        return reply

    async def _reply(self, conversation: Conversation) -> Completion | StatError:
        """An error is returned, since a task group would wrap one that was raised."""
        try:
            async with self._http_client() as http:
                text, ending = await self._request(conversation, http)
            return Completion(text.encode(errors="replace").decode(), ending, self.endpoint.model)
        except StatError as error:
            return error
        except _MALFORMED:
            return self.endpoint.unreadable()

    def _http_client(self) -> httpx2.AsyncClient:
        return httpx2.AsyncClient(
            timeout=httpx2.Timeout(None, connect=_CONNECT_SECONDS),
            follow_redirects=False,
            # What is meant for this machine must not leave it through a proxy.
            trust_env=httpx2.URL(self.endpoint.url).host not in _LOOPBACK,
            event_hooks={"request": [self._set_headers]},
        )

    async def _set_headers(self, request: httpx2.Request) -> None:
        """No argument stops the SDKs from adding headers that their own variables name."""
        for name in set(request.headers) - _HEADERS:
            del request.headers[name]
        if self.endpoint.key:
            request.headers["authorization"] = f"Bearer {self.endpoint.key}"


async def _cancel_when_over(deadline: Deadline, scope: anyio.CancelScope) -> None:
    while not deadline.is_over:
        await anyio.sleep(_POLL_SECONDS)
    scope.cancel()
