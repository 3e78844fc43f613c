"""Sums by place and category from one scan, and one more for each quantile or distinct count."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from stat_agent_mcp.adapters.sql import placing
from stat_agent_mcp.adapters.sql.selected import SelectedRows
from stat_agent_mcp.adapters.sql.session import Record
from stat_agent_mcp.adapters.sql.statements import (
    NULL,
    TRUE,
    Relation,
    aliased,
    all_of,
    any_of,
    bound,
    named,
    nested,
    unless,
    when,
)
from stat_agent_mcp.adapters.sql.summaries import reducers
from stat_agent_mcp.domain import values
from stat_agent_mcp.domain.libraries import np
from stat_agent_mcp.domain.summarising.accounting import (
    Census,
    RowAccount,
    Spellings,
    require_same_rows,
)
from stat_agent_mcp.domain.summarising.axes import RowClass, Scale, account_of
from stat_agent_mcp.domain.summarising.needs import MAX_CELLS, Need, Summarised
from stat_agent_mcp.domain.summarising.summaries import Array
from stat_agent_mcp.domain.summarising.tabulation import (
    ROUNDING_SLACK,
    CellKey,
    Quantity,
    Sums,
    Tabulated,
    Tabulation,
    TabulationOf,
    cell_order,
)

_MOST_RECORDS = 2 * MAX_CELLS
"""Rows that are left out make records too."""


@reducers.register(TabulationOf)
def tabulation(rows: SelectedRows, need: TabulationOf) -> Summarised[Tabulation]:
    cells = _Cells(rows, need)
    scan = _Scan(cells)
    records = scan.run()
    if cells.merge_spellings(records):
        records = (scan := _Scan(cells)).run()
    classes: Counter[int] = Counter()
    for record in records:
        classes[record[0]] += int(record[scan.rows])
    account, start = account_of(classes), 2 + len(need.categories)
    included = [x for x in records if x[0] == RowClass.INCLUDED]
    table = np.array([[0] * start + [x or 0 for x in record[start:]] for record in included], float)
    table = table.reshape(len(included), scan.width)
    by_key = {cells.key(x[1:]): at for at, x in enumerate(included) if x[scan.cases]}
    if len(keys := sorted(by_key, key=cell_order)) > MAX_CELLS:
        raise cells.too_many(keys)
    order, found = [by_key[key] for key in keys], []
    for quantity, read in zip(need.quantities, scan.quantities, strict=True):
        own = read(table, account)
        quantiles = _quantiles(cells, quantity, keys) if quantity.quantile else None
        distinct = _distinct(cells, quantity, keys) if quantity.counts_distinct else None
        found.append(
            Tabulated(own.sums.at(order), own.account, own.rows[order], quantiles, distinct)
        )
    is_scale = isinstance(need.axis, Scale)
    first, last = (table[order, at] * is_scale for at in scan.ends)
    summary = Tabulation(keys, first, last, tuple(found))
    return rows.summarised(summary, Census(account, spellings=cells.spellings))


class _Cells:
    """The SQL for a row's cell. The engine groups by stored value, until two prove one label."""

    def __init__(self, rows: SelectedRows, need: TabulationOf) -> None:
        self.rows, self.need = rows, need
        plan = rows.grouped_by(need.categories, _MOST_RECORDS + 1, ())
        self.limit, self._keys = plan.limit, named("k", plan.keys)
        self.names = ["p", *self._keys]
        self.shown = ["p", *(plan.shown_keys.get(x, str)(k) for k, x in self._keys.items())]
        self.spellings: Spellings = {column: {} for column in need.categories}
        self._labels: list[dict[object, Any]] = [{} for _ in need.categories]

    def placed(self, inputs: Mapping[str, str]) -> Relation:
        is_out = [all_of(self._has(*part) for part in x) for x in self.need.excluded]
        if only := self.need.only:
            is_out.append(unless(self.rows.cell(only[0]).has_label_in(only[1])))
        inputs = {**inputs, "is_out": when(any_of(is_out), "1", "0")}
        faults = placing.Faults(unselected=["is_out = 1"] if is_out else [])
        return placing.placed(self.rows, self.need, {**self._keys, **inputs}, faults)

    def cases(self, inputs: Mapping[str, str]) -> Relation:
        """The included rows that have a y, and stand for something."""
        return self.placed(inputs).where(all_of(["s = 0", "y IS NOT NULL", self.is_case]))

    @property
    def count(self) -> str:
        return "c" if self.need.count else "1"

    @property
    def weight(self) -> str:
        return "w" if self.need.weight else "1"

    @property
    def is_case(self) -> str:
        return all_of(f"{x} > 0" for x in (self.count, self.weight) if x != "1")

    def merge_spellings(self, records: Sequence[Record]) -> bool:
        """Whether the keys had to change, so that each label has one."""
        before = dict(self._keys)
        for at, (name, column) in enumerate(zip(before, self.need.categories, strict=True)):
            stored, cell = {record[2 + at] for record in records}, self.rows.cell(column)
            self.rows.read_whole_labels(column, stored)
            for value in stored:
                if (label := self._label(at, value)) is not None:
                    self.spellings[column].setdefault(label, set()).add(value)
            groups = (sorted(x, key=repr) for x in self.spellings[column].values() if len(x) > 1)
            merges = {cell.has_value_in(others): bound(first) for first, *others in groups}
            if sum(self._label(at, value) is None for value in stored) > 1:
                merges[placing.lacks_label(self.rows, column)] = NULL
            if cases := " ".join(f"WHEN {x} THEN {value}" for x, value in merges.items()):
                self._keys[name] = f"CASE {cases} ELSE {before[name]} END"
        return self._keys != before

    def key(self, record: Record) -> CellKey:
        labels = (self._label(at, record[1 + at]) for at in range(len(self._labels)))
        return float(record[0]), *labels

    def by_key(self, statement: str, keys: Sequence[CellKey]) -> list[Record | None]:
        """The rest of each cell's record, from a statement that starts with `shown`."""
        found = {self.key(x): x[len(self.names) :] for x in self.rows.session.run(statement)}
        require_same_rows(set(), found.keys() - keys)
        return [found.get(key) for key in keys]

    def too_many(self, keys: Sequence[Sequence[Any]]) -> Exception:
        return Need(categories=self.need.categories).too_many_cells([tuple(x[1:]) for x in keys])

    def _has(self, column: str, label: Any) -> str:
        if label is None:
            return placing.lacks_label(self.rows, column)
        return self.rows.cell(column).has_label_in([label])

    def _label(self, at: int, cell: object) -> Any:
        if cell not in (known := self._labels[at]):
            is_word = values.is_missing_word(cell) and self.rows.words_are_missing(
                self.need.categories[at]
            )
            known[cell] = None if is_word or values.is_absent(cell) else self.rows.label_of(cell)
        return known[cell]


