import zipfile
from datetime import date, datetime, time, timedelta

import duckdb
import openpyxl
import pandas as pd
import pyreadstat
import pytest
import xlsxwriter

from stat_agent_mcp.adapters.files.finding import find_tables
from stat_agent_mcp.adapters.files.workbooks import MOST_UNPACKED_BYTES


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    return book


def test_a_sheet_keeps_its_types_and_loses_its_title_and_total(tmp_path, read):
    rows = [
        [],
        ["Report"],
        ["code", "y", "day", "at", "won"],
        ["007", 1.234, date(2024, 2, 1), datetime(2024, 2, 1), True],
        ["008", "2", date(2024, 2, 2), datetime(2024, 2, 1, 9, 30), False],
        ["Total", 3.234],
    ]
    workbook(only=rows).save(tmp_path / "book.xlsx")
    table = read(table="book")
    assert table.columns == {
        "code": ["007", "008"],
        "y": [1.234, 2],
        "day": [date(2024, 2, 1), date(2024, 2, 2)],
        "at": [datetime(2024, 2, 1), datetime(2024, 2, 1, 9, 30)],
        "won": [True, False],
    }
    assert "Report" in table.warnings
    assert "Total" in table.warnings


def test_errors_uncalculated_formulas_and_merges_are_reported_for_their_sheet(tmp_path, read):
    odd = [["g", "y"], ["a", 1], [None, 2], ["b", "#DIV/0!"], ["b", "=1+1"], ["b", 5]]
    book = workbook(clean=odd[:2], odd=odd)
    book["odd"].merge_cells("A2:A3")
    book.save(tmp_path / "book.xlsx")
    assert read(table="book_clean").warnings == ""
    table = read(table="book_odd")
    assert table.columns["y"] == [1, 2, None, None, 5]
    assert all(word in table.warnings for word in ("#DIV/0!", "Formulas", "merged"))


