"""From the documents to what they say."""

import re
from dataclasses import replace
from functools import lru_cache

from stat_agent_mcp.domain.names import is_secret
from stat_agent_mcp.domain.notes.model import Notes, TableNotes
from stat_agent_mcp.presentation.notes import layout, markdown
from stat_agent_mcp.presentation.notes.layout import OVERVIEW, Documents, file_of, unreadable

_INTRODUCTION = "Introduction"
_TITLE = re.compile(r"\A\s*# .*")


def read_notes(documents: Documents) -> Notes:
    if not documents:
        return Notes()
    overview = _overview(documents)
    listing = overview.pop(layout.TABLES)
    excluded = frozenset(name for name, _ in markdown.entries(overview.pop(layout.EXCLUDED, "")))
    remarks = {name: text for name, text in markdown.entries(listing) if name not in excluded}
    overview[layout.TABLES] = markdown.without_entries(listing)
    return Notes(
        overview=_filled(overview),
        tables={name: _listed_table(name, documents, remarks) for name in remarks},
        vocabulary=_filled(dict(markdown.entries(overview.get(layout.VOCABULARY, "")))),
        excluded=excluded,
        exist=True,
    )


def _overview(documents: Documents) -> dict[str, str]:
    if OVERVIEW not in documents:
        raise unreadable(f"{OVERVIEW} is missing", "Restore it, from .backups if need be")
    overview = _curated(OVERVIEW, documents[OVERVIEW])
    if layout.TABLES not in overview:
        raise unreadable(f"{OVERVIEW} has no section '## {layout.TABLES}'", "Put the heading back")
    return overview


def _listed_table(name: str, documents: Documents, remarks: dict[str, str]) -> TableNotes:
    file = file_of(name)
    notes = read_table(file, documents.get(file, ""))
    return replace(
        notes,
        purpose=f"{notes.purpose}\n{remarks[name]}".strip(),
        joins=tuple(join for join in notes.joins if join.other_table in remarks),
    )


@lru_cache(maxsize=4096)  # Every call reads the files anew, and they seldom change.
def read_table(file: str, text: str) -> TableNotes:
    sections = _curated(file, text)
    purpose, columns = sections.pop(layout.PURPOSE, ""), sections.get(layout.COLUMNS, "")
    values = layout.block_lines(text, layout.VALUES)
    listings = filter(None, map(markdown.spans, values))
    return TableNotes(
        purpose=purpose,
        meanings=_filled(dict(markdown.entries(columns))),
        values={name: tuple(seen) for name, *seen in listings if seen and not is_secret(name)},
        has_every_value=layout.EVERY_ROW in values,
        joins=tuple(filter(None, map(layout.join_in, layout.block_lines(text, layout.KEYS)))),
        sections=_filled(sections | {layout.COLUMNS: markdown.without_entries(columns)}),
    )


def _curated(file: str, text: str) -> dict[str, str]:
    """What people wrote, by heading. Sections with the same heading count as one."""
    layout.require_known_version(file, text)
    words = _TITLE.sub("", markdown.without_comments(layout.without_blocks(file, text)))
    found: dict[str, str] = {}
    for section in markdown.sections(words):
        known = next(filter(section.is_called, layout.CURATED_HEADINGS), None)
        heading = known or section.heading or _INTRODUCTION
        found[heading] = f"{found.get(heading, '')}\n\n{section.body.strip()}".strip()
    return found


def _filled(texts: dict[str, str]) -> dict[str, str]:
    return {name: text for name, text in texts.items() if text}
