"""Every pass over a model's data: its distinct rows where they are few or needed, else sums."""

from dataclasses import dataclass, field, replace
from math import pi
from typing import Any

from stat_agent_mcp.domain.checks.vetting import vet
from stat_agent_mcp.domain.deadline import Deadline
from stat_agent_mcp.domain.filters import Filter
from stat_agent_mcp.domain.regression import needs
from stat_agent_mcp.domain.regression.cross_products import CrossProducts, first_pass
from stat_agent_mcp.domain.regression.design_matrix import DesignMatrix
from stat_agent_mcp.domain.regression.fit import Fit
from stat_agent_mcp.domain.regression.glm import fit_glm
from stat_agent_mcp.domain.regression.instruments import fit_two_stages
from stat_agent_mcp.domain.regression.least_squares import PointEstimate, fit_ols
from stat_agent_mcp.domain.regression.mixed import fit_mixed
from stat_agent_mcp.domain.regression.outliers import Suspects, outlier_caveats
from stat_agent_mcp.domain.regression.plan import ModelPlan
from stat_agent_mcp.domain.regression.regressors import DistinctRows
from stat_agent_mcp.domain.regression.residuals import Extremes, Residuals, included_in
from stat_agent_mcp.domain.regression.specification import (
    MAX_HC3_TERMS_IN_ENGINE,
    MAX_PULLS_IN_ENGINE,
    needs_rows,
)
from stat_agent_mcp.domain.selection import Selection
from stat_agent_mcp.domain.summarising.needs import MAX_CELLS, SampleOf, Summarised
from stat_agent_mcp.domain.summarising.summaries import Array, GroupedMoments
from stat_agent_mcp.ports.repository import Snapshot, Summaries

_LINEAR_ESTIMATORS = {"ols": fit_ols, "iv_2sls": fit_two_stages, "mixed": fit_mixed}


@dataclass(frozen=True)
class Fitted:
    fit: Fit
    read: Summarised[Any]
    data_warnings: list[str]


@dataclass(frozen=True)
class ModelReading:
    data: Snapshot
    selection: Selection
    plan: ModelPlan

    def fitted(self, deadline: Deadline) -> Fitted:
        scope = self.selection.scope
        if self.plan.specification.is_linear and scope.name == "all":
            examined = self.data.count(self.selection)
            if examined > min(scope.hard_limit, MAX_CELLS):
                return self._from_summaries(examined)
        return self._from_rows(deadline)

    def _from_rows(self, deadline: Deadline) -> Fitted:
        need = self.plan.rows_need
        read = self.data.summarise(self.selection, need)
        warnings = vet(need, read.census, self.plan.specification.on_invalid)
        fit = self._fit_to(read.summary, deadline)

        def without(suspects: Suspects) -> Fit:
            assert fit.residuals
            return self._fit_to(fit.residuals.rows.among(~suspects.rows), deadline)

        caveats = [*fit.caveats, *outlier_caveats(fit, without)]
        return Fitted(replace(fit, caveats=caveats), read, warnings)

    def _fit_to(self, rows: DistinctRows, deadline: Deadline) -> Fit:
        spec = self.plan.specification
        if not spec.is_linear:
            return fit_glm(self.plan, rows, deadline)
        products = CrossProducts.of_rows(self.plan, rows)
        fit = _LINEAR_ESTIMATORS[spec.model](products, _RowScans(rows, products.design))
        assert fit.form
        return replace(fit, residuals=Residuals.linear(fit.design, fit.form, rows))

    def _from_summaries(self, examined: int) -> Fitted:
        fitted = self._summarised(examined)

        def without(suspects: Suspects) -> Fit:
            filters = (*self.selection.filters, *suspects.filters)
            narrower = replace(self, selection=replace(self.selection, filters=filters))
            return narrower._summarised(examined).fit

        caveats = [*fitted.fit.caveats, *outlier_caveats(fitted.fit, without)]
        return replace(fitted, fit=replace(fitted.fit, caveats=caveats))

    def _summarised(self, examined: int) -> Fitted:
        spec, absorbed = self.plan.specification, self._largest_fixed_effect()
        units = self.plan.units(absorbed)
        selection = self._without_nulls_in(units) if units else self.selection

        # Pass 1: the numeric terms' moments by category, which give X'X.
        first = self.data.summarise(selection, first_pass(self.plan, absorbed))
        read = self._counting_the_rest_as_null(first, examined) if units else first
        warnings = vet(self.plan.rows_need, read.census, spec.on_invalid)
        products = CrossProducts.of_moments(self.plan, absorbed, first)

        # Pass 2: the part of X'X that lies between the levels of the absorbed fixed effect.
        scans = _EngineScans(self.data, selection, products.design, first, products.n)
        if absorbed:
            products = products.absorbing(scans.between(absorbed, by_size=False)[0])

        # Pass 3 is the estimator's: residuals for robust errors, or a mixed model's groups.
        fit = _LINEAR_ESTIMATORS[spec.model](products, scans)
        if spec.weight_column:
            read = replace(read, summary=_in_cases(read.summary))
        if units or spec.weight_column:
            # Moving a row to another cluster changes no moment, and a receipt must notice it.
            errors = [f"{error:.5e}" for error in fit.covariance.errors]
            read = replace(read, summary=[read.summary, errors])
        return Fitted(self._with_sampled_residuals(fit, selection, first), read, warnings)

    def _with_sampled_residuals(
        self, fit: Fit, selection: Selection, first: Summarised[Any]
    ) -> Fit:
        population = first.census.account.rows_examined
        need = SampleOf(stored=tuple(sorted(self.plan.rows_need.columns)), population=population)
        rows = included_in(fit.design, self.data.summarise(selection, need).summary)
        if not rows.n or not fit.form:
            return fit
        residuals = replace(
            Residuals.linear(fit.design, fit.form, rows),
            extremes=_extremes(self.plan, first.summary),
            share=rows.n / fit.statistics.n_observations,
        )
        return replace(fit, residuals=residuals)

    def _without_nulls_in(self, units: tuple[str, ...]) -> Selection:
        """A filter, because the need leaves these columns out: they have too many groups."""
        present = (Filter(column=unit, op="not_null") for unit in units)
        return replace(self.selection, filters=(*self.selection.filters, *present))

    def _largest_fixed_effect(self) -> str | None:
        def levels(column: str) -> int:
            return self.data.summarise(
                self.selection, needs.LevelCountOf(categories=(column,))
            ).summary

        effects = self.plan.specification.fixed_effects
        return max(effects, key=levels) if len(effects) > 1 else next(iter(effects), None)

    def _counting_the_rest_as_null(self, read: Summarised[Any], examined: int) -> Summarised[Any]:
        census = read.census.with_null_rows(examined - read.census.account.rows_examined)
        return Summarised(read.summary, census, self.selection.extraction(examined))