@pytest.mark.parametrize("result", [0, 4])
def test_formulas_that_a_library_stored_as_zero_are_reported(tmp_path, read, result):
    with xlsxwriter.Workbook(tmp_path / "book.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_column("A1", ["y", 2])
        sheet.write_formula("A3", "=A2*2", None, result)
    table = read()
    assert table.columns["y"] == [2, result]
    assert ("never to have been calculated" in table.warnings) == (result == 0)


def test_durations_in_a_sheet_are_seconds_and_times_of_day_are_not(tmp_path, read):
    rows = [
        [timedelta(hours=3.5), time(0, 1, 10), time(9)],
        [timedelta(hours=47), time(0, 2), time(17)],
    ]
    workbook(only=[["a", "b", "c"], *rows]).save(tmp_path / "book.xlsx")
    table = read()
    assert table.columns == {"a": [12_600, 169_200], "b": [70, 120], "c": ["09:00:00", "17:00:00"]}
    assert "'a', 'b' as durations in seconds" in table.warnings


def test_an_ods_file_needs_no_mimetype(tmp_path, read):
    spaces = (
        f'xmlns:{x}="urn:oasis:names:tc:opendocument:xmlns:{x}:1.0"' for x in ("office", "table")
    )
    cells = ('value-type="string" office:string-value="y"', 'value-type="float" office:value="2.5"')
    rows = "".join(
        f"<table:table-row><table:table-cell office:{x}/></table:table-row>" for x in cells
    )
    with zipfile.ZipFile(tmp_path / "book.ods", "w") as book:
        book.writestr("META-INF/manifest.xml", "<manifest/>")
        book.writestr(
            "content.xml",
            f"<office:document-content {' '.join(spaces)}><office:body><office:spreadsheet>"
            f'<table:table table:name="s">{rows}</table:table>'
            "</office:spreadsheet></office:body></office:document-content>",
        )
    assert read().columns == {"y": [2.5]}


def test_a_workbook_that_unpacks_past_the_limit_is_refused(tmp_path, refused):
    with (
        zipfile.ZipFile(tmp_path / "big.xlsx", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as book,
        book.open("xl/sharedStrings.xml", "w") as member,
    ):
        for _ in range(MOST_UNPACKED_BYTES // 10**6 + 1):
            member.write(b" " * 10**6)
    assert "200 MB" in refused()


def test_a_stray_cell_in_the_far_corner_is_refused(tmp_path, refused):
    book = workbook(only=[["y"], [1]])
    book["only"]["XFD1048576"] = 1
    book.save(tmp_path / "book.xlsx")
    assert "stray cells" in refused()


@pytest.mark.parametrize("ending", ["dta", "sav"])
def test_labels_name_the_groups_and_missing_codes_are_missing(tmp_path, read, ending):
    is_stata = ending == "dta"
    frame = pd.DataFrame(
        {
            "arm": [1, 2, 3],
            "age": [30, 99, 41],
            "y": [1.5, "a" if is_stata else -9, 2.5],
            "day": [date(2024, 2, 1), None, date(2024, 2, 3)],
            "note": ["x", "y", "007"],
        }
    )
    options = {
        "column_labels": {"y": "Yield"},
        "variable_value_labels": {"arm": {1: "old", 2: "new", 3: "new"}, "age": {99: "refused"}},
        "missing_user_values" if is_stata else "missing_ranges": {"y": ["a" if is_stata else -9]},
    }
    getattr(pyreadstat, f"write_{ending}")(frame, tmp_path / f"survey.{ending}", **options)
    table = read()
    assert table.columns["arm"] == ["old", "new (2)", "new (3)"]
    assert table.columns["arm_code"] == [1, 2, 3]
    assert table.columns["y"] == [1.5, None, 2.5]
    assert table.columns["day"] == [date(2024, 2, 1), None, date(2024, 2, 3)]
    assert (table.types["age"], table.comments["y"]) == ("BIGINT", "Yield")
    assert "99 = refused" in table.warnings


def test_json_objects_become_columns_and_lists_stay_text(read):
    lines = '{"id": "007", "user": {"age": 3}, "y": 1.234}\n\n{"tags": [1, "é"], "y": 2}\n{}\n'
    table = read(lines, "events.jsonl")
    assert table.columns == {
        "id": ["007", None, None],
        "user.age": [3, None, None],
        "y": [1.234, 2, None],
        "tags": [None, '[1, "é"]', None],
    }
    assert table.warnings == ""


def test_a_bad_json_line_is_named(refused):
    assert "line 2" in refused('{"y": 1}\n{"y": \n', "events.jsonl")


def test_a_database_gives_its_tables_and_is_left_unlocked(tmp_path, read):
    path = tmp_path / "shop.duckdb"
    with duckdb.connect(path) as database:
        database.execute("CREATE TABLE sales AS SELECT 1 AS y; COMMENT ON COLUMN sales.y IS 'Yen'")
        database.execute("CREATE SCHEMA old; CREATE VIEW old.sales AS SELECT 2 AS y")
    assert set(find_tables(tmp_path)) == {"shop_sales", "shop_old.sales"}
    assert read(table="shop_sales").comments == {"y": "Yen"}
    assert read(table="shop_old.sales").columns == {"y": [2]}
    with duckdb.connect(path) as database:
        database.execute("INSERT INTO sales VALUES (3)")
    assert read(table="shop_sales").columns == {"y": [1, 3]}


@pytest.mark.parametrize(
    "ending",
    ["parquet", "xlsx", "xls", "dta", "sav", "duckdb", "jsonl", "xpt", "sas7bdat", "arrow", "zip"],
)
def test_a_broken_file_is_listed_and_spoils_only_itself(read, refused, ending):
    assert f"broken.{ending}" in refused("not data", f"broken.{ending}", "broken")
    assert read("y\n1\n", "good.csv", "good").columns == {"y": [1]}
