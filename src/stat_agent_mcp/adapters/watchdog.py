"""Stopping a database's work when a call's deadline is over."""

import socket
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from stat_agent_mcp.domain.deadline import Deadline

_POLL_SECONDS = 0.05
_PATIENCE_SECONDS = 2


@contextmanager
def interrupted_at(deadline: Deadline, interrupt: Callable[[], None]) -> Iterator[None]:
    done = threading.Event()

    def watch() -> None:
        # It keeps interrupting, since an interrupt that lands between two statements is lost.
        while not done.wait(_POLL_SECONDS):
            if deadline.is_over:
                interrupt()

    watcher = threading.Thread(target=watch, name="watchdog", daemon=True)
    watcher.start()
    try:
        yield
    finally:
        done.set()
        watcher.join()


@contextmanager
def hanging_up_after(deadline: Deadline, descriptor: int) -> Iterator[None]:
    """A frozen server heeds no interrupt. Shutting its socket wakes the thread that waits on it."""
    over_since: float | None = None

    def hang_up() -> None:
        nonlocal over_since
        over_since = over_since or time.monotonic()
        if time.monotonic() - over_since >= _PATIENCE_SECONDS:
            with suppress(OSError):
                line.shutdown(socket.SHUT_RDWR)

    # A duplicate, since the driver may close its own, and the number then go to another socket.
    with socket.socket(fileno=socket.dup(descriptor)) as line, interrupted_at(deadline, hang_up):
        yield
