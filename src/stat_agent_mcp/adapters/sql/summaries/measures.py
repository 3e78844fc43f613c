"""Several measures from one scan, over rows or over the units that they belong to."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from stat_agent_mcp.adapters.sql.cells import capped
from stat_agent_mcp.adapters.sql.census import CensusAggregates
from stat_agent_mcp.adapters.sql.scan import NumberInputs, Scan, Scanner
from stat_agent_mcp.adapters.sql.selected import SelectedRows
from stat_agent_mcp.adapters.sql.statements import (
    aliased,
    all_of,
    any_of,
    named,
    nested,
    position_of,
    when,
)
from stat_agent_mcp.adapters.sql.summaries import reducers
from stat_agent_mcp.adapters.sql.summaries.moments import MomentAggregates, until_precise
from stat_agent_mcp.domain.errors import StatError
from stat_agent_mcp.domain.summarising.measures import Measure, Measured, Measurements, MeasuresOf
from stat_agent_mcp.domain.summarising.needs import MAX_GROUPS, Summarised, too_many_groups
from stat_agent_mcp.domain.summarising.summaries import Array, GroupedMoments, Key, Moments
from stat_agent_mcp.domain.summarising.units import CROSSED
from stat_agent_mcp.domain.tables import Column, Kind
from stat_agent_mcp.domain.values import Label

_ROLLUPS = {
    "sum": "sum({0})",
    "count": "count({0})",
    "min": "min({0})",
    "range": "max({0}) - min({0})",
}


_MOST_AGGREGATES = 1600
"""PostgreSQL selects at most 1,664 columns."""
_Group = tuple[int, bool, Key]
"""A measure's position, whether these are its cases that lack the covariate, and their key."""


class _WhereMissing(Scan):
    """The same scan, in which a number counts only on the rows that lack one column."""

    def __init__(self, scan: Scan, column: str) -> None:
        vars(self).update(vars(scan))
        self._lacks = f"{scan.numbers(column).present} IS NULL"

    def numbers(self, column: str, success: Label | None = None) -> NumberInputs:
        inputs = super().numbers(column, success)
        return NumberInputs(when(self._lacks, inputs.number), when(self._lacks, inputs.present))


@reducers.register(MeasuresOf)
def measures(rows: SelectedRows, need: MeasuresOf) -> Summarised[Measurements]:
    if need.unit:
        return _measures_of_units(rows, need, need.unit)
    scanner = Scanner(rows, need)

    def scan_about(origins: Mapping[_Group, Array]) -> Summarised[Measurements]:
        def ask(scan: Scan) -> tuple[CensusAggregates, list[list[MomentAggregates]]]:
            return CensusAggregates(scan, need), [
                [
                    MomentAggregates(
                        view, own, {at[2]: x for at, x in origins.items() if at[:2] == (i, lacks)}
                    )
                    for lacks, (view, own) in enumerate(_views(scan, part))
                ]
                for i, part in enumerate(need.parts)
            ]

        whole, parts = scanner.run(ask)
        measured = (_joined([*map(_measured, views)]) for views in parts)
        return rows.summarised(Measurements(whole.counts(), tuple(measured)), whole.census())

    return until_precise(scan_about, _by_group)


def _views(scan: Scan, part: Measure) -> list[tuple[Scan, Measure]]:
    """The rows that have every number, and then those that lack the covariate."""
    if not part.covariate:
        return [(scan, part)]
    return [(scan, part), (_WhereMissing(scan, part.covariate), part.without_covariate)]


def _joined(views: Sequence[Measured]) -> Measured:
    complete, *lacking = views
    return complete.joined_by(*lacking) if lacking else complete


def _measured(part: MomentAggregates) -> Measured:
    try:
        return Measured(part.moments(), part.census())
    except StatError:  # Values that are out of range spoil only their own measure.
        return Measured(None, part.census())


def _by_group(read: Summarised[Measurements]) -> dict[_Group, Moments]:
    return {
        (i, lacks, key): group
        for i, measured in enumerate(read.summary.measured)
        for lacks, groups in ((False, measured.moments or {}), (True, measured.lacking))
        for key, group in groups.items()
    }


