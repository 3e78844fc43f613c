"""Every test that the product offers. Schemas, flags, help and docs derive from this list."""

from stat_agent_mcp.domain.errors import Code, StatError
from stat_agent_mcp.domain.names import suggest
from stat_agent_mcp.domain.procedures import (
    anova,
    chi_square,
    correlations,
    exact_counts,
    group_ranks,
    kolmogorov_smirnov,
    mantel_haenszel,
    one_mean,
    proportions,
    quantiles,
    shape,
    signed_ranks,
    survival,
    two_means,
)
from stat_agent_mcp.domain.procedures.base import Procedure
from stat_agent_mcp.domain.values import quoted

_PROCEDURES: list[type[Procedure]] = [
    two_means.WelchTTest,
    two_means.StudentTTest,
    one_mean.OneSampleTTest,
    one_mean.PairedTTest,
    two_means.EquivalenceTest,
    anova.WelchAnova,
    anova.OneWayAnova,
    correlations.PearsonCorrelation,
    correlations.SpearmanCorrelation,
    proportions.TwoProportionZTest,
    exact_counts.BinomialTest,
    exact_counts.FisherExactTest,
    exact_counts.McNemarTest,
    mantel_haenszel.MantelHaenszelTest,
    chi_square.ChiSquareTest,
    chi_square.GoodnessOfFitTest,
    group_ranks.MannWhitneyUTest,
    signed_ranks.WilcoxonSignedRankTest,
    group_ranks.KruskalWallisTest,
    quantiles.QuantileTest,
    kolmogorov_smirnov.KolmogorovSmirnovTest,
    shape.LeveneTest,
    shape.ShapiroWilkTest,
    survival.LogRankTest,
]
CATALOGUE = {procedure.test_id: procedure for procedure in _PROCEDURES}


def procedure_named(test_id: str) -> type[Procedure]:
    if test_id not in CATALOGUE:
        raise StatError(
            Code.UNSUPPORTED_TEST,
            f"There is no test {quoted(test_id)}. {suggest(test_id, CATALOGUE)}",
        )
    return CATALOGUE[test_id]
