"""Copying columns of a SQLite table to Parquet, in a process for each range of its rows."""

import json
import re
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from subprocess import DEVNULL, PIPE, Popen

from stat_agent_mcp.adapters.sql.cells import Cell
from stat_agent_mcp.adapters.sql.engines.sqlite.address import read_only_uri
from stat_agent_mcp.adapters.sql.engines.sqlite.versions import version_of
from stat_agent_mcp.adapters.sql.forms import Form
from stat_agent_mcp.adapters.sql.session import Session
from stat_agent_mcp.adapters.sql.statements import NULL, Relation, when
from stat_agent_mcp.adapters.watchdog import interrupted_at
from stat_agent_mcp.domain.tables import Table
from stat_agent_mcp.domain.values import LARGEST_EXACT_INTEGER

_EXPORTER = (sys.executable, "-P", str(Path(__file__).with_name("exporter.py")))
_EXAMPLES = {Form.INTEGER: "0", Form.REAL: "0.5", Form.AMOUNT: "0.5", Form.TEXT: "''"}
_FAILURE = f"abs({-(2**63)})"
"""It overflows, which ends the statement."""
_LONGEST_TEXT = 4096
"""An exporter holds some thousands of rows at once, whatever their size."""
_POLL_SECONDS = 0.005


@dataclass
class SqliteCopier:
    session: Session
    table: Table
    source: str
    version: str
    ranges: Callable[[], Sequence[str]]
    """Conditions, with no bound values, that share the rows out in their order."""

    def has_rows(self, least: int) -> bool:
        source = self.session.source(self.table)
        return bool(
            list(self.session.execute(f"SELECT 1 FROM {source} LIMIT 1 OFFSET {least - 1}"))
        )

    def write(self, forms: Mapping[str, Form], folder: Path, most_bytes: int) -> list[str]:
        path, deadline = Path(self.source), self.session.deadline
        statements = [self._statement(forms, condition) for condition in self.ranges()]
        with ExitStack() as stack:
            exporters = []
            for number, sql in enumerate(statements):
                job = {"uri": read_only_uri(path), "sql": sql, "prefix": f"{folder}/{number:03}"}
                exporters.append(_start(stack, job | {"most_bytes": most_bytes // len(statements)}))
            stack.enter_context(interrupted_at(deadline, lambda: _kill(exporters)))
            have_begun = all(x.stdout and x.stdout.readline() for x in exporters)
            # With no commit since our snapshot began, theirs are the same as ours.
            is_whole = have_begun and version_of(path) == self.version and _all_succeed(exporters)
        deadline.check()
        return sorted(part.name for part in folder.iterdir()) if is_whole else []

    def _statement(self, forms: Mapping[str, Form], condition: str) -> str:
        dialect = self.session.dialect
        types = (f"{_EXAMPLES[form]} AS {dialect.quote(name)}" for name, form in forms.items())
        cells = (_in_form(Cell(dialect, self.table.column(x)), form) for x, form in forms.items())
        rows = Relation(f"{self.session.source(self.table)} NOT INDEXED").where(condition)
        return dialect.render(f"SELECT {', '.join(types)} UNION ALL {rows.select(cells)}")[0]


def _in_form(cell: Cell, form: Form) -> str:
    """ADBC refuses text among numbers, but would round a long integer, and spell out any cell."""
    value, declared = cell.stored.value, cell.column.database_type.upper()
    if form is Form.TEXT:
        # A column of text affinity holds no numbers, which sort below text as bytes do above.
        holds_no_numbers = "INT" not in declared and re.search("CHAR|CLOB|TEXT", declared)
        is_other = f"{value} >= x''" + ("" if holds_no_numbers else f" OR {value} < ''")
        return when(f"{is_other} OR length({value}) > {_LONGEST_TEXT}", _FAILURE, value)
    if form is Form.INTEGER or (form is Form.REAL and declared in {"REAL", "DOUBLE", "FLOAT"}):
        return value
    odd = when(f"typeof({value}) = 'real'", value, _FAILURE)
    if form is Form.AMOUNT:
        odd = f"CASE WHEN {cell.is_missing(words_too=True)} THEN {NULL} ELSE {odd} END"
    largest = LARGEST_EXACT_INTEGER - 1
    return when(f"{value} NOT BETWEEN {-largest} AND {largest}", odd, value)


def _start(stack: ExitStack, job: Mapping[str, object]) -> Popen[bytes]:
    exporter = stack.enter_context(Popen(_EXPORTER, stdin=PIPE, stdout=PIPE, stderr=DEVNULL))
    stack.callback(exporter.kill)
    if exporter.stdin:
        exporter.stdin.write(json.dumps(job).encode())
        exporter.stdin.close()
    return exporter


def _kill(exporters: Sequence[Popen[bytes]]) -> None:
    for exporter in exporters:
        exporter.kill()


def _all_succeed(exporters: Sequence[Popen[bytes]]) -> bool:
    """It does not wait for the others once one has failed."""
    while (codes := {exporter.poll() for exporter in exporters}) in ({None}, {None, 0}):
        time.sleep(_POLL_SECONDS)
    return codes == {0}
