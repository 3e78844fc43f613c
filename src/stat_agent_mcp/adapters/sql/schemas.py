"""The catalogue of an engine that keeps its tables in schemas."""

from abc import abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from stat_agent_mcp.adapters.sql.session import Record, Session
from stat_agent_mcp.domain.queries import TableNames
from stat_agent_mcp.domain.tables import LONGEST_COMMENT, Table, TableEntry


@dataclass(frozen=True)
class CatalogEntry:
    """A table or view, as the engine names it."""

    schema: str
    name: str
    table_type: str
    comment: str | None
    is_in_current_schema: bool

    @property
    def path(self) -> tuple[str, str]:
        return self.schema, self.name

    @property
    def public_name(self) -> str:
        return self.name if self.is_in_current_schema else f"{self.schema}.{self.name}"


class SchemaSession(Session):
    @abstractmethod
    def read_catalog(self) -> Iterable[CatalogEntry]:
        """What the account can read in the allowed schemas."""

    @cached_property
    def catalog(self) -> dict[str, CatalogEntry]:
        found = sorted(self.read_catalog(), key=lambda table: table.is_in_current_schema)
        return {table.public_name: table for table in found}

    def tables(self) -> list[TableEntry]:
        return [
            TableEntry(name=name, table_type=table.table_type, comment=short(table.comment))
            for name, table in self.catalog.items()
        ]

    def table_names(self) -> TableNames:
        names = {x.path: name for name, x in self.catalog.items()}
        return names | {
            ("", x.name): x.name for x in self.catalog.values() if x.is_in_current_schema
        }

    def with_public_names(self, foreign_keys: Iterable[Record]) -> list[Record]:
        """Each referenced schema and table as one name, leaving out tables that are not offered."""
        parts = list(foreign_keys)  # Read to the end, since `table_names` may run a statement.
        names = self.table_names()
        return [
            (key, names[schema, table], column, referenced)
            for key, schema, table, column, referenced in parts
            if (schema, table) in names
        ]

    def qualified(self, name: str) -> str:
        return ".".join(map(self.dialect.quote, self.catalog[name].path))

    def reading(self, table: Table) -> dict[str, Any]:
        if table.query:
            return super().reading(table)
        entry = self.catalog[table.name]
        return {**super().reading(table), "schema": entry.schema, "name": entry.name}


def short(comment: str | None) -> str | None:
    return comment[:LONGEST_COMMENT] if comment else None
