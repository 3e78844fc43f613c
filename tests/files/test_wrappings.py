"""Archives, folders of parts, and what is left out of a folder."""

import bz2
import gzip
import io
import json
import lzma
import zipfile
from datetime import date

import pandas as pd
import pyarrow as pa
import pytest
from pytest import approx
from scipy import stats

from stat_agent_mcp import open_source
from stat_agent_mcp.adapters.files import unpacking
from stat_agent_mcp.adapters.files.finding import find_tables
from stat_agent_mcp.domain.errors import StatError

COLUMNS = {"city": ["Genève", "Bern", "Bern"], "y": [1.5, 2, 4]}
FRAME = pd.DataFrame(COLUMNS)
CSV = FRAME.to_csv(index=False).encode()


def saved(method, **options):
    buffer = io.BytesIO()
    getattr(FRAME, method)(buffer, **options)
    return buffer.getvalue()


def zipped(members):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def streamed():
    buffer, table = io.BytesIO(), pa.Table.from_pandas(FRAME)
    with pa.ipc.new_stream(buffer, table.schema) as stream:
        stream.write(table)
    return buffer.getvalue()


RECORDS = FRAME.to_dict("records")
WRAPPED = {
    "t.csv.gz": lambda: gzip.compress(CSV),
    "t.TSV.BZ2": lambda: bz2.compress(CSV.decode().replace(",", "\t").encode("utf-16")),
    "t.jsonl.xz": lambda: lzma.compress(saved("to_json", orient="records", lines=True)),
    "t.parquet.gz": lambda: gzip.compress(saved("to_parquet")),
    "t.zip": lambda: zipped({"../../out/x.csv": CSV, "__MACOSX/._x.csv": "", "about.pdf": ""}),
    "t.xlsx.zip": lambda: zipped({"t.xlsx": saved("to_excel", index=False)}),
    "t.json": lambda: json.dumps(RECORDS, indent=2).encode("utf-8-sig"),
    "t.json.gz": lambda: gzip.compress(saved("to_json", orient="records", lines=True)),
    "t.feather": lambda: saved("to_feather"),
    "t.arrow": lambda: saved("to_feather", compression="zstd"),
    "t.arrows": streamed,
}


@pytest.mark.parametrize("name", WRAPPED)
def test_a_wrapping_gives_the_same_table_under_the_same_name(read, name):
    table = read(WRAPPED[name](), name, "t")
    assert (table.columns, table.warnings) == (COLUMNS, "")


def test_each_file_of_an_archive_is_a_table_and_a_broken_one_spoils_only_itself(read, refused):
    content = zipped({"a.csv": CSV, "in/b.csv": "y\n7\n", "c.xlsx": "no"})
    assert read(content, "export.zip", "export_b").columns == {"y": [7]}
    assert "'c.xlsx' in 'export.zip'" in refused(table="export_c")


def test_a_file_keeps_its_name_when_its_archive_lies_beside_it(tmp_path):
    (tmp_path / "t.csv").write_bytes(CSV)
    (tmp_path / "t.csv.gz").write_bytes(gzip.compress(CSV))
    (tmp_path / "t.json").write_text(json.dumps(RECORDS))
    found = {name: table.path.name for name, table in find_tables(tmp_path).items()}
    assert found == {"t": "t.csv", "t.csv.gz": "t.csv.gz", "t.json": "t.json"}


@pytest.mark.parametrize("name", ["t.csv.gz", "t.zip"])
def test_a_small_file_that_unpacks_to_a_huge_one_is_refused(refused, monkeypatch, name):
    monkeypatch.setattr(unpacking, "ANY_FILE_BYTES", 2_000_000)
    content = b"0\n" * 2_000_000
    packed = zipped({"t.csv": content}) if name == "t.zip" else gzip.compress(content)
    assert "200 times its size" in refused(packed, name)


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("t.csv.gz", gzip.compress(CSV * 50)[:-12], "cut short"),
        ("t.csv.gz", CSV, "not the kind of archive"),
        ("t.zip", CSV, "not the kind of archive"),
        ("t.zip", zipped({"a.pdf": ""}), "only 'a.pdf'"),
        ("t.tar.gz", gzip.compress(CSV), ".tar archive"),
        ("t.rds", CSV, "R data file"),
        ("t.json", b'{"port": 80}', "not a list of objects"),
        ("t.json", b'[{"y": 1}, 2]', "not a list of objects"),
        ("t.json", b'[{"y": 1},\n{"y"', "line 2"),
        ("t.feather", b"FEA1....", "first Feather format"),
        ("t.feather", CSV, "not Feather"),
    ],
    ids=lambda x: x if isinstance(x, str) else "",
)
def test_a_source_that_is_not_read_says_what_it_is(tmp_path, name, content, cause):
    (tmp_path / name).write_bytes(content)
    source = open_source(tmp_path / name)
    with pytest.raises(StatError, match=cause):
        source.profile_table(table=source.list_tables().tables[0].name)


