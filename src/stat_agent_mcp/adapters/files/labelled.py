"""Stata, SPSS and SAS files, whose numbers may stand for labels."""

import math
import re
from collections import Counter
from pathlib import Path
from typing import Any, Literal

import pyreadstat

from stat_agent_mcp.adapters.files import labelled_times
from stat_agent_mcp.adapters.files.conversion import (
    MOST_CELLS,
    Conversion,
    check_width,
    column_names,
    distinct,
    identifier,
)
from stat_agent_mcp.adapters.files.file_table import Unreadable
from stat_agent_mcp.adapters.files.staging import spelled
from stat_agent_mcp.domain.libraries import pd
from stat_agent_mcp.domain.names import is_secret
from stat_agent_mcp.domain.values import LARGEST_EXACT_INTEGER, listed, quoted

_READERS = {".dta": "dta", ".sav": "sav", ".zsav": "sav", ".sas7bdat": "sas7bdat", ".xpt": "xport"}
_XPT_MEMBER = b"HEADER RECORD*******MEMB"


def read(conversion: Conversion) -> Path:
    frame, meta = _load(conversion)
    names = column_names(conversion, meta.column_names)
    frame.columns = names
    conversion.comments |= {
        n: text for n, text in zip(names, meta.column_labels, strict=True) if text
    }
    conversion.reading |= {"format": "labelled", "columns": names}
    labels = [meta.variable_value_labels.get(name, {}) for name in meta.column_names]
    _report_case_weight(conversion, meta)
    unsure = []
    for name, meanings in zip(names, labels, strict=True):
        held = set(frame[name].dropna().unique()) - {""} if meanings else set()
        if held and held <= meanings.keys():
            _apply_labels(
                conversion, frame, name, {c: text for c, text in meanings.items() if c in held}
            )
        elif used := [f"{spelled(c)} = {text}" for c, text in meanings.items() if c in held]:
            unsure.append(quoted(name) + ("" if is_secret(name) else f" ({listed(used, 3)})"))
    if unsure:
        conversion.warn(
            f"Only some values have labels in {', '.join(unsure[:5])}"
            f"{' and more' if unsure[5:] else ''}, so all were read as they stand. If a code means "
            "missing, leave it out with where."
        )
    conversion.connection.register("frame", frame)
    displays = {
        x: meta.original_variable_types[y] for x, y in zip(names, meta.column_names, strict=True)
    }
    times = labelled_times.casts(conversion, frame, displays)
    cells = ", ".join(times.get(name) or _typed(frame, name) for name in frame.columns)
    typed = ", ".join(map(identifier, frame.columns))
    conversion.write(f"FROM (SELECT {cells} FROM frame) AS typed({typed})")
    return conversion.target


def _load(conversion: Conversion) -> tuple["pd.DataFrame", Any]:
    reader = getattr(pyreadstat, f"read_{_READERS[conversion.table.suffix]}")
    too_large = Unreadable(f"it has over {MOST_CELLS:,} cells. Export it as CSV or Parquet.")
    try:
        _, meta = reader(conversion.path, metadataonly=True, output_format="dict")
        check_width(meta.number_columns)
        most = MOST_CELLS // max(meta.number_columns, 1)
        if (meta.number_rows or 0) > most:
            raise too_large
        columns, meta = reader(
            conversion.path,
            output_format="dict",
            row_limit=most + 1,
            disable_datetime_conversion=True,
        )
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, ValueError) as error:
        raise Unreadable(
            "it is damaged, is not in the format that its ending says, or has text that is not "
            "in its declared encoding. Save it again, as UTF-8."
        ) from error
    if meta.number_rows > most:  # Not every format says beforehand.
        raise too_large
    if conversion.table.suffix == ".xpt" and conversion.path.read_bytes().count(_XPT_MEMBER) > 1:
        raise Unreadable("it holds several data sets. Export each to a file of its own.")
    return pd.DataFrame(columns), meta


def _report_case_weight(conversion: Conversion, meta: Any) -> None:
    """SPSS applies it to every analysis. Only the header says which it is, not pyreadstat."""
    with conversion.path.open("rb") as file:
        header = file.read(80)
    if not header.startswith(b"$FL"):
        return
    order: Literal["little", "big"] = "little" if header[64] else "big"
    wanted, slot = int.from_bytes(header[76:80], order), 1
    for name, own in zip(conversion.names, meta.column_names, strict=True):
        if slot == wanted:
            conversion.case_weight = name
            conversion.warn(
                f"The file weights its cases by {quoted(name)}. That counts only in a call that "
                "gives it as count_column or weight_column."
            )
        slot += _slots(meta.original_variable_types[own] or "")


def _slots(display: str) -> int:
    """SPSS counts variables in cells of 8 bytes, and cuts text of over 255 into pieces of 252."""
    text = re.fullmatch("A(HEX)?([0-9]+)", display)
    width = int(text[2]) // (2 if text[1] else 1) if text else 8
    pieces = (width - 1) // 252 if width > 255 else 0
    return 32 * pieces + math.ceil((width - 252 * pieces) / 8)


def _apply_labels(
    conversion: Conversion, frame: "pd.DataFrame", name: str, meanings: dict[Any, str]
) -> None:
    """The column takes its labels, and its codes move to a new one, for scales and ranks."""
    uses = Counter(meanings.values())
    labels = {
        code: text if uses[text] == 1 and text.strip() else f"{text} ({spelled(code)})".strip()
        for code, text in meanings.items()
    }
    codes = distinct([*frame.columns, f"{name}_code"])[-1]
    frame[codes] = frame[name]
    frame[name] = frame[name].map(labels)
    conversion.comments[codes] = f"The codes behind the labels of {name}"
    conversion.reading.setdefault("labels", {})[name] = {"codes": codes}


def _typed(frame: "pd.DataFrame", name: str) -> str:
    """SPSS stores every number as a double, and so does pandas beside a missing value."""
    column = frame[name].dropna()
    is_whole = column.dtype.kind == "f" and bool(
        ((column % 1 == 0) & (column.abs() <= LARGEST_EXACT_INTEGER)).all()
    )
    return f"CAST({identifier(name)} AS BIGINT)" if is_whole else identifier(name)
