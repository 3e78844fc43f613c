"""Leaving out the rows that a person or a report added to a table, and saying so."""

from bisect import bisect
from collections.abc import Collection, Sequence
from contextlib import suppress
from pathlib import Path

from stat_agent_mcp.adapters.files import extra_rows
from stat_agent_mcp.adapters.files.cast import Cast
from stat_agent_mcp.adapters.files.closing_notes import closing_notes
from stat_agent_mcp.adapters.files.columns import choose_casts, write_columns
from stat_agent_mcp.adapters.files.conversion import Conversion
from stat_agent_mcp.adapters.files.ragged import Ragged
from stat_agent_mcp.adapters.files.staging import cell_names, trimmed
from stat_agent_mcp.adapters.files.stray_lines import stray_lines


def write_tidied(
    conversion: Conversion, names: Sequence[str], ragged: Ragged | None = None
) -> Path:
    table = _Table(conversion, len(names))
    table.tidy(names, ragged or Ragged())
    if table.dropped:
        conversion.reading["dropped_rows"] = table.dropped_among_filled()
    return write_columns(conversion, names, table.casts(), table.rows())


def is_tidy(conversion: Conversion, names: Sequence[str], casts: list[Cast]) -> bool:
    """Whether a table that was copied with these casts has no row to skip or warn of."""
    said = len(conversion.warnings)
    with suppress(_DoubtfulRowsError):
        _TypedTable(conversion, casts).tidy(names, Ragged())
        return len(conversion.warnings) == said
    return False


class _DoubtfulRowsError(Exception):
    pass


