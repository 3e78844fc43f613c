"""How alike the rows are that share a value."""

import math
from typing import Any

from stat_agent_mcp.domain.libraries import np, special
from stat_agent_mcp.domain.summarising.summaries import Array

MATERIAL_DESIGN_EFFECT = 1.5
"""A variance this much too small turns a 5% error rate into 11%."""


class Clusters:
    """Some rows, by the value that they share. A row without one is a cluster of its own."""

    def __init__(self, codes: Any, share: float = 1) -> None:
        alone = -1 - np.arange(len(codes))
        self.codes = np.unique(np.where(codes < 0, alone, codes), return_inverse=True)[1]
        self.sizes, self.n = np.bincount(self.codes), len(codes)
        self.count, self.pairs = len(self.sizes), float(self.sizes @ (self.sizes - 1))
        self.size = 1 + self.pairs / self.n / share
        """The rows of the average row's cluster, in the whole table."""

    def correlation(self, centred: Array) -> float:
        """The intraclass correlation, which is 1 where no cluster varies."""
        inside = centred @ centred - self.between(centred)
        return float(1 - inside / (self.n - self.count) / (centred @ centred / (self.n - 1)))

    def between(self, centred: Array) -> float:
        return float(np.bincount(self.codes, centred) ** 2 @ (1 / self.sizes))

    def pair_correlation(self, centred: Array) -> float:
        products = (np.bincount(self.codes, centred) ** 2).sum() - centred @ centred
        return float(products / self.pairs / (centred @ centred / self.n))

    def chance(self, centred: Array, fitted: int = 1) -> float:
        """That unrelated rows would be so alike. F errs on few pairs, and z on few clusters."""
        between, df = self.between(centred), (self.count - fitted, self.n - self.count)
        inside = max(float(centred @ centred) - between, 1e-300)
        if df[0] < 1:
            return 1
        z = self.pair_correlation(centred) * math.sqrt(self.pairs / 2)
        return float(max(special.fdtrc(*df, between / df[0] / (inside / df[1])), special.ndtr(-z)))
