"""How many rows a call examines, and the record of that choice."""

import random
from dataclasses import dataclass
from typing import Literal

from stat_agent_mcp.domain.errors import invalid_request
from stat_agent_mcp.domain.wire.models import Model

ScopeName = Literal["all", "first", "sample"]


class Extraction(Model):
    scope: ScopeName
    requested_limit: int | None
    effective_limit: int | None
    hard_limit: int
    rows_examined: int
    truncated: bool
    sampled: bool
    sampling_method: str | None
    random_seed: int | None
    order_columns: list[str]

    def warnings(self) -> list[str]:
        if self.truncated:
            return [
                f"Only the first {self.rows_examined:,} rows were examined. First rows are not a "
                "random sample, so the result may be biased; pass scope='all' without max_rows."
            ]
        if self.sampled:
            return [
                f"This describes a random sample of {self.rows_examined:,} rows "
                f"(seed {self.random_seed}), not every row."
            ]
        return []


@dataclass(frozen=True)
class Scope:
    name: ScopeName
    hard_limit: int
    requested_limit: int | None = None
    seed: int | None = None

    @property
    def effective_limit(self) -> int | None:
        return None if self.requested_limit is None else min(self.requested_limit, self.hard_limit)

    @property
    def row_budget(self) -> int:
        """The most rows that one read may hand to Python, not counting the sentinel."""
        return self.effective_limit or self.hard_limit

    def sample_positions(self, population: int) -> list[int]:
        """Which rows a sample takes, counted from zero. Drawn here so that engines agree."""
        size = min(self.row_budget, population)
        return sorted(random.Random(self.seed).sample(range(population), size))

    def extraction(self, examined: int, *, rows_remain: bool, order: tuple[str, ...]) -> Extraction:
        sampled = self.name == "sample" and rows_remain
        return Extraction(
            scope=self.name,
            requested_limit=self.requested_limit,
            effective_limit=self.effective_limit,
            hard_limit=self.hard_limit,
            rows_examined=examined,
            truncated=self.name == "first" and rows_remain,
            sampled=sampled,
            sampling_method="simple_random" if sampled else None,
            random_seed=self.seed,
            order_columns=[] if self.name == "all" else list(order),
        )


@dataclass(frozen=True)
class EngineLimits:
    """For an engine that runs in our own process."""

    memory_mb: int = 2000
    temp_disk_mb: int = 20_000


@dataclass(frozen=True)
class RowLimits:
    default: int = 1000
    hard: int = 10_000
    capped_by_default: bool = False
    """The operator set the default limit, and so asked for a cap on every call."""

    def scope_for(
        self, name: ScopeName | None = None, max_rows: int | None = None, seed: int | None = None
    ) -> Scope:
        name = name or ("first" if max_rows or self.capped_by_default else "all")
        if name == "all" and max_rows:
            raise invalid_request(
                "max_rows does not apply to scope='all', which reads every row. Leave one out."
            )
        if name != "sample" and seed is not None:
            raise invalid_request("seed applies only to scope='sample'. Add that, or drop seed.")
        if name == "all":
            return Scope(name, self.hard)
        seed = (seed or 0) if name == "sample" else None
        return Scope(name, self.hard, max_rows or self.default, seed)

    def largest_sample(self, seed: int | None = None) -> Scope:
        return Scope("sample", self.hard, self.hard, seed or 0)
