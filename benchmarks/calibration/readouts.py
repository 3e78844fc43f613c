"""Designs for `analyze_experiment`: each kind of metric, and whole readouts with no effect."""

import numpy as np
import pandas as pd

from benchmarks.calibration import references
from benchmarks.calibration.accuracy import Answer, Claim, Design, estimated

CONTROL, PLACEBO, TREATED = range(3)
USERS = 450
READOUT = {
    "grouping_column": "arm",
    "control_value": CONTROL,
    "metrics": [
        {"name": "mean", "column": "spend"},
        {"name": "CUPED", "column": "score", "covariate_column": "before"},
        {"name": "CUPED with gaps", "column": "hours", "covariate_column": "earlier"},
        {"name": "ratio", "column": "clicks", "denominator_column": "pages"},
        {"name": "proportion", "column": "bought", "success_value": 1},
    ],
}
BY_USER = READOUT | {"unit_column": "user"}


def experiment(most_rows):
    """A user's rows share that user's habit. New users have no `earlier`, and react otherwise."""

    def draw(rng, effect):
        user = np.repeat(np.arange(USERS), rng.integers(1, most_rows + 1, USERS))
        arm, habit = rng.integers(0, 3, USERS)[user], rng.gamma(4, 0.25, USERS)[user]
        is_new, taste = (rng.random(USERS) < 0.2)[user], rng.beta(2, 4, USERS)[user]
        lift, pages = effect * (arm == TREATED), 1 + rng.poisson(3 * habit)
        return {
            "user": user,
            "arm": arm,
            "spend": habit * rng.gamma(4, 5, len(user)) * (1 + lift),
            "before": habit,
            "score": rng.normal(habit + lift, 0.8),
            "earlier": np.where(is_new, np.nan, habit),
            "hours": rng.normal(habit + lift * np.where(is_new, -3, 2), 0.8),
            "pages": pages,
            "clicks": rng.binomial(pages, taste * (1 - lift / 2) + lift / 2),
            "bought": rng.binomial(1, taste * (1 - lift) + lift),
        }

    return draw


def by_regression(outcome, covariate=None, denominator=None):
    """On the users' totals. A ratio of totals is a mean of ratios, weighted by the denominator."""

    def reference(table):
        rows = table["arm"] != PLACEBO
        user = pd.factorize(table["user"][rows])[0]

        def total(name):
            return np.bincount(user, table[name][rows])

        columns, sizes = [total("arm") > 0], np.bincount(user)
        if covariate:
            known = total(covariate) / sizes
            columns.append(np.where(np.isnan(known), np.nanmean(known), known))
        weights = total(denominator) if denominator else 1
        return references.slope(total(outcome) / weights, *columns, weights=weights)

    return reference


def relative(found):
    return Answer(found.p_value, (found.relative_lift,), (found.relative_confidence_interval,))


def claim(metric, reference, truth, name=None, answer=estimated):
    def reader(arm):
        def read(result):
            (found,) = (x for x in result.comparisons if (x.metric, x.treatment) == (metric, arm))
            return answer(found)

        return read

    return Claim(
        name=name or metric,
        read=reader(TREATED),
        placebo=reader(PLACEBO),
        reference=reference,
        truths=(truth,),
    )


def metrics(name, description, most_rows, arguments, lift=0.2):
    rows = (1 + most_rows) / 2
    claims = [
        claim("mean", by_regression("spend"), rows * 20 * lift),
        claim("mean", by_regression("spend"), lift, "relative lift", relative),
        claim("CUPED", by_regression("score", "before"), rows * lift),
        claim("CUPED with gaps", by_regression("hours", "earlier"), rows * lift),
        claim("ratio", by_regression("clicks", denominator="pages"), lift / 3),
        claim("proportion", by_regression("bought"), rows * lift * 2 / 3),
    ]
    return Design(name, description, experiment(most_rows), lift, arguments, claims, 0, 400)


def any_finding(result):
    if result.not_tested:
        raise ValueError(result.not_tested[0].reason)
    return Answer(np.min([x.adjusted_p_value for x in result.comparisons]))


def a_a(name, description, most_rows, arguments):
    """Holm's correction spends less than its 5% on comparisons that share a control."""
    claims = [Claim(read=any_finding, least=0.6)]
    return Design(name, description, experiment(most_rows), 0, arguments, claims, 400, 0)


def unflagged_finding(result):
    is_flagged = any(x.serious and x.code == "repeated_units" for x in result.concerns)
    return Answer(1) if is_flagged else any_finding(result)


DESIGNS = [
    metrics("readout/rows", "450 users in three arms, a row each; +20%", 1, READOUT),
    metrics("readout/units", "the same, 1 to 3 rows each, with `unit_column`", 3, BY_USER),
    a_a("a_a/rows", "any of 10 comparisons, after Holm's correction", 1, READOUT),
    a_a("a_a/units", "the same, with `unit_column`", 3, BY_USER),
    Design(
        "a_a/units_ignored",
        "1 to 5 rows each, without `unit_column`; findings with no serious concern",
        experiment(5),
        0,
        READOUT,
        [Claim(read=unflagged_finding, least=0)],
        null_runs=60,
        effect_runs=0,
    ),
]
