"""Survival curves from a life table, and the units that are active at each age."""

import math
from collections import Counter
from collections.abc import Sequence

from stat_agent_mcp.adapters.sql import placing
from stat_agent_mcp.adapters.sql.selected import SelectedRows
from stat_agent_mcp.adapters.sql.statements import (
    Relation,
    aliased,
    bound,
    lookup,
    nested,
    unless,
    when,
)
from stat_agent_mcp.adapters.sql.summaries import reducers
from stat_agent_mcp.adapters.sql.summaries.survival import survival
from stat_agent_mcp.domain.errors import Code, StatError
from stat_agent_mcp.domain.instants import DAY
from stat_agent_mcp.domain.libraries import np
from stat_agent_mcp.domain.summarising.accounting import Census
from stat_agent_mcp.domain.summarising.axes import Axis, Edges, Steps, account_of
from stat_agent_mcp.domain.summarising.lifetimes import (
    LOG_RANK,
    ActivityOf,
    Curve,
    Curves,
    CurvesOf,
    Durations,
)
from stat_agent_mcp.domain.summarising.needs import MAX_CELLS, Summarised
from stat_agent_mcp.domain.summarising.summaries import Array
from stat_agent_mcp.domain.summarising.survival import Survival
from stat_agent_mcp.domain.tables import Column, Kind

_Active = dict[tuple[int, int, int], int]
_BITS = 63
_LIFE_TABLE = [
    *(Column(name, "integer", Kind.INTEGER) for name in "ge"),
    *(Column(name, "double", Kind.REAL) for name in "xw"),
]


@reducers.register(CurvesOf)
def curves(rows: SelectedRows, need: CurvesOf) -> Summarised[Curves]:
    run, cases = rows.session.run, rows.dialect.double("sum(c)" if need.count else "count(*)")
    columns = ["s", "p AS g", "e", "x", f"{cases} AS w", "count(*) AS size"]
    kept = rows.session.kept(_lives(rows, need).select(columns, "GROUP BY s, p, e, x"))
    longest = f"max({when('w > 0', 'x')})"
    classes = list(run(nested(kept).select(["s", "sum(size)", longest], "GROUP BY s")))
    census = Census(account_of({s: int(size) for s, size, _ in classes}))
    if (last := next((x for s, _, x in classes if s == 0), None)) is None:
        return rows.summarised(Curves(Survival.of_nobody(), need.grid(0), {}), census)
    life_table, times = nested(kept).where("s = 0 AND w > 0"), need.grid(float(last))
    tested = survival(rows.derived(life_table.select("gexw"), _LIFE_TABLE), LOG_RANK).summary
    return rows.summarised(Curves(tested, times, _curves(rows, life_table, times)), census)


def _lives(rows: SelectedRows, need: CurvesOf) -> Relation:
    """The placed rows, with the time x and whether it ended in the event, e."""
    lives, double = need.lives, rows.dialect.double
    if isinstance(lives, Durations):
        time, event = rows.cell(lives.column), rows.cell(lives.event_column)
        inputs = {"x": double(time.number), "e": when(event.has_label_in(lives.events), "1", "0")}
        null = time.is_missing(words_too=True), placing.lacks_label(rows, lives.event_column)
        return placing.placed(rows, need, inputs, placing.Faults(null, invalid=[unless("x >= 0")]))
    start, end, as_of = (
        rows.cell(lives.start_column),
        rows.cell(lives.end_column),
        bound(lives.as_of),
    )
    inputs = {
        "began": start.instant,
        "ended": end.instant,
        "is_open": when(end.lacks_time, "1", "0"),
    }
    invalid = "began IS NULL", "ended IS NULL AND is_open = 0", "ended < began"
    faults = placing.Faults([start.lacks_time], [f"began > {as_of}"], [f"({x})" for x in invalid])
    has_ended = f"ended <= {as_of}"
    days = f"{double(when(has_ended, 'ended', as_of) + ' - began')} / {DAY}"
    own = aliased({"x": days, "e": when(has_ended, "1", "0")})
    return nested(placing.placed(rows, need, inputs, faults).select(["r.*", *own]))


