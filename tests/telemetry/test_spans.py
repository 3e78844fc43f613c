"""A real server's spans, as a receiver gets them."""

import hashlib
import json
import secrets
from contextlib import ExitStack
from functools import partial
from types import SimpleNamespace

import pytest
from mcp import MCPError

from tests.asking.model_server import KEY, Fails, ModelServer
from tests.e2e.hosts import stdio_host
from tests.e2e.servers import Log, run, wait_until
from tests.e2e.shop import WELCH
from tests.telemetry.receiver import Receiver

SQL = "SELECT count(*) FROM orders WHERE arm = 'marmalade'"
CLIENTS_SPAN = "00f067aa0ba902b7"
HEADER = "Basic cGs6c2s="


def hashed(text):
    return hashlib.sha256(text.encode()).hexdigest()[:32]


@pytest.fixture(scope="module")
def start(shop, tmp_path_factory):
    def start(mode="auto", status=200, **more):
        receiver, model = stack.enter_context(Receiver(status)), ModelServer()
        stack.callback(model.stop)
        settings = {
            **{"source": shop, "toolsets": "all", "otlp_endpoint": receiver.url},
            **model.settings() | model.settings("anthropic", "llm_fallback") | more,
            "otlp_headers": f"Authorization={HEADER}, x-version=4",
        }
        log = Log(tmp_path_factory.mktemp("log") / "stdio.log")
        named = {f"STAT_MCP_{name.upper()}": value for name, value in settings.items()}
        host = stack.enter_context(stdio_host(log, mode, **named))
        return SimpleNamespace(host=host, receiver=receiver, model=model, log=log)

    with ExitStack() as stack:
        yield start


@pytest.fixture(scope="module")
def traced(start):
    return start()


def call(server, tool, arguments, span_name=None):
    """The reply and the span of a call that is part of a client's trace."""
    trace = secrets.token_hex(16)
    meta = {"traceparent": f"00-{trace}-{CLIENTS_SPAN}-01"}
    reply = server.host.portal.call(
        partial(server.host.client.call_tool, tool, arguments, meta=meta)
    )
    span = server.receiver.awaited(trace, span_name or f"tools/call {tool}")
    return reply.structured_content, span


def test_a_call_is_one_span_in_the_clients_trace_with_its_statements_under_it(traced):
    reply, span = call(traced, "run_test", WELCH)
    statements = traced.receiver.under(span)

    assert (span.parent, span.attributes["stat_mcp.outcome"]) == (CLIENTS_SPAN, "success")
    assert {x.name for x in statements} == {"query sqlite"}
    assert {x.attributes["stat_mcp.sql_hash"] for x in statements} > set(
        map(hashed, reply["result"]["receipt"]["sql"])
    )
    assert all(span.start <= x.start <= x.end <= span.end for x in statements)
    assert traced.receiver.headers[0]["Authorization"] == HEADER


def test_the_log_and_the_span_name_each_other(traced):
    _, span = call(traced, "run_query", {"sql": SQL})
    [line] = [x for x in traced.log.calls() if x["trace_id"] == span.trace]

    assert span.attributes["stat_mcp.request_id"] == line["request_id"]
    assert span.attributes["stat_mcp.arguments_hash"] == line["arguments_hash"]
    assert line["arguments_hash"] == hashed(f'{{"sql":"{SQL}"}}')


@pytest.mark.parametrize(
    "routing", [{"workspace": "w"}, {"workspace": "w", "background": True}, {"background": True}]
)
def test_work_in_a_worker_stays_in_the_trace(traced, routing):
    _, span = call(traced, "run_query", {"sql": SQL} | routing)
    worker = traced.receiver.awaited(span.trace, "worker run_query")
    [query] = [x for x in traced.receiver.under(worker) if x.name == "query sqlite"]

    assert worker.parent == span.id
    assert query.attributes["stat_mcp.sql_hash"] == hashed(SQL)
    assert query.attributes["stat_mcp.callers_sql"]


def test_each_request_to_a_model_is_a_child(traced):
    traced.model.will(Fails(500), f"```sql\n{SQL}\n```")

    reply, span = call(traced, "ask_database", {"question": "How much marmalade?"})
    chats = [x for x in traced.receiver.under(span) if x.name.startswith("chat")]

    assert reply["status"] == "success", reply
    assert [(x.attributes["gen_ai.request.model"], x.has_failed) for x in chats] == [
        ("llm-model", True),
        ("llm_fallback-model", False),
    ]
    assert b"marmalade" not in traced.receiver.bytes
    assert KEY.encode() not in traced.receiver.bytes


def test_no_text_of_a_call_or_its_errors_leaves_by_default(traced):
    broken = {"sql": "SELECT json_extract('{}', 'marmalade') FROM orders", "workspace": "w"}
    with pytest.raises(MCPError, match="The one prompt"):
        traced.host.portal.call(traced.host.client.get_prompt, "marmalade")
    call(traced, "marmalade", {"marmalade": 1}, span_name="tools/call")
    reply, span = call(traced, "run_query", broken)
    [worker] = traced.receiver.under(span)

    assert "marmalade" in reply["message"]
    assert (span.has_failed, worker.attributes["error.type"]) == (True, reply["code"])
    assert traced.receiver.under(worker)[-1].has_failed
    assert b"The one prompt" not in traced.receiver.bytes
    assert b"prompts/get" in traced.receiver.bytes
    assert b"marmalade" not in traced.receiver.bytes
    assert "marmalade" not in traced.log.text()
    assert HEADER not in traced.log.text()


def test_the_operator_can_opt_in_to_text(start):
    server = start("legacy", record_text=True)
    server.model.will(f"```sql\n{SQL}\n```")

    _, span = call(server, "ask_database", {"question": "How much?"})
    texts = {k: v for x in server.receiver.under(span) for k, v in x.attributes.items()}

    assert json.loads(span.attributes["gen_ai.tool.call.arguments"]) == {"question": "How much?"}
    assert json.loads(server.log.calls()[-1]["arguments"]) == {"question": "How much?"}
    assert texts["db.query.text"] == SQL
    assert "How much?" in texts["gen_ai.input.messages"]


def test_a_receiver_that_refuses_costs_one_line_and_no_call(start):
    server = start(status=401)

    replies = [call(server, "list_tables", {})[0]["status"] for _ in range(3)]
    wait_until(lambda: "dropped" in server.log.text(), "the refusal is logged")

    assert replies == ["success"] * 3
    assert len(server.log.lines()) - len(server.log.calls()) == 1
    assert "127.0.0.1" not in server.log.text()


def test_a_command_opens_its_own_span_and_sends_it_before_it_exits(shop):
    with Receiver() as receiver:
        run("stat-agent-mcp", "tables", shop, STAT_MCP_OTLP_ENDPOINT=receiver.url)

    assert [(span.name, span.parent) for span in receiver.spans] == [("tools/call list_tables", "")]
