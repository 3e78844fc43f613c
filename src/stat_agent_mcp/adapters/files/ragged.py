"""Rows of a text file that have more or fewer cells than its header."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from stat_agent_mcp.adapters.files.conversion import Conversion
from stat_agent_mcp.adapters.files.extra_rows import MOST_TOTALS, is_plain_total
from stat_agent_mcp.adapters.files.file_table import Unreadable
from stat_agent_mcp.domain.values import PADDING


@dataclass
class Ragged:
    """The positions of the rows that were made to fit, which tidying then judges."""

    lone: set[int] = field(default_factory=set)
    """Lines without a separator."""
    totals: set[int] = field(default_factory=set)
    """Rows with a label such as `Grand total` past their last column, as Google Analytics has."""


def of_one_width(
    conversion: Conversion, rows: Iterable[list[str]], width: int, ragged: Ragged | None = None
) -> Iterator[list[str]]:
    """Any other long row is refused, since any of its cells may be out of place."""
    short, ragged = 0, ragged or Ragged()
    for position, row in enumerate(row for row in rows if row or width == 1):
        if len(row) != width:
            if extra := "".join(row[width:]).strip(PADDING):
                if not is_plain_total(extra) or len(ragged.totals) >= MOST_TOTALS:
                    raise _too_long(conversion, position, row, width)
                ragged.totals.add(position)
            if len(row) == 1 and len(ragged.lone) < MOST_TOTALS:
                ragged.lone.add(position)
            short += 1 < len(row) < width
            row = (row + [""] * width)[:width]
        yield row
    if short:
        conversion.warn(
            f"Rows with fewer cells than the header: {short:,}. Their last columns were read "
            "as missing; check that no cell is out of place."
        )


def _too_long(conversion: Conversion, position: int, row: list[str], width: int) -> Unreadable:
    return Unreadable(
        f"row {position + 1:,} beneath the header, {conversion.shown([', '.join(row)])}, has "
        f"{len(row)} cells, but the header has {width}. Put quotes around cells that hold the "
        "separator, or name every column."
    )
