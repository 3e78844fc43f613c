"""Scans of a large table, on a columnar copy of the columns that they read. See ADR 14.

Whatever goes wrong with a copy, the scan runs on the table itself, and gives the same answer.
"""

import threading
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

from cachetools import LRUCache

from stat_agent_mcp.adapters.copy_store import CopyStore, StoredCopy
from stat_agent_mcp.adapters.sql.faults import StatementError
from stat_agent_mcp.adapters.sql.forms import Form, form_of
from stat_agent_mcp.adapters.sql.selected import SelectedRows
from stat_agent_mcp.adapters.sql.session import Copier, Session
from stat_agent_mcp.adapters.watchdog import interrupted_at
from stat_agent_mcp.domain.deadline import Deadline
from stat_agent_mcp.domain.errors import Code, StatError
from stat_agent_mcp.domain.names import is_secret
from stat_agent_mcp.domain.selection import Selection

FEWEST_ROWS = 200_000
"""A smaller table is scanned in about the time that it takes to start a copy."""
_MOST_REFUSALS, _WAITING_SECONDS = 1000, 0.05
_FAULTS_OF_A_COPY = {Code.QUERY_TOO_COSTLY, Code.CONNECTION_FAILURE}

T = TypeVar("T")
Forms = Mapping[str, Form]
OpenCopy = Callable[[str, Sequence[Path], Deadline], AbstractContextManager[Session]]
"""Gives a session in which these Parquet files are the table of this name."""


class Copies:
    """Safe to share between threads."""

    def __init__(
        self, store: CopyStore, open_copy: OpenCopy, fewest_rows: int = FEWEST_ROWS
    ) -> None:
        self.open, self._store, self._fewest_rows = open_copy, store, fewest_rows
        self._making = threading.Lock()
        """One at a time: each takes every core, and a call that waits may want the same one."""
        self._refused: LRUCache[str, bool] = LRUCache(_MOST_REFUSALS)

    def holding(
        self, rows: SelectedRows, columns: Collection[str], amounts: Collection[str]
    ) -> StoredCopy | None:
        """A copy with these columns, made now if there is none and one would pay."""
        copier = rows.session.copier(rows.table)
        if copier is None or not columns or any(map(is_secret, columns)):
            return None
        if rows.session.narrowing(rows.selection):
            return None
        if found := self._found(copier, columns, amounts):
            return found
        if not copier.has_rows(self._fewest_rows):
            return None
        with _holding(self._making, rows.session.deadline):
            made = (self._made(copier, forms) for forms in _plans(rows, columns, amounts))
            return self._found(copier, columns, amounts) or next(filter(None, made), None)

    def _found(
        self, copier: Copier, columns: Collection[str], amounts: Collection[str]
    ) -> StoredCopy | None:
        self._store.remove_others(copier.source, copier.version)
        for copy in self._store.find(copier.source, copier.version):
            forms = copy.manifest["forms"] if copy.manifest["table"] == copier.table.name else {}
            if all(x in forms and Form(forms[x]).serves(as_amount=x in amounts) for x in columns):
                copy.mark_used()
                return copy
        return None

    def _made(self, copier: Copier, forms: Forms) -> StoredCopy | None:
        attempt = repr([copier.version, copier.table.name, sorted(forms.items())])
        if attempt in self._refused:
            return None
        with suppress(OSError), self._store.draft() as folder:
            if parts := copier.write(forms, folder, self._store.most_bytes):
                sizes = {name: (folder / name).stat().st_size for name in parts}
                manifest = {"table": copier.table.name, "forms": forms, "parts": sizes}
                if copy := self._store.keep(folder, copier.source, copier.version, manifest):
                    return copy
        self._refused[attempt] = True
        return None


@contextmanager
def _holding(lock: threading.Lock, deadline: Deadline) -> Iterator[None]:
    while not lock.acquire(timeout=_WAITING_SECONDS):
        deadline.check()
    try:
        yield
    finally:
        lock.release()


def _plans(
    rows: SelectedRows, columns: Collection[str], amounts: Collection[str]
) -> Iterator[Forms]:
    """First with the other columns that the call has glimpsed, which it is about to ask for."""
    names = [x for x in dict.fromkeys([*columns, *rows.glimpsed]) if not is_secret(x)]
    cells = SelectedRows(rows.session, replace(rows.selection, filters=())).glimpse(names)
    guesses = {x: form_of(rows.table.column(x), cells[x], as_amount=x in amounts) for x in names}
    forms = {name: form for name, form in guesses.items() if form}
    if forms.keys() >= set(columns):
        yield forms
        yield {name: forms[name].widened(as_amount=name in amounts) for name in columns}


class CopiesInUse:
    """Those that one snapshot reads."""

    def __init__(self, copies: Copies, stack: ExitStack) -> None:
        self._copies, self._stack = copies, stack
        self._rows: dict[tuple[Selection, Path], SelectedRows] = {}
        self._has_failed = False

    def scan(
        self,
        rows: SelectedRows,
        columns: Collection[str],
        amounts: Collection[str],
        work: Callable[[SelectedRows], T],
    ) -> T:
        read = dict.fromkeys([*columns, *(x.column for x in rows.selection.filters)])
        if not self._has_failed and (copy := self._copies.holding(rows, read, amounts)):
            try:
                return work(self._on(copy, rows))
            except StatError as error:
                if not (isinstance(error, StatementError) or error.code in _FAULTS_OF_A_COPY):
                    raise
                self._has_failed = True
                if not _is_whole(copy):
                    copy.remove()
        return work(rows)

    def _on(self, copy: StoredCopy, rows: SelectedRows) -> SelectedRows:
        if (key := (rows.selection, copy.folder)) not in self._rows:
            source, name = rows.session, rows.table.name
            session = self._stack.enter_context(
                self._copies.open(name, _parts(copy), source.deadline)
            )
            self._stack.enter_context(interrupted_at(source.deadline, session.interrupt))
            session.statements, session.steps = source.statements, source.steps
            session.statements.append("-- The scans below ran in DuckDB, on a copy of the columns.")
            table = replace(rows.table, columns=session.describe(name).columns)
            self._rows[key] = SelectedRows(session, replace(rows.selection, table=table))
        return self._rows[key]


def _parts(copy: StoredCopy) -> list[Path]:
    """As listed, so that a part which has gone is an error and not a shorter table."""
    return [copy.folder / name for name in copy.manifest["parts"]]


def _is_whole(copy: StoredCopy) -> bool:
    try:
        return [x.stat().st_size for x in _parts(copy)] == [*copy.manifest["parts"].values()]
    except OSError:
        return False
