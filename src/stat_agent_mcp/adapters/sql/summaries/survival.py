"""Sums over risk sets, from running totals over the distinct times."""

import math
from collections.abc import Sequence
from functools import partial
from itertools import combinations
from typing import Any

from stat_agent_mcp.adapters.sql.census import IncludedRows, included_rows
from stat_agent_mcp.adapters.sql.selected import SelectedRows
from stat_agent_mcp.adapters.sql.session import Session
from stat_agent_mcp.adapters.sql.statements import (
    FALSE,
    Relation,
    aliased,
    bound,
    named,
    nested,
    position_of,
    when,
)
from stat_agent_mcp.adapters.sql.summaries import reducers
from stat_agent_mcp.domain.libraries import np
from stat_agent_mcp.domain.summarising.accounting import require_same_rows
from stat_agent_mcp.domain.summarising.needs import Summarised
from stat_agent_mcp.domain.summarising.summaries import Array
from stat_agent_mcp.domain.summarising.survival import (
    HALF_PASSED,
    HALF_REACHED,
    Survival,
    SurvivalOf,
    covariance_of,
    fit_cox,
    median_of,
)
from stat_agent_mcp.domain.values import Label

_EXACT_TERMS = 8
_LOG_OF_NOBODY = "-99"  # No engine takes the logarithm of 0, and any share under a half will do.


@reducers.register(SurvivalOf)
def survival(rows: SelectedRows, need: SurvivalOf) -> Summarised[Survival]:
    included, session = included_rows(rows, need), rows.session
    if not included.counts:
        return included.summarised(Survival.of_nobody())
    groups = need.groups_in(included.counts)
    risk_sets, each = _risk_sets(included, need, groups), range(len(groups))
    pairs = list(combinations(each, 2))
    weight = when("n > 1", "d * (n - d) / (n - 1) / n / n", "0")
    found = _aggregated(
        session,
        _with_curves(session, risk_sets, len(groups)),
        checks=["min(x)", "min(n - t)", "sum(d)"],
        expected=[f"sum(d * n{i} / n)" for i in each],
        products=[f"sum({weight} * n{i} * n{j})" for i, j in pairs],
        reached=[_first_time_below(i, HALF_REACHED) for i in each],
        passed=[_first_time_below(i, HALF_PASSED) for i in each],
        weighted=["sum(d0 * n1 / n)", "sum(d1 * n0 / n)"] if len(groups) == 2 else [],
    )
    shortest, *seen = found["checks"]
    events = sum(n for (_, outcome), n in included.counts.items() if outcome == need.event)
    require_same_rows([0, events], seen)
    products = np.zeros((len(groups), len(groups)))
    products[np.triu_indices(len(groups), 1)] = found["products"]
    scores = partial(_cox_scores, session, risk_sets, events)
    return included.summarised(
        Survival(
            included.counts,
            float(shortest),
            [*map(float, found["expected"])],
            covariance_of(products),
            [*map(median_of, found["reached"], found["passed"])],
            fit_cox(found["weighted"], scores) if len(groups) == 2 else None,
        )
    )


def _risk_sets(included: IncludedRows, need: SurvivalOf, groups: Sequence[Label]) -> Relation:
    """At each time x: the cases at risk (n), those that leave (t) and the events (d). n0, d0, n1,
    d1 and so on are each group's. Of the times without an event, only the first and last are kept.
    """
    rows, double, each = included.rows, included.rows.dialect.double, range(len(groups))

    def has(column: str, label: Label | None) -> str:
        spellings = included.census.spellings[column]
        return rows.cell(column).has_value_in(spellings[label]) if label in spellings else FALSE

    by, outcome = need.labels
    inputs = {
        "x": double(included.numbers[need.numbers[0]]),
        "g": position_of(has(by, label) for label in groups),
        "w": included.frequency,
        "e": when(has(outcome, need.event), included.frequency, "0"),
    }
    counts = {"t": double("sum(w)"), "d": double("sum(e)")}
    for name, cases in ("t", "w"), ("d", "e"):
        counts |= named(name, (double(f"sum({when(f'g = {i}', cases, '0')})") for i in each))
    marked = nested(included.relation.select(aliased(inputs)))
    tied = marked.select(["x", *aliased(counts)], "GROUP BY x")
    totals = {"up_to": "t"} | named("up_to", (f"t{i}" for i in each))
    sizes = [sum(n for key, n in included.counts.items() if key[0] == label) for label in groups]
    at_risk = {"n": f"{included.cases} - up_to + t"}
    at_risk |= named("n", (f"{size} - up_to{i} + t{i}" for i, size in enumerate(sizes)))
    kept = rows.session.running_totals(tied, "x", totals).where(
        f"(d > 0 OR up_to = t OR up_to >= {included.cases})"
    )
    return nested(kept.select(["x", "t", "d", *(f"d{i}" for i in each), *aliased(at_risk)]))


