"""As much of the schema, notes and vocabulary as fits in a prompt, the most relevant first."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from stat_agent_mcp.domain.asking.conversation import mentions, overlap, stems
from stat_agent_mcp.domain.links import ForeignKey, Links
from stat_agent_mcp.domain.names import is_secret
from stat_agent_mcp.domain.notes import Notes, TableNotes
from stat_agent_mcp.domain.queries import DescribedGrammar, Grammar, TableNames
from stat_agent_mcp.domain.tables import Column, Table, TableEntry
from stat_agent_mcp.domain.values import to_json
from stat_agent_mcp.presentation.notes.markdown import code, codes
from stat_agent_mcp.presentation.notes.reading import join_line

_LONGEST_COMMENT = 200
_SHARE_FOR_TABLES, _SHARE_FOR_ONE_TABLE, _SHARE_FOR_NAMES = 0.6, 0.3, 0.1
_RAISE = "Name the tables and columns in the question, or raise STAT_MCP_LLM_SCHEMA_CHARACTERS."


@dataclass(frozen=True)
class Briefing:
    text: str
    grammar: Grammar
    warnings: tuple[str, ...]


@dataclass(frozen=True)
class Briefer:
    question: str
    notes: Notes
    entries: Sequence[TableEntry]
    names: TableNames
    grammar: Grammar
    characters: int

    @cached_property
    def ranked(self) -> list[str]:
        """Every table, by what its name, notes and joins suggest."""
        own = {x.name: self._relevance(x) for x in self.entries}
        scores = dict(own)
        for join in (join for name in own for join in self.notes.about(name).joins):
            if join.table in own and join.other_table in own:
                scores[join.table] = max(scores[join.table], own[join.other_table] / 2)
                scores[join.other_table] = max(scores[join.other_table], own[join.table] / 2)
        return sorted(scores, key=lambda name: (-scores[name], name))

    def briefing(self, described: Mapping[Table, Links]) -> Briefing:
        """Where everything fits, its order ignores the question, so that a model can cache it."""
        whole = self._fitted(sorted(described, key=lambda table: table.name), described)
        if not whole.warnings:
            return whole
        by_relevance = sorted(described, key=self._relevance_with_columns, reverse=True)
        return self._fitted(by_relevance, described)

    def _fitted(self, tables: Sequence[Table], links: Mapping[Table, Links]) -> Briefing:
        written = (self._definition(table, links[table]) for table in tables)
        definitions = leading(written, self._room(_SHARE_FOR_TABLES))
        shown = tables[: len(definitions)]
        text = "\n".join([*definitions, *self._others(shown)])
        lines = self._notes_on(shown).splitlines()
        kept = leading(lines, self.characters - len(text) - 1)
        gaps = {
            f"the columns of only {len(shown):,} of {len(self.entries):,} tables": (
                len(shown) < len(self.entries)
            ),
            "only some columns of a wide table": any(map(self._is_too_wide, shown)),
            "only a part of the notes": len(kept) < len(lines),
        }
        seen = ", and ".join(gap for gap in gaps if gaps[gap])
        warnings = (f"The model saw {seen}. {_RAISE}",) if seen else ()
        return Briefing("\n".join([text, "", *kept]).strip(), self.grammar, warnings)

    @cached_property
    def _wanted(self) -> set[str]:
        return set(stems(" ".join([self.question, *self._terms_used.values()])))

    @cached_property
    def _terms_used(self) -> Mapping[str, str]:
        return {x: y for x, y in self.notes.vocabulary.items() if mentions(self.question, x)}

    @cached_property
    def _spellings(self) -> Mapping[str, str]:
        longest_first = sorted(self.names.items(), key=lambda item: -len(item[0][0]))
        return {name: ".".join(map(self._quoted, filter(None, x))) for x, name in longest_first}

    def _relevance(self, entry: TableEntry) -> float:
        about = f"{entry.comment or ''} {self.notes.about(entry.name).purpose}"
        return 2 * overlap(entry.name, self._wanted) + overlap(about, self._wanted)

    def _relevance_with_columns(self, table: Table) -> float:
        columns = (overlap(column.name, self._wanted) for column in table.columns)
        return 2 * overlap(table.name, self._wanted) + max(columns, default=0) / 2

    def _definition(self, table: Table, links: Links) -> str:
        hidden = ["  -- and more columns"] if self._is_too_wide(table) else []
        keys = leading(map(self._key_line, links.foreign_keys), self._room(_SHARE_FOR_NAMES))
        comment = next((x.comment for x in self.entries if x.name == table.name), None)
        head = f"CREATE TABLE {self._spelled(table.name)} ({_remark(comment)}"
        return "\n".join([head, *self._column_lines(table), *hidden, *keys, ");"])

    def _key_line(self, key: ForeignKey) -> str:
        own, other = (
            ", ".join(map(self._quoted, x)) for x in (key.columns, key.referenced_columns)
        )
        return f"  FOREIGN KEY ({own}) REFERENCES {self._spelled(key.referenced_table)} ({other}),"

    def _is_too_wide(self, table: Table) -> bool:
        return len(self._column_lines(table)) < len(table.columns)

    def _column_lines(self, table: Table) -> list[str]:
        def priority(column: Column) -> tuple[bool, float]:
            return column.name not in table.primary_key, -overlap(column.name, self._wanted)

        lines = {column: self._column_line(column, table) for column in table.columns}
        by_priority = (lines[column] for column in sorted(lines, key=priority))
        kept = set(leading(by_priority, self._room(_SHARE_FOR_ONE_TABLE)))
        return [line for line in lines.values() if line in kept]

    def _column_line(self, column: Column, table: Table) -> str:
        marks = {"primary key": column.name in table.primary_key, "secret": is_secret(column.name)}
        remarks = [*(mark for mark in marks if marks[mark]), column.comment]
        declared = f"{self._quoted(column.name)} {_type_of(column)}".strip()
        return f"  {declared},{_remark('; '.join(filter(None, remarks)))}"

    def _others(self, shown: Sequence[Table]) -> list[str]:
        names = {table.name for table in shown}
        others = [f"-- {self._spelled(x)}" for x in self.ranked if x not in names]
        heading = "-- Other tables, whose columns are not shown:"
        return leading([heading, *others], self._room(_SHARE_FOR_NAMES)) if others else []

    def _notes_on(self, tables: Sequence[Table]) -> str:
        """The question's own terms come first, since notes that do not fit lose their end."""
        terms = "".join(f"- {term}: {meaning}\n" for term, meaning in self._terms_used.items())
        text = notes_about(self.notes, [table.name for table in tables])
        return f"## Terms in this question\n{terms}\n{text}" if terms else text

    def _room(self, share: float) -> int:
        return int(self.characters * share)

    def _spelled(self, table: str) -> str:
        return self._spellings.get(table) or self._quoted(table)

    def _quoted(self, name: str) -> str:
        mark = DescribedGrammar.of(self.grammar).quote
        return mark + name.replace(mark, mark * 2) + mark


