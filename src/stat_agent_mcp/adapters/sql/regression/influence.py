"""The middle of a sandwich estimator, from each row's residual."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

from stat_agent_mcp.adapters.sql.included import require_unchanged
from stat_agent_mcp.adapters.sql.regression.layers import Layer, Totals, named
from stat_agent_mcp.adapters.sql.regression.model_rows import ModelRows
from stat_agent_mcp.adapters.sql.selected import SelectedRows
from stat_agent_mcp.adapters.sql.statements import bound, when
from stat_agent_mcp.domain.regression.needs import FULL_LEVERAGE, Influence, InfluenceOf
from stat_agent_mcp.domain.regression.regressors import expanded
from stat_agent_mcp.domain.summarising.summaries import Key
from stat_agent_mcp.domain.values import label_of

if TYPE_CHECKING:
    from stat_agent_mcp.domain.summarising.summaries import Array


def influence(rows: SelectedRows, need: InfluenceOf) -> Influence:
    return _Pass(ModelRows(rows, need, need.census), need).run()


class _Pass:
    """The residual multiplies as few factors as will do, since their products cost the square.

    Within a fixed effect these are the directions themselves, which leaves its dummies out. Without
    units they are the basis, grouped by category. Otherwise they are the regressors.
    """

    def __init__(self, included: ModelRows, need: InfluenceOf) -> None:
        self._included, self._need = included, need
        self._is_keyed = need.within is None and need.cluster is None
        self._regressors = named("x", map(included.regressor, need.regressors))
        self._keys = named("k", included.stored(need.categories if self._is_keyed else ()))
        self._unit = named("u", included.identity(need.within))
        self._cluster = named("c", included.identity(need.cluster))
        self._carried = [*self._keys, *self._cluster]
        self._factors = named("f", self._factor_sql())
        self._leverage = named(
            "q", () if need.leverage is None else self._combined(need.leverage.T)
        )

    def run(self) -> Influence:
        found = self._totals(self._scores())
        rows, squares, stuck, clusters = (sum(x.aggregates[i] for x in found) for i in range(4))
        require_unchanged(self._need.census, rows)
        largest = max(part.aggregates[4] for part in found)
        return Influence(self._products(found), squares, int(clusters), int(largest), int(stuck))

    def _factor_sql(self) -> list[str]:
        if self._need.within:
            return self._combined(self._need.directions.T)
        pairs = zip(self._regressors, self._need.regressors, strict=True)
        return [name for name, regressor in pairs if not (self._is_keyed and regressor.levels)]

    def _combined(self, combinations: Iterable[Array]) -> list[str]:
        return [
            " + ".join(
                f"{bound(float(weight))} * {name}"
                for name, weight in zip(self._regressors, weights, strict=True)
                if weight
            )
            or bound(0.0)
            for weights in combinations
        ]

    def _residuals(self) -> Layer:
        """The residual `e`, the factors and the leverage's parts, each about its unit's mean."""
        values = {"e": self._combined([self._need.residual])[0]} | self._factors | self._leverage
        layer = self._included.layer.select(
            self._regressors | self._keys | self._unit | self._cluster
        )
        layer = layer.select(values, [*self._carried, *self._unit])
        if not self._unit:
            return layer
        window = f"OVER (PARTITION BY {', '.join(self._unit)})"
        within = {name: f"{name} - avg({name}) {window}" for name in values}
        size = self._included.rows.session.dialect.double(f"count(*) {window}")
        return layer.select(within | {"size": size}, self._carried)

    def _scores(self) -> Layer:
        layer, weight, stuck = self._residuals(), "e", "0"
        if self._leverage:
            parts = [f"{name} * {name}" for name in self._leverage]
            parts += [when("size > 1", "1 / size", "0")] if self._unit else []
            layer = layer.select({"h": " + ".join(parts)}, ["e", *self._factors, *self._carried])
            fits_itself = f"h > {bound(FULL_LEVERAGE)}"
            weight, stuck = when(fits_itself, "e", "e / (1 - h)"), when(fits_itself, "1", "0")
        scores = {name: f"{name} * {weight}" for name in self._factors}
        return layer.select(scores | {"squares": "e * e", "stuck": stuck}, self._carried)

    def _totals(self, scores: Layer) -> list[Totals]:
        """With rows, squared residuals, stuck rows, clusters, and the largest's size."""
        rows, largest = "count(*)", "max(1)"
        if self._cluster:
            sums = {name: f"sum({name})" for name in (*self._factors, "squares", "stuck")}
            scores = scores.group(list(self._cluster), sums | {"n": "count(*)"})
            rows, largest = "sum(n)", "max(n)"
        aggregates = [rows, "sum(squares)", "sum(stuck)", "count(*)", largest]
        return scores.totals(list(self._keys), aggregates, list(self._factors))

    def _products(self, found: list[Totals]) -> Array:
        need, products = self._need, found[0].products
        if need.within:
            return products
        if self._is_keyed:
            cells: dict[Key, Array] = {}
            for part in found:
                key = tuple(map(label_of, part.key))
                cells[key] = part.products + cells.get(key, 0)
            products = expanded(need.regressors, need.categories, cells)
        return need.directions.T @ products @ need.directions
