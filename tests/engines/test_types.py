"""Each engine's own column types can be profiled, filtered and grouped by."""

from dataclasses import dataclass

import pytest
from pytest import approx
from scipy import stats

from stat_agent_mcp.domain.summarising.needs import CountsOf, RanksOf
from tests.support.databases import new_database

STORES = ["duckdb", "postgres", "mysql", "spark"]

FIRST, SECOND = [1, 2, 4], [8, 16]
ONE, TWO = (f"a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a1{n}" for n in (1, 2))
LONG = "x" * 3000


@dataclass
class Kind:
    types: tuple
    """In the order of `STORES`; None where an engine has no such type."""
    stored: tuple
    labels: tuple = ()


KINDS = {
    "exact": Kind(
        ("decimal(20,2)",) * 4, ("0.10", "12345678901234567.00"), (0.1, 12345678901234567)
    ),
    "single": Kind(("float", "real", "float", "float"), ("0.1", "123456.7"), (0.1, 123456.7)),
    "ref": Kind(("uuid", "uuid", "uuid", None), (ONE, TWO)),
    "mood": Kind(("enum('sad', 'ok')", "mood", "enum('sad', 'ok')", None), ("sad", "ok")),
    "flag": Kind(("boolean",) * 4, ("0", "1"), (False, True)),
    "raw": Kind(("blob", "bytea", "blob", "binary"), ("ab", "AB"), (b"ab", b"AB")),
    "doc": Kind(("json", "json", "json", None), ('{"a": 1}', '{"a": 2}')),
    "day": Kind(("date",) * 4, ("2024-02-29", "2024-03-01")),
    "clock": Kind(
        ("timestamp", "timestamp", "datetime(6)", "timestamp_ntz"),
        ("2024-03-31 02:30:00", "2024-03-31 02:30:00.000001"),
        ("2024-03-31T02:30:00", "2024-03-31T02:30:00.000001"),
    ),
    "zoned": Kind(
        ("timestamptz", "timestamptz", None, "timestamp"),
        ("2024-01-01 23:30:00-05:00", "2024-01-02 09:00:00+01:00"),
        ("2024-01-02T04:30:00", "2024-01-02T08:00:00"),
    ),
    "caseless": Kind(
        (
            "varchar COLLATE nocase",
            "text COLLATE caseless",
            "varchar(9) CHARACTER SET latin1",
            "string COLLATE UTF8_LCASE",
        ),
        ("é", "É"),
    ),
    "essay": Kind(("text", "text", "text", None), (f"{LONG}a", f"{LONG}b")),
}
POSTGRES_TYPES = (
    "CREATE TYPE mood AS ENUM ('sad', 'ok')",
    "CREATE COLLATION caseless (provider = icu, locale = 'und-u-ks-level2', deterministic = false)",
)


def types_in(engine):
    types = {name: kind.types[STORES.index(engine)] for name, kind in KINDS.items()}
    return {name: declared for name, declared in types.items() if declared}


def labels_of(name):
    return KINDS[name].labels or KINDS[name].stored


@pytest.fixture(scope="module")
def typed(engine, store):
    """Each column holds its first value beside `FIRST`, its second beside `SECOND`, and a NULL."""
    database, types = new_database(engine, store), types_in(engine)
    if engine == "mysql" and not store.is_mariadb:
        types["ref"] = "char(36)"

    def row(y, position):
        cells = ["NULL" if position is None else f"'{KINDS[n].stored[position]}'" for n in types]
        if engine == "spark":
            cells = [
                f"CAST({x} AS {t.split()[0]})" for x, t in zip(cells, types.values(), strict=True)
            ]
        return f"({y}, {', '.join(cells)})"

    rows = [*(row(y, 0) for y in FIRST), *(row(y, 1) for y in SECOND), row(99, None)]
    database.sql(
        *(POSTGRES_TYPES if engine == "postgres" else ()),
        f"CREATE TABLE {{schema}}.t (y int, {', '.join(map(' '.join, types.items()))})",
        f"INSERT INTO {{schema}}.t VALUES {', '.join(rows)}",
    )
    return database.caller(), database.source


