"""Merging surveys into a folder's documents, and saying what a person should look at."""

from collections.abc import Collection, Iterator, Sequence

from stat_agent_mcp.domain.names import MASK
from stat_agent_mcp.domain.notes import Join, Survey
from stat_agent_mcp.domain.values import listed, quoted
from stat_agent_mcp.presentation.notes import markdown, reading
from stat_agent_mcp.presentation.notes.markdown import appended, code, codes, grid, todo

# The excluded tables come last. Right after Tables, a typo in their heading would allow them all.
_BLANK_SECTIONS = {
    reading.TABLES: "<!-- Only these can be read. Delete a line to take one off for good. -->",
    reading.JOINS: todo("joins that the database does not declare"),
    reading.VOCABULARY: todo('your team\'s terms, each as a list item "- term: meaning"'),
    "Examples": todo("common questions, each with the SQL that answers it"),
    "Pitfalls": todo("what a newcomer to this data gets wrong"),
    reading.EXCLUDED: "<!-- Never read or drafted. Move a line up to Tables to offer it again. -->",
}


def taken_off(documents: reading.Documents, tables: Collection[str]) -> set[str]:
    """The tables that someone excluded, or that were drafted once and are no longer listed."""
    notes = reading.read_notes(documents)
    unlisted = (name for name in tables if name not in notes.tables)
    return {
        name for name in unlisted if name in notes.excluded or reading.file_of(name) in documents
    }


def redrafted(
    documents: reading.Documents, surveys: Sequence[Survey], tables: Collection[str]
) -> reading.Documents:
    """The new documents, in the order in which to save them.

    The overview comes first, since a table that has a file but is not listed counts as taken off.
    """
    notes, off = reading.read_notes(documents), taken_off(documents, tables)
    drafts = {survey.table.name: survey for survey in surveys if survey.table.name not in off}
    overview = documents.get(reading.OVERVIEW) or _blank_overview()
    overview = appended(overview, reading.TABLES, _entries(drafts.keys() - notes.tables.keys()))
    overview = appended(overview, reading.EXCLUDED, _entries(off - notes.excluded))
    files = {
        reading.file_of(name): drafted_table(x, documents.get(reading.file_of(name)))
        for name, x in drafts.items()
    }
    merged = reading.read_notes({**documents, **files, reading.OVERVIEW: overview})
    joins = [reading.join_line(join) for table in merged.tables.values() for join in table.joins]
    return {reading.OVERVIEW: reading.with_block(overview, reading.JOINS, joins), **files}


def loose_ends(documents: reading.Documents, surveys: Sequence[Survey]) -> Iterator[str]:
    notes = reading.read_notes(documents)
    for survey in surveys:
        table = survey.table
        if gone := notes.about(table.name).meanings.keys() - {x.name for x in table.columns}:
            yield f"{quoted(table.name)} has no column {listed(sorted(gone))}; the notes were kept."
    for file in [reading.OVERVIEW, *(reading.file_of(survey.table.name) for survey in surveys)]:
        for block in reading.edited_blocks(documents.get(file, "")):
            yield (
                f"The drafted block '{block}' in {file} was edited, so it was left as it is. To "
                "renew it, move your words outside its markers and delete it."
            )


def _blank_overview() -> str:
    sections = (f"## {heading}\n\n{hint}" for heading, hint in _BLANK_SECTIONS.items())
    return "\n\n".join([reading.VERSION_LINE, "# Schema notes", *sections]) + "\n"


def _entries(tables: Collection[str]) -> list[str]:
    return [f"- {code(name)} <!-- {reading.file_of(name)} -->" for name in sorted(tables)]


def drafted_table(survey: Survey, existing: str | None) -> str:
    """One table's file. A draft adds entries and renews its own blocks; it removes nothing."""
    text = existing or _blank_table(survey.table.name)
    present = markdown.names_under(text, reading.COLUMNS)
    new = [column.name for column in survey.table.columns if column.name not in present]
    text = appended(text, reading.COLUMNS, [f"- {code(name)}: {todo('meaning')}" for name in new])
    for heading, lines in (
        (reading.STRUCTURE, _structure),
        (reading.KEYS, _keys),
        (reading.VALUES, _values),
        (reading.SAMPLES, _samples),
    ):
        text = reading.with_block(text, heading, list(lines(survey)))
    return text


def _blank_table(table: str) -> str:
    parts = [
        reading.VERSION_LINE,
        f"# {code(table)}",
        f"## {reading.PURPOSE}",
        todo("what one row stands for, and what the table is used for"),
        f"## {reading.COLUMNS}",
        "## Pitfalls",
        todo("rows to leave out, units, time zones, and whatever else misleads a newcomer"),
    ]
    return "\n\n".join(parts) + "\n"


def _structure(survey: Survey) -> Iterator[str]:
    comment = survey.entry.comment
    yield f"A {survey.entry.table_type}" + (
        f", with the comment {code(comment)}." if comment else "."
    )
    yield ""
    rows = (
        [code(text) if text else "" for text in (column.name, column.database_type, column.comment)]
        for column in survey.table.columns
    )
    yield from grid(["Column", "Type", "Comment"], rows)


def _keys(survey: Survey) -> Iterator[str]:
    table = survey.table
    if table.primary_key:
        yield f"- Primary key ({codes(table.primary_key)})"
    for key in survey.links.foreign_keys:
        target = key.referenced_table, tuple(key.referenced_columns)
        yield reading.join_line(Join(table.name, tuple(key.columns), *target))
    for index in survey.links.indexes:
        kind = "Unique index" if index.unique else "Index"
        reach = ", on some rows only" if index.partial else ""
        yield f"- {kind} {code(index.name)} ({codes(index.columns)}){reach}"


def _values(survey: Survey) -> Iterator[str]:
    if survey.values:
        yield (
            reading.EVERY_ROW if survey.has_every_value else "Among some rows; there may be others:"
        )
        yield ""
        yield from (f"- {code(name)}: {codes(seen)}" for name, seen in survey.values.items())


def _samples(survey: Survey) -> Iterator[str]:
    """A line for each column, which stays readable however wide the table is."""
    if count := max(map(len, survey.samples.values()), default=0):
        rows = (
            [code(column.name), *map(code, survey.samples.get(column.name, [MASK] * count))]
            for column in survey.table.columns
        )
        yield from grid(["Column", *(f"Row {number + 1}" for number in range(count))], rows)
