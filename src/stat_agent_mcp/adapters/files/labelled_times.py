"""Dates and durations in Stata, SPSS and SAS, which are numbers with a display format.

pyreadstat's own conversion wraps durations at 24 hours, leaves months and quarters as numbers,
and gives up a whole file for one impossible date.
"""

import datetime as dt
import re
from collections.abc import Mapping
from typing import Any

from stat_agent_mcp.adapters.files import formats
from stat_agent_mcp.adapters.files.conversion import Conversion, identifier
from stat_agent_mcp.adapters.files.time_casts import IN_SECONDS
from stat_agent_mcp.domain.libraries import pd
from stat_agent_mcp.domain.values import listed

Rule = dict[str, Any]
"""Its `type`, its `epoch`, and how long a step is: in `seconds`, or as so many `per_year`."""

_DAY = 86_400
_STATA = {
    r"%-?t[cC][HhMmSs:.!_+Aap]+": {"type": "SECONDS", "seconds": 0.001},
    r"%-?t[cC].*": {"type": "TIMESTAMP", "seconds": 0.001},
    r"%-?t?d.*": {"type": "DATE", "seconds": _DAY},
    **{
        f"%-?t{letter}.*": {"type": "DATE", "per_year": steps}
        for letter, steps in {"w": 52, "m": 12, "q": 4, "h": 2}.items()
    },
}
_SIZE = r"[0-9.]*"
_SPSS = {
    f"[DM]?TIME{_SIZE}": {"type": "SECONDS", "seconds": 1},
    f"(DATETIME|YMDHMS){_SIZE}": {"type": "TIMESTAMP", "seconds": 1},
    f"([AEJS]?DATE|MOYR|QYR|WKYR){_SIZE}": {"type": "DATE", "seconds": 1},
}
_ISO = "(IS|E|B)8601"
_SAS = {
    f"(TIME(AMPM)?|HHMM|HOUR|MMSS|{_ISO}TM){_SIZE}": {"type": "SECONDS", "seconds": 1},
    f"(DATETIME|DATEAMPM|MDYAMPM|NLDATM|DT[A-Z]+|{_ISO}D[TNZ]){_SIZE}": {
        "type": "TIMESTAMP",
        "seconds": 1,
    },
    "(DATE|NLDATE|JULIAN|W(EEK|ORD)DAT[EX]|(DDMMYY|MMDDYY|YYMMDD|MMYY|YYMM|YYQ)[BCDNPS]?|MONYY|"
    f"YYMON|{_ISO}DA){_SIZE}": {"type": "DATE", "seconds": _DAY},
}


def casts(
    conversion: Conversion, frame: "pd.DataFrame", displays: Mapping[str, str | None]
) -> dict[str, str]:
    """SQL for each column of the registered frame that holds times."""
    suffix = conversion.table.suffix
    known: Mapping[str, Any] = (
        _STATA if suffix == ".dta" else _SAS if suffix in formats.SAS else _SPSS
    )
    epoch = "1582-10-14" if known is _SPSS else "1960-01-01"
    rules = {
        name: {**rule, "epoch": epoch}
        for name, display in displays.items()
        if (
            rule := next(
                (x for form, x in known.items() if re.fullmatch(form, display or "")), None
            )
        )
        and pd.api.types.is_numeric_dtype(frame[name])
    }
    conversion.reading["times"] = rules
    if durations := [name for name, rule in rules.items() if rule["type"] == "SECONDS"]:
        conversion.warn(f"Read {listed(durations, 5)} {IN_SECONDS}.")
    if periods := [name for name, rule in rules.items() if "per_year" in rule]:
        conversion.warn(f"Read {listed(periods, 5)} as the first day of each period.")
    dates = {x: rule for x, rule in rules.items() if x not in durations}
    impossible = {x: int((~frame[x].dropna().between(*_range(y))).sum()) for x, y in dates.items()}
    if names := [name for name, count in impossible.items() if count]:
        conversion.warn(
            f"Dates outside the years 1 to 9999 in {listed(names, 5)} were read as missing: "
            f"{sum(impossible.values()):,}."
        )
    return {name: _cast(f"{identifier(name)}::DOUBLE", rule) for name, rule in rules.items()}


def _range(rule: Rule) -> tuple[float, float]:
    epoch = dt.datetime.fromisoformat(rule["epoch"])
    if steps := rule.get("per_year"):
        return (dt.MINYEAR - epoch.year) * steps, (dt.MAXYEAR + 1 - epoch.year) * steps - 1
    first, last = (x.replace(microsecond=0) - epoch for x in (dt.datetime.min, dt.datetime.max))
    return first.total_seconds() / rule["seconds"], last.total_seconds() / rule["seconds"]


def _cast(number: str, rule: Rule) -> str:
    if rule["type"] == "SECONDS":
        return f"{number} / {1 / rule['seconds']}"
    moment = f"TIMESTAMP '{rule['epoch']}' + "
    if steps := rule.get("per_year"):
        years = f"floor({number} / {steps})"
        within = f"(floor({number}) - {years} * {steps})::INT"
        later = f"to_weeks({within})" if steps > 12 else f"to_months({within} * {12 // steps})"
        moment += f"to_years({years}::INT) + {later}"
    else:
        moment += f"to_microseconds(({number} * {rule['seconds'] * 1e6})::BIGINT)"
    low, high = _range(rule)
    return f"if({number} BETWEEN {low} AND {high}, CAST({moment} AS {rule['type']}), NULL)"
