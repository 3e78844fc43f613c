"""A cell means the same in every repository."""

import pytest
from pytest import approx
from scipy import stats

from tests.support.samples import TWO_GROUPS, A, B, stacked

CLEAN_T = stats.ttest_ind(A, B, equal_var=False).statistic


def named(first, second, *others):
    """The clean data with the groups stored as given, and a row for each other value."""
    return {
        "g": [first] * len(A) + [second] * len(B) + list(others),
        "y": A + B + [99.0] * len(others),
    }


def welch(data, **arguments):
    return data.test("welch_t_test", **TWO_GROUPS | arguments)


def test_names_may_hold_any_character(store):
    clean, outcome = stacked(a=A, b=B), 'net "€" 5% `x`.y?'
    data = store.holding("Où est-il; 2024", **{"the group": clean["g"], outcome: clean["y"]})

    result = welch(data, outcome_column=outcome, grouping_column="THE GROUP")

    assert result["statistic"] == approx(CLEAN_T)


def test_numbers_stored_as_text_count_with_a_warning(store):
    clean = stacked(a=A, b=B)

    result = welch(store.holding(g=clean["g"], y=[f" {y}\t" for y in clean["y"]]))

    assert result["statistic"] == approx(CLEAN_T)
    assert "11 value(s) of 'y' are stored as text" in result["warnings"][0]


def test_an_invalid_value_is_refused_by_name_or_excluded_on_request(store):
    clean = stacked(a=A, b=B)
    data = store.holding(g=[*clean["g"], "a"], y=[*clean["y"], "12 kg"])

    refusal = data.refusal("welch_t_test", **TWO_GROUPS)
    result = welch(data, on_invalid="exclude")

    assert refusal["code"] == "invalid_outcome_value"
    assert "'12 kg'" in refusal["message"]
    assert (result["statistic"], result["invalid_rows_excluded"]) == (approx(CLEAN_T), 1)


@pytest.mark.parametrize(
    ("stored", "asked"),
    [
        ((0, 1), ["0", "1.0"]),
        ((0.5, 2.0), ["0.5", 2]),
        (("0", "1.0"), [0, 1]),
        ((False, True), [0, "TRUE"]),
        (("FALSE", "True"), [False, True]),
        (("007", "7"), ["007", 7]),
        ((2**53, 2**53 + 1), [str(2**53), str(2**53 + 1)]),
        (("it's", "a\\b%"), ["it's", "a\\b%"]),
        (("NA", "None"), ["NA", "None"]),
    ],
)
def test_a_group_is_found_however_its_value_is_spelled(store, stored, asked):
    data = store.holding(**named(*stored))

    assert welch(data, group_values=asked)["statistic"] == approx(CLEAN_T)


def test_groups_that_differ_in_case_or_spacing_stay_apart_with_a_warning(store):
    result = welch(store.holding(**named("a", "b", "A", "b ")))

    assert (result["statistic"], result["unselected_group_rows_excluded"]) == (approx(CLEAN_T), 2)
    assert sum("case or spacing" in warning for warning in result["warnings"]) == 2


def test_two_spellings_of_a_number_are_one_group_with_a_warning(store):
    result = welch(store.holding(**named("1", "2", "1.0")), group_values=[1, 2])

    assert result["group_summaries"][0]["sample_size"] == len(A) + 1
    assert any("'1', '1.0'" in warning for warning in result["warnings"])


@pytest.mark.parametrize(
    ("groups", "null", "unselected"), [(("1", "2"), 1, 0), (("EU", "US"), 0, 1)]
)
def test_na_is_missing_among_numbers_but_a_value_among_words(store, groups, null, unselected):
    result = welch(store.holding(**named(*groups, "NA")), group_values=list(groups))

    assert (result["null_rows_excluded"], result["unselected_group_rows_excluded"]) == (
        null,
        unselected,
    )


def test_two_groups_can_be_picked_from_a_column_of_very_many(store):
    others = [f"user {i}" for i in range(20_100)]

    result = welch(store.holding(**named("a", "b", None, *others)))

    assert result["statistic"] == approx(CLEAN_T)
    assert (result["null_rows_excluded"], result["unselected_group_rows_excluded"]) == (1, 20_100)


@pytest.mark.parametrize(
    ("columns", "arguments", "code", "named_fix"),
    [
        (stacked(a=[0.1] * 7, b=[0.1] * 30), {}, "degenerate_data", "does not vary"),
        (stacked(a=[1e200, -1e200], b=B), {}, "degenerate_data", "Rescale"),
        (stacked(a=A, b=[1.0]), {}, "insufficient_observations", "'b' has 1"),
        (stacked(a=A, c=B), {}, "invalid_group_values", "'a', 'c'"),
        ({"g": ["a", "b"], "y": ["x", "z"]}, {}, "incompatible_column_type", "no numbers"),
        (stacked(a=A, b=B), {"outcome_column": "yy"}, "missing_column", "'y'"),
        (stacked(a=A, b=B), {"outcome_column": "G"}, "invalid_request", "both 'g'"),
        (stacked(a=A, b=B), {"table": "t; DROP TABLE t"}, "unsafe_identifier", "plain name"),
    ],
)
def test_a_refusal_names_its_cause(store, columns, arguments, code, named_fix):
    refusal = store.holding(**columns).refusal("welch_t_test", **TWO_GROUPS | arguments)

    assert refusal["code"] == code
    assert named_fix in refusal["message"]
    assert "DROP" not in refusal["message"]


def test_a_secret_column_is_no_group_outcome_or_filter(store):
    data = store.holding(g=["a", "b"], y=[1.0, 2.0], apiKey=["s3cr3t", "other"])
    guess = [{"column": "apiKey", "op": "ge", "value": "s"}]

    for arguments in (
        {"grouping_column": "apiKey"},
        {"outcome_column": "apiKey"},
        {"where": guess},
    ):
        message = data.refusal("welch_t_test", **TWO_GROUPS | arguments)["message"]
        assert "secret" in message
        assert "s3cr3t" not in message
