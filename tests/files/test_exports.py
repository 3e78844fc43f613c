"""Files as survey and analytics tools save them, and healthy ones that look a little like them."""

from datetime import datetime

import pytest

ANSWERS = "".join(f"{n},{'Yes' if n % 2 else 'No'},{20 + n}\n" for n in range(6))
AGES = list(range(20, 26))
QUESTIONS = "Response ID,Do you cycle?,How old are you?\n"
IMPORT_IDS = ",".join(f'"{{""ImportId"":""{x}""}}"' for x in ("_id", "QID1", "QID2")) + "\n"


@pytest.mark.parametrize("third", [IMPORT_IDS, ""], ids=["three rows", "two rows"])
def test_qualtrics_questions_become_comments(read, third):
    table = read(f"ResponseId,Q1,Q2\n{QUESTIONS}{third}{ANSWERS}")
    assert table.columns["Q2"] == AGES
    assert table.comments["Q1"] == "Do you cycle?"
    assert "part of the header" in table.warnings


def test_surveymonkey_options_are_named_after_their_question(read):
    head = "Respondent ID,Which pets?,,Age\n,Cat,Dog,Open-Ended Response\n"
    table = read(head + "1,Cat,,30\n2,Cat,Dog,41\n3,,Dog,25\n")
    assert table.columns == {
        "Respondent ID": [1, 2, 3],
        "Which pets? - Cat": ["Cat", "Cat", None],
        "Which pets? - Dog": [None, "Dog", "Dog"],
        "Age": [30, 41, 25],
    }


def test_questions_are_no_title_even_with_gaps_among_them(read):
    table = read("Which pet?,,Age\nResponse,Other,Response\nCat,,30\nOdd,Newt,41\nCat,,25\n")
    assert list(table.columns) == ["Which pet?", "Which pet? - Other", "Age"]
    assert table.columns["Age"] == [30, 41, 25]


def test_a_row_of_units_becomes_comments(read):
    table = read("g,mass,height\n,kg,cm\n" + "a,70,180\nb,65,171\n" * 2)
    assert (table.columns["mass"], table.comments) == ([70, 65] * 2, {"mass": "kg", "height": "cm"})


@pytest.mark.parametrize(
    "first",
    ["Ann,absent,absent", "Ann,<0.1,>9", "Ann,NA,n/a", "Ann,Response,3", ",5,6"],
)
def test_an_odd_first_row_is_still_data(read, first):
    table = read(f"Respondent ID,x,y\n{first}\n" + "".join(f"p{n},{n},{n * n}\n" for n in range(5)))
    assert len(table.columns["x"]) == 6


def test_a_column_called_response_under_a_title_is_no_survey(read):
    assert read("Author:,Lab\nDose,Response\n1,2\n2,5\n").columns["Response"] == [2, 5]


COMMENTS = (
    "# --------\n# Visits, by country\n# Account: Shop\n# --------\n# \n# Start date: 20250301\n"
)
VISITS = "Country,Sessions,Users\n{}Peru,10,8\nChad,20,15\n"


@pytest.mark.parametrize("total", ["", ",30,21,Grand total\n", "Grand total,30,21\n"])
@pytest.mark.parametrize("separator", [",", "\t"])
def test_analytics_comments_and_a_grand_total_are_skipped(read, total, separator):
    table = read(COMMENTS + VISITS.format(total).replace(",", separator))
    assert table.columns == {"Country": ["Peru", "Chad"], "Sessions": [10, 20], "Users": [8, 15]}
    assert ("totals: 1" in table.warnings) == bool(total)


def test_several_analytics_tables_in_one_file_are_refused(refused):
    table = VISITS.format("")
    assert "several tables" in refused(f"{COMMENTS}{table}\n# Start date: 20250301\n{table}")


def test_cells_that_start_with_a_hash_are_data(read):
    assert read("#,y\n#1,5\n#2,6\n").columns == {"#": ["#1", "#2"], "y": [5, 6]}


ROWS = "A,1,5\nB,2,6\n" * 3
STRAY = {
    "a log line": f"{ROWS}TIMEOUT\n{ROWS}",
    "a padded remark": f"{ROWS}second batch from here,,\n{ROWS}",
    "short notes": f"{ROWS}{ROWS}\nNotes\nConfidential,,\nDraft,,\n",
    "a note in another column": f"{ROWS}{ROWS},,* before tax\n",
    "a total above a note": f"{ROWS}{ROWS}Mean,1.5,5.5\nConfidential\n",
}


@pytest.mark.parametrize("case", STRAY)
def test_a_stray_line_or_a_note_is_no_group(read, case):
    table = read(f"arm,x,y\n{STRAY[case]}")
    assert table.columns == {"arm": ["A", "B"] * 6, "x": [1, 2] * 6, "y": [5, 6] * 6}
    assert "Skipped" in table.warnings


def test_a_word_alone_among_numbers_is_a_stray_line(read):
    assert read("id,y\n1,5\nPage,\n2,6\n").columns == {"id": [1, 2], "y": [5, 6]}


