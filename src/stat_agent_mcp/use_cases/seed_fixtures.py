"""The first fixtures of an evaluation, whose answers come from the data and not from a model."""

from dataclasses import dataclass

from stat_agent_mcp.domain.asking.evaluation import Fixtures, baseline
from stat_agent_mcp.domain.deadline import Deadline
from stat_agent_mcp.domain.errors import Code, StatError
from stat_agent_mcp.domain.selection import RowArguments
from stat_agent_mcp.ports.repository import Repository, Snapshot
from stat_agent_mcp.use_cases.selecting import SelectRows

_MOST_TABLES = 10


@dataclass(frozen=True)
class SeedFixtures:
    repository: Repository[Snapshot]
    select: SelectRows

    def __call__(self, deadline: Deadline) -> Fixtures | None:
        """None if there is no table to ask about."""
        with self.repository.read(deadline) as data:
            names = sorted(entry.name for entry in data.tables())[:_MOST_TABLES]
        counts = {name: self._count(name, deadline.share(1 / _MOST_TABLES)) for name in names}
        return baseline(counts) if counts else None

    def _count(self, table: str, deadline: Deadline) -> int | None:
        every_row = self.select.limits.scope_for("all")
        try:
            with self.repository.read(deadline) as data:
                return data.count(self.select(data, RowArguments(table=table), every_row))
        except StatError as error:
            if error.code not in {Code.TIMEOUT, Code.UNREADABLE_SOURCE}:
                raise
            return None
