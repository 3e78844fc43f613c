"""The format of a folder of notes (version, files, headings, drafted blocks), and reading one."""

import hashlib
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import lru_cache

from stat_agent_mcp.domain.errors import StatError, unreadable_source
from stat_agent_mcp.domain.names import is_secret
from stat_agent_mcp.domain.notes import Join, Notes, TableNotes
from stat_agent_mcp.presentation.notes import markdown
from stat_agent_mcp.presentation.notes.markdown import appended, code, codes, spans

Documents = Mapping[str, str]
"""Markdown by file name, relative to the notes' folder."""

VERSION = 1
VERSION_LINE = f"<!-- stat-agent-mcp notes, format {VERSION} -->"
OVERVIEW, TABLES_FOLDER = "overview.md", "tables"

TABLES, EXCLUDED, JOINS, VOCABULARY = "Tables", "Excluded tables", "Joins", "Vocabulary"
PURPOSE, COLUMNS = "Purpose", "Columns"
STRUCTURE, KEYS, VALUES, SAMPLES = "Structure", "Keys and indexes", "Values", "Sample rows"
CURATED_HEADINGS = (TABLES, EXCLUDED, JOINS, VOCABULARY, PURPOSE, COLUMNS)
EVERY_ROW = "Among all rows:"

_VERSION = re.compile(r"<!-- stat-agent-mcp notes, format (\S+) -->")
_LONGEST_STEM = 60
_RESERVED_ON_WINDOWS = re.compile(r"con|prn|aux|nul|(com|lpt)[0-9]")
_NAMES = r"((?:`[^`]*`(?:, )?)+)"
_JOIN = re.compile(rf"- (`[^`]*`) \({_NAMES}\) refers to (`[^`]*`) \({_NAMES}\)")
_MARKER = r"^<!-- (?:drafted:|end of drafted)"
_BLOCK = re.compile(
    r"^<!-- drafted: (?P<name>[^,\n]+), (?P<checksum>\w+) -->[ \t]*\n"
    rf"(?P<body>(?:(?!{_MARKER}).*\n)*)<!-- end of drafted text -->",
    re.MULTILINE,
)
_SPACING = re.compile(r"\s+|-{3,}")
_INTRODUCTION = "Introduction"
_TITLE = re.compile(r"\A\s*# .*")


def file_of(table: str) -> str:
    """A name that every file system accepts, and that no other table has even ignoring case."""
    stem = re.sub(r"[^a-z0-9_]+", "_", table.lower())[:_LONGEST_STEM] or "_"
    if stem != table or _RESERVED_ON_WINDOWS.fullmatch(stem):
        stem += "-" + hashlib.sha256(table.encode(errors="surrogatepass")).hexdigest()[:12]
    return f"{TABLES_FOLDER}/{stem}.md"


def join_line(join: Join) -> str:
    return (
        f"- {code(join.table)} ({codes(join.columns)}) refers to "
        f"{code(join.other_table)} ({codes(join.other_columns)})"
    )


def join_in(line: str) -> Join | None:
    if not (found := _JOIN.match(line)):
        return None
    [table], columns, [other], other_columns = map(spans, found.groups())
    return Join(table, tuple(columns), other, tuple(other_columns))


def require_known_version(file: str, text: str) -> None:
    if any(version != str(VERSION) for version in _VERSION.findall(text)):
        raise unreadable(f"{file} is in a newer format than {VERSION}", "Upgrade stat-agent-mcp")


def unreadable(cause: str, fix: str) -> StatError:
    return unreadable_source(
        f"The notes in STAT_MCP_NOTES_DIR cannot be used, so no table is offered: {cause}. {fix}."
    )


