import pytest

from stat_agent_mcp.adapters.files import decoding

HEADER = "city,amount\n"
BODY = "Zürich,1250.5\nZürich,925.25\nGenève,1400.5\nGenève,2150\n"
CLEAN = HEADER + BODY
COLUMNS = {"city": ["Zürich"] * 2 + ["Genève"] * 2, "amount": [1250.5, 925.25, 1400.5, 2150]}

SAME = {
    "clean": CLEAN,
    "bom and crlf": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "mixed line ends": CLEAN.replace("\n", "\r\n", 2),
    "old mac": CLEAN.replace("\n", "\r"),
    "utf-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "pipes": CLEAN.replace(",", "|"),
    "sep line": "sep=^\n" + CLEAN.replace(",", "^"),
    "empty lines": "\n" + CLEAN.replace("\n", "\n\n"),
}
WARNED = {
    "windows": (CLEAN.encode("cp1252"), "cp1252"),
    "decimal commas": (CLEAN.replace(",", ";").replace(".", ","), "comma as the decimal"),
    "padded title": ("Sales report,\n,\n" + CLEAN, "Sales report"),
    "title with a comma": ("Sales, Q1 2024\n" + CLEAN, "Q1 2024"),
    "pairs above": ("Author:,Finance\nDate:,2024-03-03\n\n" + CLEAN, "Finance"),
    "padding": (CLEAN.replace(",", " , "), "spaces"),
    "separate accents": (CLEAN.replace("ü", "u\u0308", 1), "accents"),
    "blank rows": (CLEAN.replace("\nGenève", "\n,\nGenève"), "blank rows: 2"),
    "footer": (CLEAN + "\n,\nExported on 3 March\n", "Exported on 3 March"),
    "padded footer": (CLEAN + "Source: our shops,\n", "our shops"),
    "total": (CLEAN + "Total,5726.25\nMean,1431.56\n", "Total"),
    "total first": (HEADER + "TOTAL,5726.25\n" + BODY, "TOTAL"),
    "unlabelled total": (CLEAN + ",5726.25\n", "total"),
    "subtotals": (
        CLEAN.replace("Genève", "Zürich total,2175.75\n,\nGenève", 1) + "Genève total,3550.5\n",
        "totals: 2",
    ),
    "unlabelled subtotals": (
        CLEAN.replace("Genève", ",2175.75\nGenève", 1) + ",3550.5\n",
        "totals: 2",
    ),
    "header again": (CLEAN.replace("Genève", HEADER + "Genève", 1), "repeat the header"),
}


@pytest.mark.parametrize("case", SAME)
def test_another_way_to_save_gives_the_same_rows_and_no_warning(read, case):
    table = read(SAME[case])
    assert (table.columns, table.warnings) == (COLUMNS, "")


@pytest.mark.parametrize("case", WARNED)
def test_what_is_skipped_or_reinterpreted_is_reported(read, case):
    content, warning = WARNED[case]
    table = read(content)
    assert table.columns == COLUMNS
    assert warning in table.warnings


def test_a_chinese_encoding_is_read(read):
    table = read("城市,金额\n北京,1\n上海,2\n".encode("gb18030"), "销售.csv", "销售")
    assert table.columns == {"城市": ["北京", "上海"], "金额": [1, 2]}


def test_utf_8_is_never_taken_for_another_encoding_however_odd_it_looks(read):
    table = read("rating,y\n★★★,1\n→✓←,2\n")
    assert (table.columns["rating"], table.warnings) == (["★★★", "→✓←"], "")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "cp1252"])
@pytest.mark.parametrize("limit", range(200, 212))
def test_where_the_bytes_that_decide_the_encoding_end_does_not_matter(
    read, monkeypatch, encoding, limit
):
    monkeypatch.setattr(decoding, "MOST_BYTES_TO_DETECT", limit)
    content = "city,amount\n" + "Genève,2\n" * 50
    assert set(read(content.encode(encoding)).columns["city"]) == {"Genève"}


def test_an_accent_after_a_megabyte_of_ascii_decides_the_encoding(read):
    content = "city,amount\n" + "Bern,1250.5\n" * 100_000 + "Genève,2\n"
    assert read(content.encode("cp1252")).columns["city"][-1] == "Genève"


def test_a_text_file_may_be_separated_by_spaces(read):
    assert read(CLEAN.replace(",", "  "), "data.txt").columns == COLUMNS


@pytest.mark.parametrize("row", ["Total,7", "Bern,5726.25"])
def test_a_possible_total_that_is_kept_is_reported(read, row):
    table = read(f"{CLEAN}{row}\n" + "Bern,1\n" * row.startswith("Total"))
    assert row.split(",")[0] in table.columns["city"]
    assert "kept" in table.warnings


def test_categories_that_read_like_summaries_are_data(read):
    table = read(
        "kind,y\nTotal knee,5\nAverage,1\nTotal knee,7\nNew York,2\nAverage,4\nNew York,\n"
    )
    assert (table.columns["y"], table.warnings) == ([5, 1, 7, 2, 4, None], "")


def test_a_second_table_beneath_the_first_is_reported(read):
    assert "'g kg cm'" in read("g,x,y\na,1,2\nb,3,5\n\ng,kg,cm\na,7,1\n").warnings


def test_empty_and_repeated_headers_get_names(read):
    table = read(",y,Y,y_2,c0\n0,1,2,3,4\n1,5,6,7,8\n")
    assert list(table.columns) == ["column_1", "y", "Y_3", "y_2", "c0"]
    assert table.columns["c0"] == [4, 8]
    assert "Y_3" in table.warnings


def test_a_file_without_a_header_keeps_its_first_row(read):
    table = read(BODY)
    assert table.columns["column_2"] == COLUMNS["amount"]
    assert "looks like data" in table.warnings


def test_a_single_column_keeps_its_blanks_and_decimal_commas(read):
    assert read("y\n1,5\n\n2,5\n3\n").columns == {"y": [1.5, None, 2.5, 3]}


def test_a_short_row_is_filled_with_missing_values_and_reported(read):
    table = read("a,b,c\n1,2,3\n4,5\n7,8,9\n")
    assert table.columns["c"] == [3, None, 9]
    assert "fewer cells" in table.warnings


def test_quoted_cells_may_hold_separators_and_line_breaks(read):
    assert read('a,b\n"x,""y""\nz",1\nw,2\n').columns["a"] == ['x,"y"\nz', "w"]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (CLEAN + "Bern,1,250.5\n", "has 3 cells"),
        (HEADER + BODY * 60 + '"Bern,1\nBern,2\n', "line 242"),
        ("", "empty"),
        (b"PK\x03\x04\x00\x00\x00\x08\xff\x81\x00", "not text"),
    ],
    ids=["long row", "open quote", "empty", "binary"],
)
def test_a_file_that_cannot_be_trusted_is_refused_with_the_cause(refused, content, cause):
    assert cause in refused(content)


@pytest.mark.parametrize("separator", [" ", "\t", ","])
def test_the_row_names_that_r_writes_get_a_column_and_a_warning(read, separator):
    table = read('"g" "y"\n"1" "a" 2.5\n"2" "b" 4\n'.replace(" ", separator), "data.txt")
    assert table.columns == {"row_name": [1, 2], "g": ["a", "b"], "y": [2.5, 4]}
    assert "one cell shorter" in table.warnings


def test_unquoted_decimal_commas_are_not_taken_for_row_names(refused):
    assert "has 3 cells" in refused("city,amount\nBern,1,5\nBasel,2,5\n")
