from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from pydantic import Field

from stat_agent_mcp.domain import values
from stat_agent_mcp.domain.checks.vetting import refuse_secrets
from stat_agent_mcp.domain.deadline import Deadline
from stat_agent_mcp.domain.durations import unit_warnings
from stat_agent_mcp.domain.errors import Code, StatError
from stat_agent_mcp.domain.filters import Filter
from stat_agent_mcp.domain.limits import Extraction, Scope
from stat_agent_mcp.domain.profiling import (
    ColumnProfile,
    Grouping,
    Groups,
    Profiler,
    fitted_to_a_page,
    need_of,
    profile_columns,
)
from stat_agent_mcp.domain.selection import Fetched, RowArguments, Selection
from stat_agent_mcp.domain.summarising.accounting import require_same_rows
from stat_agent_mcp.domain.summarising.needs import CountsOf
from stat_agent_mcp.domain.summarising.profiles import groups_of
from stat_agent_mcp.domain.values import quoted
from stat_agent_mcp.domain.wire.models import Many, Model, Name, Sparse
from stat_agent_mcp.domain.wire.results import PAGE_CHARACTERS, Offset, next_offset, page
from stat_agent_mcp.ports.repository import Repository, Snapshot
from stat_agent_mcp.use_cases.selecting import SelectRows

MAX_NAMED_COLUMNS = 2000

_COLUMNS_PER_PAGE = 60
_SHARE_FOR_COUNTING = 0.25
_SHARE_FOR_EVERY_ROW = 0.65
"""Of the time left after counting. The rest is for a sample, should that be needed."""
_TOO_SLOW = (
    "Profiling every row would have passed the deadline, so these figures are not the table's: "
    "extremes and distinct counts fall short, and the rest are estimates. For exact figures, name "
    "fewer columns and pass scope='all'."
)


class ProfileTableRequest(RowArguments):
    columns: Many[Name] = Field(
        [], max_length=MAX_NAMED_COLUMNS, description="Profile only these. Default: every column."
    )
    offset: Offset = 0
    grouping_column: Name | None = Field(
        None, description="Also describe each column within each value of this one."
    )


class TableProfile(Model):
    connection_name: str
    table_name: str
    table_row_count: int | None
    row_count_considered: int
    column_count: int
    where: list[Filter]
    extraction: Extraction
    warnings: list[str]
    columns: list[ColumnProfile]
    next_offset: int | None
    grouping: Sparse[Grouping] = None


@dataclass(frozen=True)
class ProfileTable:
    repository: Repository[Snapshot]
    select: SelectRows
    connection_name: str

    def __call__(self, request: ProfileTableRequest, deadline: Deadline) -> TableProfile:
        limits, asked = self.select.limits, self._asked_scope(request)
        table_rows = self._count_if_quick(request, deadline)
        if asked:
            return self._profile(request, asked, table_rows, deadline)
        if table_rows is None:  # A table that is too slow to count is too slow to sample.
            capped = limits.scope_for("first", limits.hard)
        else:
            capped = limits.largest_sample(request.seed)
        if table_rows is not None and table_rows > limits.hard:
            try:
                share = deadline.share(_SHARE_FOR_EVERY_ROW)
                return self._profile(request, limits.scope_for("all"), table_rows, share)
            except StatError as error:
                if error.code is not Code.TIMEOUT:
                    raise
                if deadline.is_over:  # Work on a frame in memory cannot be stopped in mid-column.
                    deadline = deadline.restarted().share(1 - _SHARE_FOR_EVERY_ROW)
        return self._profile(request, capped, table_rows, deadline, is_own_cap=True)

    def _profile(
        self,
        request: ProfileTableRequest,
        scope: Scope,
        table_rows: int | None,
        deadline: Deadline,
        *,
        is_own_cap: bool = False,
    ) -> TableProfile:
        with self.repository.read(deadline) as data:
            selection = self.select(data, request, scope)
            reading = _PageReading(data, selection, request, deadline)
            if scope.name == "all" and (rows := data.count(selection)) > scope.hard_limit:
                found = reading.in_the_engine(rows)
            else:
                found = reading.from_rows()
        extraction, warnings = found.extraction, found.extraction.warnings()
        if is_own_cap and (extraction.sampled or extraction.truncated):
            warnings.append(_TOO_SLOW)
        elif is_own_cap:
            whole = replace(selection, scope=Scope("all", scope.hard_limit))
            extraction = whole.extraction(extraction.rows_examined)
        return TableProfile(
            connection_name=self.connection_name,
            table_name=selection.table.name,
            table_row_count=table_rows,
            row_count_considered=extraction.rows_examined,
            column_count=reading.column_count,
            where=list(selection.filters),
            extraction=extraction,
            warnings=[*dict.fromkeys([*selection.warnings, *found.warnings]), *warnings],
            columns=found.columns,
            next_offset=next_offset(request.offset, len(found.columns), reading.column_count),
            grouping=found.grouping,
        )

    def _asked_scope(self, request: ProfileTableRequest) -> Scope | None:
        limits = self.select.limits
        if request.scope or request.max_rows or limits.capped_by_default:
            return limits.scope_for(request.scope, request.max_rows, request.seed)
        return None

    def _count_if_quick(self, request: ProfileTableRequest, deadline: Deadline) -> int | None:
        try:
            with self.repository.read(deadline.share(_SHARE_FOR_COUNTING)) as data:
                selection = self.select(data, request, self.select.limits.scope_for("all"))
                return data.count(replace(selection, filters=()))
        except StatError as error:
            if error.code is not Code.TIMEOUT:
                raise
            return None