def _with_curves(session: Session, risk_sets: Relation, groups: int) -> Relation:
    """Adds the logarithm of each group's Kaplan-Meier curve, as curve0, curve1 and so on."""
    falls = (when(f"d{i} < n{i}", f"ln(1 - d{i} / n{i})", _LOG_OF_NOBODY) for i in range(groups))
    steps = named("step", (when(f"d{i} > 0", fall, "0") for i, fall in enumerate(falls)))
    stepped = risk_sets.select(["r.*", *aliased(steps)])
    return session.running_totals(stepped, "x", named("curve", steps))


def _first_time_below(group: int, share: float) -> str:
    return f"min({when(f'curve{group} < {bound(math.log(share))}', 'x')})"


def _aggregated(session: Session, relation: Relation, **lists: list[str]) -> dict[str, list[Any]]:
    """The values of each list of aggregates. A hundred groups have too many for one statement."""
    wanted, width = [x for own in lists.values() for x in own], session.dialect.widest_select
    values: list[Any] = []
    for start in range(0, len(wanted), width):
        [record] = session.run(relation.select(wanted[start : start + width]))
        values += record
    unread = iter(values)
    return {name: [next(unread) for _ in own] for name, own in lists.items()}


def _cox_scores(session: Session, risk_sets: Relation, events: int, ratios: Array) -> list[float]:
    """The score at each ratio, in one scan. `survival._cox_from_rows` explains q, k and z."""
    starts, scores = {}, []
    for i, ratio in enumerate(map(bound, ratios.tolist())):
        risk = f"({ratio} * d0 + d1)"
        starts[f"z{i}"] = when("d > 1", f"({ratio} * (n0 - d0) + n1 - d1) * d / {risk}")
        k = f"{ratio} * (n0 * d1 - n1 * d0) * d / {risk} / {risk}"
        tied = f"d * {ratio} * d0 / {risk} + {k} * {_harmonic(f'z{i}')}"
        alone = f"{ratio} * n0 / ({ratio} * n0 + n1)"
        scores.append(f"sum(d0 - {when('d > 1', f'({tied})', alone)})")
    columns = ["d", "d0", "d1", "n0", "n1", *aliased(starts)]
    with_events = risk_sets.where("d > 0").select(columns, session.dialect.optimization_fence)
    [(seen, *found)] = session.run(nested(with_events).select(["sum(d)", *scores]))
    require_same_rows(events, seen)
    return found


def _harmonic(z: str) -> str:
    """1 / (z + 1) + ... + 1 / (z + d), to 11 digits: some terms, then the digamma's series."""

    def tail(w: str) -> str:
        v = f"(1 / {w} / {w})"
        return f"{v} * (1e0 / 24 - {v} * (7e0 / 960 - {v} * (31e0 / 8064 - {v} * 127 / 30720)))"

    terms = [when(f"d >= {j}", f"1 / ({z} + {j})", "0") for j in range(1, _EXACT_TERMS + 1)]
    start, end = f"({z} + {_EXACT_TERMS + 0.5})", f"({z} + d + 0.5)"
    x = f"((d - {_EXACT_TERMS}) / {start})"
    log1p = when(f"{x} < 0.0001", f"{x} * (1 - {x} / 2 + {x} * {x} / 3)", f"ln(1 + {x})")
    rest = when(f"d > {_EXACT_TERMS}", f"{log1p} + {tail(end)} - {tail(start)}", "0")
    return f"({' + '.join([*terms, rest])})"