@pytest.mark.parametrize(
    "body",
    [
        "old,1\nnew,2\nold\nnew,3\nold,4\n",
        "old,1\nold,2\nrare,\nold,3\nold,4\n",
        "Ann,1\nBob\nCy,2\nDee,3\nEd,\n",
        "Ann Lee,1\nMary Jo Ng,\nCy Oh,2\nDee Wu,3\nEd Yu,4\n",
        "row 1,1\nrow 2,\nrow 3,2\nrow 4,3\nrow 5,4\n",
    ],
)
def test_a_row_whose_other_cells_are_missing_is_kept(read, body):
    assert len(read(f"g,y\n{body}").columns["g"]) == 5


@pytest.mark.parametrize("first", ["{}", "sku-{}"])
def test_a_header_that_lacks_a_name_is_refused_since_it_may_be_the_last(refused, first):
    body = "".join(f"{first.format(n)}\t2.5\t0\n" for n in range(1, 5))
    assert "a name is missing" in refused(f"trade\tprice\n{body}", "data.tsv")


def test_a_matrix_from_r_needs_no_quotes(read):
    assert read("s1\ts2\nTP53\t1\t2\nMYC\t3\t5\n", "data.tsv").columns["s2"] == [2, 5]


@pytest.mark.parametrize(
    "cells", [["cost", "cost;pace", "pace", "odd;pace"], ["a;b", "a;b;c", "b;c", "a;c;d"]]
)
def test_one_column_of_lists_is_one_column(read, cells):
    assert read("\n".join(["why", *cells])).columns == {"why": cells}


def test_a_title_above_semicolons_is_no_column_of_lists(read):
    assert read("Sales\nshop;Sales\na;1\nb;2\nSource: us\n").columns["Sales"] == [1, 2]


def test_a_file_as_wide_as_the_limit_allows_is_read(read):
    width = 2600
    lines = [[f"x{n}" for n in range(width)], *([str(n + k) for n in range(width)] for k in (0, 1))]
    assert read("\n".join(map(",".join, lines))).columns["x2599"] == [2599, 2600]


@pytest.mark.parametrize(
    ("name", "cells", "expected"),
    [
        ("app", ["2.1", "2.9", "2.10"], ["2.1", "2.9", "2.10"]),
        ("app_version", ["2.9", "2.10", "3.0"], ["2.9", "2.10", "3.0"]),
        ("price", ["2.10", "2.50", "3.99"], [2.1, 2.5, 3.99]),
        ("dose", ["2.1", "2.10", "2.05"], [2.1, 2.1, 2.05]),
        ("flag", ["1", "1.0", "0"], [1, 1, 0]),
        ("t", ["25:30:00", "1:00:00.5", "NA"], [91_800, 3600.5, None]),
        ("t", ["00:02:35", "00:00:09", "-00:01:00"], [155, 9, -60]),
        ("t", ["0 days 01:00:00", "-1 days +23:00:00", "2 days 0:00:01"], [3600, -3600, 172_801]),
        ("Call duration", ["01:02:35", "00:00:09", ""], [3755, 9, None]),
        ("opens", ["09:30:00", "00:15:00", "17:00:00"], ["09:30:00", "00:15:00", "17:00:00"]),
    ],
)
def test_versions_and_durations_are_told_from_amounts_and_clock_times(read, name, cells, expected):
    table = read(f"n,{name}\n" + "".join(f"a,{cell}\n" for cell in cells))
    assert table.columns[name] == expected
    assert ("in seconds" in table.warnings) == (":" in cells[0] and name != "opens")


def test_times_with_an_offset_are_in_utc(read):
    cells = [
        "2025-05-10 22:30:00 -0400",
        "2025-05-11T08:00+05:30",
        "2025-05-11 04:30:00.000+02",
        "2025-05-11 02:30:00 UTC",
        "2025-05-11T02:30:00Z",
    ]
    table = read("\n".join(["at", *cells, "NA"]))
    assert table.columns["at"] == [*[datetime(2025, 5, 11, 2, 30)] * 5, None]
    assert "UTC" in table.warnings


ACCOUNTS = "id,password,x,y\n" + "".join(f"{n},pw{n},{n},{2 * n}\n" for n in range(1, 6))
LEAKS = {
    "a long row": ACCOUNTS + "9,Lee,hunter2,1,2\n",
    "a footer": ACCOUNTS + "Total,hunter2,15,30\n",
    "a broken line": ACCOUNTS + "hunter2\n7,pw,1,2\n",
    "a password like a label": ACCOUNTS + "6,hunter2 total,1,1\n7,pw,1,2\n",
    "a second header": ACCOUNTS + "id,hunter2,kg,cm\n7,pw,1,2\n",
    "a row above": "Exported by,hunter2\n" + ACCOUNTS,
    "a title": "Password: hunter2\nx,y\n1,2\n3,4\n",
    "a row like a header": ACCOUNTS.replace("\n", "\n,hunter2,kg,cm\n", 1),
    "a column in doubt": "x;password\n1;2.345\n2;1.234\n",
}


@pytest.mark.parametrize("case", LEAKS)
def test_nothing_that_is_said_of_a_file_quotes_a_secret(read, refused, case):
    if case == "a long row":
        said = refused(LEAKS[case])
    else:
        table = read(LEAKS[case])
        said = " ".join([table.warnings, *table.refusals.values(), *table.comments.values()])
    assert said.strip()
    assert "hunter2" not in said
    assert "1.234" not in said
