"""A server whose only slot is taken can still be relieved."""

import socket
from urllib.parse import urlsplit

import pytest

from tests.e2e.hosts import http_host
from tests.e2e.servers import TOKEN, http_server, wait_until
from tests.e2e.shop import write_shop
from tests.e2e.test_faults import ENDLESS, message
from tests.e2e.test_slow_calls import is_being_read

LEGACY = "2025-11-25"


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    return write_shop(tmp_path_factory.mktemp("crowded") / "shop.sqlite3")


@pytest.fixture(scope="module")
def server(shop):
    settings = {
        "STAT_MCP_SOURCE": shop,
        "STAT_MCP_TOOLSETS": "core,workspace",
        "STAT_MCP_TIMEOUT_SECONDS": 3600,
        "STAT_MCP_MAX_CONCURRENT_CALLS": 1,
    }
    with http_server(shop.parent, settings) as running:
        yield running


def has_room(host):
    return host.reply("list_tables").get("code") != "overloaded"


def test_a_job_can_be_asked_after_and_cancelled_during_overload(server, shop):
    with http_host(server) as host:
        job = host.reply("run_test", background=True, **ENDLESS)["result"]["job_id"]
        # Only one of the two can have the slot, so the other's refusal shows that it is taken.
        slow = [host.start("run_test", **ENDLESS) for _ in range(2)]
        wait_until(lambda: any(call.done() for call in slow), "one is refused")
        status, cancelled = (host.reply(x, job_id=job) for x in ("job_status", "cancel_job"))
        is_still_full = not has_room(host)
        for call in slow:
            call.cancel()
        wait_until(lambda: has_room(host) and not is_being_read(shop), "the server is idle")

    assert status["result"]["state"] in {"queued", "running"}
    assert (cancelled["result"]["state"], is_still_full) == ("cancelled", True)


def test_a_client_of_the_older_protocol_that_vanishes_frees_its_slot(server, shop):
    headers = {
        "Authorization": f"Bearer {TOKEN}",
        "Content-Type": "application/json",
        "Accept": "application/json, text/event-stream",
        "MCP-Protocol-Version": LEGACY,
    }
    client = {"name": "test", "version": "1"}
    hello = message("initialize", protocolVersion=LEGACY, capabilities={}, clientInfo=client)
    answer = server.request("POST", "/mcp", headers=headers, content=hello)
    if session := answer.headers.get("Mcp-Session-Id"):
        headers["Mcp-Session-Id"] = session
    body, address = message("tools/call", name="run_test", arguments=ENDLESS), urlsplit(server.url)
    headers |= {"Host": address.netloc, "Content-Length": len(body)}
    head = "".join(f"{name}: {value}\r\n" for name, value in headers.items())

    with http_host(server) as host:
        with socket.create_connection((address.hostname, address.port)) as line:
            line.sendall(f"POST /mcp HTTP/1.1\r\n{head}\r\n".encode() + body)
            wait_until(lambda: is_being_read(shop), "it is reading")
            assert not has_room(host)
        wait_until(lambda: has_room(host), "the slot is free")

    assert not is_being_read(shop)
    assert "Traceback" not in server.log.text()
