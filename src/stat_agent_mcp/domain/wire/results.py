"""What a result can say of itself, so that nothing has to search its JSON."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import NamedTuple, Protocol, runtime_checkable

from stat_agent_mcp.domain.filters import Filter
from stat_agent_mcp.domain.limits import Extraction
from stat_agent_mcp.domain.receipts import Receipt
from stat_agent_mcp.domain.summarising.accounting import RowAccount
from stat_agent_mcp.domain.wire.models import Model


class Trace(RowAccount):
    """Which rows a result rests on, and the receipt to check it by."""

    table_name: str
    where: list[Filter]
    extraction: Extraction
    receipt: Receipt


class PValue(NamedTuple):
    label: str
    value: float
    alpha: float


class Analysis(Model, ABC):
    """A result with a receipt. It cannot be built until it says which tests it ran."""

    @abstractmethod
    def p_values(self) -> Iterable[PValue]:
        """Each chance at a finding, before any correction. A workspace corrects for them all."""

    def trace(self) -> Trace | None:
        """None where no rows were read."""
        return self if isinstance(self, Trace) else None


@runtime_checkable
class Warned(Protocol):
    @property
    def warnings(self) -> list[str]: ...


@runtime_checkable
class Concluded(Protocol):
    @property
    def summary(self) -> str: ...


@runtime_checkable
class Paged(Protocol):
    @property
    def next_offset(self) -> int | None: ...
