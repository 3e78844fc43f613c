"""The one exception that carries a message meant for the caller."""

from enum import StrEnum
from functools import partial


class Code(StrEnum):
    CONNECTION_FAILURE = "connection_failure"
    UNREADABLE_SOURCE = "unreadable_source"
    TIMEOUT = "timeout"
    OVERLOADED = "overloaded"
    UNSAFE_IDENTIFIER = "unsafe_identifier"
    MISSING_TABLE = "missing_table"
    MISSING_COLUMN = "missing_column"
    DETERMINISTIC_ORDERING_UNAVAILABLE = "deterministic_ordering_unavailable"
    INCOMPATIBLE_COLUMN_TYPE = "incompatible_column_type"
    INVALID_GROUP_VALUES = "invalid_group_values"
    INVALID_OUTCOME_VALUE = "invalid_outcome_value"
    INVALID_BINARY_OUTCOME = "invalid_binary_outcome"
    INVALID_SUCCESS_VALUE = "invalid_success_value"
    INSUFFICIENT_OBSERVATIONS = "insufficient_observations"
    DEGENERATE_DATA = "degenerate_data"
    UNSUPPORTED_TEST = "unsupported_test"
    TOO_MANY_ROWS = "too_many_rows"
    TOO_MANY_GROUPS = "too_many_groups"
    UNSAFE_QUERY = "unsafe_query"
    INVALID_QUERY = "invalid_query"
    QUERY_TOO_COSTLY = "query_too_costly"
    CANNOT_ANSWER = "cannot_answer"
    LANGUAGE_MODEL_UNAVAILABLE = "language_model_unavailable"
    FORBIDDEN_PATH = "forbidden_path"
    MISSING_WORKSPACE = "missing_workspace"
    MISSING_JOB = "missing_job"
    WORKER_CRASHED = "worker_crashed"
    INVALID_REQUEST = "invalid_request"
    INTERNAL_ERROR = "internal_error"

    @property
    def retryable(self) -> bool:
        return self in {Code.CONNECTION_FAILURE, Code.OVERLOADED, Code.WORKER_CRASHED}


class StatError(Exception):
    """A refusal. The message names the cause and the fix, and never a path, URL or credential."""

    def __init__(self, code: Code, message: str) -> None:
        super().__init__(code, message)
        self.code = code
        self.message = message

    def __str__(self) -> str:
        return self.message


invalid_request = partial(StatError, Code.INVALID_REQUEST)
degenerate_data = partial(StatError, Code.DEGENERATE_DATA)
insufficient_observations = partial(StatError, Code.INSUFFICIENT_OBSERVATIONS)
connection_failure = partial(StatError, Code.CONNECTION_FAILURE)
overloaded = partial(StatError, Code.OVERLOADED)
unreadable_source = partial(StatError, Code.UNREADABLE_SOURCE)
