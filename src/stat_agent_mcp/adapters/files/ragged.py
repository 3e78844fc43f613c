"""Rows of a text file that have more or fewer cells than its header."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from stat_agent_mcp.adapters.files.conversion import Conversion
from stat_agent_mcp.adapters.files.extra_rows import MOST_TOTALS, is_plain_total
from stat_agent_mcp.adapters.files.file_table import Unreadable
from stat_agent_mcp.domain.values import PADDING

_CLAUSE = re.compile(r" [^\W\d_]{2}")
_FEWEST_WORDS = 4


@dataclass
class Ragged:
    """The positions of the rows that were made to fit, which tidying then judges."""

    lone: set[int] = field(default_factory=set)
    """Lines without a separator."""
    totals: set[int] = field(default_factory=set)
    """Rows with a label such as `Grand total` past their last column, as Google Analytics has."""
    remarks: dict[int, str] = field(default_factory=dict)
    """Sentences and comments that their commas cut into cells."""
    gaps: set[int] = field(default_factory=set)
    """The latest rows that follow an empty line."""


def is_prose(row: Sequence[str]) -> bool:
    """People put a space after a comma, and programs do not."""
    if len(row) < 2 or not all(map(_CLAUSE.match, row[1:])):
        return False
    return len(" ".join(row).split()) >= _FEWEST_WORDS


def of_one_width(
    conversion: Conversion, rows: Iterable[list[str]], width: int, ragged: Ragged | None = None
) -> Iterator[list[str]]:
    """Any other long row is refused, since any of its cells may be out of place."""
    short, ragged = 0, ragged or Ragged()
    position, last_full = -1, [""]
    for row in rows:
        if not row and width > 1:
            if len(ragged.gaps) > MOST_TOTALS:
                ragged.gaps = set(sorted(ragged.gaps)[MOST_TOTALS // 2 :])
            ragged.gaps.add(position + 1)
            continue
        position += 1
        if len(row) == width:
            last_full = row
        elif width > 1 and _is_remark(row, last_full) and len(ragged.remarks) < MOST_TOTALS:
            ragged.remarks[position] = ",".join(row)
            row = (row + [""] * width)[:width]
        else:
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


def _is_remark(row: list[str], usual: list[str]) -> bool:
    if len(row) > 1 and row[0].startswith("# ") and not usual[0].startswith("#"):
        return len(usual) > 1
    return len(usual) > 1 and is_prose(row) and not any(x.startswith(" ") for x in usual)


def _too_long(conversion: Conversion, position: int, row: list[str], width: int) -> Unreadable:
    return Unreadable(
        f"row {position + 1:,} beneath the header, {conversion.shown([', '.join(row)])}, has "
        f"{len(row)} cells, but the header has {width}. Put quotes around cells that hold the "
        "separator, or name every column."
    )