def _curves(rows: SelectedRows, life_table: Relation, times: Array) -> dict[int, Curve]:
    """Each time's factor is summed, as a logarithm, into the first of `times` that it affects."""
    tied = nested(life_table.select(["g", "x", "sum(w) AS t", "sum(w * e) AS d"], "GROUP BY g, x"))
    at_risk = "sum(t) OVER (PARTITION BY g ORDER BY x DESC ROWS UNBOUNDED PRECEDING) AS n"
    edges = [bound(-float(time)) for time in times[::-1]]  # Negated, since a bin includes its end.
    first = lookup("-x", edges, [*map(str, range(len(times), -1, -1))])
    risk_sets = nested(tied.select(["r.*", at_risk, f"{first} AS bin"]))
    sums = (f"sum({when('d < n', x, '0')})" for x in ("ln(1 - d / n)", "d / n / (n - d)"))
    ends = f"count({when('d = n', '1')})", "max(x)"
    found: dict[int, Array] = {}
    for g, at, *totals in rows.session.run(
        risk_sets.select(["g", "bin", *sums, *ends], "GROUP BY g, bin")
    ):
        found.setdefault(int(g), np.zeros((len(times) + 1, 4)))[at] = totals
    curves = {}
    for place, bins in found.items():
        logs, greenwood, nobody_left, _ = bins[:-1].cumsum(axis=0).T
        curves[place] = Curve(float(bins[:, 3].max()), np.exp(logs) * (nobody_left == 0), greenwood)
    return curves


@reducers.register(ActivityOf)
def activity(rows: SelectedRows, need: ActivityOf) -> Summarised[_Active]:
    run, group = rows.session.run, placing.on_axis(rows, need.grouping)[1]
    placed = placing.placed(rows, need, {"g": group})
    if rows.dialect.set_of_bits and not need.grouping and _places(need.axis) <= _BITS:
        return _activity_by_bits(rows, placed, [age for age in need.ages if age < _BITS])
    census = Census(
        account_of(dict(map(tuple, run(placed.select(["s", "count(*)"], "GROUP BY s")))))
    )
    included, first = placed.where("s = 0"), "0"
    if need.grouping:
        included = nested(included.select(["r.*", "min(t) OVER (PARTITION BY u) AS began"]))
        first = f"min({when('t = began', 'g')})"
    active = nested(included.select(["u", "p", f"{first} AS g"], "GROUP BY u, p"))
    windows = {"cohort": "min(p) OVER (PARTITION BY u)", "own": "min(g) OVER (PARTITION BY u)"}
    aged = nested(active.select(["p", *aliased(windows)]))
    is_asked = f"p - cohort IN ({', '.join(str(int(age)) for age in need.ages)})"
    tail = f"GROUP BY own, cohort, p {rows.dialect.limit(MAX_CELLS + 1)}"
    found = list(run(aged.where(is_asked).select(["own", "cohort", "p", "count(*)"], tail)))
    if len(found) > MAX_CELLS:
        raise StatError(
            Code.TOO_MANY_GROUPS,
            f"Groups, cohorts and horizons make over {MAX_CELLS:,} combinations. Choose a longer "
            "cohort_period, or fewer horizons.",
        )
    counts = {(-1 if g is None else int(g), int(a), int(b - a)): n for g, a, b, n in found}
    return rows.summarised(counts, census)


def _places(axis: Axis | None) -> float:
    if isinstance(axis, Edges):
        return 1 + max(filter(None, axis.places), default=0)
    return axis.count if isinstance(axis, Steps) else math.inf


def _activity_by_bits(
    rows: SelectedRows, placed: Relation, ages: Sequence[int]
) -> Summarised[_Active]:
    """One scan and no window, which takes under half the time."""
    place = when("s = 0", "p")
    own = {"cohort": f"min({place})", "seen": rows.dialect.set_of_bits.format(place)}
    units = nested(placed.select(["s", "count(*) AS size", *aliased(own)], "GROUP BY s, u"))
    active = (f"sum((seen >> CAST(cohort AS BIGINT) >> {int(age)}) & 1)" for age in ages)
    statement = units.select(["s", "sum(size)", "cohort", *active], "GROUP BY s, cohort")
    classes, counts = Counter[int](), _Active()
    for s, size, cohort, *sums in rows.session.run(statement):
        classes[s] += int(size)
        counts |= {(0, int(cohort), age): int(n) for age, n in zip(ages, sums, strict=True) if n}
    return rows.summarised(counts, Census(account_of(classes)))