def _values(rows: SelectedRows, quantity: Quantity) -> tuple[str, str, str]:
    """A row's y and x, and whether it has the cells for both."""
    if quantity.is_amount:
        cells = [*map(rows.cell, quantity.amounts)]
        y, x, *_ = *(rows.dialect.double(cell.number) for cell in cells), "1"
        return y, x, unless(any_of(cell.is_missing(words_too=True) for cell in cells))
    if quantity.column is None:
        return "1", "1", TRUE
    is_present, y = unless(placing.lacks_label(rows, quantity.column)), "1"
    if quantity.success is not None:
        y = when(rows.cell(quantity.column).has_label_in([quantity.success]), "1", "0")
    return rows.dialect.double(when(is_present, y)), "1", TRUE


def _product(*factors: str) -> str:
    return " * ".join(factor for factor in factors if factor != "1") or "1"


class _Scan:
    """With a unit, rows are first summed by cell and unit. Attributes are positions in a record."""

    def __init__(self, cells: _Cells) -> None:
        self._cells, self._by_unit = cells, bool(cells.need.unit)
        self._inputs: dict[str, str] = {}
        self._of_units: dict[str, str] = {}
        self._aggregates: list[str] = []
        self.rows, self.cases = self._add("sum", "1"), self._add("sum", when(cells.is_case, "1"))
        self.ends = self._add("min", "t"), self._add("max", "t")
        self.quantities = [*map(self._ask, cells.need.quantities)]

    @property
    def width(self) -> int:
        return 1 + len(self._cells.names) + len(self._aggregates)

    def run(self) -> list[Record]:
        cells, keys = self._cells, ", ".join(["s", *self._cells.names])
        rows = cells.placed({name: x for x, name in self._inputs.items()})
        if self._by_unit:
            sums = aliased({name: x for x, name in self._of_units.items()})
            rows = nested(rows.select([keys, *sums], f"GROUP BY {keys}, u"))
        selected = ["s", *cells.shown, *self._aggregates]
        records = list(
            cells.rows.session.run(rows.select(selected, f"GROUP BY {keys} {cells.limit}"))
        )
        if len(records) > _MOST_RECORDS:
            raise cells.too_many([record[1 : 1 + len(cells.names)] for record in records])
        return records

    def _ask(self, quantity: Quantity) -> Callable[[Array, RowAccount], Tabulated]:
        cells, origin = self._cells, self._origin(quantity)
        y, x, is_present = _values(cells.rows, quantity)
        y, x = self._input(y), self._input(x)
        is_valid = all_of(f"{name} IS NOT NULL" for name in (y, x) if name != "1")
        is_case = all_of([is_valid, cells.is_case])

        def of_cases(value: str) -> str:
            is_null_otherwise = x == "1" and cells.is_case == TRUE and y != "1" and y in value
            return value if is_null_otherwise else when(is_case, value)

        d = f"({y} - {bound(origin)})" if origin else y
        valid = self._add("sum", when(is_valid, "1"))
        present = (
            valid
            if is_present == TRUE
            else self._add("sum", self._input(when(is_present, "1", "0")))
        )
        weighted = [of_cases(_product(cells.count, cells.weight, value)) for value in (x, y, d)]
        rows, cases = (self._add("sum", of_cases(each)) for each in ("1", cells.count))
        totals = [self._add("sum", value) for value in weighted]
        if self._by_unit:
            a, _, b = (cells.rows.dialect.double(self._of_unit("sum", value)) for value in weighted)
            units = self._position(f"count({a})")
            products = [self._position(f"sum({i} * {j})") for i, j in ((a, a), (a, b), (b, b))]
        else:
            units, squared = cases, (cells.count, cells.weight, cells.weight)
            pairs = (x, x), (x, d), (d, d)
            products = [self._add("sum", of_cases(_product(*squared, *pair))) for pair in pairs]
        ends = [self._add(end, of_cases(y)) for end in ("min", "max")]

        def read(table: Array, account: RowAccount) -> Tabulated:
            shifted = Sums(*table[:, [cases, units, *totals[:2], *products, *ends]].T)
            with_cells, with_numbers = (int(table[:, at].sum()) for at in (present, valid))
            account = account.moved(account.rows_included - with_cells, "null_rows_excluded")
            account = account.moved(with_cells - with_numbers, "invalid_rows_excluded")
            return Tabulated(
                Sums.about(origin, table[:, totals[2]], shifted), account, table[:, rows]
            )

        return read

    def _origin(self, quantity: Quantity) -> float:
        """A typical value, so that large and close ones keep the digits in which they differ."""
        if len(quantity.amounts) != 1:
            return 0
        [cells] = self._cells.rows.glimpse(quantity.amounts).values()
        numbers = sorted(x for x in map(values.number_of, cells) if x is not None)
        return numbers[len(numbers) // 2] if numbers else 0

    def _input(self, sql: str) -> str:
        # The mark ends the name, so that v1 is not found in v10.
        return sql if sql == "1" else self._inputs.setdefault(sql, f"v{len(self._inputs)}_")

    def _of_unit(self, function: str, value: str) -> str:
        return self._of_units.setdefault(f"{function}({value})", f"a{len(self._of_units)}")

    def _add(self, function: str, value: str) -> int:
        value = self._of_unit(function, value) if self._by_unit else value
        return self._position(
            "count(*)" if (function, value) == ("sum", "1") else f"{function}({value})"
        )

    def _position(self, aggregate: str) -> int:
        if aggregate not in self._aggregates:
            self._aggregates.append(aggregate)
        return 1 + len(self._cells.names) + self._aggregates.index(aggregate)


def _quantiles(cells: _Cells, quantity: Quantity, keys: Sequence[CellKey]) -> Array:
    """Of each value in a cell: its weight t, and the running total up_to of the cell's total n."""
    need, double, names = cells.need, cells.rows.dialect.double, ", ".join(cells.names)
    cases = cells.cases({"y": _values(cells.rows, quantity)[0]})
    weight, of_unit = _product(cells.count, cells.weight), cells.weight
    if need.unit:
        window = f"sum({weight}) OVER (PARTITION BY {names}, u) AS of_unit"
        cases, of_unit = nested(cases.select(["r.*", window])), "of_unit"
    sums = {"t": double(f"sum({weight})"), "v": double(f"sum({_product(weight, of_unit)})")}
    tied = nested(cases.select([names, "y", *aliased(sums)], f"GROUP BY {names}, y"))
    windows = {
        "up_to": f"sum(t) OVER (PARTITION BY {names} ORDER BY y ROWS UNBOUNDED PRECEDING)",
        "n": f"sum(t) OVER (PARTITION BY {names})",
        "squares": f"sum(v) OVER (PARTITION BY {names})",
    }
    share = quantity.quantile or 0
    q, spread = double(bound(share)), double(bound(share * (1 - share)))
    reach = f"({double(bound(need.reach))} * sqrt({spread} * squares) + squares / n / 2)"
    ranks = [f"1 + {rounded}((n - 1) * {q})" for rounded in ("floor", "ceil")]
    ranks = [f"{q} * n * {double(bound(ROUNDING_SLACK))}"] * 2 if need.weight else ranks
    ranks += [when(f"{q} * n > {reach}", f"{q} * n - {reach}"), f"{q} * n + {reach}"]
    reached = (f"min({when(f'up_to >= {rank}', 'y')})" for rank in ranks)
    ranked = nested(tied.select([names, "y", *aliased(windows)]))
    statement = ranked.select([*cells.shown, "max(n)", *reached], f"GROUP BY {names}")
    found = [x or (1, 0, 0, None, None) for x in cells.by_key(statement, keys)]
    total, below, above, lower, upper = np.array(found, float).reshape(-1, 5).T
    ends = np.nan_to_num(lower, nan=-np.inf), np.nan_to_num(upper, nan=np.inf)
    return np.column_stack([need.interpolated(share, total, below, above), *ends])


def _distinct(cells: _Cells, quantity: Quantity, keys: Sequence[CellKey]) -> Array:
    rows, names, column = cells.rows, ", ".join(cells.names), quantity.column or ""
    labels = named("l", rows.cell(column).label)
    cases = cells.cases({"y": _values(rows, quantity)[0], **labels})
    distinct = nested(cases.select([names], f"GROUP BY {names}, {', '.join(labels)}"))
    statement = distinct.select([*cells.shown, "count(*)"], f"GROUP BY {names}")
    return np.array([x[0] if x else 0 for x in cells.by_key(statement, keys)], float)
