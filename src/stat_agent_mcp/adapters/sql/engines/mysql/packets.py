"""Refusing a row that is too long while it arrives, before PyMySQL has put it together."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from pymysql.connections import MAX_PACKET_LEN

from stat_agent_mcp.domain.errors import Code, StatError

_HEADER_BYTES = 4


@contextmanager
def refusing_long_rows(connection: Any) -> Iterator[None]:
    """A long row comes as full packets of 16 MiB and then the rest. One full packet may pass.

    PyMySQL has no setting for this, so it goes around the method that reads from the socket.
    """
    read, follows_full = connection._read_bytes, False

    def read_unless_too_long(size: int) -> Any:
        nonlocal follows_full
        if follows_full and size == MAX_PACKET_LEN:
            if connection._result:  # Or else the cursor would read on when it is collected.
                connection._result.unbuffered_active = False
            connection._force_close()
            raise StatError(
                Code.QUERY_TOO_COSTLY,
                "A row of the query is larger than 32 MiB. Leave out its long columns, or take "
                "their start with left().",
            )
        follows_full = size == MAX_PACKET_LEN or (follows_full and size == _HEADER_BYTES)
        return read(size)

    connection._read_bytes = read_unless_too_long
    try:
        yield
    finally:
        del connection._read_bytes
