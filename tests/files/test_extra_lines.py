"""Lines around and among a table's rows, and healthy rows that look like them."""

import csv
import io
import zipfile

import openpyxl
import pytest

from stat_agent_mcp import StatError, open_source
from stat_agent_mcp.adapters.files.finding import files_left_out, find_tables

ROWS = "".join(f"{'AB'[n % 2]},{n},{n % 3}\n" for n in range(8))
TABLE = {"arm": ["A", "B"] * 4, "x": list(range(8)), "y": [0, 1, 2, 0, 1, 2, 0, 1]}
HALF = len(ROWS) // 2
NOTES = {
    "pairs": f"{ROWS}\nPrepared by,Ann\nUpdated,2025-01-31\n",
    "a key": f"{ROWS},,\nA,usual care,\nB,new drug,\n",
    "beneath a total": f"{ROWS}\nTotal,28,7\nChecked by,Bo\nSource: us\n",
    "a long sentence": f"{ROWS}Figures are rounded, unaudited, late, and provisional\n",
    "a sentence that fits": f"{ROWS}Figures are rounded, unaudited, and provisional\n",
    "indented": f"{ROWS},figures are not final,\n",
    "a count": f"{ROWS}n = 8\n",
    "a log line": f"{ROWS[:HALF]}lost the link, trying again\n{ROWS[HALF:]}",
    "a comment": f"{ROWS[:HALF]}# reset,ok\n{ROWS[HALF:]}",
    "a padded marker": f"{ROWS[:HALF]}ERROR,,\n{ROWS[HALF:]}",
    "an underline": f"---,---,---\n{ROWS}",
    "one unit": f",kg,\n{ROWS}",
}


@pytest.mark.parametrize("case", NOTES)
def test_a_note_is_no_row(read, case):
    table = read(f"arm,x,y\n{NOTES[case]}")
    assert table.columns == TABLE
    assert "Skipped" in table.warnings


def test_notes_beneath_a_sheet_are_no_rows(read, tmp_path):
    book = openpyxl.Workbook()
    for row in csv.reader(io.StringIO(f"arm,x,y\n{NOTES['pairs']}")):
        book.active.append(row)
    book.save(tmp_path / "data.xlsx")
    assert read().columns == TABLE


@pytest.mark.parametrize(
    ("more", "warning"),
    [
        ("\nC,1,2\n", ""),
        ("\nA,,\n", ""),
        ("\nA,absent,\n", ""),
        ("C,did not attend,\n", ""),
        ("\nday,visits\nMon,4\n", "unlike those above"),
        ("Pilot,,\nA,1,2\n", "hold only 'Pilot'"),
    ],
)
def test_what_may_be_data_is_kept(read, more, warning):
    table = read(f"arm,x,y\n{ROWS}{more}")
    assert len(table.columns["arm"]) == 8 + len(more.strip().splitlines())
    assert warning in table.warnings
    assert "Skipped" not in table.warnings


@pytest.mark.parametrize(
    "body",
    [
        "Chad,1,2\nIsle of Man,,\nMali,3,4\nPeru,5,5\n",
        "Chad,1,2\nMali,3,4\nSouth Sudan,1,1\nUnited Arab Emirates,,\nYemen,,\n",
        "Dose 1,1,2\nDose 1,3,4\nDose 2,,\nDose 1,5,5\nDose 3,,\n",
        "Ann,absent,ill\nBo,1,2\nCy,3,4\nDee,5,5\n",
        "1,Response,Response\n2,Call,Mail\n3,Call,Mail\n",
    ],
)
def test_a_row_without_measurements_is_still_a_row(read, body):
    assert len(read(f"g,x,y\n{body}").columns["g"]) == body.count("\n")


ANSWERS = "".join(f"{n},{'Yes' if n % 2 else 'No'},{'Web' if n % 3 else 'IP'}\n" for n in range(9))
IMPORT_IDS = ",".join(f'"{{""ImportId"":""{x}""}}"' for x in "abc")
HEADS = {
    "one answer type": ("Entry,I cycle,Via\n,Response,", ["Entry", "I cycle", "Via"]),
    "translated": ("Nr,Rad,Weg\n,Antwort,Antwort", ["Nr", "Rad", "Weg"]),
    "a matrix": ("Nr,Rate,\n,Cost,Pace", ["Nr", "Rate - Cost", "Rate - Pace"]),
    "statements": ("Nr,Q1,Q2\nNumber,I cycle to work.,Channel", ["Nr", "Q1", "Q2"]),
    "a name that is a value": ("Nr,Q1,IP\nNumber,Do you cycle?,IP", ["Nr", "Q1", "IP"]),
    "a year": (f"Nr,Q1,Wave 2024\nNumber,In 2024?,Wave\n{IMPORT_IDS}", ["Nr", "Q1", "Wave 2024"]),
    "comments": ("# made by us, for you, today\nNr,Q1,Q2", ["Nr", "Q1", "Q2"]),
}


@pytest.mark.parametrize("case", HEADS)
def test_no_row_of_a_header_is_a_respondent(read, case):
    head, names = HEADS[case]
    table = read(f"{head}\n{ANSWERS}")
    assert list(table.columns) == names
    assert table.columns[names[0]] == list(range(9))


def test_headings_above_the_names_are_skipped_though_a_name_is_also_a_value(read):
    table = read("Who,,Scores,\nid,drug,x,y\n1,drug,2,3\n2,none,4,5\n3,drug,1,1\n")
    assert table.columns["drug"] == ["drug", "none", "drug"]


def test_comments_above_one_column_are_skipped(read):
    assert read("# ---\n# Shop\nusers\n10\n20\n").columns == {"users": [10, 20]}


@pytest.mark.parametrize("cells", [["a;b", "a;c", "b;c"], ["Good; fast", "Bad", "Fine; slow"]])
def test_one_column_with_semicolons_keeps_its_name(read, cells):
    assert read("\n".join(["why", *cells])).columns == {"why": cells}


@pytest.mark.parametrize(
    "content", ["x1\tx2\n1.5\t2\t3\n4.5\t5\t6\n", '"a"\t"b"\n"1"\t"2"\t"3"\n"4"\t"5"\t"6"\n']
)
def test_what_r_would_not_write_has_no_row_names(refused, content):
    assert "a name is missing" in refused(content, "data.tsv")


def test_spaces_from_r_part_the_cells_of_a_csv_file(read):
    assert read('"x" "y"\n"a" 1 2\n"b" 3 4\n').columns["y"] == [2, 4]


def test_version_100_is_not_version_1(read):
    assert read("version,y\n1.1,1\n1.100,2\n").columns["version"] == ["1.1", "1.100"]


def test_a_clock_is_refused_for_a_column_that_became_seconds(tmp_path):
    (tmp_path / "t.csv").write_text("g,t\na,25:30:00\nb,1:00:00\n")
    with pytest.raises(StatError, match="91800"):
        open_source(tmp_path).profile_table(
            where=[{"column": "t", "op": "ne", "value": "25:30:00"}]
        )


def test_a_readme_leaves_the_archive_its_name(tmp_path):
    with zipfile.ZipFile(tmp_path / "trial.zip", "w") as archive:
        archive.writestr("rows.csv", "x\n1\n")
        archive.writestr("README.txt", "About these rows.")
    assert list(find_tables(tmp_path)) == ["trial"]
    assert "README.txt" in files_left_out(tmp_path)[0]
