"""Version 1 of a receipt's hashes, written out field by field.

Stored receipts hold these digests, so what an existing case gives must never change. A new kind of
summary gets a new case, and a new field may count only where no earlier release could have set it.
"""

import hashlib
import json
import math
from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from typing import Any

from stat_agent_mcp.domain.libraries import np
from stat_agent_mcp.domain.regression.regressors import DistinctRows
from stat_agent_mcp.domain.summarising.accounting import RowAccount
from stat_agent_mcp.domain.summarising.cohorts import LogCensus
from stat_agent_mcp.domain.summarising.distributions import Box, FencedRange
from stat_agent_mcp.domain.summarising.measures import Measured, Measurements
from stat_agent_mcp.domain.summarising.order_statistics import Deviations, RankedValues
from stat_agent_mcp.domain.summarising.profiles import ColumnSummary, Distribution
from stat_agent_mcp.domain.summarising.summaries import Moments, Products, RankedGroup, Ranks
from stat_agent_mcp.domain.summarising.survival import Survival
from stat_agent_mcp.domain.summarising.totals import Totals
from stat_agent_mcp.domain.summarising.unit_quantiles import QuantileSpread
from stat_agent_mcp.domain.values import Numeral, label_of

_ACCOUNT = (
    "rows_examined", "null_rows_excluded", "unselected_group_rows_excluded",
    "invalid_rows_excluded", "rows_included",
)  # fmt: skip


def digest(value: object) -> str:
    text = json.dumps(_whole_floats_as_integers(value), sort_keys=True, separators=(",", ":"))
    return hashlib.sha256(text.encode()).hexdigest()[:32]


def summary_fingerprint(summary: object) -> str:
    """The same for the same rows, in any order and on any engine."""
    return digest(_as_json(summary))


def _contents(summary: object) -> object:  # noqa: C901 - a case for each kind
    match summary:
        case RowAccount():
            return {name: getattr(summary, name) for name in _ACCOUNT}
        case Moments():
            return _moments(summary, summary.minimum, summary.maximum)
        case Measurements():
            return [_measure(measured) for measured in summary.measured]
        case Ranks():
            return [summary.groups, summary.ties, summary.distinct]
        case RankedGroup():
            return [summary.n, summary.rank_sum, summary.squared_wins]
        case Products():
            return [summary.n, summary.first, summary.second, summary.cross]
        case Box(order_statistics=ordered):
            return [[ordered.n, ordered.at_rank], summary.whiskers, summary.bulk]
        case FencedRange():
            return [summary.lowest, summary.highest, summary.below, summary.above]
        case RankedValues():
            return [summary.n, summary.tie_sets]
        case Deviations():
            return [summary.median, summary.moments]
        case Survival():
            expected = [f"{math.pi * events:.8e}" for events in summary.expected]
            return [summary.outcomes, summary.shortest_time, summary.medians, expected]
        case Totals():
            figures = np.concatenate([summary.origins, summary.sums, summary.products], axis=None)
            rounded = [f"{math.pi * figure:.7e}" for figure in figures + 0.0]
            return [summary.cases, summary.units, summary.unit_count, rounded]
        case DistinctRows() if summary.weights is not None:
            return [DistinctRows(summary.factors, summary.numbers, summary.counts), summary.weights]
        case QuantileSpread(share=share):
            return [share.units, share.n, share.b, f"{summary.value:.12e}", summary.ends]
        case LogCensus():
            kinds = [[x.events, x.times.numbers, x.times.invalid] for x in summary.kinds]
            return [summary.earliest, summary.latest, kinds]
        case ColumnSummary():
            return [summary.rows, summary.distinct, summary.whole, summary.groups]
        case Distribution(spread=spread):
            top = [[label_of(cell), rows] for cell, rows in summary.top]
            return [summary.present, top, spread.order_statistics.at_rank if spread else None]
        case DistinctRows():
            labels = [[x.levels, x.codes.tolist()] for x in summary.factors.values()]
            return [labels, [x.tolist() for x in (*summary.numbers.values(), summary.counts)]]
    if is_dataclass(summary) and not summary.__module__.startswith("stat_agent_mcp."):
        return [getattr(summary, field.name) for field in fields(summary)]  # A program's own.
    raise TypeError(f"{type(summary).__name__} has no fingerprint")


def _moments(group: Moments, minimum: Any, maximum: Any) -> object:
    """Scaled and rounded, because the last digits of a sum depend on the order of its terms."""
    spread = np.where(maximum > minimum, maximum - minimum, 1)
    means = group.means_above(minimum) / spread
    products = group.comoments / np.outer(spread, spread) / group.n
    # Times pi, so that a mean such as 0.25 does not land exactly between two roundings.
    return [group.n, minimum, maximum, np.round(math.pi * np.append(means, products), 10)]


def _measure(measured: Measured) -> object:
    """An extreme may be a unit's sum, so its last digits go too."""

    def rounded(ends: Any) -> Any:
        return np.array([float(f"{end:.12e}") for end in ends])

    if measured.lacking:
        return [
            _measure(Measured(x, measured.census)) for x in (measured.moments, measured.lacking)
        ]
    groups = (measured.moments or {}).items()
    moments = {key: _moments(x, rounded(x.minimum), rounded(x.maximum)) for key, x in groups}
    return [measured.census.account, moments]


def _as_json(value: Any) -> object:
    value = value.number if isinstance(value, Numeral) else value  # Version 1 has '2.50' as 2.5.
    if isinstance(value, Mapping):
        return sorted(([_as_json(key), _as_json(item)] for key, item in value.items()), key=str)
    if isinstance(value, list | tuple | np.ndarray):
        return [_as_json(item) for item in value]
    if isinstance(value, float):
        # Sums of whole numbers stop being exact, and so repeatable, as they near 2^53.
        return float(value) + 0.0 if abs(value) < 2**50 else f"{value * math.pi:.8e}"
    if isinstance(value, int):
        return int(value)
    if isinstance(value, bytes):
        return value.hex()
    return value if value is None or isinstance(value, str) else _as_json(_contents(value))


def _whole_floats_as_integers(value: object) -> object:
    """JSON tools rewrite 1.0 as 1, which must not change a request's hash."""
    if isinstance(value, Mapping):
        return {key: _whole_floats_as_integers(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_whole_floats_as_integers(item) for item in value]
    return int(value) if isinstance(value, float) and value.is_integer() else value
