"""What the catalogue knows about a table."""

from collections.abc import Iterable, Mapping, Set
from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property

from stat_agent_mcp.domain.errors import Code, StatError, invalid_request
from stat_agent_mcp.domain.names import resolve
from stat_agent_mcp.domain.values import quoted
from stat_agent_mcp.domain.wire.models import Model, Sparse

LONGEST_COMMENT = 500


class Kind(Enum):
    """What a column is declared to hold. In SQLite and in memory, cells may hold anything."""

    INTEGER = auto()
    REAL = auto()
    BOOLEAN = auto()
    TEXT = auto()
    DATE = auto()
    TIMESTAMP = auto()
    BYTES = auto()
    OTHER = auto()
    DURATION = auto()
    """Read as a number of seconds."""

    @property
    def is_numeric(self) -> bool:
        return self in {Kind.INTEGER, Kind.REAL, Kind.BOOLEAN, Kind.DURATION}

    @property
    def is_temporal(self) -> bool:
        return self in {Kind.DATE, Kind.TIMESTAMP}


@dataclass(frozen=True)
class Column:
    name: str
    database_type: str
    kind: Kind
    comment: str | None = None
    ambiguity: str | None = None
    """Why its cells could be read in two ways, if they could."""


class TableEntry(Model):
    name: str
    table_type: str
    comment: Sparse[str] = None


@dataclass(frozen=True)
class Table:
    name: str
    columns: tuple[Column, ...]
    primary_key: tuple[str, ...] = ()
    order: tuple[str, ...] = ()
    """What gives the rows a stable order; empty where nothing does."""
    warnings: tuple[str, ...] = ()
    """What was skipped or reinterpreted in reading it, which every reply about it repeats."""
    query: str | None = None
    """The SELECT whose rows these are, where they are not a stored table's."""
    case_weight: str | None = None
    """The column by which its file says that rows are weighted."""

    def column(self, name: str) -> Column:
        return self._by_name[resolve(name, self._by_name, Code.MISSING_COLUMN)]

    def usable_column(self, name: str) -> Column:
        """The column, provided that a figure may rest on it."""
        column = self.column(name)
        if column.ambiguity:
            raise StatError(Code.INCOMPATIBLE_COLUMN_TYPE, column.ambiguity)
        return column

    def columns_named(
        self, arguments: Iterable[tuple[str, object]], also: str = ""
    ) -> dict[str, str]:
        """The catalogue's spelling of each argument that names a column, all of them different."""
        named = {
            argument: self.usable_column(value).name
            for argument, value in arguments
            if (argument.endswith("_column") or argument == also) and isinstance(value, str)
        }
        require_different(named)
        return named

    @cached_property
    def _by_name(self) -> dict[str, Column]:
        return {column.name: column for column in self.columns}


def require_different(columns: Mapping[str, str], may_agree: Set[str] = frozenset()) -> None:
    """Refuses two arguments that name one column, unless they are the pair that `may_agree`."""
    arguments: dict[str, str] = {}
    for argument, name in columns.items():
        other = arguments.setdefault(name, argument)
        if other != argument and {other, argument} != may_agree:
            raise invalid_request(
                f"{other} and {argument} are both {quoted(name)}. Choose two different columns."
            )
