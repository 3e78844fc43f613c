"""A model's summary, for a reader who is no statistician.

It claims no cause, and never takes a large p-value for proof of no association.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from stat_agent_mcp.domain import wording
from stat_agent_mcp.domain.findings import Interval
from stat_agent_mcp.domain.libraries import special
from stat_agent_mcp.domain.regression.fit import Fit
from stat_agent_mcp.domain.regression.regressors import Regressor, Role
from stat_agent_mcp.domain.regression.result import Coefficient
from stat_agent_mcp.domain.regression.specification import COUNT_MODELS
from stat_agent_mcp.domain.values import listed, quoted

_MOST_TERMS = 3
_LARGEST_PERCENTAGE = math.log(3)
"""Above this, a ratio reads better as so many times."""
_LARGEST_EXPONENT = 700


def in_one_sentence(fit: Fit, coefficients: Sequence[Coefficient]) -> str:
    """The clearest terms, each with its direction and range, and then a word on the rest."""
    if not fit.slopes:
        return _intercept_only(fit, coefficients[0])
    terms = [
        _Term(fit, fit.design.regressors[fit.terms[index]], x, x.confidence_interval, x.p_value)
        for index in fit.slopes
        if (x := coefficients[index]).confidence_interval and x.p_value is not None
    ]
    if not terms:
        return f"No term's link with {quoted(fit.design.outcome.name)} can be tested."
    terms.sort(key=_Term.precedence)
    told = [x for x in terms if x.is_clear or x.is_sought][:_MOST_TERMS]
    if not told and len(terms) > 1:
        outcome = quoted(fit.design.outcome.name)
        sentences = [
            f"No clear link between {outcome} and any one of {len(terms)} terms.",
            f"The closest is {quoted(terms[0].regressor.name)}: {terms[0].what_fits()}.",
        ]
    else:
        told = told or terms
        sentences = [*(x.sentence() for x in told), *_the_rest(terms[len(told) :])]
    return " ".join([*sentences, *_together(fit, terms), _standing(fit)])


@dataclass(frozen=True)
class _Term:
    fit: Fit
    regressor: Regressor
    coefficient: Coefficient
    interval: Interval
    p_value: float

    @property
    def is_clear(self) -> bool:
        return self.p_value < self.fit.design.specification.alpha

    @property
    def is_sought(self) -> bool:
        """With instruments, the question is about the endogenous terms, whatever they show."""
        return self.regressor.role is Role.ENDOGENOUS

    def precedence(self) -> tuple[bool, bool, float, float]:
        """A clear interaction comes before its parts, which mean little without it."""
        leads = self.is_clear and self.regressor.is_interaction
        return not self.is_sought, not leads, self.p_value, -abs(self.coefficient.statistic or 0)

    def sentence(self) -> str:
        outcome, name = quoted(self.fit.design.outcome.name), quoted(self.regressor.name)
        if not self.is_clear:
            return f"No clear link between {outcome} and {name}: {self.what_fits()}."
        size, ends = self._size_and_range()
        subject, verb = _subject(self.fit)
        figures = f"({wording.level(self.interval)} {ends}; {self._p()})"
        return f"{subject[0].upper()}{subject[1:]} {verb} {size} {self._comparison()} {figures}."

    def what_fits(self) -> str:
        (subject, _), (_, ends) = _subject(self.fit), self._size_and_range()
        return f"{subject} could be anything from {ends} {self._comparison()} ({self._p()})"

    def _p(self) -> str:
        return wording.p_in_words(self.p_value, self.fit.design.specification.alpha)

    def _size_and_range(self) -> tuple[str, str]:
        estimate, interval = self.coefficient.estimate, self.interval
        scale, unit = 1, ""
        if self.coefficient.odds_ratio or self.coefficient.rate_ratio:
            logs = estimate, interval.lower or 0, interval.upper or 0
            ratio, lower, upper = (math.exp(min(x, _LARGEST_EXPONENT)) for x in logs)
            if max(map(abs, logs)) > _LARGEST_PERCENTAGE:
                times = "times as high"
                ends = f"{wording.plain(lower)} to {wording.plain(upper)} {times}"
                return f"{wording.plain(ratio)} {times}", ends
            estimate, scale, unit = ratio - 1, 100, "%"
            interval = interval.model_copy(update={"lower": lower - 1, "upper": upper - 1})
        elif self.fit.form and _event(self.fit):
            scale, unit = 100, " points"
        # Digits enough to tell the ends apart: 1.0012 to 1.003, not 1 to 1.
        width = (interval.upper or 0) - (interval.lower or 0)
        digits = 1 + math.ceil(math.log10(max(abs(estimate) / width, 100))) if width else 15

        def written(size: float) -> str:
            return f"{wording.plain(scale * size, digits)}{unit}"

        size = wording.higher_or_lower(estimate, written)
        return size, wording.range_of_differences(interval, written)

    def _comparison(self) -> str:
        term, design = self.regressor, self.fit.design
        if term.is_interaction:
            parts = [f"{quoted(column)} is {quoted(level)}" for column, level in term.levels]
            if term.numbers:
                parts = [f"for each 1 more of {' × '.join(map(quoted, term.numbers))}", *parts]
                joined = parts[0] + (f" where {' and '.join(parts[1:])}" if term.levels else "")
            else:
                joined = f"where {' and '.join(parts)}"
            return f"{joined}, beyond what each accounts for alone"
        if term.levels:
            [(column, level)] = term.levels
            base = design.levels[column][0]
            text = f"where {quoted(column)} is {quoted(level)} rather than {quoted(base)}"
        else:
            [column] = term.numbers
            text = f"for each 1 more of {quoted(column)}"
            if self.fit.residuals and self.fit.residuals.is_indicator(column):
                text = f"where {quoted(column)} is 1 rather than 0"
        partners = [x for effect in design.plan.effects if column in effect for x in effect]
        held = [
            f"{quoted(x)} at {quoted(design.levels[x][0]) if x in design.plan.categorical else 0}"
            for x in dict.fromkeys(partners)
            if x != column or (x, x) in design.plan.effects
        ]
        return f"{text}, with {' and '.join(held)}" if held else text


def _event(fit: Fit) -> str | None:
    """Such as "'churned' is 'yes'", for a yes/no outcome."""
    outcome = fit.design.outcome
    if outcome.levels:
        return f"{quoted(outcome.name)} is {quoted(outcome.levels[0][1])}"
    if fit.form and fit.residuals and fit.residuals.is_indicator(outcome.name):
        return f"{quoted(outcome.name)} is 1"
    return None


def _subject(fit: Fit) -> tuple[str, str]:
    """What a coefficient is a difference in, and its verb."""
    model, event = fit.design.specification.model, _event(fit)
    if model == "logit":
        return f"the odds that {event}", "are"
    if model == "probit":
        return f"the chance that {event}, as a z-score,", "is"
    return f"the chance that {event}" if event else f"mean {quoted(fit.design.outcome.name)}", "is"


def _the_rest(terms: Sequence[_Term]) -> Iterator[str]:
    if clear := [x.regressor.name for x in terms if x.is_clear]:
        yield f"There is also a clear link with {listed(clear, most=5)}."
    if unclear := [x.regressor.name for x in terms if not x.is_clear]:
        yield f"There is no clear link with {listed(unclear, most=5)}, which does not rule one out."


def _together(fit: Fit, terms: Sequence[_Term]) -> Iterator[str]:
    """The joint test, where it says otherwise than the single terms."""
    test, alpha = fit.joint_test, fit.design.specification.alpha
    if test and len(terms) > 1 and (test.p_value < alpha) != any(x.is_clear for x in terms):
        verdict = "do show a link" if test.p_value < alpha else "show no clear link"
        yield f"Taken together, the terms {verdict} ({wording.p_in_words(test.p_value, alpha)})."


def _standing(fit: Fit) -> str:
    spec = fit.design.specification
    held = " and ".join(
        ["the other terms"] * (len(fit.design.plan.effects) > 1)
        + ["the fixed effects"] * bool(spec.fixed_effects)
    )
    basis = f"This is from {_cases(fit)}{f', allowing for {held}' if held else ''}"
    if spec.model == "iv_2sls":
        return f"{basis}, and shows a cause only if the instruments act by no other route."
    return f"{basis}, and by itself shows no cause."


def _cases(fit: Fit) -> str:
    spec = fit.design.specification
    noun = "weighted " * bool(spec.weight_column) + ("cases" if spec.count_column else "rows")
    return f"{fit.statistics.n_observations:,} {noun}"


def _intercept_only(fit: Fit, intercept: Coefficient) -> str:
    model, event = fit.design.specification.model, _event(fit)

    def mean(eta: float) -> float:
        if model in COUNT_MODELS:
            return math.exp(min(eta, _LARGEST_EXPONENT))
        return float({"logit": special.expit, "probit": special.ndtr}.get(model, float)(eta))

    subject = f"The chance that {event}" if event else f"Mean {quoted(fit.design.outcome.name)}"
    interval = intercept.confidence_interval
    ends = [interval.lower or 0, interval.upper or 0] if interval else []
    values = [mean(x) for x in (intercept.estimate, *ends)]
    value, *written = wording.percents(*values) if event else wording.apart(*values)
    within = f" ({wording.level(interval)} {' to '.join(written)})" if interval else ""
    return f"{subject} is {value}{within}, in {_cases(fit)}. The model has only an intercept."
