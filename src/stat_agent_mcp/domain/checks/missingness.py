"""Whether the groups lost different shares of their rows."""

from collections.abc import Iterator

from stat_agent_mcp.domain.checks.caveats import Caveat
from stat_agent_mcp.domain.checks.question import Question
from stat_agent_mcp.domain.checks.sample import Sample
from stat_agent_mcp.domain.libraries import np, special
from stat_agent_mcp.domain.summarising.accounting import Census, Tallies, Tally
from stat_agent_mcp.domain.values import label_order, quoted

_NOTABLE, _SURE = 0.01, 0.001
_NOTABLE_GAP, SERIOUS_GAP = 0.01, 0.02
_FEWEST_CASES, _FEW_VALUES = 10, 5


def uneven_missingness(
    tallies: Tallies, column: str, serious_gap: float = SERIOUS_GAP, units: int | None = None
) -> Iterator[Caveat]:
    """`serious_gap` is the least difference in shares that casts doubt."""
    own = tallies.get(column, {})
    groups = sorted((x for x in own if own[x].examined >= _FEWEST_CASES), key=label_order)
    if len(groups) < 2:
        return
    examined, included = np.array([own[group] for group in groups], dtype=float).T
    lost, overall = 1 - included / examined, 1 - included.sum() / examined.sum()
    if np.ptp(lost) < _NOTABLE_GAP:
        return
    # The likelihood ratio, since a few lost rows in a small group inflate Pearson's statistic.
    deviance = (
        2 * examined @ (special.rel_entr(lost, overall) + special.rel_entr(1 - lost, 1 - overall))
    )
    if units:  # A unit's rows may well go missing together.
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


def of_predictors(census: Census, sample: Sample, question: Question) -> Iterator[Caveat]:
    """Beside other predictors one is often only a control, so it takes a wider gap."""
    predictors = (*question.categories, *question.numbers)
    gap = SERIOUS_GAP * (1 if len(predictors) == 1 else 5)
    tallies = census.tallies | _of_few_numbers(sample, question)
    for column in predictors:
        yield from uneven_missingness(tallies, column, gap)


def _of_few_numbers(sample: Sample, question: Question) -> Tallies:
    """A scan does not group by a number, yet a 0/1 treatment is groups all the same."""
    is_complete = np.all([sample[name].codes >= 0 for name in question.columns], axis=0)
    tallies: Tallies = {}
    for name in question.numbers:
        if sample[name].distinct <= _FEW_VALUES:
            codes, labels = sample[name].labels
            sizes = ((codes == code).sum() for code in range(len(labels)))
            kept = (is_complete[codes == code].sum() for code in range(len(labels)))
            tallies[name] = dict(zip(labels, map(Tally, sizes, kept), strict=True))
    return tallies
