"""On each engine, every statement of a receipt is a step that ends."""

from stat_agent_mcp.adapters.telemetry.steps import sending_to
from tests.support.trial import healthy_trial

STORES = ["sqlite", "parquet", "postgres", "mysql"]


def test_the_steps_are_the_statements_of_the_receipt_and_of_the_checks(store):
    trial, steps = store.holding(**healthy_trial()), []

    with sending_to(steps.append):
        result = trial.test("one_sample_t_test", outcome_column="spend", null_value=50)

    *figures, sample = (step.texts["sql"] for step in steps)
    assert set(figures) == set(result["receipt"]["sql"]) != set()
    assert "user_id" in sample
    assert {step.attributes["db.system.name"] for step in steps} == {result["receipt"]["engine"]}
    assert all(step.started_ns <= step.ended_ns and not step.error_type for step in steps)


def test_a_callers_query_is_a_step_as_it_was_written(store):
    sql, steps = "SELECT '100%' AS share", []

    with sending_to(steps.append):
        reply = store.holding(x=[1]).reply("run_query", sql=sql)

    assert reply["status"] == "success", reply
    assert [x.texts["sql"] for x in steps if x.name.startswith("query")] == [sql]
