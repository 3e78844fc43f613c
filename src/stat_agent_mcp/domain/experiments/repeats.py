"""A unit's own outcome, copied onto each of its assignments by a join, and so summed too often."""

import math
from collections.abc import Iterator

from stat_agent_mcp.domain.checks.caveats import Caveat
from stat_agent_mcp.domain.checks.sample import Sample
from stat_agent_mcp.domain.experiments.evidence import Comparable
from stat_agent_mcp.domain.experiments.metrics import MeasuredMetric
from stat_agent_mcp.domain.libraries import pd
from stat_agent_mcp.domain.selection import Glimpse
from stat_agent_mcp.domain.values import label_of, quoted

_FEWEST_REPEATED, _RARE_ERRORS = 10, 3.3


def repeated_values(metric: Comparable, sample: Glimpse, unit: str) -> Iterator[Caveat]:
    """`sample` has all of a unit's rows or none."""
    if not isinstance(metric, MeasuredMetric) or metric.metric.denominator_column:
        return
    groups = [*metric.outcomes.values()]
    name, success = metric.metric.outcomes[0], metric.metric.success_value
    if not any(x.maximum[-1] > 1 for x in groups) or not sample[name]:
        return
    cells = Sample(sample, 0)
    amounts = cells[name].numbers
    if success is not None:
        codes, labels = cells[name].labels
        amounts = pd.Series([*(float(x == label_of(success)) for x in labels), None]).to_numpy()
        amounts = amounts[codes]
    rows = pd.DataFrame({"unit": cells[unit].codes, "amount": amounts}).query("unit >= 0").dropna()
    units = rows.groupby("unit").amount.agg(["size", "min", "max"])
    repeated = units[(units["size"] > 1) & (units["max"] != 0)]
    # A column with one value throughout counts the rows, which may be what was meant.
    is_copied = (units["min"] == units["max"]).all() and units["max"].nunique() > 1
    if not is_copied or len(repeated) < _FEWEST_REPEATED:
        return
    counts = sorted((x.of(-1) for x in groups if x.n > 1), key=lambda x: x.mean)
    ends = counts[:1] + counts[-1:]
    error = math.sqrt(sum(x.variance / x.n for x in ends))
    is_uneven = bool(ends) and ends[1].mean - ends[0].mean > _RARE_ERRORS * error
    yield Caveat(
        f"{quoted(name)} is the same on all of a unit's rows, and those were summed. If it is the "
        "unit's own value, that counts it once for each exposure: keep it on one row for each "
        "unit, or take the metric from an events table.",
        doubt=f"{quoted(name)} is counted once for each exposure, and the arms differ in how "
        "often a unit was exposed"
        if is_uneven
        else None,
        code="uneven_rows_per_unit",
    )