def _extremes(plan: ModelPlan, cells: GroupedMoments) -> Extremes:
    return {
        term[0]: (
            float(min(cell.minimum[i] for cell in cells.values())),
            float(max(cell.maximum[i] for cell in cells.values())),
        )
        for i, term in enumerate(plan.numeric_terms)
        if len(term) == 1
    }


def _in_cases(cells: GroupedMoments) -> dict[Any, Any]:
    """For a fingerprint, which rounds products as though each case weighed 1."""
    return {
        key: [
            replace(x, comoments=x.comoments * x.n / x.weight, weight=x.n),
            f"{x.weight * pi:.8e}",
        ]
        for key, x in cells.items()
    }


@dataclass(frozen=True)
class _EngineScans:
    data: Summaries
    selection: Selection
    design: DesignMatrix
    first: Summarised[Any]
    cases: int
    _pairs: dict[str, int] = field(default_factory=dict)

    def pairs(self, effect: str) -> int:
        if effect not in self._pairs:  # Each stage of two-stage least squares asks.
            pair = effect, self.design.specification.cluster_column or ""
            need = needs.PairsOf(pair=pair, **self._same_rows())
            self._pairs[effect] = self.data.summarise(self.selection, need).summary
        return self._pairs[effect]

    def between(self, unit: str, *, by_size: bool) -> dict[int, needs.Between]:
        need = needs.BetweenOf(unit=unit, by_size=by_size, **self._same_rows())
        return self.data.summarise(self.selection, need).summary

    def influence(self, point: PointEstimate, pulls: Array | None) -> needs.Influence:
        is_hc3 = self.design.specification.errors == "hc3"
        if is_hc3 and point.basis.shape[1] > MAX_HC3_TERMS_IN_ENGINE:
            raise needs_rows(
                f"On this many rows, hc3 takes at most {MAX_HC3_TERMS_IN_ENGINE} terms. Use "
                "hc1, which is all but equal to it here.",
                self.first.extraction.hard_limit,
            )
        need = needs.InfluenceOf(
            residual=point.residual,
            directions=point.directions,
            leverage=point.basis if is_hc3 else None,
            pulls=None if pulls is None else pulls[:, :MAX_PULLS_IN_ENGINE],
            within=self.design.absorbed,
            cluster=self.design.specification.cluster_column,
            **self._same_rows(),
        )
        return self.data.summarise(self.selection, need).summary

    def _same_rows(self) -> dict[str, Any]:
        """The fields by which a `Revisit` finds the rows that the first pass included."""
        plan, absorbed = self.design.plan, self.design.absorbed
        return {
            "numbers": plan.numbers,
            "categories": plan.categories(absorbed),
            "units": plan.units(absorbed),
            "census": self.first.census,
            "regressors": self.design.regressors,
            "cases": self.cases,
            **plan.multipliers,
        }


@dataclass(frozen=True)
class _RowScans:
    rows: DistinctRows
    design: DesignMatrix

    def between(self, unit: str, *, by_size: bool) -> dict[int, needs.Between]:
        return needs.between(self.rows, self.design.regressors, unit, by_size=by_size)

    def pairs(self, effect: str) -> int:
        return needs.pairs(self.rows, effect, self.design.specification.cluster_column or "")

    def influence(self, point: PointEstimate, pulls: Array | None) -> needs.Influence:
        return needs.linear_influence(
            self.rows,
            self.design.regressors,
            point.residual,
            point.directions,
            leverage=point.basis if self.design.specification.errors == "hc3" else None,
            pulls=pulls,
            within=self.design.absorbed,
            cluster=self.design.specification.cluster_column,
        )
