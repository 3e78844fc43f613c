"""Whatever JSON a host sends to whichever tool, the reply is valid and never `internal_error`."""

import json
import os
from collections import Counter

import jsonschema
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from stat_agent_mcp.container import build_container
from stat_agent_mcp.domain.procedures.catalogue import CATALOGUE
from stat_agent_mcp.domain.wire.results import MAX_REPLY_CHARACTERS
from tests.support.stores import SqliteStore

COLUMNS = {
    "g": ["a", "b", "c"] * 20,
    "y": [i * i % 17 + i / 8 for i in range(60)],
    "x": [None, *range(59)],
    "won": [int(i * i % 7 < 2) for i in range(60)],
    "day": [f"2024-01-{1 + i % 28:02}" for i in range(60)],
    "flat": [0] * 60,
    "wild": [1e300, -1e-300, "NA", "x", b"\0", float("inf")] * 10,
}
FILTERS = [
    {"column": "y", "op": "ge", "value": 0},
    {"column": "g", "op": "not_in", "values": [True, 1.5]},
]
ROWS = {"table": "t", "where": FILTERS}
SQL = {"sql": "SELECT * FROM t"}
TWO = {"outcome_column": "y", "grouping_column": "g"}
ARMS = {"grouping_column": "g", "control_value": "a"}
EVENTS = {"table": "t", "time_column": "day", "column": "y"}
SOUND_CALLS = {
    "list_tables": [{}],
    "profile_table": [ROWS],
    "run_test": [
        ROWS
        | {"test_id": name}
        | {
            k: {
                "outcome_column": "won" if "success_value" in test.guide.example else "y",
                "grouping_column": "g",
                "group_values": ["a", "b"],
                "second_column": "x",
            }.get(k, v)
            for k, v in test.guide.example.items()
        }
        for name, test in CATALOGUE.items()
    ],
    "analyze_experiment": [
        ROWS | ARMS | {"metrics": ["y"]},
        ROWS | ARMS | {"unit_column": "x", "exposure_time_column": "day", "metrics": [EVENTS]},
    ],
    "plan_experiment": [
        {"metric": "proportion", "baseline": 0.1, "power": 0.8, "minimum_effect": 0.02},
        ROWS | {"metric": "mean", "outcome_column": "y", "power": 0.8, "sample_size_per_group": 50},
    ],
    "fit_model": [
        ROWS | {"model": model, "outcome_column": "won", "predictors": ["y", "g"]}
        for model in ("ols", "logit", "poisson")
    ],
    "plot": [
        ROWS | TWO | {"kind": "box"},
        ROWS | {"kind": "trend", "outcome_column": "y", "second_column": "day"},
    ],
    "get_help": [{"topic": "ols"}],
    **{tool: [SQL] for tool in ("validate_query", "explain_query", "run_query")},
    "get_table_schema": [{"table": "t"}],
    "describe_schema": [{}],
    "introspect_schema": [{}],
    **{tool: [{"question": "How many?"}] for tool in ("refine_question", "ask_database")},
    **{f"{verb}_workspace": [{"workspace": "w"}] for verb in ("open", "close")},
    "workspace_status": [{}],
    "load_data": [{"workspace": "w", "path": "t.csv"}],
    "preview_rows": [ROWS],
    "export_report": [{"workspace": "w", "path": "report.md"}],
    **{tool: [{"job_id": "1"}] for tool in ("job_status", "cancel_job")},
}
SLOW_TOOLS = {"plot", "introspect_schema"}

texts = st.text(st.characters(), max_size=12) | st.sampled_from(
    ["", "\0", "\ud800", "x" * 5000, "[1]", "1e999"]
)
anything = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | texts,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(texts, inner, max_size=2),
    max_leaves=4,
)
words = st.sampled_from([*COLUMNS, "a", "b", "1", "t", "2024-01-05", "SELECT g, y FROM t"])
numbers = st.sampled_from([0, 1, -1, 2, 5, 0.5, 0.999999, 1e-300, 1e300, 2**53])


def fitting(schema):
    """Values of the right type, which get past validation and into the use case."""
    if "enum" in schema:
        return st.sampled_from(schema["enum"])
    if schema["type"] == "array":
        return st.lists(fitting(schema["items"]), max_size=3)
    if schema["type"] == "object":
        fields = {name: fitting(field) for name, field in schema["properties"].items()}
        required = {name: fields.pop(name) for name in schema.get("required", [])}
        return st.fixed_dictionaries(required, optional=fields)
    return {"string": words, "boolean": st.booleans()}.get(schema["type"], numbers)


@pytest.fixture(scope="module")
def toolbox(tmp_path_factory):
    folder = tmp_path_factory.mktemp("fuzz")
    SqliteStore(folder).holding(**COLUMNS)
    (folder / "t.csv").write_text("y\n1\n")
    folders = dict.fromkeys(("data_dir", "output_dir"), str(folder))
    source, notes = str(folder / "data0.sqlite3"), str(tmp_path_factory.mktemp("notes"))
    container = build_container(
        source=source, toolsets="all", introspection=True, notes_dir=notes, max_workers=1, **folders
    )
    container.toolbox().call("open_workspace", {"workspace": "w"})
    yield container.toolbox()
    for workspace in [*container.workspaces().all(), *container.workspaces()._lanes]:
        workspace.close()


def test_every_tool_is_covered(toolbox):
    assert set(toolbox.tools) == set(SOUND_CALLS)


@pytest.mark.parametrize("name", SOUND_CALLS)
def test_the_reply_is_valid_whatever_the_arguments(toolbox, name):
    tool, outcomes = toolbox.tools[name], Counter()
    fields = toolbox.input_schema(tool)["properties"]
    validator = jsonschema.Draft202012Validator(toolbox.output_schema(tool))
    change = st.one_of(
        st.tuples(texts, anything),
        *(
            st.tuples(st.just(key), fitting(field) | anything)
            for key, field in fields.items()
            if key != "background"
        ),
    )
    examples = int(os.environ.get("EXAMPLES", 25)) * (
        1 if name in SLOW_TOOLS else 2 * len(SOUND_CALLS[name])
    )

    @settings(max_examples=examples)
    @given(sound=st.sampled_from(SOUND_CALLS[name]), changes=st.lists(change, max_size=3))
    def check(sound, changes):
        reply = toolbox.call(name, sound | dict(changes))

        outcomes[reply.body.get("code", "success")] += 1
        assert reply.body.get("code") != "internal_error"
        assert len(reply.text) < MAX_REPLY_CHARACTERS
        validator.validate(json.loads(reply.text.encode()))

    check()
    assert set(outcomes) - {"invalid_request"}, "no call got past validation"
