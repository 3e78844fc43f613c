"""The calls in flight: run off the event loop, bounded in number, and stopped with the server."""

import math
import time
from concurrent.futures import Future
from typing import Any

import anyio

from stat_agent_mcp.adapters.tools.toolbox import Toolbox, log_refusal
from stat_agent_mcp.domain.deadline import Deadline
from stat_agent_mcp.domain.errors import overloaded
from stat_agent_mcp.domain.wire.replies import Reply

_GRACE_SECONDS = 3
_STOPPING_SECONDS = 0.5
_RESERVED_SLOTS = 64


class Slots:
    """A call keeps its slot until its threads have ended, which may be after its reply."""

    def __init__(self, most: int, refusal: str) -> None:
        self._most, self._refusal = most, refusal
        self.taken: list[Deadline] = []

    def take(self, deadline: Deadline) -> Reply | None:
        """The refusal, if there is no room."""
        self.taken = [other for other in self.taken if other.has_work]
        if len(self.taken) < self._most:
            self.taken.append(deadline)
            return None
        stuck = sum(other.is_over for other in self.taken)
        note = f" Of them, {stuck} were told to stop and still wait for the database or disk."
        return log_refusal(
            overloaded(f"{self._refusal}{note * bool(stuck)} Try again in a moment.")
        )


class Calls:
    def __init__(self, toolbox: Toolbox, most: int) -> None:
        self._toolbox = toolbox
        self._shared = Slots(
            most,
            f"The server is running {most} calls, as many as STAT_MCP_MAX_CONCURRENT_CALLS allows.",
        )
        self._reserved = {
            name: Slots(
                _RESERVED_SLOTS, f"The server is running {_RESERVED_SLOTS} calls of {name}."
            )
            for name, tool in toolbox.tools.items()
            if tool.answers_in_overload
        }
        self._threads = anyio.CapacityLimiter(math.inf)  # The slots bound them.

    async def run(self, name: str, arguments: dict[str, Any]) -> Reply:
        deadline, work = self._toolbox.deadline(), Future[None]()
        deadline.add_work(work)
        if refusal := self._reserved.get(name, self._shared).take(deadline):
            return refusal

        def call() -> Reply:
            if not work.set_running_or_notify_cancel():
                return Reply.failure(deadline.error())
            try:
                return self._toolbox.call(name, arguments, deadline)
            finally:
                work.set_result(None)

        try:
            # Engines stop at the deadline by themselves; this bounds what cannot be interrupted.
            with anyio.move_on_after(deadline.seconds + _GRACE_SECONDS):
                return await anyio.to_thread.run_sync(
                    call, abandon_on_cancel=True, limiter=self._threads
                )
            return Reply.failure(deadline.error())
        except anyio.get_cancelled_exc_class():
            deadline.cancel()
            raise
        finally:
            work.cancel()  # It frees the slot only if the thread never started.

    def stop(self) -> None:
        """Cancel every call, and give the engines a moment to cancel their queries."""
        every = (self._shared, *self._reserved.values())
        running = [deadline for slots in every for deadline in slots.taken if deadline.has_work]
        for deadline in running:
            deadline.cancel()
        time.sleep(_STOPPING_SECONDS if running else 0)
