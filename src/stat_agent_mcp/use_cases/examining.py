"""What every analysis does with its rows: select, refuse secrets, vet, warn, write the receipt."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, Generic, TypeVar

from stat_agent_mcp.domain.checks import diagnostics
from stat_agent_mcp.domain.checks.vetting import OnInvalid, refuse_secrets, vet
from stat_agent_mcp.domain.deadline import Deadline
from stat_agent_mcp.domain.receipts import Receipt
from stat_agent_mcp.domain.selection import Glimpse, RowArguments, Selection
from stat_agent_mcp.domain.summarising.needs import Need, S, Summarised
from stat_agent_mcp.domain.wire.results import Trace
from stat_agent_mcp.ports.repository import Repository, Summaries
from stat_agent_mcp.use_cases.selecting import SelectRows

Data = TypeVar("Data", bound=Summaries)


class Examination(Generic[Data]):
    """One analysis's rows. Most analyses call `read` and then `trace`.

    One that reads in its own way calls `admit` before it does, and `vet` after.
    """

    def __init__(self, data: Data, selection: Selection) -> None:
        self.data, self.selection, self.table = data, selection, selection.table
        self.glimpse: Glimpse = {}
        """Of the admitted columns."""
        self.warnings = list(selection.warnings)
        self._dependence: list[str] = []

    def read(self, need: Need[S], on_invalid: OnInvalid, if_units_repeat: str) -> Summarised[S]:
        self.admit(need, if_units_repeat)
        read = self.summarise(need)
        self.vet(need, read, on_invalid)
        return read

    def admit(self, need: Need[Any], if_units_repeat: str | None) -> None:
        """`if_units_repeat` is the advice to give then, or None where the method allows for it."""
        refuse_secrets(need)
        for name in need.columns:
            self.table.usable_column(name)  # Every repository then refuses a misspelling alike.
        units = diagnostics.unit_columns(self.table, need) if if_units_repeat else []
        # Before the scan and with its columns, so that the scan is planned from the same rows.
        self.glimpse = self.data.glimpse(self.selection, [*need.columns, *units])
        self._dependence = [*diagnostics.repeated_units(units, self.glimpse, if_units_repeat or "")]

    def summarise(self, need: Need[S]) -> Summarised[S]:
        refuse_secrets(need)
        return self.data.summarise(self.selection, need)

    def vet(
        self,
        need: Need[Any],
        read: Summarised[Any],
        on_invalid: OnInvalid,
        outcomes: Sequence[str] | None = None,
    ) -> None:
        """Refuse rows that cannot answer the question, and note what to warn of."""
        self.warnings += [
            *read.extraction.warnings(),
            *vet(need, read.census, on_invalid),
            *self._dependence,
            *diagnostics.identifiers_as_outcomes(need.numbers if outcomes is None else outcomes),
        ]

    def trace(self, tool: str, arguments: Mapping[str, Any], read: Summarised[Any]) -> Trace:
        """Last, since it lists the SQL that ran. `arguments` have every default spelled out."""
        request, account = {**self.selection.arguments(), **arguments}, read.census.account
        provenance = self.data.provenance(self.table)
        return Trace(
            **dict(account),
            table_name=self.table.name,
            where=list(self.selection.filters),
            extraction=read.extraction,
            receipt=Receipt.of(tool, request, [read.summary, account], provenance),
        )


@contextmanager
def examining(
    repository: Repository[Data], select: SelectRows, request: RowArguments, deadline: Deadline
) -> Iterator[Examination[Data]]:
    with repository.read(deadline) as data:
        yield Examination(data, select(data, request))
