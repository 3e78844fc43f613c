"""Tests of the means of several independent groups."""

import math
from abc import abstractmethod
from collections.abc import Iterator, Sequence
from typing import ClassVar

from stat_agent_mcp.domain.checks.caveats import Caveat, Remark
from stat_agent_mcp.domain.checks.diagnostics import unequal_variances
from stat_agent_mcp.domain.findings import Finding, Interval
from stat_agent_mcp.domain.libraries import np, oneway, special
from stat_agent_mcp.domain.procedures import means, post_hoc, sentences
from stat_agent_mcp.domain.procedures.arguments import OutcomeColumn
from stat_agent_mcp.domain.procedures.base import INDEPENDENT_ROWS, Guide
from stat_agent_mcp.domain.procedures.designs import UNSIGNED, SeveralGroups, no_variation
from stat_agent_mcp.domain.procedures.inference import welch
from stat_agent_mcp.domain.procedures.linearised import Linearised
from stat_agent_mcp.domain.selection import Glimpse
from stat_agent_mcp.domain.summarising.needs import MomentsOf, Summarised
from stat_agent_mcp.domain.summarising.summaries import GroupedMoments, Moments
from stat_agent_mcp.domain.summarising.totals import TotalsOf
from stat_agent_mcp.domain.values import Label, label_of, quoted

_EXAMPLE = {"outcome_column": "spend", "grouping_column": "arm"}
_LARGEST_NONCENTRALITY = 1e8  # Past this, SciPy cannot invert the noncentral F.


class SeveralMeans(SeveralGroups):
    pools_variances: ClassVar[bool]

    outcome_column: OutcomeColumn

    def need(self) -> MomentsOf:
        return MomentsOf(
            numbers=(self.outcome_column,), by=self.grouping_column, groups=self.groups
        )

    def conclude(self, read: Summarised[GroupedMoments]) -> Finding:
        names = self.names_in(read.summary)
        groups = means.varying_groups(read.summary, names, self.outcome_column)
        pairs = self.contrasts(names, groups)
        sizes = np.array([group.n for group in groups], dtype=float)
        leads = np.array([group.mean_minus(groups[0]) for group in groups])
        variances = np.array([group.variance for group in groups])
        test = oneway.anova_generic(
            leads, variances, sizes, use_var="equal" if self.pools_variances else "unequal"
        )
        between = sizes @ (leads - np.average(leads, weights=sizes)) ** 2
        within = (sizes - 1) @ variances
        # Eta squared is biased upward: with many groups it can lie above its own interval. The
        # estimate leaves out the variance that chance alone puts between the groups.
        excess = max(0.0, between - (len(groups) - 1) * within / (sizes.sum() - len(groups)))
        positions, warnings = post_hoc.strongest(pairs)
        method = "tukey" if self.pools_variances else "games_howell"
        return Finding(
            **self.hypotheses(f"mean of {quoted(self.outcome_column)}"),
            statistic=test.statistic,
            degrees_of_freedom=list(test.df),
            p_value=test.pvalue,
            estimate_name="share of variance between the groups",
            estimate=excess / (between + within),
            confidence_interval=self.share_interval(test.statistic, *test.df),
            effect_size_name="eta_squared",
            effect_size=between / (between + within),
            effect_size_direction=UNSIGNED,
            group_summaries=means.mean_summaries(names, groups),
            comparisons=[
                post_hoc.by_studentized_range(pairs[i], len(groups), self.alpha, method)
                for i in positions
            ],
            warnings=warnings,
        )

    @abstractmethod
    def contrasts(self, names: Sequence[Label], groups: list[Moments]) -> list[post_hoc.Contrast]:
        """Every pair's difference in means."""

    def share_interval(self, statistic: float, between: float, within: float) -> Interval | None:
        return None

    def summary(self, finding: Finding) -> str:
        values = [group.mean or 0 for group in finding.group_summaries]
        spread = sentences.extremes(finding, values, "the mean")
        return sentences.of_several(
            finding, self.alpha, quoted(self.outcome_column), self.among, spread
        )

    def diagnose(self, read: Summarised[GroupedMoments], glimpse: Glimpse) -> Iterator[Remark]:
        yield from super().diagnose(read, glimpse)
        binary = "chi_square_test"
        yield from means.outcome_warnings(self, self.need(), read.summary, glimpse, binary=binary)


