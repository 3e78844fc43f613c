"""The wiring. Adapters are named by strings, which only building them can check."""

import inspect
import pkgutil
import sqlite3
from contextlib import closing

import pytest
from dependency_injector import providers

from stat_agent_mcp.adapters.notes.allow_list import AllowListed
from stat_agent_mcp.adapters.notes.folder import NotesFolder
from stat_agent_mcp.adapters.tools.tool import every_tool, tools_of
from stat_agent_mcp.container import Source, build_container
from stat_agent_mcp.domain.deadline import Deadline
from stat_agent_mcp.domain.errors import StatError
from stat_agent_mcp.ports.repository import Snapshot
from stat_agent_mcp.use_cases.list_tables import ListTablesRequest


def test_every_name_in_the_container_exists():
    makers = (getattr(x, "provides", None) for x in build_container(source="memory:").traverse())
    deferred = [x for x in makers if getattr(x, "__qualname__", "").startswith("_deferred")]
    names = {inspect.getclosurevars(build).nonlocals["name"] for build in deferred}

    assert len(names) > 50
    assert all(callable(pkgutil.resolve_name(f"stat_agent_mcp.{name}")) for name in names)


def test_every_tool_has_a_use_case_that_can_be_built_and_no_use_case_lacks_a_tool():
    container = build_container(source="memory:")
    tools = [*(tool for _, tool in every_tool()), *tools_of("admin")]

    assert {tool.name for tool in tools} == set(container.use_cases.providers)
    assert all(callable(container.use_cases(tool.name)) for tool in tools)


def test_a_second_source_is_a_second_child_with_its_own_tables(tmp_path):
    with closing(sqlite3.connect(tmp_path / "other.db")) as database:
        database.execute("CREATE TABLE elsewhere (x)")
    root = build_container(source="memory:")
    shared = {name: root.providers[name] for name in Source.dependencies}
    other = Source(config=build_container(source=str(tmp_path / "other.db")).config(), **shared)

    first, second = (
        child.use_cases("list_tables")(ListTablesRequest(), Deadline(30))
        for child in (root.source, other)
    )

    assert [table.name for table in second.tables] == ["elsewhere"]
    assert "elsewhere" not in [table.name for table in first.tables]


def test_the_root_offers_its_sources_own_providers():
    root = build_container(source="memory:")
    own = {
        name: provider
        for name, provider in root.source.container.providers.items()
        if name in root.providers
        and name not in {"config", "use_cases"}
        and not isinstance(provider, providers.Dependency)
    }

    assert own.keys() >= {"sql_engine", "sql_repository", "repository", "notes", "run_query"}
    assert all(root.providers[name] is provider for name, provider in own.items())


def test_the_allow_list_forwards_only_the_ports_methods_and_checks_names(tmp_path):
    (tmp_path / "overview.md").write_text("## Tables\n\n- `experiment_results`\n")
    source = build_container(source="memory:").repository()
    methods = {name for name in dir(Snapshot) if not name.startswith("_")}

    with AllowListed(source, NotesFolder(tmp_path)).read(Deadline(30)) as data:
        assert {name for name in dir(type(data)) if not name.startswith("_")} == methods
        assert not hasattr(data, "read")  # The repository inside has one.
        assert data.describe("experiment_results").columns
        with pytest.raises(StatError, match="no table"):
            data.describe("checkout_experiment")
