from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from typing import Any, get_args

from pydantic import BaseModel, ConfigDict, Field, create_model
from pydantic.fields import FieldInfo

from stat_agent_mcp.domain.checks import diagnostics
from stat_agent_mcp.domain.checks.caveats import assessed
from stat_agent_mcp.domain.deadline import Deadline
from stat_agent_mcp.domain.findings import Finding
from stat_agent_mcp.domain.procedures.base import Procedure
from stat_agent_mcp.domain.procedures.catalogue import CATALOGUE, procedure_named
from stat_agent_mcp.domain.selection import RowArguments
from stat_agent_mcp.domain.wire.models import Model, Name, parse
from stat_agent_mcp.domain.wire.results import Analysis, PValue, ToolCall, Trace
from stat_agent_mcp.ports.repository import Repository, Summaries
from stat_agent_mcp.presentation import guidance
from stat_agent_mcp.use_cases.examining import examining
from stat_agent_mcp.use_cases.selecting import SelectRows

_ONE_ROW_PER_UNIT = (
    "Test one row per unit: roll the rows up first, or use analyze_experiment with unit_column."
)


class RunTestRequest(RowArguments):
    """Which test, on which rows. Every other argument belongs to the test, which checks it."""

    model_config = ConfigDict(extra="allow")

    test_id: Name = Field(
        description=f"Which test to run. When each does not fit:\n{guidance.exclusions()}",
        json_schema_extra={"enum": [*CATALOGUE]},
    )

    def procedure(self) -> Procedure:
        return parse(
            procedure_named(self.test_id),
            self.model_extra or {},
            self.test_id,
            also=type(self).model_fields,
        )

    @classmethod
    @cache
    def flat_model(cls) -> type[BaseModel]:
        optional: dict[str, Any] = {}
        for name, field in (
            item for test in CATALOGUE.values() for item in test.model_fields.items()
        ):
            if name not in optional:
                # The schema keeps the plain type only, since each test has bounds of its own.
                description = f"{_description_of(field)} {guidance.takers(name)}".strip()
                optional[name] = field.annotation, Field(None, description=description)
        return create_model("RunTestArguments", __base__=cls, **optional)


def _description_of(field: FieldInfo) -> str | None:
    """pydantic does not look for one inside `Annotated[...] | None`."""
    return field.description or FieldInfo.from_annotation(get_args(field.annotation)[0]).description


class Verdict(Model):
    test_id: str
    test_name: str
    summary: str
    significant: bool
    alpha: float


class TestResult(Trace, Finding, Verdict, Analysis):
    assumptions: list[str]

    def p_values(self) -> Iterator[PValue]:
        procedure = parse(RunTestRequest, self.receipt.request, self.receipt.tool).procedure()
        # The groups, their order and which outcome is the success show in the figures below.
        incidental = {
            "alpha",
            "on_invalid",
            "group_values",
            "expected_proportions",
            "success_value",
        }
        asked = frozenset(
            str(value == "two_sided" if name == "alternative" else value)
            for name, value in procedure
            if name not in incidental
        )
        groups = frozenset(
            (
                x.group_value,
                x.sample_size,
                x.standard_deviation,
                x.median,
                frozenset((cell.value, cell.count) for cell in x.counts or ()),
                x.successes and min(x.successes, x.sample_size - x.successes),
            )
            for x in self.group_summaries
        )
        subject = self.test_id, asked, groups, self.rows_included
        yield PValue(self.test_name, self.p_value, self.alpha, subject)


@dataclass(frozen=True)
class RunTest:
    repository: Repository[Summaries]
    select: SelectRows

    def __call__(self, request: RunTestRequest, deadline: Deadline) -> TestResult:
        procedure = request.procedure()
        with examining(self.repository, self.select, request, deadline) as rows:
            procedure = procedure.checked_against(rows.table)
            need = procedure.need()
            rows.admit(need, _ONE_ROW_PER_UNIT)
            read = procedure.read(rows.summarise)
            rows.vet(need, read, procedure.on_invalid)
            arguments = {"test_id": procedure.test_id, **procedure.model_dump(exclude_none=True)}
            trace = rows.trace("run_test", arguments, read)

        finding = procedure.conclude(read)
        warnings = [
            *rows.warnings,
            *diagnostics.lax_alpha(procedure.alpha),
            *finding.warnings,
            *procedure.diagnose(read, rows.glimpse),
        ]
        return TestResult(
            **dict(finding)
            | assessed(procedure.summary(finding), warnings, ToolCall.of("run_test", request)),
            **dict(trace),
            test_id=procedure.test_id,
            test_name=procedure.guide.name,
            significant=finding.p_value < procedure.alpha,
            alpha=procedure.alpha,
            assumptions=list(procedure.guide.assumptions),
        )
