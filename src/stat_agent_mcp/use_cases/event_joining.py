"""Having the engine join an experiment's assignments to its events, and accounting for both."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache

from stat_agent_mcp.domain.checks.caveats import Remark
from stat_agent_mcp.domain.checks.vetting import refuse_secrets, vet
from stat_agent_mcp.domain.durations import unit_warnings
from stat_agent_mcp.domain.errors import StatError, insufficient_observations, invalid_request
from stat_agent_mcp.domain.experiments import events, exposures
from stat_agent_mcp.domain.experiments.design import Experiment
from stat_agent_mcp.domain.experiments.events import EventMetric, Ids, Names
from stat_agent_mcp.domain.experiments.evidence import Preparation
from stat_agent_mcp.domain.experiments.exposures import Calendar, Ledger
from stat_agent_mcp.domain.experiments.metric_arguments import Metric
from stat_agent_mcp.domain.experiments.readout import arms_of, require_few_segments
from stat_agent_mcp.domain.filters import Filter
from stat_agent_mcp.domain.selection import Glimpse, Selection
from stat_agent_mcp.domain.summarising import cohorts
from stat_agent_mcp.domain.summarising.accounting import Spellings
from stat_agent_mcp.domain.summarising.cohorts import (
    Log,
    LogCensus,
    LogCensusOf,
    Status,
    Units,
    WindowedRows,
)
from stat_agent_mcp.domain.summarising.needs import (
    MAX_GROUPS,
    CountsOf,
    MomentsOf,
    Need,
    SampleOf,
    Summarised,
    too_many_groups,
)
from stat_agent_mcp.domain.values import listed, quoted
from stat_agent_mcp.ports.repository import Summaries
from stat_agent_mcp.use_cases.examining import Examination
from stat_agent_mcp.use_cases.experiment_reading import Cases, Feed
from stat_agent_mcp.use_cases.naming import matched

_IS_INCLUDED = Filter(column=cohorts.STATUS, op="eq", value=int(Status.INCLUDED))


class Join:
    """Building one takes a census of each table, and then has the engine join them."""

    def __init__(
        self, rows: Examination[Summaries], experiment: Experiment, tables: Mapping[str, Selection]
    ) -> None:
        """`tables` has all the rows of each events table, by its name."""
        self._rows, self._data, self._experiment = rows, rows.data, experiment
        self._unit, self._time = experiment.unit_column or "", experiment.exposure_time_column or ""
        self._log = cache(lambda table, unit, time: Log(tables[table], unit, time))
        self._metrics = {x.label: self._event_metric(x) for x in experiment.event_metrics}
        self._names = names = Names([*self._metrics.values()])
        rows.admit(Need(categories=(*experiment.need(by_segment=True).columns, self._time)))
        self._glimpse = rows.glimpse
        logs = dict.fromkeys(metric.log for metric in self._metrics.values())
        self._needs = {log: self._census_need(log) for log in logs}
        self._glimpses = {log: self._admit(log, need) for log, need in self._needs.items()}
        self._assigned, spellings = self._assignments()
        self._logs = {x: self._data.summarise(x.selection, y) for x, y in self._needs.items()}
        censuses = [read.summary for read in self._logs.values()]
        self.calendar = Calendar.of(experiment, self._assigned.summary, censuses)
        self.calendar.require_mature_units()
        self.arms = list(spellings[experiment.grouping_column])
        self._cohort = self.calendar.cohort(experiment, rows.selection, spellings, names.covariates)
        self._pre_period = exposures.in_microseconds(experiment.pre_period_days)
        units = Units(self._cohort, names.aggregates, self._pre_period)
        self.units = Cases(units.selection(_IS_INCLUDED), None)
        self.ledger = self._ledger(units)
        self.account = self.ledger.rows(self._assigned.census.account.rows_examined)
        self.extraction = self._assigned.extraction
        rows.warnings += self.ledger.warnings(self.calendar)

    @property
    def summaries(self) -> list[object]:
        """For the receipt."""
        return [self.ledger.found, *(x.summary for x in (self._assigned, *self._logs.values()))]

    def feeds(self) -> list[Feed]:
        own = self._experiment.own_metrics
        has_arm = Filter(column=self._cohort.arm, op="not_null")
        selection = replace(self._rows.selection, filters=(*self._rows.selection.filters, has_arm))
        stored = [x.outcomes[0] for x in own if x.success_value is not None]
        amounts = [y for x in own for y in x.measure.numbers if x.measure.success_of(y) is None]
        log = Log(selection, self._unit, self._time)
        windowed = WindowedRows(self._cohort, log, tuple(amounts), tuple(stored)).selection()
        return [
            *(Feed(x, Cases(windowed, self._unit, x.zeroed), x.measure) for x in own),
            *map(self._feed, self._metrics.values()),
        ]

    def prepared(self, feeds: Sequence[Feed]) -> dict[str, Preparation]:
        """For each event metric."""
        summed = [x for feed in feeds if feed.cases == self.units for x in feed.measure.numbers]
        sample: Glimpse = {}
        if summed:
            columns = tuple(dict.fromkeys([self._cohort.arm, *summed]))
            need = SampleOf(stored=columns, population=self.ledger.units(Status.INCLUDED))
            sample = self._data.summarise(self.units.selection, need).summary
        return {x: replace(self._prepared(own), sample=sample) for x, own in self._metrics.items()}

    def _event_metric(self, metric: Metric) -> EventMetric:
        log, condition = self._log(metric.table, metric.unit_column, metric.time_column), None
        if column := metric.filter_column:
            refuse_secrets(Need(categories=(column,)))
            table, value = log.selection.table, metric.filter_value
            condition = Filter(column=column, op="eq", value=value).checked_against(table)
            found = matched(self._data, log.selection, table.column(column), condition.operands)
            condition = condition.with_operands(found.values)
            self._rows.warnings += found.warnings
        return EventMetric(metric, log, condition, bool(self._experiment.pre_period_days))

    def _census_need(self, log: Log) -> LogCensusOf:
        kinds = [metric.kind for metric in self._metrics.values() if metric.log is log]
        amounts = dict.fromkeys(column for kind in kinds for column in kind.amounts)
        distinct = (kind for at, kind in enumerate(kinds) if kind not in kinds[:at])
        return LogCensusOf(time=log.time, kinds=tuple(distinct), numbers=tuple(amounts))

    def _admit(self, log: Log, need: LogCensusOf) -> Glimpse:
        own = (x for y in self._metrics.values() if y.log is log for x in y.metric.outcomes)
        columns, table = tuple(dict.fromkeys([log.unit, *need.columns, *own])), log.selection.table
        refuse_secrets(Need(categories=columns))
        glimpse = self._data.glimpse(log.selection, columns)
        events.require_same_type(*self._ids(log, glimpse))
        said = [*log.selection.warnings, *unit_warnings(table, need.numbers)]
        self._rows.warnings += [f"In {quoted(table.name)}: {text}" for text in said]
        return glimpse

    def _ids(self, log: Log, glimpse: Glimpse) -> tuple[Ids, Ids]:
        own, other = self._rows.table, log.selection.table
        return (
            Ids(own.name, own.column(self._unit), self._glimpse[self._unit]),
            Ids(other.name, other.column(log.unit), glimpse[log.unit]),
        )

    def _assignments(self) -> tuple[Summarised[LogCensus], Spellings]:
        rows, experiment = self._rows, self._experiment
        by, segment = experiment.grouping_column, experiment.segment_column
        arms = CountsOf(by=by, groups=experiment.need().groups)
        rows.vet(arms, read := rows.summarise(arms), "error")
        spellings = read.census.spellings
        count = len(arms_of(experiment, list(spellings[by])))
        if len(spellings[by]) > MAX_GROUPS:
            raise too_many_groups(by, len(spellings[by]), "Narrow them with where.")
        if segment:
            segments = CountsOf(categories=(segment,))
            rows.vet(segments, read := rows.summarise(segments), "error")
            spellings = spellings | read.census.spellings
            require_few_segments(experiment, len(spellings[segment]), count)
        for column in self._names.covariates.values():
            covariate = MomentsOf(numbers=(column,))
            census = rows.summarise(covariate).census
            # A unit may have it on one row alone, so missing rows are nothing to warn of.
            present = census.account.moved(-census.account.null_rows_excluded, "null_rows_excluded")
            rows.warnings += vet(covariate, replace(census, account=present), experiment.on_invalid)
        timed = rows.summarise(LogCensusOf(time=self._time))
        times, name = timed.summary.kinds[0].times, rows.table.name
        rows.warnings += exposures.vet_times(times, self._time, name, experiment.on_invalid)
        return timed, spellings

    def _ledger(self, units: Units) -> Ledger:
        counts = (
            self._names.of(x.log, y) for x in self._metrics.values() for y in x.counts.values()
        )
        columns = [cohorts.TIMED_ROWS, cohorts.UNREADABLE_ROWS, *dict.fromkeys(counts)]
        ledger = Ledger(
            columns, self._data.summarise(units.selection(), Ledger.need(columns)).summary
        )
        if not ledger.units(Status.INCLUDED):
            raise insufficient_observations(
                f"No unit is left: {ledger.units(Status.CROSSED):,} are in several arms, "
                f"{ledger.units(Status.IMMATURE):,} are too new, and the other rows lack one of "
                f"{listed([self._unit, self._cohort.arm, self._time])}. Check that unit_column is "
                "what was randomised, and keep to one experiment with where."
            )
        return ledger

    def _feed(self, own: EventMetric) -> Feed:
        metric, log = own.metric, own.log
        if metric.function:
            return Feed(metric, self.units, own.measure(self._names))
        # Some engines do not tell names apart by case.
        if metric.outcomes[0].lower() in map(str.lower, (self._unit, *self._cohort.labelled)):
            raise invalid_request(
                f"Column {quoted(metric.column)} of {quoted(metric.table)} has the name of the "
                "experiment's unit, arm or segment. Rename it, such as through a view."
            )
        selection = replace(log.selection, filters=(own.filter,) if own.filter else ())
        windowed = WindowedRows(self._cohort, replace(log, selection=selection), metric.outcomes)
        return Feed(metric, Cases(windowed.selection(), self._unit, metric.zeroed), metric.measure)

    def _prepared(self, own: EventMetric) -> Preparation:
        log, read, glimpse = own.log, self._logs[own.log], self._glimpses[own.log]
        census = read.summary.kinds[self._needs[log].kinds.index(own.kind)]
        account = own.account(read.census.account.rows_examined, census, self.ledger, self._names)
        prepared = Preparation(rows=self.account, events=account)
        try:
            ids, on_invalid = self._ids(log, glimpse), self._experiment.on_invalid
            remarks: list[Remark] = own.vetted(census, account, glimpse, ids, on_invalid)
        except StatError as error:
            return replace(prepared, refusal=error)
        remarks += own.coverage(read.summary, self.calendar, self._pre_period)
        remarks += events.days_against_times(self._glimpse[self._time], glimpse[log.time])
        return replace(prepared, remarks=remarks)
