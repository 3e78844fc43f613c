"""A short way for a large, clean file: its first rows suggest the types, and one pass copies it.

That pass holds every cell to the suggestion. The first that differs, or anything to skip or warn
of, sends the file the long way, so both ways give the same table.
"""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import duckdb

from stat_agent_mcp.adapters.files import staging, survey, versions
from stat_agent_mcp.adapters.files.cast import Cast
from stat_agent_mcp.adapters.files.columns import casts_from_survey, write_columns
from stat_agent_mcp.adapters.files.conversion import Conversion, literal, parquet_rows
from stat_agent_mcp.adapters.files.tidying import is_tidy

SMALLEST_BYTES = 2 << 20
SAMPLE_CELLS = 100_000

_FAMILIES: tuple[set[survey.Spelling], ...] = (
    set(),
    {survey.Spelling.WHOLE, survey.Spelling.LONG},
    {survey.Spelling.WHOLE, survey.Spelling.LONG, survey.Spelling.CODE},
    {survey.Spelling.WHOLE, survey.Spelling.POINT_OR_THOUSANDS, survey.Spelling.POINT},
    {survey.Spelling.ISO_DATE},
    {survey.Spelling.ISO_DATE, survey.Spelling.ISO_MOMENT},
    {survey.Spelling.BOOLEAN},
)
"""Spellings that share a cast. If the first rows hold 1.5, a later 7 or 1.250 changes nothing."""


def copy_if_clean(conversion: Conversion, names: Sequence[str]) -> Path | None:
    """The table, unless the file is small or proves not to be clean."""
    if conversion.path.stat().st_size < SMALLEST_BYTES:
        return None
    trial = replace(conversion, warnings=[], reading=dict(conversion.reading), refusals={})
    try:
        if not _copy(trial, names):
            return None
    except duckdb.InvalidInputException:
        return None
    conversion.reading |= trial.reading
    return conversion.target


def _copy(conversion: Conversion, names: Sequence[str]) -> bool:
    path, separator = conversion.path, conversion.reading["separator"]
    rows = staging.rows_of_file(conversion, path, separator, len(names))
    with staging.as_cells(conversion, f"FROM {rows} LIMIT {SAMPLE_CELLS // len(names)}"):
        columns = survey.survey(conversion, len(names), "cells")
        conditions = _conditions(names, columns)
        if not conditions:
            return False
        for column in columns[1:]:
            column.counts[survey.Spelling.MISSING] += 1  # Later rows may hold one.
        casts = casts_from_survey(conversion, columns, "cells")
    if any(cast.note or cast.refusal for cast in casts):
        return False
    write_columns(conversion, names, list(map(_guarded, casts, conditions)), rows)
    with staging.as_cells(conversion, _as_text(conversion, names)):
        return is_tidy(conversion, names, casts)


def _conditions(names: Sequence[str], columns: Sequence[survey.ColumnSurvey]) -> list[str] | None:
    """For each column, SQL for whether a cell suits the cast that the first rows suggested."""
    cells = staging.cell_names(len(columns))
    usual = list(map(_is_usual, names, cells, columns))
    if None in usual:
        return None
    # `is_tidy` sees the typed copy, where `NA` has become NULL and a row that starts with it would
    # pass for an unlabelled total. So the first column may hold neither that nor its own heading.
    first = f"c0 IS NULL OR c0 <> {literal(names[0])} AND ({usual[0]})"
    others = zip(cells[1:], usual[1:], strict=True)
    return [first, *(f"{c} IS NULL OR ({x}) OR {survey.is_missing_word(c)}" for c, x in others)]


def _is_usual(name: str, cell: str, column: survey.ColumnSurvey) -> str | None:
    if column.is_untidy or column.symbol_example:
        return None
    if survey.Spelling.WORD in column.spellings and not column.spellings & survey.NUMBERS:
        return f"{staging.is_cleaned(cell)} AND {survey.is_no_number(cell)}"
    family = next((family for family in _FAMILIES if column.spellings <= family), None)
    if family and survey.Spelling.POINT in family:
        is_amount = versions.changes_nothing(name, cell, column)
        return f"{survey.is_spelled_as(cell, family)} AND {is_amount}"
    return None if family is None else survey.is_spelled_as(cell, family)


def _guarded(cast: Cast, condition: str) -> Cast:
    return replace(cast, expression=f"if({condition}, {cast.expression}, error('not clean'))")


def _as_text(conversion: Conversion, names: Sequence[str]) -> str:
    cells = staging.cell_names(len(names))
    texts = ", ".join(f"CAST({cell} AS VARCHAR) AS {cell}" for cell in cells)
    typed = f"{parquet_rows(conversion.target)} AS typed({', '.join(cells)})"
    return f"SELECT file_row_number AS position, {texts} FROM {typed}"
