"""A URL that leads nowhere is explained, and its password shows in no output."""

import re
import socket
import struct
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from stat_agent_mcp.container import build_container
from stat_agent_mcp.domain.deadline import Deadline

SECRET = re.compile("hunter|xyzzy")
SERVERS = ["postgresql", "mysql"]


@pytest.fixture
def listener():
    """A loopback port that refuses connections until it is told to listen."""
    with socket.socket() as port:
        port.bind(("127.0.0.1", 0))
        yield port


@pytest.fixture
def address(listener):
    return "{}:{}".format(*listener.getsockname())


@pytest.mark.parametrize("scheme", SERVERS)
@pytest.mark.parametrize(
    "rest",
    [
        "//me:hunter%40xyzzy@{}/shop",
        "//me:hunter/xyzzy@{}/shop",
        "//me:hunter@xyzzy@{}/shop",
        "//me:hunter#xyzzy@{}/shop",
        "//me:hunter?xyzzy@{}/shop",
        "//me:hunter%xyzzy@{}/shop",
        "//me:hunter[xyzzy@{}/shop",
        "//me:hunter xyzzy@{}/shop",
        "//me:hunter\udcffxyzzy@{}/shop",
        "//me@{}/shop?pasword=hunter",
        "/me:hunter-xyzzy@{}/shop",
    ],
)
def test_a_wrong_or_malformed_url_shows_no_part_of_its_password(command, address, scheme, rest):
    code, output = command("tables", f"{scheme}:{rest.format(address)}", "--json")

    assert code in {1, 2}
    assert re.search("cannot be reached|STAT_MCP_SOURCE", output)
    assert not SECRET.search(output)


@pytest.mark.parametrize(
    "url",
    ["sc://{}/;token=hunter;xyzzy", "sc://{}/hunter", "sc://{}hunter", "oracle://me:hunter@{}"],
)
def test_other_malformed_urls_show_no_secret(command, address, url):
    code, output = command("doctor", url.format(address))

    assert (code, "STAT_MCP_SOURCE" in output) == (2, True)
    assert not SECRET.search(output)


@pytest.mark.parametrize("before", [[], ["doctor", "memory:"], ["serve", "--transport"]])
def test_a_misplaced_url_is_not_repeated(command, address, before):
    url = f"postgresql://me:hunter xyzzy@{address}/shop"

    for code, output in (command(*before, url), command(*before, *url.split())):
        assert (code, "(not shown)" in output) == (2, True)
        assert not SECRET.search(output)


@pytest.mark.parametrize("is_listening", [False, True], ids=["closed", "silent"])
@pytest.mark.parametrize("form", ["postgresql://me@{}/shop", "mysql://me@{}/shop", "sc://{}"])
def test_a_server_that_never_answers_is_called_unreachable(listener, address, form, is_listening):
    if is_listening:
        listener.listen()
    container = build_container(source=form.format(address))
    container.repository()  # Importing a driver may take longer than this deadline.

    reply = container.toolbox().call("list_tables", {}, Deadline(1)).body

    assert reply["code"] == "connection_failure"
    assert "cannot be reached" in reply["message"]
    assert "127.0.0.1" not in reply["message"]


@pytest.mark.parametrize(
    ("scheme", "driver", "extra"),
    [
        ("postgresql", "psycopg", "postgres"),
        ("mariadb", "pymysql", "mysql"),
        ("sc", "pyspark", "spark"),
    ],
)
def test_a_missing_driver_gives_one_line_that_names_its_extra(
    command, monkeypatch, address, scheme, driver, extra
):
    monkeypatch.setitem(sys.modules, driver, None)

    code, output = command("tables", f"{scheme}://{address}")

    [line] = output.splitlines()
    assert (code, f'pip install ".[{extra}]"' in line) == (2, True)


@pytest.mark.parametrize(
    ("url", "said"),
    [
        ("postgresql://me:hunter@{}/shop?sslmode=require&pgbouncer=true", "'pgbouncer' is unknown"),
        ("postgresql://me:hunter@{}/shop?schema=public", "STAT_MCP_SCHEMAS"),
        ("postgresql://me:hunter@{}/shop?sslmode=no-verify", "sslmode has a value"),
        ("postgresql://me:hunter@{}/shop?connect_timeout=soon", "connect_timeout has a value"),
        ("postgresql://me@{}/shop?password=hunter&xyzzy=1", "after the password"),
        ("mysql://me:123?xyzzy=1@{}/shop", "STAT_MCP_SOURCE"),
        ("mysql://me:hunter@{}/shop?charset=utf8", "'charset' is unknown"),
        ("mysql://me:hunter@{}/shop?ssl-mode=sometimes", "VERIFY_IDENTITY"),
        ("mysql://me:hunter@{}/shop?ssl-mode=VERIFY_CA", "needs ssl_ca"),
        ("mysql://me:hunter@{}/shop?ssl_ca=xyzzy.pem", "ssl_ca names no file"),
    ],
)
def test_a_wrong_option_is_named_and_not_blamed_on_the_password(command, address, url, said):
    code, output = command("tables", url.format(address))

    assert (code, said in output) == (2, True), output
    assert not SECRET.search(output)


def answered(listener, source, exchange):
    """The reply to a call, and what `exchange` made of its one connection."""

    def serve():
        connection, _ = listener.accept()
        with connection:
            connection.settimeout(30)
            return exchange(connection)

    listener.settimeout(30)
    listener.listen()
    with ThreadPoolExecutor() as pool:
        seen = pool.submit(serve)
        return build_container(source=source).toolbox().call("list_tables", {}).body, seen.result()


@pytest.mark.parametrize(
    ("answer", "options", "said"),
    [(b"N", "sslmode=require", "TLS"), (b"S", "sslmode=verify-full&sslrootcert=xyzzy", "TLS")],
)
def test_postgres_without_the_tls_that_was_asked_for_is_no_refused_login(
    listener, address, answer, options, said
):
    def exchange(connection):
        connection.recv(8)
        connection.sendall(answer)
        connection.recv(1)

    source = f"postgresql://me@{address}/shop?gssencmode=disable&{options}"
    reply, _ = answered(listener, source, exchange)

    assert said in reply["message"]
    assert not SECRET.search(reply["message"])


@pytest.mark.parametrize(
    ("offers_tls", "options", "sends_login", "said"),
    [
        (True, "", False, ""),
        (True, "?ssl-mode=DISABLED", True, ""),
        (False, "", True, ""),
        (False, "?ssl-mode=REQUIRED", False, "does not offer TLS"),
    ],
)
def test_mysql_logs_in_without_tls_only_where_that_is_allowed(
    listener, address, offers_tls, options, sends_login, said
):
    def exchange(connection):
        """The protocol's HandshakeV10, in which 0x800 offers TLS."""
        flags = struct.pack("<HBHHB10x", 0x8200 | 0x800 * offers_tls, 45, 2, 8, 21)
        hello = b"\n9.6.0\0" + b"1234saltsalt\0" + flags + b"saltsaltsalt\0mysql_native_password\0"
        connection.sendall(struct.pack("<I", len(hello)) + hello)
        return connection.recv(4096)

    reply, first = answered(listener, f"mysql://analyst:hunter@{address}/shop{options}", exchange)

    assert (b"analyst" in first) == sends_login
    assert said in reply["message"]
