"""The calibration covers the catalogue, and fails on answers that are wrong or missing."""

import math
from dataclasses import replace

import pytest

from benchmarks.calibration import calling, concerns, procedures
from benchmarks.calibration.__main__ import ROWS
from stat_agent_mcp.domain.errors import degenerate_data
from stat_agent_mcp.domain.procedures.catalogue import CATALOGUE

WELCH = replace(ROWS["welch_t_test"], null_runs=10, effect_runs=10)


def faults(row):
    return " ".join(fault for line in row.judged() for fault in line.faults)


def spoil(monkeypatch, **changes):
    sound = calling.figures
    monkeypatch.setattr(calling, "figures", lambda *given: sound(*given).model_copy(update=changes))


def test_every_test_has_a_design():
    assert {design.arguments["test_id"] for design in procedures.DESIGNS} == set(CATALOGUE)


def test_a_sound_test_passes():
    assert not faults(WELCH)


@pytest.mark.parametrize(
    ("changes", "fault"),
    [
        ({"p_value": 0.0}, "false positives 100.0%"),
        ({"p_value": 0.9}, "power 0.0%"),
        ({"p_value": math.nan}, "20 run(s) gave no answer"),
        ({"estimate": math.nan}, "20 run(s) gave no answer"),
        ({"confidence_interval": None}, "coverage 0.0%"),
    ],
)
def test_a_wrong_or_missing_figure_fails(monkeypatch, changes, fault):
    spoil(monkeypatch, **changes)
    assert fault in faults(WELCH)


def test_a_test_that_never_errs_fails(monkeypatch):
    finding = calling.figures({"g": [0, 0, 1, 1], "y": [0, 99, 0, 99]}, WELCH.arguments)
    monkeypatch.setattr(calling, "figures", lambda *_: finding)
    found = faults(replace(WELCH, null_runs=200, effect_runs=200))
    assert "false positives 0.0%" in found
    assert "coverage 100.0%" in found


def test_a_refusal_is_no_clean_bill_of_health(monkeypatch):
    def refuse(*_):
        raise degenerate_data("No.")

    monkeypatch.setattr(calling, "analysed", refuse)
    assert "run(s) failed" in faults(ROWS["healthy/factorial"])


def test_missed_and_false_concerns_fail(monkeypatch):
    monkeypatch.setitem(concerns.RUNS, concerns.WHOLE, 2)
    sound, trending = ROWS["healthy/steady_days"], ROWS["serial_dependence/trend"]
    assert not faults(sound) + faults(trending)
    assert "false concerns" in faults(replace(sound, draw=trending.draw))
    assert "missed concerns" in faults(replace(trending, draw=sound.draw))