def _measures_of_units(rows: SelectedRows, need: MeasuresOf, unit: str) -> Summarised[Measurements]:
    """The censuses come from a scan of the rows, and the moments from one of their roll-up."""
    with_unit, without_unit = rows.having(unit)
    scanner = Scanner(with_unit, need)
    whole, parts = scanner.run(
        lambda scan: (
            CensusAggregates(scan, need),
            [[CensusAggregates(*view) for view in _views(scan, part)] for part in need.parts],
        )
    )
    measured = (_joined([Measured({}, view.census()) for view in views]) for views in parts)
    summary = Measurements(whole.counts(), tuple(measured))
    if summary.sizes:
        summary = _UnitRollup(scanner, need, summary).measurements()
    census = whole.census().with_null_rows(without_unit)
    return rows.summarised(summary.with_null_rows(without_unit), census)


def _batches(columns: Sequence[tuple[str, ...]]) -> list[list[tuple[str, ...]]]:
    """One batch, unless dozens of measures with covariates would not fit in one statement."""
    batches: list[list[tuple[str, ...]]] = [[]]
    used = 0
    for names in columns:
        # Each pair has a product, and each variable its sum, extremes and counts.
        aggregates = len(names) * (len(names) + 1) // 2 + 6 * len(names) + 1
        if (used := used + aggregates) > _MOST_AGGREGATES:
            batches.append([])
            used = aggregates
        batches[-1].append(names)
    return batches


