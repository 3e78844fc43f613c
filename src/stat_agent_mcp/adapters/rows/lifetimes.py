"""Survival curves, and the units that are active at each age."""

from __future__ import annotations

from stat_agent_mcp.adapters.rows import placing, reducers
from stat_agent_mcp.adapters.rows.frame import FrameRows
from stat_agent_mcp.domain import values
from stat_agent_mcp.domain.instants import DAY, instant_of
from stat_agent_mcp.domain.libraries import np, pd
from stat_agent_mcp.domain.summarising.accounting import Census
from stat_agent_mcp.domain.summarising.axes import RowClass
from stat_agent_mcp.domain.summarising.lifetimes import (
    LOG_RANK,
    ActivityOf,
    Curve,
    Curves,
    CurvesOf,
    Durations,
)
from stat_agent_mcp.domain.summarising.needs import Summarised
from stat_agent_mcp.domain.summarising.summaries import Array, Key


@reducers.register(CurvesOf)
def curves(rows: FrameRows, need: CurvesOf) -> Summarised[Curves]:
    table = _lives(rows, need)
    cases = table[(table["s"] == RowClass.INCLUDED) & (table["c"] > 0)].astype({"p": int, "e": int})
    cells: dict[Key, tuple[Array, Array]] = {
        (int(own["p"].iloc[0]), int(own["e"].iloc[0])): (own["x"].to_numpy(), own["c"].to_numpy())
        for _, own in cases.groupby(["p", "e"])
    }
    times = need.grid(cases["x"].max() if cells else 0)
    by_place = {int(own["p"].iloc[0]): _curve(own, times) for _, own in cases.groupby("p")}
    summary = Curves(LOG_RANK.from_rows(cells), times, by_place)
    return Summarised(summary, Census(placing.account(table)), rows.extraction)


def _lives(rows: FrameRows, need: CurvesOf) -> pd.DataFrame:
    """The placed rows, with the time x and whether it ended in the event, e."""
    frame, lives = rows.frame, need.lives
    if isinstance(lives, Durations):
        labels = rows.labels(lives.event_column)
        x = np.array([*map(values.number_of, frame[lives.column])], float)
        null = placing.is_missing(frame[lives.column]), np.array([x is None for x in labels], bool)
        table = placing.placed(rows, need, null=null, invalid=[~(x >= 0)])
        return table.assign(x=x, e=np.array([label in lives.events for label in labels], bool))
    starts, ends = frame[lives.start_column], frame[lives.end_column]
    start, end = (np.array([*map(instant_of, cells)], float) for cells in (starts, ends))
    has_ended = end <= lives.as_of
    x = (np.where(has_ended, end, lives.as_of) - start) / DAY
    table = placing.placed(
        rows,
        need,
        null=[placing.is_missing(starts)],
        unselected=[start > lives.as_of],
        invalid=[~(x >= 0), np.isnan(end) & ~placing.is_missing(ends)],
    )
    return table.assign(x=x, e=has_ended)


def _curve(cases: pd.DataFrame, times: Array) -> Curve:
    leaving = cases["c"].groupby(cases["x"]).sum()
    events = (cases["c"] * cases["e"]).groupby(cases["x"]).sum().to_numpy()
    at_risk = leaving.to_numpy()[::-1].cumsum()[::-1]
    terms = np.where(events < at_risk, events / at_risk / np.maximum(at_risk - events, 1), 0)
    passed = np.searchsorted(leaving.index, times, "right")
    survival, greenwood = (
        np.append(1, np.cumprod(1 - events / at_risk)),
        np.append(0, terms.cumsum()),
    )
    return Curve(float(cases["x"].max()), survival[passed], greenwood[passed])


@reducers.register(ActivityOf)
def activity(rows: FrameRows, need: ActivityOf) -> Summarised[dict[tuple[int, int, int], int]]:
    table = placing.placed(rows, need).assign(g=placing.on_axis(rows, need.grouping)[2])
    own = table[table["s"] == RowClass.INCLUDED]
    firsts = (
        own.sort_values(["t", "g"]).drop_duplicates("u").set_index("u").loc[own["u"].to_numpy()]
    )
    group, cohort = firsts["g"].fillna(-1).to_numpy(), firsts["p"].to_numpy()
    active = pd.DataFrame({"g": group, "p": cohort, "age": own["p"] - cohort, "u": own["u"]})
    counts = active[active["age"].isin(need.ages)].groupby(["g", "p", "age"])["u"].nunique()
    found = {(int(g), int(p), int(age)): int(n) for g, p, age, n in counts.reset_index().to_numpy()}
    return Summarised(found, Census(placing.account(table)), rows.extraction)
