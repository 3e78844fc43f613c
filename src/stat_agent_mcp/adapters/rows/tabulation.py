"""Sums by place and category."""

from __future__ import annotations

from typing import Any

from stat_agent_mcp.adapters.rows import placing, reducers
from stat_agent_mcp.adapters.rows.frame import FrameRows, spellings_of
from stat_agent_mcp.domain import values
from stat_agent_mcp.domain.libraries import np, pd
from stat_agent_mcp.domain.summarising.accounting import Census, RowAccount
from stat_agent_mcp.domain.summarising.axes import RowClass
from stat_agent_mcp.domain.summarising.needs import MAX_CELLS, Need, Summarised
from stat_agent_mcp.domain.summarising.summaries import Array
from stat_agent_mcp.domain.summarising.tabulation import (
    ROUNDING_SLACK,
    Quantity,
    Sums,
    Tabulated,
    Tabulation,
    TabulationOf,
    cell_order,
)


@reducers.register(TabulationOf)
def tabulation(rows: FrameRows, need: TabulationOf) -> Summarised[Tabulation]:
    named = {*need.categories, *(column for x in need.excluded for column, _ in x)}
    labels = {column: rows.labels(column) for column in named}
    spellings = {x: spellings_of(rows.frame[x], labels[x]) for x in need.categories}
    for column, own in spellings.items():  # 1 and true are one label, shown as an engine shows it.
        shown = {label: values.label_of(min(cells, key=repr)) for label, cells in own.items()}
        labels[column] = [None if label is None else shown[label] for label in labels[column]]
    excluded = [
        np.all([np.array([x == label for x in labels[c]], bool) for c, label in segment], axis=0)
        for segment in need.excluded
    ]
    if need.only:
        excluded.append(np.array([x not in need.only[1] for x in rows.labels(need.only[0])], bool))
    table = placing.placed(rows, need, unselected=excluded)
    is_included = (table["s"] == RowClass.INCLUDED).to_numpy()
    cases = table[is_included & (table["c"] * table["w"] > 0)]
    each = [(p, *(labels[x][row] for x in need.categories)) for row, p in enumerate(table["p"])]
    keys = sorted({each[row] for row in cases.index}, key=cell_order)
    if len(keys) > MAX_CELLS:
        raise Need(categories=need.categories).too_many_cells([key[1:] for key in keys])
    positions = {key: at for at, key in enumerate(keys)}
    cases = cases.assign(cell=np.array([positions[each[row]] for row in cases.index], int))
    # A row that counts no case still shows that the data covers its time.
    cell_of_each = np.array([positions.get(key, np.nan) for key in each])[is_included]
    account, times = placing.account(table), table["t"][is_included].groupby(cell_of_each)
    found = (_tabulated(rows, need, x, cases, is_included, account) for x in need.quantities)
    summary = Tabulation(keys, times.min().to_numpy(), times.max().to_numpy(), tuple(found))
    return Summarised(summary, Census(account, spellings=spellings), rows.extraction)


def _tabulated(
    rows: FrameRows,
    need: TabulationOf,
    quantity: Quantity,
    cases: pd.DataFrame,
    is_included: Any,
    account: RowAccount,
) -> Tabulated:
    y, x, lacks = _values(rows, quantity)
    is_valid, cells = ~np.isnan(y * x), range(cases["cell"].nunique())
    account = account.moved(int((is_included & lacks).sum()), "null_rows_excluded")
    account = account.moved(int((is_included & ~lacks & ~is_valid).sum()), "invalid_rows_excluded")
    own = cases.assign(y=y[cases.index], x=x[cases.index]).dropna()
    quantiles = distinct = None
    if quantile := quantity.quantile:
        found = {cell: _quantile(need, quantile, part) for cell, part in own.groupby("cell")}
        quantiles = np.array([found.get(cell, (0, -np.inf, np.inf)) for cell in cells], float)
        quantiles = quantiles.reshape(-1, 3)
    if quantity.counts_distinct and quantity.column:
        labels = pd.Series(rows.labels(quantity.column), dtype=object)[own.index]
        counts = labels.groupby(own["cell"]).agg(lambda x: len(set(x)))
        distinct = np.array(counts.reindex(cells, fill_value=0), float)
    sizes = np.bincount(own["cell"], minlength=len(cells)).astype(float)
    return Tabulated(
        _sums(own, cells, by_unit=bool(need.unit)), account, sizes, quantiles, distinct
    )


def _values(rows: FrameRows, quantity: Quantity) -> tuple[Array, Array, Any]:
    """Each row's y and x, which are NaN unless valid, and whether it lacks either."""
    frame, ones = rows.frame, np.ones(len(rows.frame))
    if quantity.is_amount:
        y, x, *_ = (
            *(np.array([*map(values.number_of, frame[c])], float) for c in quantity.amounts),
            ones,
        )
        return y, x, np.any([placing.is_missing(frame[c]) for c in quantity.amounts], axis=0)
    if quantity.column is None:
        return ones, ones, ones < 0
    labels = rows.labels(quantity.column)
    y = np.array([None if x is None else quantity.success in (None, x) for x in labels], float)
    return y, ones, np.isnan(y)


def _sums(own: pd.DataFrame, cells: range, *, by_unit: bool) -> Sums:
    def by_cell(column: pd.Series, how: str = "sum") -> Array:
        found = column.groupby(own["cell"][column.index]).agg(how)
        return found.reindex(cells, fill_value=0).to_numpy(float)

    weight = own["c"] * own["w"]
    x, y = by_cell(weight * own["x"]), by_cell(weight * own["y"])
    # About a value of the cell's own, or a large mean would cost the residuals their digits.
    origin = by_cell(own["y"].where(own["x"] == 1, 0), "median")
    parts = pd.DataFrame({"x": own["x"], "d": own["y"] - origin[own["cell"]] * own["x"]})
    parts, repeats = parts.mul(own["w"], axis=0), own["c"]
    d = by_cell(repeats * parts["d"])
    if by_unit:
        units = [own["cell"], own["u"]]
        parts = parts.mul(repeats, axis=0).groupby(units).transform("sum")
        repeats = 1.0 * ~own.duplicated(["cell", "u"])
    xx, xd, dd = (by_cell(repeats * parts[a] * parts[b]) for a, b in ("xx", "xd", "dd"))
    ends = by_cell(own["y"], "min"), by_cell(own["y"], "max")
    return Sums.about(origin, d, Sums(by_cell(own["c"]), by_cell(repeats), x, y, xx, xd, dd, *ends))


def _quantile(need: TabulationOf, share: float, cell: pd.DataFrame) -> tuple[float, float, float]:
    weight = cell["c"] * cell["w"]
    of_unit = weight.groupby(cell["u"]).transform("sum") if need.unit else cell["w"]
    up_to, squares = weight.groupby(cell["y"]).sum().cumsum(), (weight * of_unit).sum()
    total = up_to.iloc[-1]

    def reaching(rank: float) -> Any:
        return [*up_to.index, np.inf][np.searchsorted(up_to.to_numpy(), rank)]

    ranks = 1 + np.floor((total - 1) * share), 1 + np.ceil((total - 1) * share)
    below, above = map(reaching, [share * total * ROUNDING_SLACK] * 2 if need.weight else ranks)
    reach = need.reach * np.sqrt(share * (1 - share) * squares) + squares / total / 2
    lower = reaching(share * total - reach) if share * total > reach else -np.inf
    value = need.interpolated(share, total, below, above)
    return float(value), lower, reaching(share * total + reach)