class _UnitRollup:
    """A row for each unit, as a table that can be scanned like any other.

    Its keys g0, g1, ... are the labels' positions, so that a unit whose group is stored as both 1
    and '1' stays whole. g0 is `CROSSED` for a unit in several groups. n is its number of rows.
    """

    def __init__(self, scanner: Scanner, need: MeasuresOf, of_rows: Measurements) -> None:
        self._rows, self._need, self._spellings = scanner.rows, need, scanner.spellings
        self._of_rows = of_rows
        self._labels = [list(self._spellings[column]) for column in need.labels]
        for column, labels in zip(need.labels, self._labels, strict=True):
            if len(labels) > MAX_GROUPS:
                raise too_many_groups(column, len(labels), "Narrow them with where.")
        self._keys = [f"g{position}" for position in range(len(need.labels))]
        self._inputs = {self._rows.cell(need.unit or "").identity: "u"}
        self._rollups: dict[str, str] = {}
        self._views = [
            self._declare(part, scanner.numbers(part), measured)
            for part, measured in zip(need.parts, of_rows.measured, strict=True)
        ]
        """For each measure, the columns of units with every number, then of any that lack one."""

    def measurements(self) -> Measurements:
        """The units' moments under the real keys, each with the census of its measure's rows."""
        columns = [*(names for views in self._views for names in views), ("n",)]
        table = self._table()
        found: dict[tuple[str, ...], GroupedMoments | None] = {}
        for batch in _batches(columns):
            parts = tuple(Measure(numbers=names) for names in batch)
            of_units = measures(table, MeasuresOf(categories=tuple(self._keys), measures=parts))
            found |= {
                x: own.moments for x, own in zip(batch, of_units.summary.measured, strict=True)
            }
        measured = []
        for views, rows in zip(self._views, self._of_rows.measured, strict=True):
            complete, *lacking = (self._selected(found[names] or {}) for names in views)
            measured.append(
                replace(
                    rows,
                    moments=None if any(found[names] is None for names in views) else complete,
                    lacking=lacking[0] if lacking else {},
                )
            )
        row_counts = found["n",] or {}
        kept_rows = sum(round(m.n * m.mean) for m in self._selected(row_counts).values())
        return Measurements(
            {key: n for at, n in of_units.summary.sizes.items() if (key := self._key(at))},
            tuple(measured),
            crossed_units=sum(m.n for at, m in row_counts.items() if at[0] == CROSSED),
            crossed_rows=sum(self._of_rows.sizes.values()) - kept_rows,
        )

    def _declare(
        self, measure: Measure, sql: Mapping[str, str], of_rows: Measured
    ) -> list[tuple[str, ...]]:
        """Adds a measure's roll-ups to the table, and gives their names."""
        conditions = [f"{sql[column]} IS NOT NULL" for column in measure.outcomes]
        covariate, complete = measure.covariate or "", of_rows.complete_rows
        has_gaps = complete and complete.rows_included < of_rows.census.account.rows_included
        if covariate:
            is_missing = self._rows.cell(covariate).is_missing(words_too=True)
            is_number = f"{sql[covariate]} IS NOT NULL"
            conditions.append(any_of([is_number, is_missing]) if has_gaps else is_number)

        def rolled(function: str, column: str, *, every_row: bool = False) -> str:
            is_plain = every_row or len(sql) == 1
            number = sql[column] if is_plain else when(all_of(conditions), sql[column])
            name = self._inputs.setdefault(
                self._rows.dialect.double(number), f"c{len(self._inputs)}"
            )
            return _ROLLUPS[function].format(name)

        rollups = {rollup: rolled(*rollup) for rollup in measure.rollups}
        if measure.cap is not None:
            total = measure.rollups[0]
            rollups[total] = capped(rollups[total], measure.cap)
        if not has_gaps:
            return [tuple(map(self._named, rollups.values()))]
        for rollup in (x for x in rollups if x.column == covariate):
            rollups[rollup] = f"COALESCE({rollups[rollup]}, {rolled(*rollup, every_row=True)})"
        first, *others = (rollups[rollup] for rollup in measure.without_covariate.rollups)
        lacking = when(f"{rolled('count', covariate, every_row=True)} = 0", first), *others
        return [tuple(map(self._named, x)) for x in (rollups.values(), lacking)]

    def _named(self, rollup: str) -> str:
        return self._rollups.setdefault(self._rows.dialect.double(rollup), f"m{len(self._rollups)}")

    def _table(self) -> SelectedRows:
        amounts = ["n", *self._rollups.values()]
        columns = [Column(name, "integer", Kind.INTEGER) for name in self._keys]
        columns += [Column(name, "double", Kind.REAL) for name in amounts]
        low, high = "glow", "ghigh"
        if self._need.categories:  # A unit then has several rows here, and all must agree.
            low, high = "min(glow) OVER (PARTITION BY u)", "max(ghigh) OVER (PARTITION BY u)"
        group = when(f"{low} = {high}", "glow", str(CROSSED))
        selected = [f"{group} AS g0", *self._keys[1:], *amounts]
        return self._rows.derived(nested(self._rolled_up()).select(selected), columns)

    def _rolled_up(self) -> str:
        rows, need = self._rows, self._need
        positions = named("g", map(self._label_position, need.labels))
        inputs, rollups = ({n: x for x, n in own.items()} for own in (self._inputs, self._rollups))
        numbered = rows.relation.select(aliased(positions | inputs))
        chosen = ", ".join(str(i) for i, x in enumerate(self._labels[0]) if need.selects((x,)))
        # NULL, and so uncounted, for a unit that has no row in a chosen group.
        size = rows.dialect.double(f"nullif(count({when(f'g0 IN ({chosen})', '1')}), 0)")
        aggregates = aliased({"glow": "min(g0)", "ghigh": "max(g0)", "n": size} | rollups)
        grouping = ["u", *self._keys[1:]]
        has_group = nested(numbered).where("g0 IS NOT NULL")
        return has_group.select([*grouping, *aggregates], f"GROUP BY {', '.join(grouping)}")

    def _label_position(self, column: str) -> str:
        cell = self._rows.cell(column)
        return position_of(map(cell.has_value_in, self._spellings[column].values()))

    def _selected(self, moments: GroupedMoments) -> GroupedMoments:
        return {key: group for at, group in moments.items() if (key := self._key(at))}

    def _key(self, positions: Key) -> Key | None:
        if positions[0] == CROSSED:
            return None
        key = tuple(labels[int(at)] for labels, at in zip(self._labels, positions, strict=True))
        return key if self._need.selects(key) else None
