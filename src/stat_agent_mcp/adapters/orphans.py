"""Work that would outlive a killed worker, such as a MariaDB query, and how its server stops it."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from uuid import uuid4

Stop = Callable[[], None]


@dataclass(frozen=True)
class OutsideWork:
    id: str
    stop: Stop | None
    """None once the work has ended."""


_report: ContextVar[Callable[[OutsideWork], None]] = ContextVar("report", default=lambda work: None)


@contextmanager
def reporting_to(report: Callable[[OutsideWork], None]) -> Iterator[None]:
    token = _report.set(report)
    try:
        yield
    finally:
        _report.reset(token)


@contextmanager
def stopped_if_killed(stop: Stop) -> Iterator[None]:
    """`stop` is pickled, and runs in the server if this worker dies inside the block."""
    report, name = _report.get(), uuid4().hex
    report(OutsideWork(name, stop))
    try:
        yield
    finally:
        report(OutsideWork(name, None))
