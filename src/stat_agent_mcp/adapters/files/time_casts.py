"""Reading text as dates, times and durations."""

import re

from stat_agent_mcp.adapters.files.cast import Cast
from stat_agent_mcp.adapters.files.conversion import Conversion, literal
from stat_agent_mcp.adapters.files.survey import (
    DURATION,
    OFFSET,
    ColumnSurvey,
    Spelling,
    is_missing_word,
)
from stat_agent_mcp.domain.names import may_name_a_duration
from stat_agent_mcp.domain.values import quoted

DATES = frozenset(
    {Spelling.ISO_DATE, Spelling.ISO_MOMENT, Spelling.ISO_OFFSET, Spelling.OTHER_DATE}
)
CLOCKS = frozenset({Spelling.CLOCK, Spelling.SHORT_CLOCK, Spelling.DURATION})
IN_SECONDS = "as durations in seconds"

_DATE_FIX = "Write its dates as 2024-12-31."
_TIMES = ("", " %H:%M", " %H:%M:%S", " %I:%M %p", " %I:%M:%S %p")
_SPELLED = ("%d %b %Y", "%d %B %Y", "%d-%b-%Y", "%b %d, %Y", "%B %d, %Y")
_DATE_FORMATS = {
    r"\d\d?/\d\d?/\d{4}": ("%d/%m/%Y", "%m/%d/%Y"),
    r"\d\d?-\d\d?-\d{4}": ("%d-%m-%Y", "%m-%d-%Y"),
    r"\d\d?\.\d\d?\.\d{4}": ("%d.%m.%Y",),
    r"\d{4}/\d\d?/\d\d?": ("%Y/%m/%d",),
    r"\d{4}-\d\d?-\d\d?": ("%Y-%m-%d",),
    r"(\d\d?[- ][A-Za-z]+[- ]|[A-Za-z]+ \d\d?, )\d{4}": _SPELLED,
}
_SHORT_YEAR = re.compile(r"\d\d?/\d\d?/\d\d\b")


def duration_cast(cell: str, column: ColumnSurvey, name: str) -> Cast:
    """09:30:00 is a time of day, unless the column's other cells or its name say otherwise."""
    is_duration = Spelling.DURATION in column.spellings or Spelling.CLOCK not in column.spellings
    if not (is_duration or may_name_a_duration(name)):
        return Cast(cell)
    days, sign, *clock = (f"regexp_extract({cell}, '^{DURATION}$', {n})" for n in range(1, 6))
    within = " + ".join(
        f"try_cast({x} AS DOUBLE) * {n}" for x, n in zip(clock, (3600, 60, 1), strict=True)
    )
    seconds = (
        f"coalesce(try_cast({days} AS DOUBLE), 0) * 86400 + if({sign} = '-', -1, 1) * ({within})"
    )
    return Cast(seconds, f"({seconds})", {"type": "SECONDS"}, IN_SECONDS)


def date_cast(conversion: Conversion, cell: str, column: ColumnSurvey, rows: str) -> Cast:
    present = f"if({is_missing_word(cell)}, NULL, {cell})"
    if Spelling.ISO_OFFSET in column.spellings:
        return Cast(cell) if Spelling.OTHER_DATE in column.spellings else _in_utc(present)
    if Spelling.OTHER_DATE not in column.spellings:
        kind = "TIMESTAMP" if Spelling.ISO_MOMENT in column.spellings else "DATE"
        return Cast(f"CAST({present} AS {kind})", rule={"date": "ISO8601", "type": kind})
    example = column.examples[Spelling.OTHER_DATE]
    if _SHORT_YEAR.match(example):
        return Cast(cell, refusal=f"is ambiguous: {quoted(example)} has no full year. {_DATE_FIX}")
    cells = f"(SELECT DISTINCT {present} AS cell FROM {rows}) WHERE cell IS NOT NULL"

    def all_cells(condition: str) -> bool:
        return bool(conversion.fetch(f"SELECT bool_and({condition}) FROM {cells}")[0][0])

    forms = next((forms for start, forms in _DATE_FORMATS.items() if re.match(start, example)), ())
    fitting = [form for form in forms if all_cells(_fits(form, "cell"))]
    if not fitting:
        return Cast(cell)
    if not all_cells(f"{_parsed(fitting[0], 'cell')} = {_parsed(fitting[-1], 'cell')}"):
        reason = f"{quoted(example)} may put the day or the month first"
        return Cast(cell, refusal=f"is ambiguous: {reason}. {_DATE_FIX}")
    kind = "DATE" if all_cells("NOT contains(cell, ':')") else "TIMESTAMP"
    expression = f"CAST({_parsed(fitting[0], present)} AS {kind})"
    return Cast(expression, rule={"date": fitting[0], "type": kind}, note=_date_note(fitting[0]))


def _in_utc(cell: str) -> Cast:
    """A cast to a timestamp would drop the offset, and not apply it."""
    ending = f":[0-9.]+{OFFSET}$"
    sign, hours, minutes = (f"regexp_extract({cell}, '{ending}', {n})" for n in (2, 3, 4))
    shift = f"try_cast({hours} AS INT) * 60 + coalesce(try_cast({minutes} AS INT), 0)"
    local = rf"CAST(regexp_replace({cell}, '(:[0-9.]+){OFFSET}$', '\1') AS TIMESTAMP)"
    return Cast(
        f"{local} - to_minutes(coalesce(if({sign} = '-', -1, 1) * ({shift}), 0))",
        rule={"date": "UTC", "type": "TIMESTAMP"},
        note="as times in UTC, by their offsets",
    )


def _parsed(form: str, cell: str) -> str:
    return f"try_strptime({cell}, [{', '.join(literal(form + time) for time in _TIMES)}])"


def _fits(form: str, cell: str) -> str:
    return f"coalesce(year({_parsed(form, cell)}) >= 1000, false)"


def _date_note(form: str) -> str:
    parts = {"d": "day", "Y": "year"}
    return "with dates in the order " + ", ".join(
        parts.get(x, "month") for x in re.findall("%(.)", form)
    )
