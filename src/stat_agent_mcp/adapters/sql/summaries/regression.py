"""What a model needs besides moments. See ADR 8, and `regression.needs` for the same in NumPy.

There may be any number of units or clusters, so only totals over them leave the engine.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import combinations_with_replacement

from stat_agent_mcp.adapters.sql.census import included_rows
from stat_agent_mcp.adapters.sql.selected import SelectedRows
from stat_agent_mcp.adapters.sql.session import Record, Session
from stat_agent_mcp.adapters.sql.statements import (
    Relation,
    aliased,
    all_of,
    bound,
    named,
    nested,
    unless,
    when,
)
from stat_agent_mcp.adapters.sql.summaries import reducers
from stat_agent_mcp.domain.libraries import np
from stat_agent_mcp.domain.regression import needs
from stat_agent_mcp.domain.regression.regressors import DistinctRows, Regressor, expanded
from stat_agent_mcp.domain.summarising.accounting import Census
from stat_agent_mcp.domain.summarising.needs import Need, Summarised
from stat_agent_mcp.domain.summarising.summaries import Array, Key

_LEADING_SHARE = 3
"""How many times the hard limit to look at, before grouping every row."""


@reducers.register(needs.DistinctRowsOf)
def distinct_rows(rows: SelectedRows, need: needs.DistinctRowsOf) -> Summarised[DistinctRows]:
    included, limit = included_rows(rows, need), rows.selection.scope.hard_limit
    census, multipliers = included.census, _Multipliers(rows, need)
    model = _model_rows(rows, need, census)
    numbers = [rows.cell(x).number for x in need.numbers]
    numbers += [multipliers.columns["w"]] if need.weight else []
    columns = named("c", [*rows.keys(need.labels, census.spellings), *numbers])

    def grouped(tail: str) -> str:
        return nested(model.select(aliased(columns | multipliers.columns), tail)).select(
            [*columns, f"{multipliers.cases} AS n"],
            f"GROUP BY {', '.join(columns)} {rows.dialect.limit(limit + 1)}",
        )

    if census.account.rows_included > _LEADING_SHARE * limit:
        # With a continuous predictor the leading rows are too many already, which saves the sort.
        leading = nested(grouped(rows.dialect.limit(_LEADING_SHARE * limit)))
        [(count,)] = rows.session.run(leading.select(["count(*)"]))
        need.require_room(count, limit)
    records, split = list(rows.session.run(grouped(""))), len(need.labels)
    need.require_room(len(records), limit)
    included.require_unchanged(sum(record[-1] for record in records))
    counted = ((tuple(map(rows.label_of, x[:split])), x[split:-1], round(x[-1])) for x in records)
    return rows.summarised(DistinctRows.of(need, counted), census)


@reducers.register(needs.BetweenOf)
def between(rows: SelectedRows, need: needs.BetweenOf) -> Summarised[dict[int, needs.Between]]:
    unit, regressors = named("u", rows.cell(need.unit).label), _regressors(rows, need)
    multipliers = _Multipliers(rows, need)
    sums = named("s", (f"sum({name}{multipliers.by_mass})" for name in regressors))
    sizes = {"n": multipliers.cases, "mass": multipliers.mass}
    model = _Subquery(rows.session, _model_rows(rows, need, need.census))
    units = model.select(unit | regressors | multipliers.columns).group_by(unit, sums | sizes)
    counts = {"units": "count(*)", "rows": "sum(n)"}
    found = units.totals(["n"] if need.by_size else [], counts, list(sums), scaled=" / mass")
    need.require_unchanged(sum(part.aggregates["rows"] for part in found))
    by_size = {
        int(part.key[0]) if part.key else 0: needs.Between(
            int(part.aggregates["units"]), part.products
        )
        for part in found
    }
    return rows.summarised(by_size, need.census)


@reducers.register(needs.PairsOf)
def pairs(rows: SelectedRows, need: needs.PairsOf) -> Summarised[int]:
    labels = named("u", (label for column in need.pair for label in rows.cell(column).label))
    model = _Subquery(rows.session, _model_rows(rows, need, need.census))
    combinations = model.select(labels).group_by(labels, {"n": "count(*)"})
    [(count,)] = rows.session.run(combinations.relation.select(["count(*)"]))
    return rows.summarised(int(count), need.census)


@reducers.register(needs.InfluenceOf)
def influence(rows: SelectedRows, need: needs.InfluenceOf) -> Summarised[needs.Influence]:
    """The middle of a sandwich estimator: products of scores, summed over rows or clusters."""
    query = _ScoreQuery(rows, need)
    scores, by_count = query.scores(), query.multipliers.by_count
    cases = clusters = query.multipliers.cases
    largest = "max(1)"
    if query.cluster:
        summed = (*query.factors, *query.pulls, "squares", "self_fitting")
        sums = {name: f"sum({name}{by_count})" for name in summed}
        scores = scores.group_by(query.cluster, sums | {"n": cases})
        cases, clusters, largest, by_count = "sum(n)", "count(*)", "max(n)", ""
    additive = {
        "rows": cases,
        "squares": f"sum(squares{by_count})",
        "self_fitting": f"sum(self_fitting{by_count})",
        "clusters": clusters,
        **{name: f"sum({name})" for name in query.pulls},
        **{f"{name} squared": f"sum({name} * {name})" for name in query.pulls},
    }
    aggregates = additive | {"largest": largest}
    found = scores.totals(list(query.keys), aggregates, list(query.factors), scaled=by_count)
    total = {name: sum(part.aggregates[name] for part in found) for name in additive}
    need.require_unchanged(total["rows"])
    summary = needs.Influence(
        products=query.along_directions(found),
        residual_squares=total["squares"],
        clusters=int(total["clusters"]),
        largest_cluster=int(max(part.aggregates["largest"] for part in found)),
        self_fitting_rows=int(total["self_fitting"]),
        effective_clusters=[total[x] ** 2 / total[f"{x} squared"] for x in query.pulls],
    )
    return rows.summarised(summary, need.census)


class _Multipliers:
    """A row's count `m` and weight `w`. Each `by_` is SQL to append, which is empty for ones."""

    def __init__(self, rows: SelectedRows, need: Need[object]) -> None:
        self.columns = {
            name: rows.cell(column).multiplier(whole=name == "m")
            for name, column in (("m", need.count), ("w", need.weight))
            if column
        }
        self.by_count = " * m" if need.count else ""
        self.by_weight = " * w" if need.weight else ""
        self.by_mass = self.by_count + self.by_weight
        self.cases = "sum(m)" if need.count else "count(*)"
        self.mass = f"sum({' * '.join(self.columns)})" if self.columns else "count(*)"

    def mean(self, name: str, window: str) -> str:
        if not self.columns:
            return f"avg({name}) {window}"
        return f"sum({name}{self.by_mass}) {window} / {self.mass} {window}"


