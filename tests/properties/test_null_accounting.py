"""Each cell is drawn together with what it means, so the expected counts need none of our rules."""

from collections import Counter
from itertools import cycle

from hypothesis import example, given
from hypothesis import strategies as st

from stat_agent_mcp.domain.summarising.needs import CountsOf, MomentsOf
from stat_agent_mcp.domain.summarising.terms import Number
from stat_agent_mcp.domain.summarising.totals import TotalsOf
from stat_agent_mcp.domain.summarising.units import UnitMeansOf

NUMBERS = [(1.5, "number"), (-3.0, "number"), (0.0, "number"), (None, "missing")]
FLOATS = [*NUMBERS, (float("nan"), "missing"), (float("inf"), "invalid")]
TEXTS = [
    *((text, "number") for text in ["7", " 2.5 ", "1e3", "-.5", "+4."]),
    *((text, "missing") for text in [None, "", "  ", "NA", "N/A", "#N/A", "null"]),
    *((text, "invalid") for text in ["12abc", "None", "1,5", "0x1F", "1e999", "1_000", "inf"]),
]
GROUPS = [("a", "a"), ("b", "b"), ("c", "other"), ("A", "other"), ("b ", "other")]
GROUPS += [(None, "missing"), (" ", "missing")]


@st.composite
def tables(draw):
    kinds = [draw(st.sampled_from([NUMBERS, FLOATS, TEXTS, FLOATS + TEXTS])) for _ in "xy"]
    return draw(st.lists(st.tuples(*map(st.sampled_from, [GROUPS, *kinds])), max_size=40))


def class_of(group, *numbers):
    if "missing" in (group, *numbers):
        return "null"
    if group == "other":
        return "unselected"
    return "invalid" if "invalid" in numbers else "included"


def columns_of(rows):
    return {name: [row[i][0] for row in rows] for i, name in enumerate("gxy")}


def classes_in(account):
    return Counter(
        null=account.null_rows_excluded,
        unselected=account.unselected_group_rows_excluded,
        invalid=account.invalid_rows_excluded,
        included=account.rows_included,
    )


@given(rows=tables(), width=st.sampled_from([1, 2]), glimpse=st.sampled_from([1, 3, 100]))
def test_each_row_lands_in_the_first_class_that_fits(store, rows, width, glimpse):
    need = MomentsOf(numbers=("x", "y")[:width], by="g", groups=("a", "b"))

    read = store.holding(**columns_of(rows)).limited(hard=glimpse).summarise(need)

    classes = [class_of(*(meaning for _, meaning in row[: 1 + width])) for row in rows]
    assert read.census.account.rows_examined == len(rows)
    assert classes_in(read.census.account) == Counter(classes)
    sizes = Counter(row[0][1] for row, c in zip(rows, classes, strict=True) if c == "included")
    assert {group: moments.n for (group,), moments in read.summary.items()} == sizes


@given(rows=tables(), cap=st.integers(1, 50))
def test_a_capped_read_accounts_for_its_own_rows_only(store, rows, cap):
    need = MomentsOf(numbers=("x",), by="g", groups=("a", "b"))

    read = store.holding(**columns_of(rows)).summarise(need, max_rows=cap)

    expected = Counter(class_of(row[0][1], row[1][1]) for row in rows[:cap])
    assert classes_in(read.census.account) == expected


@given(
    rows=st.lists(st.tuples(st.sampled_from(GROUPS), st.sampled_from(["1", "0", "NA", "", None])))
)
def test_counts_leave_out_rows_with_a_missing_category(store, rows):
    data = store.holding(g=[g for (g, _), _ in rows], y=[y for _, y in rows])

    read = data.summarise(CountsOf(by="g", groups=("a", "b"), categories=("y",)))

    classes = [class_of(g, "number" if y in ("0", "1") else "missing") for (_, g), y in rows]
    assert classes_in(read.census.account) == Counter(classes)
    kept = [(g, int(y)) for ((_, g), y), c in zip(rows, classes, strict=True) if c == "included"]
    assert read.summary == Counter(kept)


VERSIONS = [("2.10", "a"), (" 2.10", "a"), ("1e3", "b"), (None, "missing"), ("NA", "missing")]
VERSIONS += [(text, "other") for text in ["2.1", "2.100", "1000", "1E3", "1e+03"]]
TIMES = [(None, "missing"), ("NA", "missing"), ("2024-03-01", "number")]
TIMES += [(f"2024-02-29 23:30{x}", "number") for x in ["Z", "+02", ":00 -0400", ":00.5+05:30"]]
TIMES += [(f"2024-02-29T23:30{x}", "invalid") for x in ["+2", "+15:00", "-04:60", ":61+02", "+02x"]]
TIMES += [(x, "invalid") for x in ["2100-02-29 10:00+02", "0001-01-01 00:00+02", "2024-03-01+02"]]


@example(rows=list(zip(cycle(VERSIONS[:3]), TIMES, strict=False)), hard=100)
@given(
    rows=st.lists(st.tuples(st.sampled_from(VERSIONS), st.sampled_from(TIMES)), max_size=40),
    hard=st.sampled_from([1, 100]),
)
def test_versions_and_times_with_offsets_are_accounted_for(store, rows, hard):
    data = store.holding(g=[g for (g, _), _ in rows], t=[t for _, (t, _) in rows])
    need = CountsOf(numbers=("t",), times=("t",), by="g", groups=("2.10", "1e3"))

    read = data.limited(hard=hard).summarise(need)

    assert classes_in(read.census.account) == Counter(class_of(g, t) for (_, g), (_, t) in rows)


MULTIPLIERS = [(2.0, "number"), (0.0, "number"), (None, "missing"), (-1.0, "invalid")]
SPELLED = [("3", "number"), (" NA", "missing"), ("many", "invalid"), ("-2", "invalid")]
UNITS = [("u", "number"), ("v", "number"), (None, "missing"), ("", "missing"), ("N/A", "missing")]


@st.composite
def surveys(draw):
    """A group, an amount, a count, a weight and a unit. A half is a weight but no count."""
    counts = draw(st.sampled_from([[*MULTIPLIERS, (0.5, "invalid")], SPELLED]))
    kinds = [GROUPS, FLOATS, counts, [*MULTIPLIERS, (0.5, "number")], UNITS]
    return draw(st.lists(st.tuples(*map(st.sampled_from, kinds)), max_size=40))


@given(rows=surveys(), roles=st.sampled_from(["c", "w", "u", "cu", "cw", "wu", "cwu"]))
def test_counts_weights_and_units_leave_no_row_unaccounted_for(store, rows, roles):
    data = store.holding(**{name: [row[i][0] for row in rows] for i, name in enumerate("gxcwu")})
    count, weight, unit = (role if role in roles else None for role in "cwu")
    shared = {"numbers": ("x",), "by": "g", "groups": ("a", "b"), "count": count}
    if weight:
        need = TotalsOf(**shared, terms=(Number("x"),), weight=weight, unit=unit)
    else:
        need = UnitMeansOf.of(MomentsOf(**shared), unit) if unit else MomentsOf(**shared)

    census = data.summarise(need).census

    meanings = [dict(zip("gxcwu", (meaning for _, meaning in row), strict=True)) for row in rows]
    classes = [class_of(*(row[name] for name in "gx" + roles)) for row in meanings]
    assert classes_in(census.account) == Counter(classes)
    if count and not weight:
        included = (row for row, c in zip(rows, classes, strict=True) if c == "included")
        assert census.counted == sum(float(row[2][0]) for row in included)
