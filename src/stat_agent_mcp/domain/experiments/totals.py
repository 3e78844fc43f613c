"""A table of totals, in which a row has so many successes out of so many units."""

from collections.abc import Iterator
from dataclasses import replace

from stat_agent_mcp.domain.checks.caveats import Caveat
from stat_agent_mcp.domain.errors import Code, StatError
from stat_agent_mcp.domain.experiments.metric_arguments import Metric
from stat_agent_mcp.domain.experiments.metrics import RARE_CHANCE
from stat_agent_mcp.domain.libraries import np, special
from stat_agent_mcp.domain.summarising.measures import Measured
from stat_agent_mcp.domain.summarising.summaries import Moments, out_of_range
from stat_agent_mcp.domain.values import quoted

_MOST_TRIES_OF_A_UNIT, _MATERIAL_DISPERSION = 100, 1.3


def as_units(metric: Metric, totals: Measured) -> Measured:
    """The moments that a 0 or 1 for each unit would have. The census stays that of the rows."""
    if totals.moments is None:
        raise out_of_range()
    units = {}
    for key, group in totals.moments.items():
        sums = group.n * group.means
        if group.minimum.min() < 0 or not np.allclose(sums, sums.round(), rtol=1e-12, atol=1e-6):
            raise StatError(
                Code.INVALID_OUTCOME_VALUE,
                f"In each row, {quoted(metric.column)} must be a whole number from 0 up to "
                f"{quoted(metric.trials_column)}, and in arm {quoted(key[0])} it is not. Give the "
                "number of units that succeeded, not a rate or an amount.",
            )
        if (counts := sums.round()[[0, 2]]).any():
            units[key] = Moments.from_rows(np.array([[1.0], [0.0]])[counts > 0], counts[counts > 0])
    return replace(totals, moments=units)


def overdispersion(metric: Metric, totals: Measured) -> Iterator[Caveat]:
    """Rows of a few trials that vary more than chance allows are each one unit's tries.

    Large rows, such as days, may vary for reasons that the arms share.
    """
    statistic, df = 0.0, 0
    for group in (totals.moments or {}).values():
        successes, trials, failures = group.means
        if successes and failures and trials < _MOST_TRIES_OF_A_UNIT:
            rate = successes / trials
            residual = np.array([1, -rate, 0])
            statistic += residual @ group.comoments @ residual / (trials * rate * (1 - rate))
            df += group.n - 1
    if df and statistic > _MATERIAL_DISPERSION * df and special.chdtrc(df, statistic) < RARE_CHANCE:
        yield Caveat(
            f"The rows' rates vary {statistic / df:.1f} times as much as independent trials "
            "would. If a row is one user's tries, the interval is too narrow: give "
            f"{quoted(metric.trials_column)} as denominator_column instead.",
            doubt=f"the trials in {quoted(metric.trials_column)} are not independent",
            code="repeated_units",
        )
