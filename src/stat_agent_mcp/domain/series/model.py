"""A regression on time, whose noise is an AR(1) process with independent noise on top. See ADR 16.

A short series says little about how persistent its noise is, and one estimate of that makes
intervals far too narrow. So each of a grid of noises is fitted by generalised least squares, and
the results are mixed by their restricted likelihoods.

Scripts include this module's source, so it uses no other of ours.
"""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

from stat_agent_mcp.domain.libraries import linalg, linear_model, np, special

CORRELATIONS = [math.sin(math.pi / 2 * (step + 0.5) / 18) for step in range(-6, 18)]
"""Even in the arcsine, which is the reference prior. The last is all but a random walk."""
NUGGETS = {0.0: 0.55, 0.7: 0.2, 4.0: 0.15, 30.0: 0.1}
"""The independent noise's variance over the AR(1) innovation's, with its prior chance."""
NEGLIGIBLE = 1e-4


class Mixture(NamedTuple):
    """Of t distributions. There is a row for each of those, and a column for each quantity."""

    weights: Any
    centres: Any
    scales: Any
    df: float

    def mean(self) -> Any:
        return self.weights @ self.centres

    def below(self, values: Any) -> Any:
        return self.weights @ special.stdtr(self.df, (values - self.centres) / self.scales)

    def p_values(self, values: Any) -> Any:
        mirrored = self._replace(centres=-self.centres)
        return np.minimum(1, 2 * np.minimum(self.below(values), mirrored.below(-values)))

    def quantile(self, share: float) -> Any:
        """By bisection, between the least and the greatest of the components' own."""
        own = self.centres + self.scales * special.stdtrit(self.df, share)
        low, high = own.min(axis=0), own.max(axis=0)
        for _ in range(40):
            is_short = self.below(middle := (low + high) / 2) < share
            low, high = np.where(is_short, middle, low), np.where(is_short, high, middle)
        return (low + high) / 2


class Component:
    """The fit under one noise. `times` are whole numbers in order, and may have gaps."""

    def __init__(self, times: Any, y: Any, x: Any, correlation: float, nuggets: Any) -> None:
        self.times, self.correlation = times, correlation
        self.variance = 1 / (1 - correlation**2)
        # Taking each value's echo from the next leaves only neighbours correlated.
        self.echoes = echoes = correlation ** np.diff(times)
        later = self.variance * (1 - echoes**2) + nuggets[1:] + echoes**2 * nuggets[:-1]
        bands = [np.append(self.variance + nuggets[0], later), np.append(-echoes * nuggets[:-1], 0)]
        self.root = linalg.cholesky_banded(bands, lower=True, check_finite=False)
        whitened = self.whitened(np.column_stack([y, x]))
        self.x = whitened[:, 1:]
        fit = linear_model.OLS(whitened[:, 0], self.x, hasconst=False).fit(method="qr")
        self.coefficients, self.inverse = fit.params, fit.normalized_cov_params
        self.residuals, self.df = whitened[:, 0] - self.x @ fit.params, len(y) - x.shape[1]
        self.squares = max(self.residuals @ self.residuals, 1e-300)
        self.log_likelihood = (
            np.linalg.slogdet(self.inverse)[1] - self.df * math.log(self.squares)
        ) / 2 - np.log(self.root[0]).sum()

    def whitened(self, columns: Any) -> Any:
        rest = np.vstack([columns[:1], columns[1:] - self.echoes[:, None] * columns[:-1]])
        return linalg.lapack.dtbtrs(self.root, rest, uplo="L")[0]

    def predicted(self, times: Any, x: Any, nuggets: Any) -> tuple[Any, Any]:
        """The centre and scale of other periods' values, given all those that were fitted."""
        shared = self.whitened(self.variance * self.correlation ** abs(self.times[:, None] - times))
        unknown = x - shared.T @ self.x
        variance = self.variance + nuggets - (shared**2).sum(axis=0)
        variance += (unknown @ self.inverse * unknown).sum(axis=1)
        centre = x @ self.coefficients + shared.T @ self.residuals
        return centre, np.sqrt(variance * self.squares / self.df)

    def surprises(self) -> tuple[Any, Any]:
        """How far each value is from what all the others predict, and the scale of that."""
        whitening = self.whitened(np.eye(len(self.times)))
        projected = whitening.T @ self.x
        precision = (whitening**2).sum(axis=0) - (projected @ self.inverse * projected).sum(axis=1)
        precision = np.maximum(precision, 1e-12)
        gaps = whitening.T @ self.residuals / precision
        others = np.maximum(self.squares - gaps**2 * precision, 1e-12 * self.squares)
        return gaps, np.sqrt(others / (self.df - 1) / precision)


class Fit:
    """`noisiness` is each period's share of the independent noise, 1 being usual."""

    def __init__(self, times: Any, y: Any, x: Any, noisiness: Any) -> None:
        grid = [(correlation, nugget) for correlation in CORRELATIONS for nugget in NUGGETS]
        fits = [Component(times, y, x, a, nugget * noisiness) for a, nugget in grid]
        logs = [
            fit.log_likelihood + math.log(NUGGETS[b])
            for fit, (_, b) in zip(fits, grid, strict=True)
        ]
        self.log_evidence = float(special.logsumexp(logs))
        weights = np.exp(np.array(logs) - self.log_evidence)
        kept = np.flatnonzero(weights > NEGLIGIBLE)
        self.components = [fits[at] for at in kept]
        self.nuggets = [grid[at][1] for at in kept]
        self.weights, self.y, self.df = weights[kept] / weights[kept].sum(), y, fits[0].df

    def coefficient(self, position: int) -> Mixture:
        centres = (x.coefficients[[position]] for x in self.components)
        scales = (
            np.sqrt(x.inverse[[position], position] * x.squares / x.df) for x in self.components
        )
        return self.mixed(list(zip(centres, scales, strict=True)), self.df)

    def regression(self, x: Any) -> Any:
        return x @ (self.weights @ [own.coefficients for own in self.components])

    def predicted(self, times: Any, x: Any, noisiness: Any) -> Mixture:
        each = zip(self.components, self.nuggets, strict=True)
        return self.mixed([own.predicted(times, x, b * noisiness) for own, b in each], self.df)

    def left_out(self) -> Mixture:
        """Each fitted value, as all the others predict it."""
        surprises = (own.surprises() for own in self.components)
        return self.mixed([(self.y - gaps, scales) for gaps, scales in surprises], self.df - 1)

    def mixed(self, parts: Sequence[tuple[Any, Any]], df: float) -> Mixture:
        centres, scales = np.array(parts).transpose(1, 0, 2)
        return Mixture(self.weights, centres, scales, df)
