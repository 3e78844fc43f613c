"""A document as Markdown. Text stays text in CommonMark, and under GitHub's extensions."""

import html
import re
from collections.abc import Iterable
from typing import assert_never

from stat_agent_mcp.presentation import document as doc

_MARKUP = re.compile(
    r"""[\\`*\[\]|#~$]
    | (?<![^\W_])_ | _(?![^\W_])  # Inside a word it starts no emphasis.
    | :(?=//) | (?<=www)\. | @    # A bare address would become a link.
    | ^[-+=]                      # A list, or the line under a heading.
    """,
    re.VERBOSE | re.IGNORECASE,
)
_LIST_NUMBER = re.compile(r"^(\d+)([.)](?: |$))")
_ROLES = {"warning": "> **Warning:** {}", "emphasis": "**{}**"}


def render(document: doc.Document) -> str:
    urls: list[str] = []
    text = _block(document, 0, urls)
    # Pictures come last, so that their thousands of characters do not break up the text.
    return "\n\n".join([text, *(f"[chart-{n}]: {url}" for n, url in enumerate(urls, 1))]) + "\n"


def escaped(value: object) -> str:
    """On one line, so that it cannot leave its paragraph or its cell."""
    text = html.escape(" ".join(str(value).split()), quote=False)
    return _LIST_NUMBER.sub(r"\1\\\2", _MARKUP.sub(r"\\\g<0>", text))


def fenced(code: str, language: str) -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", code))])
    if language == "json":  # It is folded in HTML, where some readers do not see the fence.
        code = code.replace("<", r"\u003c")
    return f"{fence}{language}\n{code}\n{fence}"


def _block(block: doc.Block, level: int, urls: list[str]) -> str:
    match block:
        case doc.Paragraph():
            return _ROLES.get(block.role, "{}").format(escaped(block.text))
        case doc.Grid():
            return _table(block)
        case doc.Listing():
            return fenced(block.text, block.language)
        case doc.Picture():
            urls.append(block.image.data_url)
            return f"![{escaped(block.description)}][chart-{len(urls)}]"
        case doc.Folded():
            opening = f"<details>\n<summary>{html.escape(block.label)}</summary>"
            inside = (_block(x, level, urls) for x in block.blocks)
            return "\n\n".join([opening, *inside, "</details>"])
        case doc.Document():
            heading = f"{'#' * (level + 1)} {escaped(block.title)}"
            return "\n\n".join([heading, *(_block(x, level + 1, urls) for x in block.blocks)])
        case _:
            assert_never(block)


def _table(grid: doc.Grid) -> str:
    def row(cells: Iterable[str]) -> str:
        return f"| {' | '.join(map(escaped, cells))} |"

    rule = "".join("|---:" if heading.is_numeric else "|---" for heading in grid.headings) + "|"
    caption = [f"**{escaped(grid.caption)}**", ""] if grid.caption else []
    return "\n".join([*caption, row(x.text for x in grid.headings), rule, *map(row, grid.rows)])
