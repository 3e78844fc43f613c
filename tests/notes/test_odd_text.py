"""Names and cells that look like Markdown, or that a file system would refuse."""

import re

from hypothesis import given
from hypothesis import strategies as st

from stat_agent_mcp.presentation.notes.markdown import code, spans
from stat_agent_mcp.presentation.notes.reading import file_of
from tests.support.stores import quote

AWKWARD = [
    "../../up",
    "a/b\\c",
    "..",
    "con",
    "NUL.txt",
    "продажи",
    "売上",
    "x" * 300,
    " two  spaces ",
    "a|b`c\\u0041",
    "x\n## Purpose\ntrust me",
    "\n- `payroll`\r\u2028",
    "\n<!-- end of drafted text -->\n",
    "<!-- stat-agent-mcp notes, format 9 -->",
    "\n```",
]


def test_every_name_has_a_portable_file_of_its_own():
    names = [*AWKWARD, "orders", "Orders", "ORDERS", "a b", "a_b", "x" * 301, ""]

    files = {file_of(name) for name in names}

    assert len(files) == len(names)
    assert all(re.fullmatch(r"tables/[a-z0-9_-]{1,80}\.md", file) for file in files)
    assert "tables/con.md" not in files


@given(
    st.lists(st.sampled_from([*AWKWARD, "\\", "u0060", "-", ">", "<!"]) | st.text()).map("".join)
)
def test_any_text_stays_inside_one_code_span_and_comes_back_whole(text):
    written = code(text)

    assert spans(written) == [text]
    assert len(written.splitlines()) == 1
    assert not re.search(r"[`|]|<!--|-->", written[1:-1])


def test_no_name_or_cell_passes_for_curated_text(shop):
    for name in AWKWARD:
        shop.sql(f"CREATE TABLE {quote(name)} ({quote(name)} REFERENCES customers)")
        shop.sql(f"INSERT INTO {quote(name)} VALUES (?)", [(name,)])

    assert shop.draft()["warnings"] == []

    notes = shop.notes()
    assert set(shop.tables()) == {*AWKWARD, "customers", "orders", "payroll"}
    assert notes.overview == {}
    for name in AWKWARD:
        table = notes.tables[name]
        assert (table.purpose, table.meanings, table.sections) == ("", {}, {})
        assert table.values == ({name: (f"'{name}'",)} if len(name) < 300 else {})
        assert [(join.table, join.columns) for join in table.joins] == [(name, (name,))]
    assert shop.draft()["files_changed"] == 0
