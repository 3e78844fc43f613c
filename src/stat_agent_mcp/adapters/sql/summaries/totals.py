"""Weighted totals, and their products over sampling units."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations_with_replacement

from stat_agent_mcp.adapters.sql.cells import term_sql
from stat_agent_mcp.adapters.sql.census import IncludedRows, included_rows
from stat_agent_mcp.adapters.sql.selected import SelectedRows
from stat_agent_mcp.adapters.sql.statements import Relation, aliased, bound, named, nested, when
from stat_agent_mcp.adapters.sql.summaries import reducers
from stat_agent_mcp.domain.libraries import np
from stat_agent_mcp.domain.summarising.accounting import require_same_rows
from stat_agent_mcp.domain.summarising.needs import Summarised
from stat_agent_mcp.domain.summarising.summaries import Array
from stat_agent_mcp.domain.summarising.totals import Totals, TotalsOf


@reducers.register(TotalsOf)
def totals(rows: SelectedRows, need: TotalsOf) -> Summarised[Totals]:
    with_unit, without = rows.having(need.unit) if need.unit else (rows, 0)
    included = included_rows(with_unit, need)
    included = replace(
        included, counts={x: included.counts[x] for x in need.in_order(included.counts)}
    )
    summary = Totals({}, {}, 0, np.empty(0), np.empty(0), np.empty((0, 0)))
    if included.counts:
        summary = _Sums(included, need).totals()
    census = included.census.with_null_rows(without)
    return rows.summarised(
        summary, replace(census, units=summary.unit_count if need.unit else None)
    )


class _Sums:
    """Its rows have a unit u, a key's position g, a count c, a weight w and the terms t0, t1."""

    def __init__(self, included: IncludedRows, need: TotalsOf) -> None:
        rows, double = included.rows, included.rows.dialect.double
        self._included, self._need, self._run = included, need, rows.session.run
        self._keys, self._fence = list(included.counts), rows.dialect.optimization_fence
        terms = named("t", (double(term_sql(term, included.numbers)) for term in need.terms))
        columns = {
            "u": rows.cell(need.unit).identity if need.unit else "0",
            "g": included.key_position,
            "c": double(included.frequency),
            "w": double(included.numbers[need.weight] if need.weight else "1"),
        }
        self._terms = list(terms)
        self._rows = nested(included.relation.select(aliased(columns | terms), self._fence))
        if need.of_unit_means:
            means = {name: f"sum(c * {name}) / sum(c)" for name in terms}
            ones = dict.fromkeys("cw", double("1"))
            rolled_up = self._rows.select(["u", "g", *aliased(means)], "GROUP BY u, g")
            self._rows = nested(nested(rolled_up).select(["r.*", *aliased(ones)]))

    def totals(self) -> Totals:
        origins = self._by_key(self._rows, [f"min({name})" for name in self._terms])
        deviations = [
            f"({name} - {_case(x)})" for name, x in zip(self._terms, origins.T, strict=True)
        ]
        parts = named("z", (" * ".join(["w", *x]) for x in self._need.factors(deviations)))
        scored = nested(self._rows.select(["u", "g", "c", *aliased(parts)], self._fence))
        scores = list(parts)[: self._need.width]
        squares = [] if self._need.unit else [f"sum(c * {a} * {b})" for a, b in _pairs(scores)]
        found = self._by_key(scored, ["sum(c)", *(f"sum(c * {x})" for x in parts), *squares])
        sizes, sums = found[:, 0].astype(int).tolist(), found[:, 1 : 1 + len(parts)]
        if not self._need.of_unit_means:
            self._included.require_unchanged(sum(sizes))
        if self._need.unit:
            count, units, products = self._over_units(scored, scores)
        else:
            count, units = sum(sizes), sizes
            products = np.zeros((len(scores) * len(sizes),) * 2)
            for g, own in enumerate(found[:, 1 + len(parts) :]):
                at = slice(g * len(scores), (g + 1) * len(scores))
                products[at, at] = _symmetric(own, len(scores))
        cases, by_key = (dict(zip(self._keys, x, strict=True)) for x in (sizes, units))
        return Totals(cases, by_key, count, origins, sums, products)

    def _by_key(self, rows: Relation, aggregates: Sequence[str]) -> Array:
        if not aggregates:
            return np.empty((len(self._keys), 0))
        found = list(self._run(rows.select(["g", *aggregates], "GROUP BY g ORDER BY g")))
        require_same_rows([*range(len(self._keys))], [record[0] for record in found])
        return np.array([record[1:] for record in found], dtype=float)

    def _over_units(self, scored: Relation, scores: Sequence[str]) -> tuple[int, list[int], Array]:
        tests = [f"g = {g}" for g in range(len(self._keys))]
        sums = named("s", (f"sum({when(x, f'c * {z}', '0')})" for x in tests for z in scores))
        seen = named("n", (f"max({when(x, '1')})" for x in tests))
        units = nested(scored.select(aliased(sums | seen), "GROUP BY u"))
        counts = ["count(*)", *(f"count({name})" for name in seen)]
        [record] = self._run(
            units.select([*counts, *(f"sum({a} * {b})" for a, b in _pairs(list(sums)))])
        )
        products = _symmetric(np.array(record[len(counts) :], dtype=float), len(sums))
        return record[0], list(record[1 : len(counts)]), products


def _case(by_position: Array) -> str:
    cases = (f"WHEN {g} THEN {bound(float(x))}" for g, x in enumerate(by_position))
    return f"CASE g {' '.join(cases)} END"


def _pairs(names: Sequence[str]) -> list[tuple[str, ...]]:
    return list(combinations_with_replacement(names, 2))


def _symmetric(upper: Array, size: int) -> Array:
    matrix, (rows, columns) = np.zeros((size, size)), np.triu_indices(size)
    matrix[rows, columns] = matrix[columns, rows] = upper
    return matrix