@pytest.mark.parametrize("hard", [100, 4, 2], ids=["rows", "few values", "many values"])
def test_every_type_is_profiled(typed, engine, hard):
    columns = {c["name"]: c for c in typed[0].limited(hard=hard).result("profile_table")["columns"]}

    for name in types_in(engine):
        assert (columns[name]["null_count"], columns[name]["unique_count"]) == (1, 2), name
    assert columns["day"]["suggested_role"] == columns["clock"]["suggested_role"] == "datetime"
    for name in {"day", "clock", "zoned"} & set(columns):
        assert tuple(columns[name]["date_range"].values()) == labels_of(name)
    assert columns["single"]["numeric_summary"]["maximum"] == 123456.7
    assert set(columns["raw"]["example_values"]) == {"<2 bytes>"}


def test_every_type_groups_by_its_exact_value(typed, engine):
    names = tuple(types_in(engine))
    first, second = zip(*map(labels_of, names), strict=True)

    assert typed[0].summarise(CountsOf(categories=names)).summary == {first: 3, second: 2}


def test_a_group_is_found_again_by_a_later_statement(typed, engine):
    ranks = typed[0].summarise(RanksOf(numbers=("y",), categories=tuple(types_in(engine)))).summary

    assert sorted(group.rank_sum for group in ranks.groups.values()) == [1 + 2 + 3, 4 + 5]


def test_no_collation_or_length_merges_groups(typed, engine):
    for name in {"caseless", "essay"} & set(types_in(engine)):
        counts = typed[0].summarise(CountsOf(by=name)).summary

        assert counts == {(labels_of(name)[0],): 3, (labels_of(name)[1],): 2}


def conditions(engine, op, position):
    names = [name for name in types_in(engine) if name not in {"raw", "essay"}]
    return [{"column": name, "op": op, "value": str(labels_of(name)[position])} for name in names]


@pytest.mark.parametrize(("op", "position", "ys"), [("eq", 1, SECOND), ("ne", 1, FIRST)])
def test_every_type_is_filtered_by_its_exact_value(typed, engine, op, position, ys):
    everything = conditions(engine, op, position)

    # Spark is slow to answer, so it takes all the conditions at once.
    for where in [everything] if engine == "spark" else [[one] for one in everything]:
        assert sorted(y for (y,) in typed[0].fetch("y", where=where).rows) == ys, where


def test_numbers_and_moments_are_filtered_in_order(typed, engine):
    ordered = {"exact", "single", "day", "clock", "zoned"}
    where = [c for c in conditions(engine, "le", 0) if c["column"] in ordered]

    assert sorted(y for (y,) in typed[0].fetch("y", where=where).rows) == FIRST


def test_integers_average_unrounded_and_the_script_reads_every_type(typed, engine, reproduced):
    data, source = typed
    where = conditions(engine, "eq", 0)

    result = data.test("one_sample_t_test", outcome_column="y", null_value=0, where=where)

    expected = approx(stats.ttest_1samp(FIRST, 0).statistic, rel=1e-12)
    assert result["estimate"] == approx(7 / 3, rel=1e-14)
    assert result["statistic"] == expected
    assert reproduced(result, source)["statistic"] == expected


@pytest.mark.parametrize("name", ["duckdb", "postgres"])
def test_a_time_with_a_zone_is_named_with_any_offset(name, store_named, reproduced):
    database, times = new_database(name, store_named(name)), KINDS["zoned"].stored
    rows = [f"({y}, '{x}')" for x, ys in zip(times, (FIRST, SECOND), strict=True) for y in ys]
    database.sql(
        "CREATE TABLE {schema}.t (y int, zoned timestamptz)",
        f"INSERT INTO {{schema}}.t VALUES {', '.join(rows)}",
    )
    arguments = {"outcome_column": "y", "grouping_column": "zoned", "group_values": list(times)}

    for source in ({}, {"table": None, "query": "SELECT * FROM t"}):
        result = database.caller().test("welch_t_test", **arguments, **source)

        expected = approx(stats.ttest_ind(FIRST, SECOND, equal_var=False).statistic)
        assert result["statistic"] == expected == reproduced(result, database.source)["statistic"]