def disclosable(notes: Notes, *, with_values: bool) -> Notes:
    """The notes that may be sent. Listed values are data: in a small table, they are all of it."""
    tables = {}
    for name, about in notes.tables.items():
        values = {x: seen for x, seen in about.values.items() if with_values and not is_secret(x)}
        tables[name] = replace(about, values=values)
    return replace(notes, tables=tables)


def notes_about(notes: Notes, tables: Collection[str]) -> str:
    """The Markdown that a language model should see before it writes SQL on these tables."""
    parts = dict(notes.overview)
    for name in tables:
        lines = _table_lines(notes.about(name), tables)
        parts[f"Table {code(name)}"] = "\n".join(filter(None, lines))
    return "\n\n".join(f"## {heading}\n{text}" for heading, text in parts.items() if text)


def vocabulary_lines(question: str, vocabulary: Mapping[str, str], characters: int) -> list[str]:
    wanted = set(stems(question))
    terms = sorted(vocabulary, key=lambda term: -overlap(term, wanted))
    return leading((f"- {term}: {vocabulary[term]}" for term in terms), characters)


def leading(lines: Iterable[str], characters: int) -> list[str]:
    """The first lines, whole, that fit in so many characters."""
    kept = []
    for line in lines:
        characters -= len(line) + 1
        if characters < 0:
            break
        kept.append(line)
    return kept


def _table_lines(notes: TableNotes, tables: Collection[str]) -> Iterator[str]:
    yield notes.purpose
    yield from (f"- {code(name)}: {meaning}" for name, meaning in notes.meanings.items())
    holds = "holds" if notes.has_every_value else "holds, perhaps among others,"
    yield from (f"- {code(name)} {holds} {codes(seen)}" for name, seen in notes.values.items())
    yield from (join_line(join) for join in notes.joins if join.other_table in tables)
    yield from (f"### {heading}\n{text}" for heading, text in notes.sections.items())


def _type_of(column: Column) -> str:
    """A secret's type goes without its arguments, since `ENUM('a', 'b')` lists its values."""
    return (
        column.database_type.partition("(")[0] if is_secret(column.name) else column.database_type
    )


def _remark(text: str | None) -> str:
    return f" -- {to_json(' '.join(text.split()), _LONGEST_COMMENT)}" if text else ""
