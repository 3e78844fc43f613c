"""What every statistical test is: arguments, a need, and a conclusion."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar, Literal, Self

from stat_agent_mcp.domain.checks.caveats import Remark
from stat_agent_mcp.domain.checks.vetting import OnInvalidNumber
from stat_agent_mcp.domain.findings import Finding
from stat_agent_mcp.domain.procedures.arguments import Alpha, CountColumn, UnitColumn, WeightColumn
from stat_agent_mcp.domain.selection import Glimpse
from stat_agent_mcp.domain.summarising.needs import Need, Summarised
from stat_agent_mcp.domain.summarising.totals import TotalsOf
from stat_agent_mcp.domain.tables import Table
from stat_agent_mcp.domain.wire.models import Arguments

if TYPE_CHECKING:
    from stat_agent_mcp.domain.procedures.linearised import Linearised

Summarise = Callable[[Need[Any]], Summarised[Any]]

INDEPENDENT_ROWS = "Rows are independent: no person or unit appears twice."
INDEPENDENT_PAIRS = "Each row is one person or unit, independent of the other rows."


@dataclass(frozen=True, kw_only=True)
class Guide:
    """What hosts, the help and the docs say about a test."""

    name: str
    question: str
    when_not: str
    assumptions: tuple[str, ...]
    method: str
    example: Mapping[str, object]


class Procedure(Arguments, ABC):
    test_id: ClassVar[str]
    guide: ClassVar[Guide]
    script: ClassVar[str]
    """Optional code for a receipt's script, in place of a function in its `analyses/run_test.py`.

    It has the fields of that module's `Inputs` as variables, and sets `statistic` and `p_value`.
    """

    instead: ClassVar[str] = "welch_t_test, if the means will answer your question"
    """What to use for weights, or units that cross the groups, where this test cannot."""

    second_is: ClassVar[Literal["paired", "correlated", "strata", "status"]] = "paired"
    """The part that `second_column` plays, in a test that takes one."""

    alpha: Alpha = 0.05
    on_invalid: OnInvalidNumber = "error"
    unit_column: UnitColumn | None = None
    count_column: CountColumn | None = None
    weight_column: WeightColumn | None = None

    @abstractmethod
    def need(self) -> Need[Any]: ...

    def read(self, summarise: Summarise) -> Summarised[Any]:
        """`summarise` adds the call's counts or units to a need. A test may ask more than once."""
        return summarise(self.need())

    @abstractmethod
    def conclude(self, read: Summarised[Any]) -> Finding: ...

    def totals_need(self) -> TotalsOf | None:
        """What `conclude_by_design` needs, for a test that has such a form."""
        return None

    def conclude_by_design(self, design: "Linearised") -> Finding:
        """The same question, with errors that allow for weights and sampling units."""
        raise NotImplementedError

    def summary(self, finding: Finding) -> str:
        """The answer in plain words. It claims no cause, and never contradicts the interval."""
        return finding.in_one_sentence(self.alpha)

    def diagnose(self, read: Summarised[Any], glimpse: Glimpse) -> Iterator[Remark]:
        """Signs that another call would serve better. `glimpse` is a random sample of the rows."""
        return iter(())

    def checked_against(self, table: Table) -> Self:
        """This procedure with the catalogue's spelling of each column, all of them different."""
        return self.model_copy(update=table.columns_named(self))
