"""What hosts and readers are told about the tests, all derived from the catalogue."""

import json
from collections.abc import Mapping

from stat_agent_mcp.domain.procedures.base import Procedure
from stat_agent_mcp.domain.procedures.catalogue import CATALOGUE

_FEW_TAKERS = 3
_COMMON_ARGUMENTS = set(Procedure.model_fields)

WORKFLOW = (
    "Choose the analysis from the question and the columns, before seeing any result. Ask the user "
    "if the success value or the direction is unclear. Leave out max_rows and scope: every row is "
    "read, at any size.\n"
    "Relay the summary, the excluded rows and every warning. Quote only figures from a reply, and "
    "compute none yourself.\n"
    "If a concern is serious, do not report the verdict: make its better_call as it stands, or if "
    "that is null, tell the user what is in doubt.\n"
    "Do not claim a cause unless groups were randomised, do not read 'not significant' as 'no "
    "difference', and say so if you ran several tests."
)


def instructions(routes: Mapping[str, str]) -> str:
    """`routes` has the question that each tool answers, for the tools that are on."""
    lines = "\n".join(f"- {question} {tool}" for tool, question in routes.items())
    return f"Which tool answers which question:\n{lines}\n{WORKFLOW}"


def questions() -> str:
    return "\n".join(f"{test_id}: {test.guide.question}" for test_id, test in CATALOGUE.items())


def exclusions() -> str:
    return "\n".join(f"{test_id}: not for {t.guide.when_not}." for test_id, t in CATALOGUE.items())


def takers(argument: str) -> str:
    """Which tests take an argument, where they are few. A refusal tells of the rest."""
    taking = [test_id for test_id, test in CATALOGUE.items() if argument in test.model_fields]
    return f"Only for {', '.join(taking)}." if len(taking) <= _FEW_TAKERS else ""


def page(test: type[Procedure]) -> str:
    guide = test.guide
    own = {n: field for n, field in test.model_fields.items() if n not in _COMMON_ARGUMENTS}
    arguments = (
        f"`{n}`" + ("" if field.is_required() else " (optional)") for n, field in own.items()
    )
    example = {"test_id": test.test_id, "table": "trial", **guide.example}
    return (
        f"## `{test.test_id}`\n\n**{guide.name}.** {guide.question}\n\n"
        f"- Not for {guide.when_not}.\n"
        f"- Assumes: {' '.join(guide.assumptions)}\n"
        f"- Method: {guide.method}\n"
        f"- Arguments: {', '.join(arguments)}.\n\n"
        f"```json\n{json.dumps(example)}\n```\n"
    )
