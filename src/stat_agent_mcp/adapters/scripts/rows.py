"""Selecting and cleaning a table's rows, by the server's rules."""

import numbers
import operator
import random
import re
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pandas as pd

Json = dict[str, Any]

PADDING = " \t\r\n\u00a0"
MISSING_WORDS = {"na", "n/a", "#n/a", "null", "nan"}
TRUTH_WORDS = {"true", "false", "yes", "no", "t", "f", "y", "n"}
ORDERINGS = {"lt": operator.lt, "le": operator.le, "gt": operator.gt, "ge": operator.ge}


def each(function: Callable[[Any], Any], cells: pd.Series) -> pd.Series:
    return pd.Series([function(cell) for cell in cells], cells.index, dtype=object)


def word(cell: object) -> Any:
    return cell.strip(PADDING).lower() if isinstance(cell, str) else None


def number(cell: Any) -> float | None:
    """The finite number that a cell holds or spells, or None."""
    if isinstance(cell, str):
        if not re.fullmatch(r"[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)(e[+-]?[0-9]+)?", word(cell)):
            return None
        cell = int(word(cell)) if word(cell).lstrip("+-").isdigit() else float(word(cell))
    is_number = isinstance(cell, numbers.Number | np.bool_)
    if not is_number or not np.isfinite(float(cell)):
        return None
    return int(cell) if cell == int(cell) else float(cell)


def label(cell: Any) -> Any:
    """The category of a cell: 1, 1.0, "1" and true are one, and "007" is not 7."""
    if word(cell) in ("true", "false"):
        return int(word(cell) == "true")
    if hasattr(cell, "isoformat"):
        return cell.isoformat()
    is_code = re.match("0[0-9]", word(cell) or "")
    return str(cell) if is_code or number(cell) is None else number(cell)


def missing(column: pd.Series) -> pd.Series:
    """NA and its like are missing, unless the column holds other ordinary words."""
    words = each(word, column)
    ordinary = set(words.dropna()) - MISSING_WORDS - TRUTH_WORDS - {""}
    has_words = any(number(text) is None for text in ordinary)
    return column.isna() | words.isin({""} if has_words else {"", *MISSING_WORDS})


def is_blank(column: pd.Series) -> pd.Series:
    return column.isna() | each(word, column).isin({"", *MISSING_WORDS})


def moments(cells: pd.Series) -> pd.Series:
    dates = each(
        lambda cell: label(cell) if re.match(r"\d{4}-\d\d-\d\d", str(cell)) else None, cells
    )
    return pd.to_datetime(dates, format="ISO8601", errors="coerce", utc=True)


def passing(column: pd.Series, condition: Json) -> Any:
    op, present = condition["op"], ~missing(column)
    if op in ("is_null", "not_null"):
        return present == (op == "not_null")
    operands = pd.Series(condition.get("values") or [condition["value"]], dtype=object)
    dates = moments(operands).dropna()
    if op not in ORDERINGS:
        found = each(label, column).isin(list(each(label, operands)))
        found |= moments(column).isin(dates) if len(dates) else False
        return present & (found == (op in ("eq", "in")))
    if len(dates):
        return ORDERINGS[op](moments(column), dates[0])
    read: Any = number if number(operands[0]) is not None else lambda x: x if word(x) else None
    limit = read(operands[0])
    return present & each(lambda x: read(x) is not None and ORDERINGS[op](read(x), limit), column)


def included_rows(
    table: pd.DataFrame, request: Json, numeric: Sequence[str], categorical: Sequence[str]
) -> pd.DataFrame:
    """The rows in scope whose needed values are all there, with those columns cleaned."""
    kept = pd.Series(True, table.index)
    for condition in request.get("where", []):
        kept &= passing(table[condition["column"]], condition).astype(bool)
    index = table.index[kept]
    size = min(request.get("max_rows", len(index)), len(index))
    if request["scope"] == "sample":
        index = index[sorted(random.Random(request["seed"]).sample(range(len(index)), size))]
    columns = {name: each(label, table[name])[~missing(table[name])] for name in categorical}
    columns |= {name: each(number, table[name]).astype(float) for name in numeric}
    return pd.DataFrame(columns).reindex(index[:size]).dropna()


def levels(column: pd.Series) -> list[Any]:
    return sorted(set(column), key=lambda value: (isinstance(value, str), value))


def split(rows: pd.DataFrame, column: str, values: list[Any] | None = None) -> list[pd.DataFrame]:
    """The rows of each named group, in order, or else of every group."""
    return [
        rows[rows[column] == value]
        for value in (map(label, values) if values else levels(rows[column]))
    ]
