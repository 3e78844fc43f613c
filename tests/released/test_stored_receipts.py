"""Results that commit 67c3290 gave on `trial.csv`. Neither file may ever be regenerated."""

import json
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
import pytest

from stat_agent_mcp.adapters.tools.tool import tool_named
from stat_agent_mcp.domain.fingerprints import summary_fingerprint
from stat_agent_mcp.domain.summarising.summaries import RankedGroup, Ranks
from stat_agent_mcp.domain.verification import compare

STORES = ["memory", "sqlite", "parquet"]
HERE = Path(__file__).parent
LINES = (HERE / "results.jsonl").read_text(encoding="utf-8").splitlines()
STORED = {line["name"]: line["result"] for line in map(json.loads, LINES)}


def trial_columns():
    frame = pd.read_csv(HERE / "trial.csv").convert_dtypes().astype(object)
    return frame.where(frame.notna(), None).to_dict("list")


@pytest.fixture(scope="module")
def trial(store):
    return store.holding("trial", **trial_columns())


def rerun(data, stored):
    limit, receipt = stored["extraction"]["hard_limit"], stored["receipt"]
    request = tool_named(receipt["tool"]).receipt_request(receipt["request"])
    return data.limited(default=limit, hard=limit).result(receipt["tool"], **request)


def is_corrected(stored, difference):
    """What follows from a mixed model's degrees of freedom, which are now Satterthwaite's."""
    figures = "p_value", "confidence_interval", "joint_test.degrees_of_freedom.1"
    return stored.get("model") == "mixed" and any(x in difference for x in figures)


@pytest.mark.parametrize("name", STORED)
def test_a_stored_result_still_verifies(trial, name):
    verification = compare(STORED[name], rerun(trial, STORED[name]))

    assert not verification.data_changed
    assert [x for x in verification.differences if not is_corrected(STORED[name], x)] == []


def test_a_new_field_in_a_summary_leaves_its_fingerprint_alone():
    @dataclass(frozen=True)
    class LaterRanks(Ranks):
        unused: int = 0

    fields = {("a",): RankedGroup(2, 3.0, 0.0)}, 0.0, 2

    assert summary_fingerprint(LaterRanks(*fields)) == summary_fingerprint(Ranks(*fields))
