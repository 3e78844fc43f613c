from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from typing import Any, get_args

from pydantic import BaseModel, ConfigDict, Field, create_model
from pydantic.fields import FieldInfo

from stat_agent_mcp.domain.checks import diagnostics
from stat_agent_mcp.domain.checks.caveats import Caveat, assessed
from stat_agent_mcp.domain.checks.missingness import uneven_missingness
from stat_agent_mcp.domain.checks.referrals import referred
from stat_agent_mcp.domain.checks.strays import split_off_strays, stray_group
from stat_agent_mcp.domain.deadline import Deadline
from stat_agent_mcp.domain.errors import StatError
from stat_agent_mcp.domain.findings import Finding
from stat_agent_mcp.domain.procedures import sampling
from stat_agent_mcp.domain.procedures.base import Procedure, Summarise
from stat_agent_mcp.domain.procedures.catalogue import CATALOGUE, procedure_named
from stat_agent_mcp.domain.procedures.designs import SeveralGroups, shown
from stat_agent_mcp.domain.selection import RowArguments
from stat_agent_mcp.domain.summarising.needs import Summarised
from stat_agent_mcp.domain.summarising.units import UnitMeansOf
from stat_agent_mcp.domain.wire.models import Model, Name, Sparse, parse
from stat_agent_mcp.domain.wire.results import Analysis, PValue, ToolCall, Trace
from stat_agent_mcp.ports.repository import Repository, Summaries
from stat_agent_mcp.presentation import guidance
from stat_agent_mcp.use_cases.examining import examining, explaining_refusals, with_tried_calls
from stat_agent_mcp.use_cases.selecting import SelectRows


class RunTestRequest(RowArguments):
    """Which test, on which rows. Every other argument belongs to the test, which checks it."""

    model_config = ConfigDict(extra="allow")

    test_id: Name = Field(
        description="Which test to run.",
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
    n_units: Sparse[int] = None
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
        return with_tried_calls(self._run, request, deadline)

    def _run(self, request: RunTestRequest, deadline: Deadline) -> TestResult:
        test = request.procedure()
        with examining(self.repository, self.select, request, deadline) as rows:
            test = test.checked_against(rows.table)
            rows.admit(sampling.need_of(test))
            own = test.need()
            test = rows.naming(test, own.by, "group_values")
            test = rows.naming(test, next(iter(own.categories), None), "success_value")
            need, read = sampling.need_of(test), sampling.read(test, rows.summarise)
            rows.vet(need, read, test.on_invalid)
            arguments = {"test_id": test.test_id, **test.model_dump(exclude_none=True)}
            trace = rows.trace("run_test", arguments, read)
            call, question = ToolCall.of("run_test", request), sampling.question_of(test)
            structure = [*referred(rows.understand(question, read), rows.sample, question, call)]
            with explaining_refusals(structure):
                finding = sampling.conclude(test, read)
            sample = rows.sample
            if isinstance(need, UnitMeansOf):
                sample = rows.whole_units(need, need.unit, read.census.cases)
            remarks = [
                *rows.warnings,
                *structure,
                *(
                    uneven_missingness(read.census.tallies, need.by, units=read.census.units)
                    if need.by
                    else ()
                ),
                *diagnostics.lax_alpha(test.alpha),
                *finding.warnings,
                *sampling.remarks(test, read, sample, rows.summarise),
                *_stray_groups(test, read, finding, rows.summarise),
            ]
        return TestResult(
            **dict(finding) | assessed(sampling.summary(test, finding, read), remarks, call),
            **dict(trace),
            test_id=test.test_id,
            test_name=test.guide.name,
            significant=finding.p_value < test.alpha,
            alpha=test.alpha,
            n_units=read.census.units,
            assumptions=sampling.assumptions(test),
        )


def _stray_groups(
    test: Procedure, read: Summarised[Any], finding: Finding, summarise: Summarise
) -> Iterator[Caveat]:
    """Runs the test again without any tiny groups that nobody asked for."""
    if not isinstance(test, SeveralGroups) or test.group_values:
        return
    real, strays = split_off_strays(read.census, test.grouping_column)
    if not strays:
        return
    without = test.model_copy(update={"group_values": (kept := [*map(shown, real)])})
    with suppress(StatError):
        p_value = sampling.conclude(without, sampling.read(without, summarise)).p_value
        if (p_value < test.alpha) != (finding.p_value < test.alpha):
            yield stray_group(test.grouping_column, strays, "group_values", kept)
