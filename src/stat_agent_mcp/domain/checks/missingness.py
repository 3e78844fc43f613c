"""Whether the groups lost different shares of their rows."""

from collections.abc import Iterator

from stat_agent_mcp.domain.checks.caveats import Caveat
from stat_agent_mcp.domain.libraries import np, special
from stat_agent_mcp.domain.summarising.accounting import Census
from stat_agent_mcp.domain.values import label_order, quoted

_NOTABLE, _SURE = 0.01, 0.001
_NOTABLE_GAP, SERIOUS_GAP = 0.01, 0.02
_FEWEST_CASES = 10


def uneven_missingness(
    census: Census, column: str, serious_gap: float = SERIOUS_GAP, units: int | None = None
) -> Iterator[Caveat]:
    """Over every row. `serious_gap` is the least difference in shares that casts doubt."""
    tallies = census.tallies.get(column, {})
    groups = sorted((x for x in tallies if tallies[x].examined >= _FEWEST_CASES), key=label_order)
    if len(groups) < 2:
        return
    examined, included = np.array([tallies[group] for group in groups], dtype=float).T
    lost, overall = 1 - included / examined, 1 - included.sum() / examined.sum()
    if np.ptp(lost) < _NOTABLE_GAP:
        return
    # The likelihood ratio, since a few lost rows in a small group inflate Pearson's statistic.
    deviance = (
        2 * examined @ (special.rel_entr(lost, overall) + special.rel_entr(1 - lost, 1 - overall))
    )
    if units := units or census.units:  # A unit's rows may well go missing together.
        deviance *= min(1, units / max(1, included.sum()))
    if (chance := special.chdtrc(len(groups) - 1, deviance)) >= _NOTABLE:
        return
    most, least = quoted(groups[lost.argmax()]), quoted(groups[lost.argmin()])
    shares = f"{lost.max():.1%} of {most} but {lost.min():.1%} of {least}"
    is_serious = chance < _SURE and np.ptp(lost) >= serious_gap
    yield Caveat(
        f"Missing or invalid values left out {shares} in {quoted(column)}. If those rows differ "
        "from the rest, that alone can make or hide a difference. Find out why they are missing.",
        f"{shares} had to be left out" if is_serious else None,
        "uneven_missingness",
    )
