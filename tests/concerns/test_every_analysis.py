"""Readouts and models share the checks of rows, each with a better call of its own."""

import numpy as np
import pytest

from tests.concerns import tables
from tests.concerns.tables import holding, serious

READOUT = "analyze_experiment", {"grouping_column": "g", "control_value": "a", "metrics": ["y"]}
MODEL = "fit_model", {"model": "ols", "outcome_column": "y", "predictors": ["g"]}


@pytest.mark.parametrize(
    ("tool", "call", "argument"), [(*READOUT, "unit_column"), (*MODEL, "cluster_column")]
)
def test_repeated_units_get_the_tools_own_argument(tool, call, argument):
    data = holding(tables.visits(np.random.default_rng(0)))

    better = serious(data.result(tool, **call))["repeated_units"]

    assert (better["tool"], better["arguments"][argument]) == (tool, "c2")
    assert serious(data.result(tool, **better["arguments"])) == {}


@pytest.mark.parametrize(("tool", "call"), [READOUT, MODEL])
@pytest.mark.parametrize(
    ("table", "code"),
    [
        (tables.attrition, "uneven_missingness"),
        (tables.launch, "serial_dependence"),
        (tables.placeholder, "outliers"),
        (tables.ramp, "uneven_allocation"),
    ],
)
def test_a_fault_is_serious_whichever_tool_meets_it(tool, call, table, code):
    assert code in serious(holding(table(np.random.default_rng(0))).result(tool, **call))


def test_a_treatment_stored_as_a_number_has_groups_that_can_lose_rows():
    columns = tables.attrition(np.random.default_rng(0))

    result = holding(columns | {"g": 1 * (columns["g"] == "b")}).result(MODEL[0], **MODEL[1])

    assert "uneven_missingness" in serious(result)


def test_a_fixed_effect_does_not_take_out_a_states_drift():
    rng = np.random.default_rng(0)
    state, year = np.divmod(np.arange(600), 20)
    y = np.concatenate([tables.drifting(rng, 20, 0.9) for _ in range(30)])
    data = holding({"c1": state, "c2": year, "law": 1 * ((state == 0) & (year >= 10)), "y": y})

    result = data.result(
        MODEL[0], **MODEL[1] | {"predictors": ["law"], "fixed_effects": ["c1", "c2"]}
    )

    better = serious(result)["repeated_units"]["arguments"]
    assert better["cluster_column"] == "c1"
    assert "few_treated_clusters" in serious(data.result("fit_model", **better))


def test_a_total_that_rises_only_with_the_number_of_rows_says_so():
    rng = np.random.default_rng(0)
    user = np.repeat(np.arange(400), np.where(np.arange(400) % 2, 5, 3))
    y = 4 - 0.3 * (user % 2) + rng.normal(0, 0.3, 400)[user] + rng.normal(0, 0.3, len(user))
    data = holding({"c1": user, "g": tables.arms(user % 2), "y": y})

    by_row, by_unit = (data.result(READOUT[0], **READOUT[1], unit_column=x) for x in (None, "c1"))

    assert list(serious(by_row)) == ["repeated_units"]
    assert "otal 'y' per 'c1' rose" in by_unit["summary"]
    assert [concern["code"] for concern in by_unit["concerns"]] == ["uneven_rows_per_unit"]


def test_a_readout_that_is_refused_says_that_its_rows_are_counts():
    data = holding({"g": [*"aabb"], "y": [0, 1, 0, 1], "c1": [410, 90, 385, 121]})

    assert "table of counts" in data.error(READOUT[0], **READOUT[1])["message"]
