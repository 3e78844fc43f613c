"""The little of Markdown that notes rely on.

Whatever comes from the data is written as a code span, with escapes for each character that could
end the span, the cell or the line. So only a person can write a heading, an entry or a comment.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

_STRUCTURAL = re.compile(r"[`|]|\\(?=[uU])|<(?=!--)|(?<=--)>|\A | \Z")
_ESCAPE = re.compile(r"\\u([0-9a-f]{4})|\\U(000[0-9a-f]{5}|0010[0-9a-f]{4})")
_SPAN = re.compile(r"`([^`\n]*)`")
_COMMENT = r"<!--(?:(?!<!--).)*?-->"
_FENCED = r"^(?P<fence>```|~~~).*?^(?P=fence)"
_HEADING = re.compile(rf"{_FENCED}|{_COMMENT}|^## +(?P<heading>[^\n]+)", re.DOTALL | re.MULTILINE)
_HIDDEN = re.compile(rf"(?P<shown>{_FENCED})|{_COMMENT}", re.DOTALL | re.MULTILINE)
_ENTRY = re.compile(
    r"^(?:[-*+]|\d+\.) +(?:`(?P<span>[^`\n]*)`|(?P<bare>[^:\n]+(?=:)|\S+(?= *$))) *:?"
    r"(?P<text>.*(?:\n+[ \t]+\S.*)*)",
    re.MULTILINE,
)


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
    """The texts that `code` wrote on a line."""
    return [_unescaped(span) for span in _SPAN.findall(line)]


def grid(header: Sequence[str], rows: Iterable[Sequence[str]]) -> list[str]:
    return [f"| {' | '.join(row)} |" for row in (header, ["---"] * len(header), *rows)]


def todo(request: str) -> str:
    return f"<!-- TODO: {request} -->"


def without_comments(text: str) -> str:
    return _HIDDEN.sub(lambda found: found["shown"] or "", text)


def entries(text: str) -> Iterator[tuple[str, str]]:
    """Each list item of the form `- name: words`, whose words may go on in indented lines."""
    for found in _ENTRY.finditer(text):
        name = found["bare"].strip(" *") if found["span"] is None else _unescaped(found["span"])
        yield name, " ".join(found["text"].split())


def without_entries(text: str) -> str:
    return _ENTRY.sub("", text).strip()


@dataclass(frozen=True)
class MarkdownSection:
    heading: str
    body: str
    end: int

    def is_called(self, heading: str) -> bool:
        return self.heading.casefold() == heading.casefold()


def sections(text: str) -> list[MarkdownSection]:
    """What stands under each second-level heading, after what stands before the first."""
    found = [x for x in _HEADING.finditer(text) if x["heading"]]
    starts = [("", 0), *((x["heading"].strip(), x.end()) for x in found)]
    ends = [*(x.start() for x in found), len(text)]
    return [
        MarkdownSection(heading, text[start:end], end)
        for (heading, start), end in zip(starts, ends, strict=True)
    ]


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


def _escaped(character: str) -> str:
    point = ord(character)
    return f"\\u{point:04x}" if point < 2**16 else f"\\U{point:08x}"


def _unescaped(span: str) -> str:
    return _ESCAPE.sub(lambda found: chr(int(found[1] or found[2], 16)), span)
