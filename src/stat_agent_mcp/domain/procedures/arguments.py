"""The arguments that tests share, each described once for the tool's schema and the CLI."""

from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from stat_agent_mcp.domain.errors import Code, StatError
from stat_agent_mcp.domain.summarising.needs import MAX_GROUPS
from stat_agent_mcp.domain.values import Scalar, label_of, quoted
from stat_agent_mcp.domain.wire.models import Many, Name, Probability, Real, Value

Side = Literal["two_sided", "less", "greater"]


def all_different(groups: list[Scalar]) -> list[Scalar]:
    labels = [label_of(group) for group in groups]
    for position, label in enumerate(labels):
        if label in labels[:position]:
            raise StatError(
                Code.INVALID_GROUP_VALUES,
                f"The group {quoted(label)} is named twice. Name each group once.",
            )
    return groups


def adding_up_to_one(proportions: list[float]) -> list[float]:
    if abs(sum(proportions) - 1) > _ROUNDING_SLACK:
        raise ValueError(f"must add up to 1, not {sum(proportions):g}")
    return proportions


_ROUNDING_SLACK = 0.0101  # Lets 0.33 three times stand for thirds.
_NULL_VALUE = "The mean, centre or proportion to test against."
_GROUPS = (
    "The groups to compare, in order: differences are the first minus the second. Tests of "
    "several groups take all of them when this is left out."
)

Alpha = Annotated[Probability, Field(description="The significance level. Default 0.05.")]
Alternative = Annotated[
    Side,
    Field(
        description="Default two_sided. less or greater: the first group (or the outcome) is "
        "lower or higher. Choose before looking at the data."
    ),
]
OutcomeColumn = Annotated[Name, Field(description="The column that holds what was measured.")]
GroupingColumn = Annotated[Name, Field(description="The column that says which group a row is in.")]
TwoGroupValues = Annotated[
    Many[Value],
    Field(min_length=2, max_length=2, description=_GROUPS),
    AfterValidator(all_different),
]
GroupValues = Annotated[
    Many[Value],
    Field(min_length=2, max_length=MAX_GROUPS, description=_GROUPS),
    AfterValidator(all_different),
]
SuccessValue = Annotated[
    Value | None,
    Field(description="The value that counts as a success or event. It is never guessed."),
]
NoDirection = Literal["two_sided"]
SecondColumn = Annotated[
    Name,
    Field(
        description="The column that is paired or correlated with the outcome. For log_rank_test, "
        "whether the event happened; for mantel_haenszel_test, the strata."
    ),
]
NullValue = Annotated[Real, Field(description=_NULL_VALUE)]
NullProportion = Annotated[Probability, Field(description=_NULL_VALUE)]
EquivalenceMargin = Annotated[
    Real,
    Field(gt=0, description="The largest difference that does not matter, in the outcome's units."),
]
ExpectedProportions = Annotated[
    Many[Probability],
    Field(
        max_length=MAX_GROUPS,
        description="One for each group, in order, adding up to 1. Default: equal.",
    ),
    AfterValidator(adding_up_to_one),
]
UnitColumn = Annotated[
    Name, Field(description="What is independent, such as a user, where one has several rows.")
]
CountColumn = Annotated[Name, Field(description="Each row stands for this many cases.")]
WeightColumn = Annotated[Name, Field(description="Sampling weights, as in a survey.")]
