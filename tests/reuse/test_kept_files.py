"""With a state folder, a converted file serves the next process."""

import pandas as pd
import pytest

from stat_agent_mcp import open_source
from stat_agent_mcp.adapters.files import keeping, preparing
from tests.reuse.tables import WELCH, parts_in, settle


@pytest.fixture
def conversions(monkeypatch):
    done, convert = [], preparing.convert
    monkeypatch.setattr(preparing, "convert", lambda *x: done.append(x) or convert(*x))
    monkeypatch.setattr(keeping, "SMALLEST_BYTES", 0)
    return done


def export(folder, first="1,5", other="note"):
    rows = "".join(f"{'ab'[n % 2]};{n * n % 7},5;z\n" for n in range(20))
    (path := folder / "t.csv").write_text(f"Sales\ng;x;{other}\na;{first};z\n{rows}")
    return settle(path)


def ask(path, **settings):
    source = open_source(path, state_dir=str(path.parent), **settings)
    return source.run_test(**WELCH)


def test_the_next_process_converts_nothing_and_says_the_same(tmp_path, conversions):
    path = export(tmp_path)

    first, second = ask(path), ask(path)

    assert len(conversions) == 1
    assert second.model_dump(mode="json") == first.model_dump(mode="json")
    assert first.warnings


def test_a_changed_file_is_converted_again_and_its_old_copy_goes(tmp_path, conversions):
    before, after = (ask(export(tmp_path, first)).estimate for first in ("1,5", "7,0"))

    assert after - before == pytest.approx(5.5 / 11)
    assert [pd.read_parquet(part).x[0] for part in parts_in(tmp_path)] == [7]


def test_a_copy_that_is_damaged_or_from_other_code_is_not_used(tmp_path, conversions, monkeypatch):
    expected = ask(path := export(tmp_path)).p_value
    parts_in(tmp_path)[0].write_bytes(b"")
    after_damage = ask(path).p_value
    monkeypatch.setattr(keeping, "_rules", lambda: "a later release")

    assert [after_damage, ask(path).p_value] == [expected] * 2
    assert (len(conversions), len(parts_in(tmp_path))) == (3, 1)


@pytest.mark.parametrize(
    ("other", "settings"), [("password", {}), ("note", {"cache": "off"}), ("note", {"cache_mb": 0})]
)
def test_none_is_kept_with_a_secret_or_without_room(other, settings, tmp_path, conversions):
    result = ask(export(tmp_path, other=other), **settings)

    assert (result.rows_included, parts_in(tmp_path)) == (21, [])