class OneWayAnova(SeveralMeans):
    test_id = "one_way_anova"
    pools_variances = True
    instead = "welch_anova"
    guide = Guide(
        name="One-way ANOVA",
        question="Do several groups with equal variances have different means?",
        when_not="groups whose spreads may differ; prefer Welch's",
        assumptions=(INDEPENDENT_ROWS, means.NEAR_NORMAL, means.EQUAL_VARIANCES),
        method="The estimate is epsilon squared (eta squared less its bias), with a noncentral-F "
        "interval. Tukey's comparisons.",
        example=_EXAMPLE,
    )

    def contrasts(self, names: Sequence[Label], groups: list[Moments]) -> list[post_hoc.Contrast]:
        df = sum(group.n - 1 for group in groups)
        pooled = sum(group.comoments[0, 0] for group in groups) / df
        return post_hoc.contrasts(
            names,
            groups,
            lambda a, b: (a.mean_minus(b), math.sqrt(pooled * (1 / a.n + 1 / b.n)), df),
        )

    def diagnose(self, read: Summarised[GroupedMoments], glimpse: Glimpse) -> Iterator[Remark]:
        yield from super().diagnose(read, glimpse)
        yield from unequal_variances(list(read.summary.values()), "welch_anova")

    def share_interval(self, statistic: float, between: float, within: float) -> Interval | None:
        def end(below: float) -> float:
            if special.fdtr(between, within, statistic) <= below:
                return 0.0
            noncentrality = float(special.ncfdtrinc(between, within, below, statistic))
            return noncentrality / (noncentrality + between + within + 1)

        if statistic * between > _LARGEST_NONCENTRALITY:
            return None
        lower, upper = end(1 - self.alpha / 2), end(self.alpha / 2)
        if not upper:  # An interval from 0 to 0 would read as proof that the means are equal.
            return None
        return Interval(lower=lower, upper=upper, level=1 - self.alpha, method="noncentral_f")


class WelchAnova(SeveralMeans):
    test_id = "welch_anova"
    pools_variances = False
    guide = Guide(
        name="Welch's ANOVA",
        question="Do several independent groups have different means? The usual choice.",
        when_not="yes/no outcomes or tiny groups",
        assumptions=(INDEPENDENT_ROWS, means.NEAR_NORMAL),
        method="The estimate is epsilon squared (eta squared less its bias). Games-Howell "
        "comparisons carry the intervals.",
        example=_EXAMPLE,
    )

    def contrasts(self, names: Sequence[Label], groups: list[Moments]) -> list[post_hoc.Contrast]:
        for name, group in zip(names, groups, strict=True):
            if group.is_constant:
                subject = f"In group {quoted(name)}, {quoted(self.outcome_column)}"
                raise no_variation(subject, "Leave that group out, or use kruskal_wallis_test.")
        return post_hoc.contrasts(
            names,
            groups,
            lambda a, b: (a.mean_minus(b), *welch((a.variance, a.n), (b.variance, b.n))),
        )

    def totals_need(self) -> TotalsOf:
        return means.totals_like(self.need())

    def conclude_by_design(self, design: Linearised) -> Finding:
        names = self.names_in(design.keys)
        design.require_groups(names)
        groups = [design.mean((label_of(name),)) for name in names]
        test = design.wald([group - groups[0] for group in groups[1:]])
        df = test["degrees_of_freedom"][1]
        pairs = post_hoc.contrasts(
            names, groups, lambda a, b: ((a - b).value, design.error(a - b), df)
        )
        positions, warnings = post_hoc.strongest(pairs)
        return Finding(
            **self.hypotheses(f"mean of {quoted(self.outcome_column)}"),
            **test,
            group_summaries=[design.mean_summary(name, (label_of(name),)) for name in names],
            comparisons=[
                post_hoc.by_studentized_range(pairs[i], len(names), self.alpha, "linearised_tukey")
                for i in positions
            ],
            warnings=warnings,
        )

    def diagnose(self, read: Summarised[GroupedMoments], glimpse: Glimpse) -> Iterator[Remark]:
        yield from super().diagnose(read, glimpse)
        # Each group is weighted by its own variance, and the errors in those add up.
        smallest = min(group.n for group in read.summary.values())
        if smallest < max(5, 2 * math.sqrt(len(read.summary))):
            yield Caveat(
                f"With only {smallest} rows in a group, the p-value is a rough approximation and "
                "may be too small. If the spreads are alike, use one_way_anova.",
                code="small_counts",
            )
