"""The calls in flight: run off the event loop, bounded in number, and stopped with the server."""

import time
from typing import Any

import anyio

from stat_agent_mcp.adapters.tools.toolbox import Toolbox, log_refusal
from stat_agent_mcp.domain.deadline import Deadline
from stat_agent_mcp.domain.errors import overloaded
from stat_agent_mcp.domain.wire.replies import Reply

_GRACE_SECONDS = 3
_STOPPING_SECONDS = 0.5


class Calls:
    def __init__(self, toolbox: Toolbox, most: int) -> None:
        self._toolbox, self._most = toolbox, most
        self._deadlines: set[Deadline] = set()
        self._threads = anyio.CapacityLimiter(most)

    async def run(self, name: str, arguments: dict[str, Any]) -> Reply:
        if len(self._deadlines) >= self._most:
            return log_refusal(
                overloaded(
                    f"The server is running {self._most} calls, as many as "
                    "STAT_MCP_MAX_CONCURRENT_CALLS allows. Try again in a moment."
                )
            )
        self._deadlines.add(deadline := self._toolbox.deadline())
        try:
            # Engines stop at the deadline by themselves; this bounds what cannot be interrupted.
            with anyio.move_on_after(deadline.seconds + _GRACE_SECONDS):
                return await anyio.to_thread.run_sync(
                    lambda: self._toolbox.call(name, arguments, deadline),
                    abandon_on_cancel=True,
                    limiter=self._threads,
                )
            return Reply.failure(deadline.error())
        except anyio.get_cancelled_exc_class():
            deadline.cancel()
            raise
        finally:
            self._deadlines.discard(deadline)

    def stop(self) -> None:
        """Cancel every call, and give the engines a moment to cancel their queries."""
        for deadline in (running := list(self._deadlines)):
            deadline.cancel()
        time.sleep(_STOPPING_SECONDS if running else 0)
