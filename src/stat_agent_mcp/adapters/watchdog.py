"""Stopping a database's work when a call's deadline is over."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from stat_agent_mcp.domain.deadline import Deadline

_POLL_SECONDS = 0.05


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
