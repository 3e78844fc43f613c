"""Weighted totals, and their products over sampling units."""

from dataclasses import replace

from stat_agent_mcp.adapters.rows import reducers
from stat_agent_mcp.adapters.rows.frame import FrameRows
from stat_agent_mcp.domain.libraries import np, pd
from stat_agent_mcp.domain.summarising.needs import Summarised
from stat_agent_mcp.domain.summarising.totals import Totals, TotalsOf


@reducers.register(TotalsOf)
def totals(rows: FrameRows, need: TotalsOf) -> Summarised[Totals]:
    rows, without = rows.having(need.unit) if need.unit else (rows, 0)
    included = rows.included(need)
    groups = included.groups
    keys, cases, units, origins, sums, scores = need.in_order(groups), {}, {}, [], [], []
    unit = np.arange(len(included.keys))
    if need.unit:
        unit, _ = pd.factorize(rows.frame[need.unit].to_numpy()[included.positions])
    terms = [term.evaluate(included.numbers) for term in need.terms]
    for key in keys:
        at = groups[key]
        own, counts, weights = unit[at], included.counts[at], included.weights[at]
        values = [term[at] for term in terms]
        if need.of_unit_means:
            own, places = np.unique(own, return_inverse=True)
            values = [np.bincount(places, counts * x) / np.bincount(places, counts) for x in values]
            counts = weights = np.ones(len(own))
        origins.append([x.min() for x in values])
        factors = need.factors([x - x.min() for x in values])
        parts = np.column_stack([np.prod([weights, *x], axis=0) for x in factors])
        sums.append(counts @ parts)
        # Without units, a row of 4 cases is 4 sampling units, whose squares add up as one of 2.
        times = counts if need.unit else np.sqrt(counts)
        size = unit.max() + 1
        scores += [np.bincount(own, times * x, size) for x in parts.T[: need.width]]
        cases[key] = int(counts.sum())
        units[key] = len(set(own)) if need.unit else cases[key]
    matrix = np.array(scores, dtype=float) if scores else np.empty((0, 0))
    count = len(set(unit)) if need.unit else included.cases
    summary = Totals(cases, units, count, np.array(origins), np.array(sums), matrix @ matrix.T)
    census = replace(included.census.with_null_rows(without), units=count if need.unit else None)
    return Summarised(summary, census, rows.extraction)
