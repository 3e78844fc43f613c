"""The timed parts of a call, such as its statements, as data that can come back from a worker."""

import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from itertools import chain
from typing import Literal, TypeVar

from stat_agent_mcp.domain.errors import StatError

TextKind = Literal["sql", "prompt", "completion"]
T = TypeVar("T")


@dataclass
class Step:
    name: str
    attributes: dict[str, str | int | bool]
    texts: dict[TextKind, str] = field(default_factory=dict)
    """Kept apart, because these leave the server only as hashes unless the operator opts in."""
    children: Sequence["Step"] = ()
    error_type: str | None = None
    error_text: str | None = None
    started_ns: int = field(default_factory=time.time_ns)
    ended_ns: int | None = None
    reads_secrets: bool = False
    """If so, an error's text could quote one, and is not kept."""

    def end(self, error: Exception | None = None) -> "Step":
        self.ended_ns = time.time_ns()
        if error:
            kind = error.code.value if isinstance(error, StatError) else type(error).__name__
            self.error_type, self.error_text = kind, None if self.reads_secrets else str(error)
        return self


Sink = Callable[[Step], None]

_sink: ContextVar[Sink | None] = ContextVar("sink", default=None)


def current_sink() -> Sink | None:
    """Where the running call's steps go, if anywhere."""
    return _sink.get()


@contextmanager
def sending_to(sink: Sink | None) -> Iterator[None]:
    token = _sink.set(sink)
    try:
        yield
    finally:
        _sink.reset(token)


@contextmanager
def timed(step: Step) -> Iterator[Step]:
    failure = None
    try:
        yield step
    except Exception as error:
        failure = error
        raise
    finally:
        if sink := current_sink():
            sink(step.end(failure))


class StatementSteps:
    """A statement lasts until its last row is read, the next one begins, or the session ends."""

    def __init__(self) -> None:
        # Taken now, since an engine's helper threads do not inherit the call's context.
        self._sink, self._owner = current_sink(), threading.get_ident()
        self._running: dict[int, Step] = {}
        self._engine = ""
        self.reads_secrets = False

    @contextmanager
    def on(self, engine: str) -> Iterator[None]:
        self._engine = engine
        try:
            yield
        except Exception as error:
            self._end_all(error)
            raise
        self._end_all()

    def begin(self, sql: str) -> None:
        if not self._sink:
            return
        if (thread := threading.get_ident()) == self._owner:
            self._end_all()
        else:
            self._end(thread)
        self._running[thread] = self._step("query", sql, is_callers=False)

    def until_read(self, records: Iterator[T]) -> Iterator[T]:
        """The rows of the statement that has just begun."""
        thread = threading.get_ident()
        step = self._running.get(thread)

        def end() -> Iterator[T]:
            if self._running.get(thread) is step:
                self._end(thread)
            yield from ()

        return chain(records, end()) if step else records

    @contextmanager
    def of_caller(self, operation: str, sql: str) -> Iterator[None]:
        self._end_all()
        with timed(self._step(operation, sql, is_callers=True)):
            yield

    def _step(self, operation: str, sql: str, *, is_callers: bool) -> Step:
        return Step(
            f"{operation} {self._engine}",
            {"db.system.name": self._engine, "stat_mcp.callers_sql": is_callers},
            {"sql": sql},
            reads_secrets=self.reads_secrets,
        )

    def _end(self, thread: int, error: Exception | None = None) -> None:
        if self._sink and (step := self._running.pop(thread, None)):
            self._sink(step.end(error))

    def _end_all(self, error: Exception | None = None) -> None:
        for thread in list(self._running):
            self._end(thread, error)
