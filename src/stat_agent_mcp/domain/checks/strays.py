"""Tiny groups, such as a repeated header or a note under a table, that decide a result."""

from stat_agent_mcp.domain.checks.caveats import Caveat
from stat_agent_mcp.domain.summarising.accounting import Census
from stat_agent_mcp.domain.values import Label, Scalar, label_order, listed, quoted

_MOST_CASES, _TIMES_SMALLER = 3, 10


def split_off_strays(census: Census, column: str) -> tuple[list[Label], list[Label]]:
    """The groups with usable rows: the real ones, and those that are tiny beside two or more."""
    sizes = {
        x: tally.included for x, tally in census.tallies.get(column, {}).items() if tally.included
    }
    second = sorted([0, 0, *sizes.values()])[-2]
    groups = sorted(sizes, key=label_order)
    strays = [
        x
        for x in groups
        if sizes[x] <= min(max(_MOST_CASES, second / 1000), second / _TIMES_SMALLER)
    ]
    return [group for group in groups if group not in strays], strays


def stray_group(column: str, strays: list[Label], argument: str, kept: list[Scalar]) -> Caveat:
    names = listed(strays, most=3)
    return Caveat(
        f"The result turns on {names} in {quoted(column)}, which hardly any rows have. If that is "
        f"a leftover header, a note or a slip, name the real groups in {argument}.",
        f"it turns on the tiny group {names}",
        "stray_group",
        {argument: kept},
    )