@dataclass(frozen=True)
class _Page:
    columns: list[ColumnProfile]
    grouping: Grouping | None
    extraction: Extraction
    warnings: list[str]


class _PageReading:
    """The two ways to profile one page of columns."""

    def __init__(
        self, data: Snapshot, selection: Selection, request: ProfileTableRequest, deadline: Deadline
    ) -> None:
        self._data, self._selection, self._deadline = data, selection, deadline
        self._table = table = selection.table
        wanted = [table.column(name) for name in request.columns] or table.columns
        names = list(dict.fromkeys(column.name for column in wanted))
        self.column_count = len(names)
        self._names = self._needed = names[request.offset :][:_COLUMNS_PER_PAGE]
        self._by = None
        if request.grouping_column is not None:
            self._by = table.usable_column(request.grouping_column).name
            self._needed = list(dict.fromkeys([*self._names, self._by]))
            refuse_secrets(CountsOf(by=self._by))

    def from_rows(self) -> _Page:
        fetched = self._data.fetch(self._selection, self._needed)
        shown = Fetched(self._names, fetched.rows, fetched.extraction)
        if self._by is None:
            return self._page(profile_columns(self._table, shown), None, fetched.extraction)
        position = self._needed.index(self._by)
        cells = [row[position] for row in fetched.rows]
        labels = groups_of(cells, words_are_missing=self._words_are_missing(self._by, cells))
        groups = Groups.of_rows(self._table, self._by, labels, cells)
        profiles = profile_columns(self._table, shown, groups, labels)
        return self._page(profiles, groups, fetched.extraction)

    def in_the_engine(self, rows: int) -> _Page:
        glimpse = self._data.glimpse(self._selection, self._needed)
        groups = None if self._by is None else self._counted_groups(self._by)

        def profiles() -> Iterator[ColumnProfile]:
            for name in self._names:
                self._deadline.check()
                need = need_of(self._table, name, self._by)
                summary = self._data.summarise(self._selection, need).summary
                require_same_rows(rows, summary.rows)
                column = self._table.column(name)
                yield Profiler(column, need, summary, glimpse[name]).profile(groups)

        extraction = self._selection.extraction(rows)
        return self._page(_while_there_is_room(profiles()), groups, extraction)

    def _counted_groups(self, by: str) -> Groups:
        read = self._data.summarise(self._selection, CountsOf(by=by))
        rows = {label: count for (label,), count in read.summary.items()}
        spellings, nulls = read.census.spellings[by], read.census.account.null_rows_excluded
        return Groups.of(self._table, by, rows, spellings, nulls)

    def _words_are_missing(self, by: str, cells: list[object]) -> bool:
        """As in a test, NA is a group if any row of the table has an ordinary word: Namibia."""
        if not (any(map(values.is_missing_word, cells)) and values.words_are_missing(cells)):
            return False
        found = self._data.summarise(self._selection, CountsOf(by=by)).summary
        return not any(values.is_missing_word(label) for (label,) in found)

    def _page(
        self, profiles: Iterable[ColumnProfile], groups: Groups | None, extraction: Extraction
    ) -> _Page:
        columns, grouping = page(profiles), groups.grouping if groups else None
        warnings = [text for x in columns if (text := self._table.column(x.name).ambiguity)]
        warnings += unit_warnings(self._table, filter(None, [*(x.name for x in columns), self._by]))
        if columns:  # A column that is too long for a page is alone on it.
            columns[0], kept = fitted_to_a_page(columns[0])
            if kept is not None:
                warnings.append(
                    f"To keep the reply short, each group shows at most {kept} of the top values "
                    f"of {quoted(columns[0].name)}. Keep fewer groups with where to see more."
                )
        if grouping and grouping.null_rows_excluded:
            warnings.append(
                f"{quoted(grouping.column)} is missing in {grouping.null_rows_excluded:,} of "
                f"{extraction.rows_examined:,} rows. They count in each column's own figures, "
                "and in no group."
            )
        return _Page(columns, grouping, extraction, warnings)


def _while_there_is_room(profiles: Iterable[ColumnProfile]) -> Iterator[ColumnProfile]:
    """Each column costs scans, so stop when another like the longest so far would not fit."""
    sizes = []
    for profile in profiles:
        yield profile
        sizes.append(len(profile.model_dump_json()) + 1)
        if sum(sizes) + max(sizes) > PAGE_CHARACTERS:
            return
