"""A column's profile, over every selected row.

A column with few values takes one scan, which counts each. One with more than the hard row limit
takes a scan for its totals, a GROUP BY for its labels and, if it is numeric, a sort.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate
from typing import Any

from stat_agent_mcp.adapters.sql.census import IncludedRows, included_rows
from stat_agent_mcp.adapters.sql.long_cells import LISTED, was_cut
from stat_agent_mcp.adapters.sql.scan import Scanner
from stat_agent_mcp.adapters.sql.selected import SelectedRows
from stat_agent_mcp.adapters.sql.statements import (
    NULL,
    Aggregation,
    Function,
    Relation,
    aliased,
    any_of,
    bound,
    nested,
    unless,
    when,
)
from stat_agent_mcp.adapters.sql.summaries import reducers
from stat_agent_mcp.adapters.sql.times import TimedRows
from stat_agent_mcp.domain import values
from stat_agent_mcp.domain.filters import moment_of
from stat_agent_mcp.domain.summarising import profiles
from stat_agent_mcp.domain.summarising.accounting import require_same_rows
from stat_agent_mcp.domain.summarising.distributions import OrderStatistics
from stat_agent_mcp.domain.summarising.needs import CountsOf, Summarised
from stat_agent_mcp.domain.summarising.profiles import (
    TOP_VALUES,
    ColumnSummary,
    Distribution,
    Frequency,
    ProfileOf,
    Spread,
)
from stat_agent_mcp.domain.timeline import number_of_time
from stat_agent_mcp.domain.values import Label

_MOSTLY_DISTINCT = 0.95
# PostgreSQL ends a statement in which a double overflows or underflows.
_LARGEST_SUMMED, _SMALLEST_CUBED = 1e290, 1e-90
_LABELS = "stat_mcp_labels"

Top = list[tuple[object, int]]


@reducers.register(ProfileOf)
def profile(rows: SelectedRows, need: ProfileOf) -> Summarised[ColumnSummary]:
    groups = None if need.by is None else included_rows(rows, CountsOf(by=need.by))
    frequencies = _frequencies(rows, need)
    if frequencies is None:
        summary = _ManyValues(rows, need, groups).summary()
    else:
        summary = need.summary_of(frequencies)
    if groups is None:
        return rows.summarised(summary, profiles.census_of(summary.rows, 0))
    account = groups.census.account
    require_same_rows(
        (account.rows_examined, {label for (label,) in groups.counts}),
        (summary.rows, set(summary.groups)),
    )
    return rows.summarised(summary, profiles.census_of(summary.rows, account.null_rows_excluded))


def _frequencies(rows: SelectedRows, need: ProfileOf) -> list[Frequency] | None:
    """The rows of each stored value in each group, unless they are too many to hand to Python."""
    if not _may_have_few_values(rows.glimpse([need.column])[need.column]):
        return None
    most, likely = rows.selection.scope.hard_limit, Scanner(rows, need).likely_keys()
    counting = rows.grouped_by(need.labels, most + 1, likely)
    counting.add("count", "*")
    records = rows.session.aggregate(rows.table, counting)
    if len(records) > most:
        return None
    if need.by is None:
        return [Frequency(None, cell, count) for cell, count in records]
    by = [rows.whole(record[0]) for record in records]
    drops_words = any(map(values.is_missing_word, by)) and rows.words_are_missing(need.by)
    groups = profiles.groups_of(by, words_are_missing=drops_words)
    return [Frequency(group, x[1], x[2]) for group, x in zip(groups, records, strict=True)]


def _may_have_few_values(glimpse: Sequence[object]) -> bool:
    present = [cell for cell in glimpse if not values.is_absent(cell)]
    # A few cells among many gaps may all differ by chance.
    is_varied = len(set(present)) > _MOSTLY_DISTINCT * max(len(present), len(glimpse) / 2)
    return not (is_varied or any(map(was_cut, glimpse)))


@dataclass(frozen=True)
class _Totals:
    rows: int = 0
    nulls: int = 0
    filled: int = 0
    meant: int = 0
    """Filled, and not with a word such as NA."""
    texts: int = 0
    """Of those that are meant."""
    numbers: int = 0
    total: float = 0.0
    minimum: float = math.inf
    maximum: float = -math.inf
    dates: int = 0
    times: int = 0
    time_ends: tuple[object, ...] = ()

    def plus(self, other: "_Totals") -> "_Totals":
        ends = {"minimum": min, "maximum": max}
        pairs = {name: (mine, getattr(other, name)) for name, mine in vars(self).items()}
        return _Totals(**{k: ends[k](a, b) if k in ends else a + b for k, (a, b) in pairs.items()})

    @property
    def origin(self) -> float:
        return min(max(self.total / self.numbers, self.minimum), self.maximum)


class _ManyValues:
    """A column whose values stay in the engine. In each statement, g is the position of a group."""

    def __init__(self, rows: SelectedRows, need: ProfileOf, groups: IncludedRows | None) -> None:
        self._rows, self._need, self._cell = rows, need, rows.cell(need.column)
        self._value = self._cell.shortened(LISTED)
        if self._cell.may_be_text and any(map(was_cut, rows.glimpse([need.column])[need.column])):
            self._cell = self._cell.by_its_start(LISTED)
        self._session, self._dialect = rows.session, rows.dialect
        self._groups: list[Label] = [label for (label,) in groups.counts] if groups else []
        self._position = groups.key_position if groups and self._groups else None
        self._by_group = self._totals()
        self._whole = _Totals()
        for totals in self._by_group.values():
            self._whole = self._whole.plus(totals)
        self._is_numeric = need.is_numeric(self._whole.numbers, self._whole.meant)
        self._texts = self._whole.texts + self._present(self._whole) - self._whole.meant

    def summary(self) -> ColumnSummary:
        whole, present = self._whole, self._present(self._whole)
        are_dates = whole.dates == present > 0
        # A key's values differ, but its text may hold two spellings of one label.
        is_unique = self._need.is_key and not self._texts
        if is_unique and self._need.hides_values(present, present, are_dates=are_dates):
            distinct, top = present, Top()
        else:
            distinct, top = self._distinct_and_top()
        shows = not self._need.hides_values(present, distinct, are_dates=are_dates)
        spread = self._spreads("0", {0: whole}).get(0) if shows else None
        return ColumnSummary(
            rows=whole.rows,
            whole=Distribution(present, top if shows else (), spread),
            groups=self._distributions(shows=shows),
            distinct=distinct,
            numbers=whole.numbers,
            texts=self._texts,
            is_numeric=self._is_numeric,
            words_are_missing=self._drops_words,
            are_dates=are_dates,
            time_range=profiles.time_range(whole.time_ends)
            if shows and whole.times == whole.meant
            else None,
        )

    def _distributions(self, *, shows: bool) -> dict[Label, Distribution]:
        parts = {g: totals for g, totals in self._by_group.items() if g is not None}
        if self._position is None or not shows:
            return {self._groups[g]: Distribution(self._present(x)) for g, x in parts.items()}
        tops, spreads = self._tops(self._position), self._spreads(self._position, parts)
        return {
            self._groups[g]: Distribution(self._present(x), tops.get(g, []), spreads.get(g))
            for g, x in parts.items()
        }

    def _present(self, totals: _Totals) -> int:
        return totals.meant if self._drops_words else totals.filled

    @cached_property
    def _drops_words(self) -> bool:
        if self._whole.meant == self._whole.filled:
            return False
        ordinary = self._rows.relation.where(self._cell.is_ordinary_word)
        return self._is_numeric or not list(
            self._session.run(ordinary.select(["1"], self._dialect.limit(1)))
        )

    def _totals(self) -> dict[int | None, _Totals]:
        cell, dialect = self._cell, self._dialect
        keys = [] if self._position is None else [self._position]
        scan = Aggregation(self._rows.relation, keys, "", (), dialect.optimization_fence)
        x = scan.input(dialect.double(cell.number))
        # -1 for NULL, 0 for a blank, 1 for a word such as NA, 2 for other text, and 3 for the rest.
        as_word = when(cell.stored.is_null, "-1", when(cell.is_missing(words_too=False), "0", "1"))
        held = scan.input(
            when(cell.is_missing(words_too=True), as_word, when(cell.stored.is_text, "2", "3"))
        )
        wanted: dict[str, tuple[Function, str]] = {
            "rows": ("count", "*"),
            "nulls": ("count", when(f"{held} < 0", "1")),
            "filled": ("count", when(f"{held} > 0", "1")),
            "meant": ("count", when(f"{held} > 1", "1")),
            "texts": ("count", when(f"{held} = 2", "1")),
            "numbers": ("count", x),
            "total": ("sum", when(f"abs({x}) < {_LARGEST_SUMMED}", x)),
            "minimum": ("min", x),
            "maximum": ("max", x),
            **self._time_aggregates(scan),
        }
        positions = {name: len(keys) + scan.add(*aggregate) for name, aggregate in wanted.items()}
        found: dict[int | None, _Totals] = {}
        for record in self._session.aggregate(self._rows.table, scan):
            own = {name: record[at] for name, at in positions.items() if record[at] is not None}
            ends = tuple(own.pop(end) for end in ("earliest", "latest") if end in own)
            g = record[0] if keys else None
            found[g] = found.get(g, _Totals()).plus(replace(_Totals(**own), time_ends=ends))
        return found

    def _time_aggregates(self, scan: Aggregation) -> dict[str, tuple[Function, str]]:
        """Reading dates is slow, so there are none where the glimpse has a cell that is no date."""
        cell, column = self._cell, self._need.column
        seen = [x for x in self._rows.glimpse([column])[column] if not values.is_missing_number(x)]
        if not all(number_of_time(x) or moment_of(values.label_of(x)) for x in seen):
            return {}
        if cell.stored.moment != NULL:
            time = scan.input(cell.stored.moment)
            dates = times = time
        elif cell.may_be_text:
            sortable = cell.stored.text
            for old, new in profiles.TIME_RESPELLINGS:
                sortable = f"replace({sortable}, '{old}', '{new}')"
            sortable = when(cell.offset_time.is_one, cell.offset_time.in_utc, sortable)
            times = read = scan.input(TimedRows(self._rows, [column]).cell(column).number)
            time = scan.input(when(cell.stored.is_text, sortable))
            dates = when(f"length({time}) >= {len('YYYY-MM-DD')}", read)
            time = when(f"{read} IS NOT NULL", time)
        else:
            return {}
        ends: dict[str, tuple[Function, str]] = {"earliest": ("min", time), "latest": ("max", time)}
        return {"dates": ("count", dates), "times": ("count", times), **ends}

    def _labels(self, position: str | None) -> tuple[str, str]:
        """A statement with each label's spelling v and rows t, and the order of the commonest."""
        stored, by = self._cell.stored, [] if position is None else ["g"]
        columns = {"v": self._value, **({} if position is None else {"g": position})}
        # As in `label_order`, infinities and bytes come after the numbers.
        columns["late"] = when(any_of([stored.is_text, stored.is_finite]), "0", "2")
        if self._texts:
            columns["n"] = self._number_of_label()
            numeral = self._cell.numeral if self._whole.numbers else NULL
            columns["s"] = f"COALESCE({numeral}, '')"
        fence = self._dialect.optimization_fence if self._texts else ""
        marked = nested(self._present_rows().select(aliased(columns), fence))
        if not self._texts:
            kept = [*by, "v", "min(late) AS place", "count(*) AS t"]
            return marked.select(kept, f"GROUP BY {', '.join([*by, 'v'])}"), "t DESC, place, v"
        place = f"min({when('n IS NULL', '1', 'late')}) AS place"
        other = when("n IS NULL", "v")
        counted = marked.select(
            [*by, "min(v) AS spelling", place, "n", "s", "count(*) AS t"],
            f"GROUP BY {', '.join([*by, 'n', 's', other])}",
        )
        renamed = nested(counted).select([*by, "spelling AS v", "place", "n", "s", "t"])
        return renamed, "t DESC, place, n, s, v"

    def _number_of_label(self) -> str:
        """Parsing text is slow, and where none of it is a number only true and false have one."""
        number, text = self._cell.label[0], self._cell.stored.text
        if self._whole.numbers:
            return number
        return when(any_of(f"lower({text}) LIKE '%{x}%'" for x in values.BOOLEAN_WORDS), number)

    def _present_rows(self) -> Relation:
        whole, missing = self._whole, self._cell.stored.is_null
        if whole.nulls + self._present(whole) < whole.rows:  # Some text is missing too.
            missing = self._cell.is_missing(words_too=self._drops_words)
        return self._rows.relation.where(unless(missing))

    def _distinct_and_top(self) -> tuple[int, Top]:
        labels, order = self._labels(None)
        top = Relation(_LABELS).select(
            ["v", "t", f"(SELECT count(*) FROM {_LABELS})"],
            f"ORDER BY {order} {self._dialect.limit(TOP_VALUES)}",
        )
        found = list(self._session.run(f"WITH {_LABELS} AS ({labels}) {top}"))
        return found[0][2] if found else 0, [(cell, rows) for cell, rows, _ in found]

    def _tops(self, position: str) -> dict[int, Top]:
        labels, order = self._labels(position)
        rank = f"row_number() OVER (PARTITION BY g ORDER BY {order}) AS nth"
        ranked = nested(nested(labels).where("g IS NOT NULL").select(["g", "v", "t", rank]))
        top = ranked.where(f"nth <= {TOP_VALUES}").select(["g", "v", "t"], "ORDER BY g, nth")
        tops: dict[int, Top] = {}
        for g, cell, rows in self._session.run(top):
            tops.setdefault(g, []).append((cell, rows))
        return tops

    def _spreads(self, position: str, totals: Mapping[int, _Totals]) -> dict[int, Spread]:
        """One sort by group and number gives the quartiles, and its rows the moments too."""
        parts = {g: totals[g] for g in sorted(totals) if totals[g].numbers}
        if not (self._is_numeric and parts):
            return {}
        dialect, fence = self._dialect, self._dialect.optimization_fence
        columns = aliased({"x": dialect.double(self._cell.number), "g": position})
        marked = nested(self._rows.relation.select(columns, fence))
        tied = marked.where("x IS NOT NULL AND g IS NOT NULL").select(
            ["g", "x", f"{dialect.double('count(*)')} AS t"], "GROUP BY g, x"
        )
        distance = _by_position({g: _scaled_distance(part) for g, part in parts.items()})
        counted = self._session.running_counts(tied)
        running = nested(counted.select(["g", "x", "t", "up_to", f"{distance} AS d"], fence))
        sums = ["g", "sum(t)", "count(*)", "sum(t * d)", "sum(t * d * d)", "sum(t * d * d * d)"]
        # After a group of 10 numbers, rank 3 of the next is at place 13.
        starts = accumulate((part.numbers for part in parts.values()), initial=0)
        places = [
            [str(start + rank) for rank in Spread.ranks(part.numbers)[1:-1]]
            for part, start in zip(parts.values(), starts, strict=False)
        ]
        for each in zip(*places, strict=True):
            place = _by_position(dict(zip(parts, each, strict=True)))
            sums.append(f"min({when(f'up_to >= {place}', 'x')})")
        found = {g: rest for g, *rest in self._session.run(running.select(sums, "GROUP BY g"))}
        require_same_rows(
            {g: part.numbers for g, part in parts.items()}, {g: x[0] for g, x in found.items()}
        )
        return {g: _spread(part, found[g][1:]) for g, part in parts.items()}


def _scaled_distance(part: _Totals) -> str:
    if math.isinf(part.maximum - part.minimum):
        return bound(0.0)
    scale, distance = Spread.scale(part.minimum, part.maximum), f"(x - {bound(part.origin)})"
    counts = f"abs({distance}) > {bound(scale * _SMALLEST_CUBED)}"
    return when(counts, f"{distance} / {bound(scale)}", "0")


def _spread(part: _Totals, record: Sequence[Any]) -> Spread:
    distinct, sums, inner = record[0], record[1:4], record[4:]
    ordered = map(float, [part.minimum, *inner, part.maximum])
    at_rank = dict(zip(Spread.ranks(part.numbers), ordered, strict=True))
    return Spread.from_sums(
        OrderStatistics(part.numbers, at_rank), distinct, part.origin, [*map(float, sums)]
    )


def _by_position(expressions: Mapping[int, str]) -> str:
    return f"CASE g {' '.join(f'WHEN {g} THEN {x}' for g, x in expressions.items())} END"