class _ScoreQuery:
    """A score is the residual times a column, here called a factor.

    k factors need k(k + 1)/2 sums in SQL, so they are as few as possible:

    - Within a fixed effect they are the directions, which leaves its dummies out.
    - With neither that nor clusters, they are the constant and the numeric terms. The sums are
      grouped by category, and the dummies' products are worked out from them afterwards.
    - Otherwise they are the regressors.
    """

    def __init__(self, rows: SelectedRows, need: needs.InfluenceOf) -> None:
        self._rows, self._need = rows, need
        self._by_category = need.within is None and need.cluster is None
        self._regressors = _regressors(rows, need)
        self._unit = named("u", () if need.within is None else rows.cell(need.within).label)
        self.cluster = named("c", () if need.cluster is None else rows.cell(need.cluster).label)
        categories = need.categories if self._by_category else ()
        self.keys = named("k", rows.keys(categories, need.census.spellings))
        self.factors = named("f", self._factor_sql())
        self._leverage = named(
            "q", () if need.leverage is None else self._combined(need.leverage.T)
        )
        self.pulls = named("p", () if need.pulls is None else self._combined(need.pulls.T))
        self.multipliers = _Multipliers(rows, need)
        self._kept = [*self.keys, *self.cluster, *self.multipliers.columns]

    def scores(self) -> _Subquery:
        """One case's scores and squared pulls under their names, `squares` and `self_fitting`."""
        rows, residual, self_fitting = self._residuals(), "e", "0"
        by_weight = self.multipliers.by_weight
        if self._leverage:
            parts = [f"{name} * {name}" for name in self._leverage]
            parts += [when("size > 1", "1 / mass", "0")] if self._unit else []
            leverage = f"({' + '.join(parts)}){by_weight}"
            rows = rows.select({"h": leverage}, ["e", *self.factors, *self._kept])
            is_full = f"h > {bound(needs.FULL_LEVERAGE)}"
            residual, self_fitting = when(is_full, "e", "e / (1 - h)"), when(is_full, "1", "0")
        scores = {name: f"{name} * {residual}{by_weight}" for name in self.factors}
        scores |= {name: f"{name}{by_weight} * {name}{by_weight}" for name in self.pulls}
        others = {"squares": f"e * e{by_weight}", "self_fitting": self_fitting}
        return rows.select(scores | others, self._kept)

    def along_directions(self, found: list[_Totals]) -> Array:
        """From products of the factors' scores to those of the directions'."""
        need, products = self._need, found[0].products
        if need.within:
            return products
        if self._by_category:
            cells: dict[Key, Array] = {}
            for part in found:
                key = tuple(map(self._rows.label_of, part.key))
                cells[key] = part.products + cells.get(key, 0)
            products = expanded(need.regressors, need.categories, cells)
        return need.directions.T @ products @ need.directions

    def _residuals(self) -> _Subquery:
        """The residual e, the factors, pulls and leverage's parts, each about its unit's mean."""
        need, session, multipliers = self._need, self._rows.session, self.multipliers
        values = {"e": self._combined([need.residual])[0]}
        values |= self.factors | self._leverage | self.pulls
        labels = self.keys | self._unit | self.cluster
        rows = _Subquery(session, _model_rows(self._rows, need, need.census))
        rows = rows.select(self._regressors | labels | multipliers.columns)
        rows = rows.select(values, [*self._kept, *self._unit])
        if not self._unit:
            return rows
        window = f"OVER (PARTITION BY {', '.join(self._unit)})"
        within = {name: f"{name} - {multipliers.mean(name, window)}" for name in values}
        if self._leverage:
            within["size"] = f"{multipliers.cases} {window}"
            within["mass"] = session.dialect.double(f"{multipliers.mass} {window}")
        return rows.select(within, self._kept)

    def _factor_sql(self) -> list[str]:
        if self._need.within:
            return self._combined(self._need.directions.T)
        pairs = zip(self._regressors, self._need.regressors, strict=True)
        return [name for name, regressor in pairs if not (self._by_category and regressor.levels)]

    def _combined(self, combinations: Iterable[Array]) -> list[str]:
        """For each vector of coefficients, that linear combination of the regressors."""
        return [
            " + ".join(
                f"{bound(float(coefficient))} * {name}"
                for name, coefficient in zip(self._regressors, coefficients, strict=True)
                if coefficient
            )
            or bound(0.0)
            for coefficients in combinations
        ]


