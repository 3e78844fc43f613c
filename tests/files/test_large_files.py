"""A large, clean file is copied in one pass, which must never change what is read."""

import pytest

from stat_agent_mcp.adapters.files import single_pass

HEADER = "id,day,city,amount\n"
BODY = "".join(f"{n},2024-01-{n:02},Bern,{n}.5\n" for n in range(1, 21))
LATE_ROWS = [
    "021,2024-01-21,Bern,1",
    "21,2024-02-30,Bern,1",
    "21,2024-01-21 10:30,Bern,1",
    "21,2024-01-21,Bern ,1",
    '21,2024-01-21,Bern,"1,250.5"',
    "21,2024-01-21,Bern,inf",
    "21,2024-01-21,Total,220",
    "21,2024-01-21,Bern,20.50",
    "TIMEOUT,,,",
    "21,2024-01-21 10:30 +0200,Bern,1",
    ",,,220",
    ",,,",
    HEADER.strip(),
]


@pytest.fixture
def as_large(monkeypatch):
    def as_large():
        monkeypatch.setattr(single_pass, "SMALLEST_BYTES", 0)
        monkeypatch.setattr(single_pass, "SAMPLE_CELLS", 40)

    return as_large


@pytest.mark.parametrize("row", LATE_ROWS)
def test_an_odd_row_beyond_the_sample_is_read_as_in_a_small_file(read, as_large, row):
    small = read(f"{HEADER}{BODY}{row}\n", "small.csv", "small")
    as_large()
    assert read(f"{HEADER}{BODY}{row}\n", "large.csv", "large") == small


def test_a_clean_file_is_never_staged(read, as_large, monkeypatch):
    as_large()
    monkeypatch.delattr(single_pass.staging, "stage_file")
    table = read(f"{HEADER}{BODY}21,NA,NA,NA\n22,,Genève,2e-05\n")
    assert list(table.types.values()) == ["BIGINT", "DATE", "VARCHAR", "DOUBLE"]
    assert (table.columns["amount"][-3:], table.warnings) == ([20.5, None, 2e-05], "")
