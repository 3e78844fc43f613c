"""Reading a model's data: the distinct rows where they are few or needed, and else summaries."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Protocol

from stat_agent_mcp.domain.checks.vetting import vet
from stat_agent_mcp.domain.deadline import Deadline
from stat_agent_mcp.domain.filters import Filter
from stat_agent_mcp.domain.regression.fit import Fit
from stat_agent_mcp.domain.regression.glm import fit_glm
from stat_agent_mcp.domain.regression.instruments import fit_two_stages
from stat_agent_mcp.domain.regression.mixed import fit_mixed
from stat_agent_mcp.domain.regression.needs import LevelCountOf
from stat_agent_mcp.domain.regression.observations import RowObservations
from stat_agent_mcp.domain.regression.ols import fit_ols
from stat_agent_mcp.domain.regression.plan import Plan
from stat_agent_mcp.domain.regression.summarised import SummarisedObservations, first_pass
from stat_agent_mcp.domain.selection import Selection
from stat_agent_mcp.domain.summarising.accounting import RowAccount
from stat_agent_mcp.domain.summarising.needs import MAX_CELLS, Summarised
from stat_agent_mcp.ports.repository import Rows, Summaries

_LINEAR_ESTIMATORS = {"ols": fit_ols, "iv_2sls": fit_two_stages, "mixed": fit_mixed}


class ModelData(Rows, Summaries, Protocol):
    pass


@dataclass(frozen=True)
class Fitted:
    fit: Fit
    read: Summarised[Any]
    data_warnings: list[str]


@dataclass(frozen=True)
class ModelReading:
    data: ModelData
    selection: Selection
    plan: Plan

    def fitted(self, deadline: Deadline) -> Fitted:
        scope = self.selection.scope
        if self.plan.specification.is_linear and scope.name == "all":
            examined = self.data.count(self.selection)
            if examined > min(scope.hard_limit, MAX_CELLS):
                return self._from_summaries(examined)
        return self._from_rows(deadline)

    def _from_rows(self, deadline: Deadline) -> Fitted:
        spec, need = self.plan.specification, self.plan.rows_need
        read = self.data.summarise(self.selection, need)
        warnings = vet(need, read.census, spec.on_invalid)
        if spec.is_linear:
            fit = _LINEAR_ESTIMATORS[spec.model](RowObservations(self.plan, read.summary))
        else:
            fit = fit_glm(self.plan, read.summary, deadline)
        return Fitted(fit, read, warnings)

    def _from_summaries(self, examined: int) -> Fitted:
        spec, absorbed = self.plan.specification, self._largest_fixed_effect()
        units = self.plan.units(absorbed)
        # Units are too many to group the first pass by, so a filter drops the rows that lack one.
        present = (Filter(column=unit, op="not_null") for unit in units)
        narrowed = replace(self.selection, filters=(*self.selection.filters, *present))
        summarise = partial(self.data.summarise, narrowed if units else self.selection)
        first = summarise(first_pass(self.plan, absorbed))
        read = self._counting_the_rest_as_null(first, examined) if units else first
        warnings = vet(self.plan.rows_need, read.census, spec.on_invalid)
        fit = _LINEAR_ESTIMATORS[spec.model](
            SummarisedObservations(self.plan, absorbed, first, summarise)
        )
        if units:
            # Moments do not show which rows go together, but the errors do.
            errors = [f"{error:.5e}" for error in fit.covariance.errors]
            read = replace(read, summary=[read.summary, errors])
        return Fitted(fit, read, warnings)

    def _largest_fixed_effect(self) -> str | None:
        def levels(column: str) -> int:
            return self.data.summarise(self.selection, LevelCountOf(categories=(column,))).summary

        effects = self.plan.specification.fixed_effects
        return max(effects, key=levels) if len(effects) > 1 else next(iter(effects), None)

    def _counting_the_rest_as_null(self, read: Summarised[Any], examined: int) -> Summarised[Any]:
        seen = read.census.account
        nulls = seen.null_rows_excluded + examined - seen.rows_examined
        account = RowAccount(**dict(seen, rows_examined=examined, null_rows_excluded=nulls))
        census = replace(read.census, account=account)
        return Summarised(read.summary, census, self.selection.extraction(examined))