class _Table:
    def __init__(self, conversion: Conversion, width: int) -> None:
        self._conversion, self._cells = conversion, cell_names(width)
        self._filled = "true"
        self._casts: dict[str, list[Cast]] = {}
        self.dropped: set[int] = set()

    def tidy(self, names: Sequence[str], ragged: Ragged) -> None:
        self.drop_blank_rows()
        if ragged.totals:
            self._drop(ragged.totals, f"Skipped rows of totals: {len(ragged.totals):,}.")
        self._drop_notes(ragged.remarks)
        self.drop_footers()
        self.drop_repeated_headers(names)
        self.drop_closing_notes(ragged.gaps)
        self.drop_stray_lines(ragged.lone)
        self.drop_labelled_totals()
        self.drop_unlabelled_subtotals()
        self.drop_unlabelled_total()
        self.report_other_header()

    def trimmed(self, cell: str) -> str:
        return trimmed(cell)

    def rows(self, without: Collection[int] = ()) -> str:
        """SQL for the rows still kept."""
        positions = sorted({*self.dropped, *without})
        kept = f"NOT list_contains({positions}::BIGINT[], position)" if positions else "true"
        return f"(FROM cells WHERE {self._filled} AND {kept})"

    def casts(self, without: Collection[int] = ()) -> list[Cast]:
        rows = self.rows(without)
        if rows not in self._casts:
            self._casts[rows] = choose_casts(self._conversion, len(self._cells), rows)
        return self._casts[rows]

    def dropped_among_filled(self) -> list[int]:
        """The dropped rows' positions, not counting blank rows, on which CSV parsers disagree."""
        blanks = self._blanks()
        return [position - bisect(blanks, position) for position in sorted(self.dropped)]

    def drop_blank_rows(self) -> None:
        if len(self._cells) == 1:  # There, a blank row is how a missing value is written.
            return
        rest = f"concat({', '.join(self._cells)})"
        filled = f"coalesce({self.trimmed('c0')}, {trimmed(rest)}) IS NOT NULL"
        [(blank,)] = self._conversion.fetch(f"SELECT count(*) FROM cells WHERE NOT ({filled})")
        if blank:
            self._filled = filled
            self._conversion.warn(f"Skipped blank rows: {blank:,}.")

    def drop_footers(self) -> None:
        if found := extra_rows.footers(self._conversion, len(self._cells), self.rows()):
            texts = self._conversion.shown(found.values())
            self._drop(found, f"Skipped as a footer or total: {texts}.")

    def drop_closing_notes(self, gaps: set[int]) -> None:
        if len(self._cells) == 1:
            return
        gaps = gaps | {position + 1 for position in self._blanks()}
        for position in sorted(self.dropped):  # A gap also parts off what follows a skipped row.
            if position in gaps:
                gaps.add(position + 1)
        notes, doubtful = closing_notes(self._conversion, self.rows(), gaps)
        self._drop_notes(notes)
        if doubtful:
            self._conversion.warn(
                f"The row {self._conversion.shown([doubtful])}, beneath a blank one, is unlike "
                "those above, and was kept. If notes or another table start there, delete them."
            )

    def drop_stray_lines(self, unseparated: set[int]) -> None:
        found, doubtful = stray_lines(self._conversion, len(self._cells), self.rows(), unseparated)
        self._drop_notes(found)
        if doubtful:
            self._conversion.warn(
                f"Rows that hold only {self._conversion.shown(dict.fromkeys(doubtful))} were "
                "kept. If they are stray lines or headings, leave them out with where."
            )

    def drop_repeated_headers(self, names: Sequence[str]) -> None:
        if found := extra_rows.repeated_headers(self._conversion, names, self.rows()):
            self._drop(found, f"Skipped rows that repeat the header: {len(found):,}.")

    def drop_labelled_totals(self) -> None:
        casts = zip(self._cells, self.casts(), strict=True)
        wordy = [cell for cell, cast in casts if cast.has_words]
        labels = extra_rows.total_labels(self._conversion, wordy, self.rows())
        suspects = {p for x in labels if x.count <= extra_rows.MOST_TOTALS for p in x.positions}
        proven = self._totals_among(suspects, self._numbers(suspects))
        if sums := [x for x in labels if x.is_grand or proven.issuperset(x.positions)]:
            found = [position for label in sums for position in label.positions]
            texts = self._conversion.shown([label.text for label in sums])
            self._drop(found, f"Skipped rows of totals: {len(found):,}, labelled {texts}.")
        if doubtful := [x.text for x in labels if x not in sums and (x.is_plain or x.count == 1)]:
            self._conversion.warn(
                f"Rows labelled {self._conversion.shown(doubtful)} were kept, since they do not "
                "add up the rows beside them. If they are totals, leave them out with where."
            )

    def drop_unlabelled_subtotals(self) -> None:
        found = set(extra_rows.unlabelled(self._conversion, self.trimmed("c0"), self.rows()))
        if len(found) > 1 and self._totals_among(found, self._numbers()) == found:
            self._drop(found, f"Skipped unlabelled rows of totals: {len(found):,}.")

    def drop_unlabelled_total(self) -> None:
        query = f"SELECT position, {self.trimmed('c0')} FROM {self.rows()} ORDER BY 1 DESC LIMIT 1"
        for last, first_cell in self._conversion.fetch(query):
            if not extra_rows.sums_the_rest(self._conversion, self._numbers(), self.rows(), last):
                return
            if first_cell is None:
                self._drop([last], "Skipped the last row, a total of the rows above it.")
            else:
                self._conversion.warn(
                    "The last row equals the sum of the rows above it, and was kept. If it is a "
                    "total, delete it or label it Total."
                )

    def report_other_header(self) -> None:
        casts = zip(self._cells, self.casts(), strict=True)
        numbers = {cell: cast.number for cell, cast in casts if cast.number and cast.has_words}
        if row := extra_rows.other_header(self._conversion, numbers, self.rows()):
            self._conversion.warn(
                f"The row {self._conversion.shown([row])} has words where numbers belong, and was "
                "kept. If it heads another table, give that table a file of its own."
            )

    def _blanks(self) -> list[int]:
        query = f"SELECT position FROM cells WHERE NOT ({self._filled}) ORDER BY 1"
        return [position for (position,) in self._conversion.fetch(query)]

    def _drop_notes(self, found: dict[int, str]) -> None:
        if found:
            texts = self._conversion.shown(dict.fromkeys(found.values()))
            self._drop(found, f"Skipped stray lines or notes: {len(found):,}, such as {texts}.")
            self.drop_footers()  # A note may have hidden a total above it.

    def _totals_among(self, suspects: set[int], numbers: list[str]) -> set[int]:
        return extra_rows.adding_up(self._conversion, numbers, self.rows(), suspects)

    def _numbers(self, without: Collection[int] = ()) -> list[str]:
        return [cast.number for cast in self.casts(without) if cast.number]

    def _drop(self, positions: Collection[int], warning: str) -> None:
        self.dropped.update(positions)
        self._conversion.warn(warning)


class _TypedTable(_Table):
    """A table that is already cast. Leaving a row out might change a cast, so it gives up."""

    def __init__(self, conversion: Conversion, casts: list[Cast]) -> None:
        super().__init__(conversion, len(casts))
        self._casts[self.rows()] = casts

    def trimmed(self, cell: str) -> str:
        return cell

    def casts(self, without: Collection[int] = ()) -> list[Cast]:
        if self.rows(without) not in self._casts:
            raise _DoubtfulRowsError
        return super().casts(without)
