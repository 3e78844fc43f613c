"""The little of Markdown that notes rely on.

Whatever comes from the data is written as a code span, with escapes for each character that could
end the span, the cell or the line. So only a person can write a heading, an entry or a comment.

markdown-it finds the headings and list items. Where format 1 departs from CommonMark it must go on
doing so, since reading a stored list of tables in another way could allow a table that was off.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from itertools import accumulate
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.rules_block import StateBlock

_STRUCTURAL = re.compile(r"[`|]|\\(?=[uU])|<(?=!--)|(?<=--)>|\A | \Z")
_ESCAPE = re.compile(r"\\u([0-9a-f]{4})|\\U(000[0-9a-f]{5}|0010[0-9a-f]{4})")
# In CommonMark, a comment that opens after one table would not hide the next, and a fence that is
# never closed would hide the heading of the excluded tables.
_FENCE_OR_COMMENT = re.compile(
    r"(?P<fenced>^(?P<fence>```|~~~).*?^(?P=fence))|<!--(?:(?!<!--).)*?-->",
    re.DOTALL | re.MULTILINE,
)
_NAME = re.compile(r" *(?:`(?P<span>[^`]*)`|(?P<bare>[^:]+(?=:)|\S+(?= *$))) *:?")
_INDENTED = re.compile(r"[ \t]+\S")
_HEADING_MARKS, _ITEM_MARKS = ("##",), ("-", "*", "+", ".")


def code(text: str) -> str:
    structural = {found.start() for found in _STRUCTURAL.finditer(text)}
    characters = (
        _escaped(x) if place in structural or not x.isprintable() else x
        for place, x in enumerate(text)
    )
    return f"`{''.join(characters)}`"


def codes(texts: Iterable[str]) -> str:
    return ", ".join(map(code, texts))


def spans(line: str) -> list[str]:
    """The texts that `code` wrote on a line. Unlike CommonMark's, a span may be empty."""
    return [_unescaped(span) for span in line.split("`")[1:-1:2]]


def grid(header: Sequence[str], rows: Iterable[Sequence[str]]) -> list[str]:
    return [f"| {' | '.join(row)} |" for row in (header, ["---"] * len(header), *rows)]


def todo(request: str) -> str:
    return f"<!-- TODO: {request} -->"


def without_comments(text: str) -> str:
    return _FENCE_OR_COMMENT.sub(lambda found: found["fenced"] or "", text)


def entries(text: str) -> list[tuple[str, str]]:
    """Each list item of the form `- name: words`, whose words may go on in indented lines."""
    return [(name, words) for name, words, _ in _entries(text)]


def without_entries(text: str) -> str:
    lines = text.split("\n")
    for *_, place in reversed(list(_entries(text))):
        lines[place] = [""]
    return "\n".join(lines).strip()


@dataclass(frozen=True)
class MarkdownSection:
    heading: str
    body: str
    end: int

    def is_called(self, heading: str) -> bool:
        return self.heading.casefold() == heading.casefold()


def sections(text: str) -> list[MarkdownSection]:
    """What stands under each second-level heading, after what stands before the first."""
    lines = text.split("\n")
    offsets = [0, *accumulate(len(line) + 1 for line in lines)]
    blotted = _FENCE_OR_COMMENT.sub(lambda found: re.sub(".", "x", found[0]), text)
    found, heading, start = [], "", 0
    for number, indent in _marked_lines(blotted, _HEADING_MARKS).items():
        found.append(MarkdownSection(heading, text[start : offsets[number]], offsets[number]))
        heading, start = lines[number][indent:].strip(), offsets[number + 1] - 1
    return [*found, MarkdownSection(heading, text[start:], len(text))]


def names_under(text: str, heading: str) -> set[str]:
    bodies = (section.body for section in sections(text) if section.is_called(heading))
    return {name for body in bodies for name, _ in entries(body)}


def appended(text: str, heading: str, lines: Sequence[str]) -> str:
    """The text with more lines at the end of a section, which is added if it is missing."""
    if not lines:
        return text
    addition = "\n".join(lines)
    section = next((x for x in sections(text) if x.is_called(heading)), None)
    if section is None:
        return f"{text.rstrip()}\n\n## {heading}\n\n{addition}\n"
    before, after = text[: section.end].rstrip(), text[section.end :]
    continues_list = before.rpartition("\n")[2].startswith("- ") and addition.startswith("- ")
    gap = "\n" if continues_list else "\n\n"
    return f"{before}{gap}{addition}\n" + (f"\n{after}" if after else "")


def _entries(text: str) -> Iterator[tuple[str, str, slice]]:
    """Each entry's name and words, and the lines that it takes up."""
    lines = text.split("\n")
    for first, indent in _marked_lines(text, _ITEM_MARKS).items():
        if not (found := _NAME.match(lines[first], indent)):
            continue
        end = first + 1
        for number in range(end, len(lines)):
            if _INDENTED.match(lines[number]):
                end = number + 1
            elif lines[number]:
                break
        name = found["bare"].strip(" *") if found["span"] is None else _unescaped(found["span"])
        words = " ".join([lines[first][found.end() :], *lines[first + 1 : end]])
        yield name, " ".join(words.split()), slice(first, end)


@lru_cache(maxsize=16)  # The overview is read on every call, and may list thousands of tables.
def _marked_lines(text: str, marks: tuple[str, ...]) -> dict[int, int]:
    """The lines where such a mark opens a block at the margin, and where each one's words start."""
    lines, found = text.split("\n"), {}
    for token in _parser().parse(text.replace("\r", " ")):
        if token.map and token.markup in marks and token.type in {"heading_open", "list_item_open"}:
            line, mark = lines[token.map[0]], f"{token.info}{token.markup} "
            if line.startswith(mark) and line != mark:
                found[token.map[0]] = len(mark)
    return found


@cache
def _parser() -> "MarkdownIt":
    from markdown_it import MarkdownIt  # Here, so that a server without notes never imports it.

    parser = MarkdownIt("zero", {"maxNesting": 100}).enable(["heading", "hr", "list"])
    parser.disable("inline").block.ruler.at("paragraph", _skip_line)
    parser.parse("-")  # It compiles its rules on first use, which two threads must not share.
    return parser


def _skip_line(state: "StateBlock", line: int, end: int, silent: bool) -> bool:
    """In place of a paragraph, which would swallow a `2. payroll` that follows its last line."""
    state.line = line + 1
    return True


def _escaped(character: str) -> str:
    point = ord(character)
    return f"\\u{point:04x}" if point < 2**16 else f"\\U{point:08x}"


def _unescaped(span: str) -> str:
    return _ESCAPE.sub(lambda found: chr(int(found[1] or found[2], 16)), span)
