"""The demo: what a host does, through a real MCP client and a real server process."""

import sys
import tempfile
from pathlib import Path
from typing import Any

import anyio
from mcp import Client, StdioServerParameters
from mcp.client.stdio import stdio_client

from stat_agent_mcp.adapters.cli.application import SUCCESS
from stat_agent_mcp.adapters.cli.host_config import SERVER_ARGUMENTS
from stat_agent_mcp.adapters.cli.terminal import show_heading
from stat_agent_mcp.adapters.cli.tool_commands import show_reply
from stat_agent_mcp.adapters.tools.tool import tool_named
from stat_agent_mcp.domain.wire.replies import Reply

_RESULTS = {"table": "experiment_results"}
_VARIANTS = _RESULTS | {"grouping_column": "variant", "group_values": ["B", "A"]}
_BALANCE = {"test_id": "welch_t_test", "outcome_column": "account_balance"}
_RATE = {"test_id": "two_proportion_z_test", "outcome_column": "converted", "success_value": 1}
_CHECKOUT = {"table": "checkout_experiment", "grouping_column": "arm", "control_value": "control"}
_METRICS = [
    {"column": "revenue", "covariate_column": "revenue_before"},
    {"column": "subscribed", "success_value": 1},
    {"name": "orders per session", "column": "orders", "denominator_column": "sessions"},
]
_STEPS: list[tuple[str, str, dict[str, Any]]] = [
    ("What data is there?", "list_tables", {}),
    ("What do the columns hold?", "profile_table", _RESULTS),
    ("Do the variants differ in account balance?", "run_test", _BALANCE | _VARIANTS),
    ("Do they differ in conversion?", "run_test", _RATE | _VARIANTS),
    (
        "What did the checkout experiment change? The true effect is 6% more revenue in one_page.",
        "analyze_experiment",
        _CHECKOUT | {"metrics": _METRICS},
    ),
]


def take_tour(database: Path) -> int:
    return anyio.run(_take_tour, database)


async def _take_tour(database: Path) -> int:
    server = StdioServerParameters(
        command=sys.executable,
        args=list(SERVER_ARGUMENTS),
        env={"STAT_MCP_SQLITE_PATH": str(database), "STAT_MCP_TOOLSETS": "core,analysis"},
    )
    worst = SUCCESS
    with tempfile.TemporaryFile("w") as server_log:
        async with Client(stdio_client(server, errlog=server_log)) as client:
            for question, tool, arguments in _STEPS:
                show_heading(f"{question} ({tool})")
                reply = await client.call_tool(tool, arguments)
                worst = max(worst, _show(tool, arguments, reply.structured_content or {}))
    return worst


def _show(name: str, arguments: dict[str, Any], body: dict[str, Any]) -> int:
    tool = tool_named(name)
    assert tool
    reply = Reply(body)
    if not reply.is_error:
        fields = body["result"] if tool.nests_result else body
        reply = Reply(body, result=tool.result.model_validate(fields, extra="ignore"))
    return show_reply(tool, arguments, reply, as_json=False)
