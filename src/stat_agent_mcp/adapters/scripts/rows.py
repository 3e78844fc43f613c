"""Selecting and cleaning a table's rows, by the server's rules."""

import datetime as dt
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
SECONDS = {
    "year": 31_557_600, "mon": 2_592_000, "week": 604_800, "day": 86_400, "hour": 3600, "min": 60,
    "sec": 1,
}  # fmt: skip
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


def is_numeral(cell: Any) -> bool:
    """Text that a person tells from its number: version 2.10, or the id 12E4."""
    text = word(cell) or ""
    if re.match("0[0-9]", text) or number(text) is None:
        return False
    return (
        bool(re.search("e[0-9]", text))
        if "e" in text
        else (text.endswith("0") and isinstance(number(text), float))
    )


def label(cell: Any) -> Any:
    """The category of a cell: 1, 1.0, "1" and true are one; "007" is not 7, nor "2.10" 2.1."""
    if word(cell) in ("true", "false"):
        return int(word(cell) == "true")
    if hasattr(cell, "isoformat"):
        return cell.isoformat()
    if is_numeral(cell):
        return cell.strip(PADDING)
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


def seconds(value: Any) -> Any:
    """A duration that is written as 1:30:00 or '2 days'. A number is in seconds already."""
    if number(value) is not None:
        return number(value)
    amounts = re.findall(rf"([+-]?[0-9.]+) ?({'|'.join(SECONDS)})", word(value))
    total = sum(float(amount) * SECONDS[unit] for amount, unit in amounts)
    for sign, *parts in re.findall(r"(-?)([0-9]+):([0-9]+):?([0-9.]*)", value):
        clock = sum(float(x or 0) * size for x, size in zip(parts, (3600, 60, 1), strict=True))
        total += -clock if sign else clock
    return round(total, 6)


def meant(column: pd.Series, values: list[Any]) -> list[Any]:
    """Each value itself if the column has that spelling. Else "2.10" may mean a stored number, and
    2.5 the column's only spelling of it."""
    if isinstance(next(iter(column.dropna()), None), dt.datetime):
        times = zip(values, moments(pd.Series(values, dtype=object)), strict=True)
        return [x if pd.isna(time) else time.tz_localize(None).isoformat() for x, time in times]
    found: dict[Any, set[Any]] = {number(x): set() for x in values if number(x) is not None}
    for cell in column if found else ():
        if (own := number(cell)) in found:
            found[own].add(cell)

    def one(value: Any) -> Any:
        cells = found.get(number(value), set())
        if isinstance(value, bool) or label(value) in map(label, cells):
            return value
        if is_numeral(value):
            return value if all(isinstance(cell, str) for cell in cells) else number(value)
        spellings = {label(cell) for cell in cells if is_numeral(cell)}
        return spellings.pop() if len(spellings) == 1 and label(value) == number(value) else value

    return [*map(one, values)]


def as_the_server_reads(table: pd.DataFrame, request: Json) -> tuple[pd.DataFrame, Json]:
    """Durations in seconds, times in UTC, and each value of the request as its column has it."""
    table, durations = table.copy(), set()
    for name in table.columns:
        first = next(iter(table[name].dropna()), None)
        if isinstance(first, dt.timedelta):
            table[name] = each(lambda x: None if pd.isna(x) else x.total_seconds(), table[name])
            durations.add(name)
        elif isinstance(first, dt.datetime) and first.tzinfo:
            table[name] = pd.to_datetime(table[name], utc=True).dt.tz_localize(None).astype(object)

    def matched(part: Json, column: str | None, *names: str) -> Json:
        part = dict(part)
        for name in (name for name in names if part.get(name) is not None and column in table):
            values = part[name] if isinstance(part[name], list) else [part[name]]
            if column in durations:
                values = [*map(seconds, values)]
            elif part.get("op") not in ORDERINGS:
                values = meant(table[column], values)
            part[name] = values if isinstance(part[name], list) else values[0]
        return part

    groups = "group_values", "control_value", "treatment_values"
    outcome = "second_column" if request.get("test_id") == "log_rank_test" else "outcome_column"
    request = matched(request, request.get("grouping_column"), *groups)
    request = matched(request, request.get(outcome), "success_value")
    for key, names in ("where", ["value", "values"]), ("metrics", ["success_value"]):
        if key in request:
            request[key] = [matched(part, part.get("column"), *names) for part in request[key]]
    return table, request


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
    def order(value: Any) -> tuple[Any, ...]:
        return (
            (False, number(value), value) if is_numeral(value) else (isinstance(value, str), value)
        )

    return sorted(set(column), key=order)


def split(rows: pd.DataFrame, column: str, values: list[Any] | None = None) -> list[pd.DataFrame]:
    """The rows of each named group, in order, or else of every group."""
    return [
        rows[rows[column] == value]
        for value in (map(label, values) if values else levels(rows[column]))
    ]
