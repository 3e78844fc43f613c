"""Documents, errors and progress in a terminal."""

import codecs
import io
import json
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import assert_never

from rich import box
from rich.console import Console, JustifyMethod
from rich.progress import Progress, SpinnerColumn, TextColumn, TimeElapsedColumn
from rich.table import Table

from stat_agent_mcp.adapters.cli.application import FAILURE, USAGE
from stat_agent_mcp.domain.errors import Code, StatError
from stat_agent_mcp.presentation import document

_CONTROL_CHARACTER = re.compile(r"[\x00-\x1f\x7f-\x9f]")
_NOT_ASCII = re.compile(r"[^\x00-\x7f]")
_WIDTH_IN_A_PIPE = 120
_STYLES = {"warning": "yellow", "emphasis": "bold", "note": "dim"}


def show(shown: document.Document) -> None:
    """Warnings come last, where a long table cannot push them off the screen."""
    show_line(shown.title, "bold")
    last = shown.paragraphs("warning")
    blocks = [*(block for block in shown.blocks if block not in last), *last]
    for before, block in zip([None, *blocks], blocks, strict=False):
        if isinstance(before, document.Grid) and not isinstance(
            block, document.Grid | document.Document
        ):
            print()
        _show_block(block)


def tolerate_any_letter() -> None:
    """A letter that the output's code page lacks is written as an escape, such as \\u0141."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")


def keeps_every_letter() -> bool:
    """On Windows, PowerShell decodes what it redirects by a code page, whatever was written."""
    return sys.platform != "win32" and codecs.lookup(sys.stdout.encoding or "utf-8").name == "utf-8"


def show_json(text: str) -> None:
    """In ASCII, with JSON's own escapes, where other letters might not survive."""
    print(text if keeps_every_letter() else _NOT_ASCII.sub(lambda x: json.dumps(x[0])[1:-1], text))


def show_heading(text: str) -> None:
    print()
    show_line(text, "bold cyan")


def show_line(text: str, style: str = "") -> None:
    _console().print(_harmless(text), style=style, soft_wrap=True)


def report_error(error: StatError) -> int:
    print(f"stat-agent-mcp: {_harmless(error.message)}", file=sys.stderr)
    return exit_code(error)


def exit_code(error: StatError) -> int:
    return USAGE if error.code in {Code.INVALID_REQUEST, Code.UNSUPPORTED_TEST} else FAILURE


@contextmanager
def progress_on_a_terminal(what: str) -> Iterator[None]:
    columns = SpinnerColumn(), TextColumn("{task.description}"), TimeElapsedColumn()
    with Progress(
        *columns, console=Console(stderr=True), transient=True, disable=not sys.stderr.isatty()
    ) as progress:
        progress.add_task(what)
        yield


def _show_block(block: document.Block) -> None:
    match block:
        case document.Paragraph(text=text, role=role):
            show_line(f"Warning: {text}" if role == "warning" else text, _STYLES.get(role, ""))
        case document.Grid():
            _show_grid(block)
        case document.Listing():
            for line in block.text.splitlines():
                show_line(line, "cyan" if block.language == "sql" else "")
        case document.Picture(numbers=inside) | document.Folded(blocks=inside):
            for part in inside:
                _show_block(part)
        case document.Document():
            print()
            show(block)
        case _:
            assert_never(block)


def _show_grid(grid: document.Grid) -> None:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for heading in grid.headings:
        side: JustifyMethod = "right" if heading.is_numeric else "left"
        table.add_column(_harmless(heading.text), justify=side, overflow="fold")
    for row in grid.rows:
        table.add_row(*map(_harmless, row))
    print()
    if grid.caption:
        show_line(grid.caption, "italic")
    _console().print(table)


def _console() -> Console:
    width = None if sys.stdout.isatty() else _WIDTH_IN_A_PIPE
    return Console(markup=False, emoji=False, highlight=False, width=width)


def _harmless(text: str) -> str:
    """With nothing in it that a terminal would obey."""
    return _CONTROL_CHARACTER.sub(" ", text)
