"""The refusals that engines share. None repeats a driver's text about a connection."""

import re
from collections.abc import Iterable

from stat_agent_mcp.domain.errors import Code, StatError, connection_failure, invalid_request
from stat_agent_mcp.domain.queries import invalid, unsafe

_LONGEST_REASON = 400
NO_SPACE = re.compile(r"no space left|disk quota|not enough space on the disk", re.IGNORECASE)


class StatementError(StatError):
    """The engine is there, but would not run a statement."""

    def __init__(self, engine: str, reason: object) -> None:
        self.reason = str(reason).strip()[:_LONGEST_REASON].rstrip(".")
        super().__init__(
            Code.UNREADABLE_SOURCE, f"{engine} could not read the table: {self.reason}."
        )

    def as_callers(self, refusals: Iterable[str]) -> StatError:
        """The same error, where the statement held a caller's SQL. See `Dialect.refusals`."""
        if re.search("|".join(["read.only", *refusals]), self.reason, re.IGNORECASE):
            return unsafe(f"the engine forbids it: {self.reason}")
        return invalid(f"The engine could not run the query: {self.reason}.")

    def without_reason(self) -> StatError:
        return invalid(
            "The engine could not run the query, and its reason is withheld because it could quote "
            "a column that is named like a secret. Check the query's casts and arithmetic, or run "
            "it without that column, and without *, to see the reason."
        )


def file_changed(what: str = "The database file") -> StatError:
    return connection_failure(
        f"{what} changed while it was being read. Try again when it has been written in full."
    )


def disk_full(engine: str) -> StatError:
    return connection_failure(
        f"The disk that {engine} uses for temporary files is full. Try again when other calls have "
        "ended or space has been freed, or narrow the rows."
    )


def over_limit(what: str, setting: str) -> StatError:
    return StatError(
        Code.QUERY_TOO_COSTLY,
        f"The engine needs more {what} for this than {setting} allows. Read fewer rows or columns, "
        "or have the operator raise that setting.",
    )


def out_of_memory() -> StatError:
    return over_limit("memory", "STAT_MCP_ENGINE_MEMORY_MB")


def unreachable(engine: str) -> StatError:
    return connection_failure(
        f"{engine} cannot be reached, or dropped the connection. Check that it is running and "
        "that the source's host and port are right, then try again."
    )


def login_refused(engine: str) -> StatError:
    return connection_failure(
        f"{engine} refused the login. Check the user, password and database in the source's URL, "
        "and that the server admits this client."
    )


def wrong_option(fault: str) -> StatError:
    return invalid_request(f"In the URL of STAT_MCP_SOURCE (or SOURCE), {fault}.")


def unknown_option(url: str, name: str, advice: str) -> StatError | None:
    """None where the name may be the end of a password that holds a stray ? or &."""
    options = url.partition("?")[2]
    if "@" in options or not re.fullmatch(r"[\w.-]{1,40}", name, re.ASCII):
        return None
    if re.search(f"password=.*&{re.escape(name)}=", options):
        return wrong_option(
            "an option after the password is unknown. Remove it, or write a password's & as %26"
        )
    return wrong_option(f"the option '{name}' is unknown. Remove it. {advice}".rstrip(". "))


def malformed_url(example: str) -> StatError:
    return invalid_request(
        f"STAT_MCP_SOURCE (or SOURCE) is malformed. Write it like {example}, and percent-encode "
        "any @ : / ? # % or space in a password."
    )