@dataclass(frozen=True)
class _Totals:
    key: Record
    aggregates: Mapping[str, float]
    products: Array


@dataclass(frozen=True)
class _Subquery:
    """A statement built one SELECT at a time, each over the columns that the last one named."""

    session: Session
    relation: Relation

    def select(self, expressions: Mapping[str, str], keeping: Iterable[str] = ()) -> _Subquery:
        columns, fence = [*keeping, *aliased(expressions)], self.session.dialect.optimization_fence
        return replace(self, relation=nested(self.relation.select(columns, fence)))

    def group_by(self, keys: Iterable[str], aggregates: Mapping[str, str]) -> _Subquery:
        statement = self.relation.select(aliased(aggregates), f"GROUP BY {', '.join(keys)}")
        return replace(self, relation=nested(statement))

    def totals(
        self,
        keys: Sequence[str],
        aggregates: Mapping[str, str],
        factors: Sequence[str],
        scaled: str = "",
    ) -> list[_Totals]:
        """Runs it: for each key, some aggregates and the factors' sums of products.

        `scaled` is SQL to append to each product.
        """
        sums = [f"sum({a} * {b}{scaled})" for a, b in combinations_with_replacement(factors, 2)]
        wanted, width = [*aggregates.values(), *sums], self.session.dialect.widest_select
        tail = f"GROUP BY {', '.join(keys)}" if keys else ""
        by_key: dict[Record, list[float]] = {}
        for start in range(0, len(wanted), width):
            statement = self.relation.select([*keys, *wanted[start : start + width]], tail)
            for record in self.session.run(statement):
                figures = (float(figure or 0) for figure in record[len(keys) :])
                by_key.setdefault(tuple(record[: len(keys)]), []).extend(figures)
        found, (rows, columns) = [], np.triu_indices(len(factors))
        for key, values in by_key.items():
            products = np.zeros((len(factors), len(factors)))
            products[rows, columns] = products[columns, rows] = values[len(aggregates) :]
            found.append(_Totals(key, dict(zip(aggregates, values, strict=False)), products))
        return found


def _model_rows(rows: SelectedRows, need: Need[object], census: Census) -> Relation:
    """The included rows that stand for a case or more, found without listing their labels."""
    are_cases = [f"{x} > 0" for x in _Multipliers(rows, need).columns.values()]
    if census.account.includes_every_row:
        return rows.relation.where(all_of(are_cases))
    has_numbers = (f"{rows.cell(name).number} IS NOT NULL" for name in need.numbers)
    has_labels = (
        unless(rows.cell(name).is_missing(words_too=rows.words_are_missing(name)))
        for name in need.categories
    )
    return rows.relation.where(all_of([*has_numbers, *has_labels, *are_cases]))


def _regressors(rows: SelectedRows, need: needs.BetweenOf | needs.InfluenceOf) -> dict[str, str]:
    def sql(regressor: Regressor) -> str:
        applies = all_of(
            rows.cell(column).has_value_in(need.census.spellings[column][level])
            for column, level in regressor.levels
        )
        product = " * ".join(rows.cell(column).number for column in regressor.numbers) or "1"
        return f"({when(applies, product, '0')} - {bound(regressor.centre)})"

    return named("x", map(sql, need.regressors))