def test_what_a_folder_holds_besides_tables_is_listed_with_the_reason(tmp_path):
    for name in ("t.csv", "fit.rds", "notes.md", "settings.json", ".hidden"):
        (tmp_path / name).write_text("{}")
    (tmp_path / "old").mkdir()
    listing = open_source(tmp_path).list_tables()
    assert [table.name for table in listing.tables] == ["t"]
    assert [text.split("'")[1] for text in listing.warnings] == [
        "fit.rds",
        "old",
        "settings.json",
        "notes.md",
    ]
    assert "R data" in listing.warnings[0]


def test_durations_from_pandas_have_their_unit_stated(tmp_path, read):
    frame = pd.DataFrame({"wait": pd.to_timedelta([1.5, 30], unit="h").as_unit("ms")})
    frame.to_feather(tmp_path / "a.feather")
    frame.to_parquet(tmp_path / "b.parquet")
    first, second = read(table="a"), read(table="b")
    assert first.columns["wait"] == [5400, 108_000]
    assert "in seconds" in first.warnings
    assert second.columns["wait"] == [5_400_000, 108_000_000]
    assert "in milliseconds" in second.warnings


def write_parts(folder, parts):
    for name, columns in parts.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        pd.DataFrame(columns).to_parquet(folder / name)


def test_partitions_give_typed_columns_and_only_from_within_the_table(tmp_path, read):
    write_parts(
        tmp_path / "events",
        {
            "day=2024-01-02/app=2.10/shop=a%2Fb/n=7/x.parquet": {"y": [1, 2]},
            "day=2024-01-03/app=2.1/shop=__HIVE_DEFAULT_PARTITION__/n=10/x.parquet": {"y": [3]},
            "_temporary/x.parquet": {"y": [4]},
        },
    )
    table = read(table="events")
    assert table.columns == {
        "y": [1, 2, 3],
        "day": [date(2024, 1, 2), date(2024, 1, 2), date(2024, 1, 3)],
        "app": ["2.10", "2.10", "2.1"],
        "shop": ["a/b", "a/b", None],
        "n": [7, 7, 10],
    }
    inner = open_source(tmp_path / "events/day=2024-01-02").profile_table()
    assert [column.name for column in inner.columns] == ["y", "app", "shop", "n"]


def test_parts_with_different_columns_are_joined_by_name_with_a_warning(tmp_path, read):
    write_parts(
        tmp_path / "t", {"2024-01.parquet": {"x": [1], "y": [2]}, "2024-02.parquet": {"y": [3]}}
    )
    table = read(table="t")
    assert table.columns == {"x": [1, None], "y": [2, 3]}
    assert "same columns" in table.warnings


def test_different_tables_in_a_folder_are_never_joined(tmp_path):
    write_parts(
        tmp_path, {f"{x}.parquet": {"y": [1]} for x in ("old/users", "old/orders", "q1", "q2")}
    )
    assert set(find_tables(tmp_path)) == {"q1", "q2"}


def test_a_delta_table_is_refused_since_its_files_hold_deleted_rows(tmp_path, refused):
    write_parts(tmp_path / "t", {"part-0.parquet": {"y": [1]}})
    (tmp_path / "t/_delta_log").mkdir()
    assert "Delta Lake" in refused(table="t")


def test_a_dataset_answers_tests_and_queries_and_shows_a_new_part(tmp_path):
    a, b = [float(n % 17) for n in range(9000)], [float(n % 19) for n in range(9000)]
    write_parts(tmp_path / "t", {"g=a/0.parquet": {"y": a}, "g=b/0.parquet": {"y": b[:5000]}})
    source = open_source(tmp_path / "t", toolsets="core,sql")
    source.profile_table()
    write_parts(tmp_path / "t", {"g=b/1.parquet": {"y": b[5000:]}})
    call = {"outcome_column": "y", "grouping_column": "g", "group_values": ["a", "b"]}
    expected = approx(stats.ttest_ind(a, b, equal_var=False).statistic)
    assert source.run_test("welch_t_test", **call).statistic == expected
    assert source.run_test("welch_t_test", query="SELECT * FROM t", **call).statistic == expected
