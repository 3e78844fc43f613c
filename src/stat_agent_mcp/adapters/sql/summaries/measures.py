"""Several measures from one scan, over rows or over the units that they belong to."""

from collections.abc import Mapping

from stat_agent_mcp.adapters.sql.census import CensusAggregates
from stat_agent_mcp.adapters.sql.scan import Scan, Scanner
from stat_agent_mcp.adapters.sql.selected import SelectedRows
from stat_agent_mcp.adapters.sql.statements import aliased, all_of, named, nested, position_of, when
from stat_agent_mcp.adapters.sql.summaries import reducers
from stat_agent_mcp.adapters.sql.summaries.moments import MomentAggregates, until_precise
from stat_agent_mcp.domain.errors import StatError
from stat_agent_mcp.domain.summarising.measures import Measure, Measured, Measurements, MeasuresOf
from stat_agent_mcp.domain.summarising.needs import MAX_GROUPS, Summarised, too_many_groups
from stat_agent_mcp.domain.summarising.summaries import Array, GroupedMoments, Key, Moments
from stat_agent_mcp.domain.summarising.units import CROSSED
from stat_agent_mcp.domain.tables import Column, Kind

_ROLLUPS = {
    "sum": "sum({0})",
    "count": "count({0})",
    "min": "min({0})",
    "range": "max({0}) - min({0})",
}


@reducers.register(MeasuresOf)
def measures(rows: SelectedRows, need: MeasuresOf) -> Summarised[Measurements]:
    if need.unit:
        return _measures_of_units(rows, need, need.unit)
    scanner = Scanner(rows, need)

    def scan_about(origins: Mapping[tuple[int, Key], Array]) -> Summarised[Measurements]:
        def ask(scan: Scan) -> tuple[CensusAggregates, list[MomentAggregates]]:
            return CensusAggregates(scan, need), [
                MomentAggregates(scan, part, {key: x for (j, key), x in origins.items() if j == i})
                for i, part in enumerate(need.parts)
            ]

        whole, parts = scanner.run(ask)
        summary = Measurements(whole.counts(), tuple(map(_measured, parts)))
        return rows.summarised(summary, whole.census())

    return until_precise(scan_about, _by_measure_and_key)


def _measured(part: MomentAggregates) -> Measured:
    try:
        return Measured(part.moments(), part.census())
    except StatError:  # Values that are out of range spoil only their own measure.
        return Measured(None, part.census())


def _by_measure_and_key(read: Summarised[Measurements]) -> dict[tuple[int, Key], Moments]:
    numbered = enumerate(measured.moments or {} for measured in read.summary.measured)
    return {(i, key): group for i, groups in numbered for key, group in groups.items()}


def _measures_of_units(rows: SelectedRows, need: MeasuresOf, unit: str) -> Summarised[Measurements]:
    """The censuses come from a scan of the rows, and the moments from one of their roll-up."""
    with_unit, without_unit = rows.having(unit)
    scanner = Scanner(with_unit, need)
    whole, *parts = scanner.run(
        lambda scan: [CensusAggregates(scan, x) for x in (need, *need.parts)]
    )
    summary = Measurements(whole.counts(), tuple(Measured({}, part.census()) for part in parts))
    if summary.sizes:
        rollup = _UnitRollup(scanner, need)
        summary = rollup.relabelled(summary, measures(rollup.rows(), rollup.need).summary)
    census = whole.census().with_null_rows(without_unit)
    return rows.summarised(summary.with_null_rows(without_unit), census)


class _UnitRollup:
    """A row for each unit, as a table that can be scanned like any other.

    Its keys g0, g1, ... are the labels' positions, so that a unit whose group is stored as both 1
    and '1' stays whole. g0 is `CROSSED` for a unit in several groups. n is its number of rows.
    """

    def __init__(self, scanner: Scanner, need: MeasuresOf) -> None:
        self._rows, self._need, self._spellings = scanner.rows, need, scanner.spellings
        self._numbers = [scanner.numbers(part) for part in need.parts]
        self._labels = [list(self._spellings[column]) for column in need.labels]
        for column, labels in zip(need.labels, self._labels, strict=True):
            if len(labels) > MAX_GROUPS:
                raise too_many_groups(column, len(labels), "Narrow them with where.")
        self._keys = [f"g{position}" for position in range(len(need.labels))]
        self._names = [
            tuple(f"m{i}_{j}" for j in range(len(measure.rollups)))
            for i, measure in enumerate(need.measures)
        ]

    @property
    def need(self) -> MeasuresOf:
        parts = (Measure(numbers=names) for names in [*self._names, ("n",)])
        return MeasuresOf(categories=tuple(self._keys), measures=tuple(parts))

    def rows(self) -> SelectedRows:
        amounts = ["n", *(name for names in self._names for name in names)]
        columns = [Column(name, "integer", Kind.INTEGER) for name in self._keys]
        columns += [Column(name, "double", Kind.REAL) for name in amounts]
        low, high = "glow", "ghigh"
        if self._need.categories:  # A unit then has several rows here, and all must agree.
            low, high = "min(glow) OVER (PARTITION BY u)", "max(ghigh) OVER (PARTITION BY u)"
        group = when(f"{low} = {high}", "glow", str(CROSSED))
        statement = nested(self._rolled_up()).select([f"{group} AS g0", *self._keys[1:], *amounts])
        return self._rows.derived(statement, columns)

    def relabelled(self, of_rows: Measurements, of_units: Measurements) -> Measurements:
        """The units' moments under the real keys, each with the census of its measure's rows."""
        *measured, row_counts = of_units.measured
        sizes = {key: n for at, n in of_units.sizes.items() if (key := self._key(at))}
        kept = self._selected(row_counts.moments or {})
        crossed = {at: m for at, m in (row_counts.moments or {}).items() if at[0] == CROSSED}
        kept_rows = sum(round(m.n * m.mean) for m in kept.values())
        return Measurements(
            sizes,
            tuple(
                Measured(units.moments and self._selected(units.moments), rows.census)
                for rows, units in zip(of_rows.measured, measured, strict=True)
            ),
            crossed_units=sum(moments.n for moments in crossed.values()),
            crossed_rows=sum(of_rows.sizes.values()) - kept_rows,
        )

    def _rolled_up(self) -> str:
        rows, need, double = self._rows, self._need, self._rows.dialect.double
        positions = named("g", map(self._label_position, need.labels))
        inputs, rollups = {rows.cell(need.unit or "").stored.value: "u"}, {}
        for measure, names, sql in zip(need.measures, self._names, self._numbers, strict=True):
            is_included = all_of(f"{number} IS NOT NULL" for number in sql.values())
            for name, (function, column) in zip(names, measure.rollups, strict=True):
                number = double(when(is_included, sql[column]) if len(sql) > 1 else sql[column])
                argument = inputs.setdefault(number, f"c{len(inputs)}")
                rollups[name] = double(_ROLLUPS[function].format(argument))
        numbered = rows.relation.select(aliased(positions | {n: x for x, n in inputs.items()}))
        chosen = ", ".join(str(i) for i, x in enumerate(self._labels[0]) if need.selects((x,)))
        # NULL, and so uncounted, for a unit that has no row in a chosen group.
        size = double(f"nullif(count({when(f'g0 IN ({chosen})', '1')}), 0)")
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
