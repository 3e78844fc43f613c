"""The time a call has left, and the means to stop it early."""

import threading
import time
from concurrent.futures import Future
from typing import Any, Self

from stat_agent_mcp.domain.errors import Code, StatError


class Deadline:
    def __init__(
        self,
        seconds: float,
        cancelled: threading.Event | None = None,
        remaining: float | None = None,
    ) -> None:
        self.seconds = seconds
        self._end = time.monotonic() + (seconds if remaining is None else remaining)
        self._cancelled = cancelled or threading.Event()
        self._work: list[Future[Any]] = []

    @property
    def remaining(self) -> float:
        return 0.0 if self._cancelled.is_set() else max(0.0, self._end - time.monotonic())

    @property
    def is_over(self) -> bool:
        return self.remaining == 0

    @property
    def is_cancelled(self) -> bool:
        return self._cancelled.is_set()

    def cancel(self) -> None:
        self._cancelled.set()

    def add_work(self, work: Future[Any]) -> None:
        """Work on a thread, which counts as the call's until it ends, even after the reply."""
        self._work.append(work)

    @property
    def has_work(self) -> bool:
        return not all(work.done() for work in self._work)

    def share(self, fraction: float) -> Self:
        """A shorter deadline for one step, which is cancelled along with this one."""
        return self._step(self.remaining * fraction)

    def at_most(self, seconds: float) -> Self:
        return self if seconds >= self.seconds else self._step(seconds)

    def restarted(self) -> Self:
        return self._step(self.seconds)

    def _step(self, seconds: float) -> Self:
        step = type(self)(seconds, self._cancelled)
        step._work = self._work
        return step

    def check(self) -> None:
        if self.is_over:
            raise self.error()

    def error(self) -> StatError:
        if self._cancelled.is_set():
            return StatError(Code.TIMEOUT, "The call was cancelled.")
        return StatError(
            Code.TIMEOUT,
            f"The call was stopped at its deadline of {self.seconds:g} s. Narrow the rows with "
            "where, or have the operator raise STAT_MCP_TIMEOUT_SECONDS (for a background job, "
            "STAT_MCP_JOB_TIMEOUT_SECONDS).",
        )