def with_block(text: str, heading: str, lines: Sequence[str]) -> str:
    """The text with a drafted block added or renewed. No other text is ever replaced.

    A block's marker holds a checksum, so that a block in which someone has typed is left alone.
    """
    body = "".join(f"{line}\n" for line in ["", *lines, ""]) if lines else ""
    block = f"<!-- drafted: {heading}, {_checksum(body)} -->\n{body}<!-- end of drafted text -->"
    old = _block_under(text, heading)
    if old is None:
        return appended(text, heading, [block])
    if _is_edited(old):
        return text
    return text[: old.start()] + block + text[old.end() :]


def block_lines(text: str, heading: str) -> list[str]:
    found = _block_under(text, heading)
    return found["body"].splitlines() if found else []


def edited_blocks(text: str) -> list[str]:
    return [found["name"] for found in _BLOCK.finditer(text) if _is_edited(found)]


def without_blocks(file: str, text: str) -> str:
    rest = _BLOCK.sub("", text)
    # Were a broken block kept, its sample rows would be served as if a person had written them.
    if re.search(_MARKER, rest, re.MULTILINE):
        raise unreadable(
            f"a drafted block in {file} has lost one of its two markers",
            "Put the marker back, or delete the whole block",
        )
    return rest


def _block_under(text: str, heading: str) -> re.Match[str] | None:
    return next((found for found in _BLOCK.finditer(text) if found["name"] == heading), None)


def _is_edited(block: re.Match[str]) -> bool:
    return _checksum(block["body"]) != block["checksum"]


def _checksum(body: str) -> str:
    """Blind to spacing, which a Markdown formatter may change."""
    return hashlib.sha256(_SPACING.sub("", body).encode()).hexdigest()[:8]


def read_notes(documents: Documents) -> Notes:
    if not documents:
        return Notes()
    overview = _overview(documents)
    listing = overview.pop(TABLES)
    excluded = frozenset(name for name, _ in markdown.entries(overview.pop(EXCLUDED, "")))
    remarks = {name: text for name, text in markdown.entries(listing) if name not in excluded}
    overview[TABLES] = markdown.without_entries(listing)
    return Notes(
        overview=_filled(overview),
        tables={name: _listed_table(name, documents, remarks) for name in remarks},
        vocabulary=_filled(dict(markdown.entries(overview.get(VOCABULARY, "")))),
        excluded=excluded,
        exist=True,
    )


def _overview(documents: Documents) -> dict[str, str]:
    if OVERVIEW not in documents:
        raise unreadable(f"{OVERVIEW} is missing", "Restore it, from .backups if need be")
    overview = _curated(OVERVIEW, documents[OVERVIEW])
    if TABLES not in overview:
        raise unreadable(f"{OVERVIEW} has no section '## {TABLES}'", "Put the heading back")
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
    purpose, columns = sections.pop(PURPOSE, ""), sections.get(COLUMNS, "")
    values = block_lines(text, VALUES)
    listings = filter(None, map(markdown.spans, values))
    return TableNotes(
        purpose=purpose,
        meanings=_filled(dict(markdown.entries(columns))),
        values={name: tuple(seen) for name, *seen in listings if seen and not is_secret(name)},
        has_every_value=EVERY_ROW in values,
        joins=tuple(filter(None, map(join_in, block_lines(text, KEYS)))),
        sections=_filled(sections | {COLUMNS: markdown.without_entries(columns)}),
    )


def _curated(file: str, text: str) -> dict[str, str]:
    """What people wrote, by heading. Sections with the same heading count as one."""
    require_known_version(file, text)
    words = _TITLE.sub("", markdown.without_comments(without_blocks(file, text)))
    found: dict[str, str] = {}
    for section in markdown.sections(words):
        known = next(filter(section.is_called, CURATED_HEADINGS), None)
        heading = known or section.heading or _INTRODUCTION
        found[heading] = f"{found.get(heading, '')}\n\n{section.body.strip()}".strip()
    return found


def _filled(texts: dict[str, str]) -> dict[str, str]:
    return {name: text for name, text in texts.items() if text}
