"""The settings that name the data, and which engine reads it."""

import os
import re
from importlib.util import find_spec
from pathlib import Path
from typing import Self

from pydantic import BaseModel, Field, computed_field, model_validator

from stat_agent_mcp.adapters.sql.engines import declared_engines
from stat_agent_mcp.settings.fields import CommaSeparated, missing_extra

_URL = re.compile(r"([a-z][a-z0-9]+)(\+\w+)?://", re.IGNORECASE)


class SourceOptions(BaseModel):
    source: str | None = Field(None, repr=False)
    sqlite_path: str | None = None
    schemas: CommaSeparated = ()
    connection_name: str | None = Field(None, max_length=200)

    @model_validator(mode="after")
    def _names_one_source(self) -> Self:
        if bool(self.source) == bool(self.sqlite_path):
            raise ValueError(
                "Set one of STAT_MCP_SOURCE and STAT_MCP_SQLITE_PATH, or give a SOURCE"
            )
        return self

    @model_validator(mode="after")
    def _engine_can_serve(self) -> Self:
        engine = declared_engines().get(self.engine)
        if engine and engine.driver and not find_spec(engine.driver):
            raise ValueError(missing_extra("This source", engine.extra))
        if self.schemas and not (engine and engine.has_schemas):
            raise ValueError("STAT_MCP_SCHEMAS does not apply to this source, which has no schemas")
        return self

    @property
    def is_absent(self) -> bool:
        engine = declared_engines().get(self.engine)
        # Path.exists would raise on a name that is too long, and quote it.
        return bool(engine and not engine.url_schemes) and not os.path.exists(self.location)  # noqa: PTH110

    @computed_field(repr=False)  # type: ignore[prop-decorator]
    @property
    def location(self) -> str:
        given = self.source or self.sqlite_path or ""
        return given if _URL.match(given) else os.path.expanduser(given)  # noqa: PTH111

    @computed_field  # type: ignore[prop-decorator]
    @property
    def engine(self) -> str:
        if self.sqlite_path:
            return "sqlite"
        if url := _URL.match(self.location):
            return _engine_of_scheme(url[1].lower())
        return "memory" if self.source == "memory:" else _engine_of_path(Path(self.location))

    @computed_field  # type: ignore[prop-decorator]
    @property
    def public_name(self) -> str:
        return self.connection_name or ("demo_sqlite" if self.sqlite_path else self.engine)


def _engine_of_scheme(scheme: str) -> str:
    servers = [engine for engine in declared_engines().values() if engine.url_schemes]
    for server in servers:
        if scheme in server.url_schemes:
            return server.name
    *others, last = sorted((f"{x.url_schemes[0]}://" for x in servers), key=len, reverse=True)
    raise ValueError(
        f"STAT_MCP_SOURCE (or SOURCE) must be a path, or a {', '.join(others)} or {last} URL"
    )


def _engine_of_path(path: Path) -> str:
    return next((x.name for x in declared_engines().values() if x.recognises(path)), "sqlite")
