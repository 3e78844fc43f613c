"""Stata and SPSS files, whose numbers may stand for labels."""

from collections import Counter
from pathlib import Path
from typing import Any

import pyreadstat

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
from stat_agent_mcp.domain.values import LARGEST_EXACT_INTEGER, listed, quoted


def read(conversion: Conversion) -> Path:
    frame, meta = _load(conversion)
    names = column_names(conversion, meta.column_names)
    frame.columns = names
    conversion.comments |= {
        n: text for n, text in zip(names, meta.column_labels, strict=True) if text
    }
    conversion.reading |= {"format": "labelled", "columns": names}
    labels = [meta.variable_value_labels.get(name, {}) for name in meta.column_names]
    unsure = []
    for name, meanings in zip(names, labels, strict=True):
        held = set(frame[name].dropna().unique()) - {""} if meanings else set()
        if held and held <= meanings.keys():
            _apply_labels(
                conversion, frame, name, {c: text for c, text in meanings.items() if c in held}
            )
        elif used := [f"{spelled(c)} = {text}" for c, text in meanings.items() if c in held]:
            unsure.append(f"{quoted(name)} ({listed(used, 3)})")
    if unsure:
        conversion.warn(
            f"Only some values have labels in {', '.join(unsure[:5])}"
            f"{' and more' if unsure[5:] else ''}, so all were read as they stand. If a code means "
            "missing, leave it out with where."
        )
    conversion.connection.register("frame", frame)
    conversion.write(
        f"SELECT {', '.join(_typed(frame, name) for name in frame.columns)} FROM frame"
    )
    return conversion.target


def _load(conversion: Conversion) -> tuple["pd.DataFrame", Any]:
    reader: Any = pyreadstat.read_dta if conversion.table.suffix == ".dta" else pyreadstat.read_sav
    try:
        _, meta = reader(conversion.table.path, metadataonly=True, output_format="dict")
        check_width(meta.number_columns)
        if (meta.number_rows or 0) * meta.number_columns > MOST_CELLS:
            raise Unreadable(f"it has over {MOST_CELLS:,} cells. Export it as CSV or Parquet.")
        columns, meta = reader(conversion.table.path, output_format="dict")
    except (
        pyreadstat.ReadstatError,
        pyreadstat.PyreadstatError,
        ValueError,
        OverflowError,
    ) as error:
        raise Unreadable("it is damaged, or is not a Stata or SPSS file. Save it again.") from error
    return pd.DataFrame(columns), meta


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
    conversion.reading.setdefault("labels", {})[name] = {
        "codes": codes,
        "pairs": [*map(list, labels.items())],
    }


def _typed(frame: "pd.DataFrame", name: str) -> str:
    """SPSS stores every number as a double, and so does pandas beside a missing value."""
    column = frame[name].dropna()
    is_whole = column.dtype.kind == "f" and bool(
        ((column % 1 == 0) & (column.abs() <= LARGEST_EXACT_INTEGER)).all()
    )
    return (
        f"CAST({identifier(name)} AS BIGINT) AS {identifier(name)}"
        if is_whole
        else identifier(name)
    )
