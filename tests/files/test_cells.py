from datetime import date, datetime

import pytest


@pytest.fixture
def column(read):
    def column(cells, separator=","):
        rows = "".join(f'row{separator}"{cell}"\n' for cell in cells)
        return read(f"name{separator}x\n{rows}")

    return column


@pytest.mark.parametrize(
    ("cells", "kind", "values"),
    [
        (["1", " 2 ", "NA", "#N/A", ""], "BIGINT", [1, 2, None, None, None]),
        (["1.234", "-2.5e3", "nan", ".5"], "DOUBLE", [1.234, -2500, None, 0.5]),
        (["9007199254740993", "1"], "BIGINT", [9007199254740993, 1]),
        (["TRUE", "false", "NA"], "BOOLEAN", [True, False, None]),
        (["2024-02-29", "NA"], "DATE", [date(2024, 2, 29), None]),
        (
            ["2024-02-29", "2024-03-01T10:30:00Z"],
            "TIMESTAMP",
            [datetime(2024, 2, 29), datetime(2024, 3, 1, 10, 30)],
        ),
    ],
)
def test_plain_cells_are_typed_without_a_warning(column, cells, kind, values):
    table = column(cells)
    assert (table.types["x"], table.columns["x"], table.warnings) == (kind, values, "")


@pytest.mark.parametrize(
    "cells",
    [
        ["yes", "no"],
        ["F", "F"],
        ["00123", "456"],
        ["NA", "EU"],
        ["1", "2", "abc"],
        ["1.5", "inf"],
        ["1.5", "1e999"],
        ["12E3", "45E1"],
        ["123456789012345678901234", "1"],
        ["9007199254740993", "1.5"],
        ["2024-02-30", "2024-02-01"],
        ["2024-03-01T10:30:00+25:00"],
    ],
)
def test_text_keeps_its_spelling(column, cells):
    table = column(cells)
    assert (table.columns["x"], table.warnings) == (cells, "")


@pytest.mark.parametrize(
    ("separator", "cells", "values"),
    [
        (",", ["1,250.5", "1,250", "12,34,567"], [1250.5, 1250, 1234567]),
        (",", ["1,250", "999"], [1250, 999]),
        (";", ["1.250,5", "1.250", "0,125", "NA"], [1250.5, 1250, 0.125, None]),
        (";", ["1\u202f250,5", "−3"], [1250.5, -3]),
        (";", ["1'250.5", "2"], [1250.5, 2]),
        (",", ["$1,250.50", "($3.25)", "-$4", "1.5-"], [1250.5, -3.25, -4, -1.5]),
        (";", ["12,5 %", "7%"], [12.5, 7]),
        (";", ["1,5", "2,25", "see 1,5"], ["1.5", "2.25", "see 1,5"]),
        (";", ["low", "low", "low", "1,5"], ["low", "low", "low", "1.5"]),
        (",", ["01/02/2024", "13/02/2024"], [date(2024, 2, 1), date(2024, 2, 13)]),
        (",", ["2/13/2024 1:05 PM"], [datetime(2024, 2, 13, 13, 5)]),
        (";", ["01.02.2024", "NA"], [date(2024, 2, 1), None]),
        (",", ["3 Mar 2024"], [date(2024, 3, 3)]),
    ],
)
def test_local_spellings_are_read_and_reported(column, separator, cells, values):
    table = column(cells, separator)
    assert table.columns["x"] == values
    assert "'x'" in table.warnings


@pytest.mark.parametrize(
    ("separator", "cells", "cause"),
    [
        (";", ["1.234", "987"], "'1.234' may be a decimal mark or a thousands mark"),
        ("\t", ["1,234", "987"], "thousands mark"),
        (";", ["1.5", "2,5"], "mixes decimal points and decimal commas"),
        (",", ["1.234", "2,5"], "mixes decimal points and decimal commas"),
        (",", ["$5", "€5"], "mixes the units"),
        (",", ["5%", "0.05"], "mixes the units"),
        (",", ["01/02/2024", "03/04/2024"], "day or the month"),
        (",", ["01/02/03"], "no full year"),
    ],
)
def test_an_ambiguous_column_is_refused_alone(column, separator, cells, cause):
    table = column(cells, separator)
    assert list(table.refusals) == ["x"]
    assert cause in table.refusals["x"]
    assert table.columns["x"] == cells


def test_other_columns_settle_what_a_mark_means(read):
    table = read("a;b\n1.234;0,5\n987;1,5\n")
    assert table.columns["a"] == [1234, 987]
    assert "'a'" in table.warnings


def test_a_decimal_after_thirty_thousand_integers_is_not_rounded(read):
    assert read("arm,y\n" + "a,1\n" * 30_000 + "b,2.7\n").columns["y"][-2:] == [1, 2.7]
