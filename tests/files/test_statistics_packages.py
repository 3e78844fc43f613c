"""Dates, durations and weights in Stata, SPSS and SAS files."""

from datetime import date, datetime

import pandas as pd
import pyreadstat
import pytest
from pytest import approx
from scipy import stats

from stat_agent_mcp import open_source

SPSS_2024 = (datetime(2024, 1, 1) - datetime(1582, 10, 14)).total_seconds()
DAYS_TO_2024 = (date(2024, 1, 1) - date(1960, 1, 1)).days
WRITERS = {"sav": "sav", "dta": "dta", "xpt": "xport", "sas7bdat": "sas7bdat"}


def write(folder, ending, columns, **options):
    path = folder / f"t.{ending}"
    getattr(pyreadstat, f"write_{WRITERS[ending]}")(pd.DataFrame(columns), path, **options)
    return path


@pytest.mark.parametrize(
    ("ending", "display", "stored", "expected"),
    [
        ("sav", "TIME8", 30 * 3600, 108_000),
        ("sav", "DTIME11", 3 * 86_400 + 1, 259_201),
        ("sav", "ADATE10", SPSS_2024, date(2024, 1, 1)),
        ("sav", "MOYR8", SPSS_2024, date(2024, 1, 1)),
        ("sav", "DATETIME20", SPSS_2024 + 90, datetime(2024, 1, 1, 0, 1, 30)),
        ("dta", "%tm", 64 * 12 + 2, date(2024, 3, 1)),
        ("dta", "%tmCCYY!mNN", -1, date(1959, 12, 1)),
        ("dta", "%tq", 64 * 4 + 3, date(2024, 10, 1)),
        ("dta", "%th", 64 * 2 + 1, date(2024, 7, 1)),
        ("dta", "%tw", 64 * 52 + 2, date(2024, 1, 15)),
        ("dta", "%ty", 2024, 2024),
        ("dta", "%tdnn/dd/CCYY", DAYS_TO_2024, date(2024, 1, 1)),
        ("dta", "%tc", DAYS_TO_2024 * 86_400_000 + 1500, datetime(2024, 1, 1, 0, 0, 1, 500_000)),
        ("dta", "%tcHH:MM:SS", 90_000_000, 90_000),
        ("xpt", "DATE9.", DAYS_TO_2024, date(2024, 1, 1)),
        ("xpt", "TIME8.", 90_000, 90_000),
        ("sas7bdat", "MONYY7.", DAYS_TO_2024, date(2024, 1, 1)),
        ("sas7bdat", "DATETIME20.", DAYS_TO_2024 * 86_400 + 60, datetime(2024, 1, 1, 0, 1)),
    ],
)
def test_a_display_format_says_what_a_number_is(tmp_path, read, ending, display, stored, expected):
    columns = {"t": [float(stored), None], "g": ["a", "b"]}
    write(tmp_path, ending, columns, variable_format={"t": display})
    assert read().columns == {"t": [expected, None], "g": ["a", "b"]}


def test_an_impossible_date_is_missing_and_spoils_nothing_else(tmp_path, read):
    columns = {"seen": [SPSS_2024, 1e13, -1e300], "y": [1, 2, 3]}
    write(tmp_path, "sav", columns, variable_format={"seen": "DATETIME20"})
    table = read()
    assert table.columns == {"seen": [datetime(2024, 1, 1), None, None], "y": [1, 2, 3]}
    assert "read as missing: 2" in table.warnings


def test_a_transport_file_of_two_data_sets_is_refused(tmp_path, refused):
    content = write(tmp_path, "xpt", {"y": [1.5] * 10}).read_bytes()
    assert "several data sets" in refused(content + content[240:], "t.xpt")


def weighted(folder, columns):
    """The header holds the weight's place among the file's cells of 8 bytes, and it comes last."""
    path = write(folder, "sav", columns)
    content = bytearray(path.read_bytes())
    content[76:80] = content[68:72]  # The number of such cells.
    path.write_bytes(content)
    return open_source(path)


@pytest.mark.parametrize("text", ["x", "x" * 20, "x" * 600], ids=len)
def test_a_declared_case_weight_is_a_serious_concern_whose_better_call_applies_it(tmp_path, text):
    columns = {"note": [text] * 4, "g": [1, 1, 2, 2], "y": [1, 0, 1, 0], "k": [70, 30, 40, 60]}
    source = weighted(tmp_path, columns)
    result = source.run_test("chi_square_test", outcome_column="y", grouping_column="g")
    [concern] = [x for x in result.concerns if x.serious]
    assert "weights its cases by 'k'" in result.warnings[0]
    expected = stats.chi2_contingency([[70, 30], [40, 60]], correction=False).pvalue
    assert source.run_test(**concern.better_call.arguments).p_value == approx(expected)


def test_a_fractional_case_weight_is_offered_as_a_sampling_weight(tmp_path):
    source = weighted(tmp_path, {"y": [1, 2, 4, 8, 9], "k": [0.5, 1, 2, 1, 3]})
    result = source.run_test("one_sample_t_test", outcome_column="y", null_value=0)
    better = source.run_test(**result.concerns[0].better_call.arguments)
    assert better.estimate == approx((0.5 + 2 + 8 + 8 + 27) / 7.5)
