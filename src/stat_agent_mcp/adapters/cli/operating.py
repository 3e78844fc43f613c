"""The commands that start and check a server."""

import logging
import os
import pkgutil
import sys
import tempfile
from argparse import Namespace
from pathlib import Path
from typing import cast

from stat_agent_mcp.adapters.cli.application import FAILURE, SUCCESS, Application, Build
from stat_agent_mcp.adapters.cli.asking import check_language_model
from stat_agent_mcp.adapters.cli.notes import report_notes
from stat_agent_mcp.domain.errors import StatError, invalid_request
from stat_agent_mcp.use_cases.list_tables import TableList

log = logging.getLogger("stat_agent_mcp")


def serve(options: Namespace, build: Build) -> int:
    log.setLevel(logging.INFO)
    app = build(source=options.source, transport=options.transport, toolsets=options.toolsets)
    config = app.config()
    is_http = config["transport"] == "http"
    if is_http and config["sqlite_path"] and app.create_demo(Path(config["location"])):
        log.info("STAT_MCP_SQLITE_PATH did not exist, so the demo database was created there.")
    if config["engine"] == "sqlite":
        _require_database(app)
    if is_http:
        log.info("Serving MCP at /mcp on %s, port %s.", config["http_host"], config["port"])
    # A worker starts as `python -c`, which would import a random.py from the host's folder.
    os.environ["PYTHONSAFEPATH"] = "1"
    app.transport().serve()
    return SUCCESS


def _require_database(app: Application) -> None:
    """Stop at once on a file that is no database. A locked one may be free by the first call."""
    try:
        with app.repository().read(app.toolbox().deadline()) as catalog:
            catalog.tables()
    except StatError as error:
        if not error.code.retryable:
            setting = "STAT_MCP_SQLITE_PATH" if app.config()["sqlite_path"] else "STAT_MCP_SOURCE"
            raise invalid_request(f"{setting}: {error}") from error


def demo(options: Namespace, build: Build) -> int:
    # Loaded here because the MCP client is of no use to any other command.
    tour = pkgutil.resolve_name("stat_agent_mcp.adapters.cli.tour:take_tour")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "demo.sqlite3")
        build(source="memory:", transport="stdio").create_demo(path)
        return int(tour(path))


def create_demo(options: Namespace, build: Build) -> int:
    if not build(source="memory:", transport="stdio").create_demo(options.path):
        print(
            f"{options.path} exists already and was left alone. Choose a new path.", file=sys.stderr
        )
        return FAILURE
    print(f"Wrote the demo database to {options.path}")
    return SUCCESS


def doctor(options: Namespace, build: Build) -> int:
    app = build(source=options.source)
    toolbox = app.toolbox()
    print(f"ok    settings: {app.config()['transport']}, with {', '.join(toolbox.tools)}")
    listing = cast(TableList, toolbox.result("list_tables", {}))
    print(f"ok    connection: {listing.database_engine}, {listing.table_count} table(s)")
    report_notes(app)
    for tool, folder in ("load_data", "data_dir"), ("export_report", "output_dir"):
        if tool in toolbox.tools and not app.config()[folder]:
            print(f"warn  workspace: {tool} needs STAT_MCP_{folder.upper()}")
    ways = app.repository().write_access(toolbox.deadline())
    for way in ways:
        print(f"FAIL  write access: {way}")
    if not ways:
        print("ok    write access: none")
    return SUCCESS if check_language_model(app) and not ways else FAILURE
