"""A question as a model restates it, held to the vocabulary that the notes really have."""

from collections.abc import Iterator, Mapping
from typing import Annotated

from pydantic import AfterValidator, BaseModel, Field, ValidationError

from stat_agent_mcp.domain.asking.conversation import Completion
from stat_agent_mcp.domain.asking.questions import Question, mentions
from stat_agent_mcp.domain.asking.replies import UnusableReplyError, json_in
from stat_agent_mcp.domain.values import listed
from stat_agent_mcp.domain.wire.models import Model, storable

_Text = Annotated[str, Field(max_length=500), AfterValidator(storable)]


class Term(Model):
    phrase: str
    term: str
    meaning: str


class _Claim(BaseModel):
    phrase: _Text
    term: _Text


class RefinedQuestion(BaseModel):
    question: Question
    language: _Text | None = None
    terms: list[_Claim] = Field([], max_length=50)
    ambiguities: list[_Text] = Field([], max_length=10)


def refined_question_in(completion: Completion) -> RefinedQuestion:
    try:
        return RefinedQuestion.model_validate(json_in(completion))
    except ValidationError:
        raise UnusableReplyError("The reply is not in the form that was asked for.") from None


def terms_in(
    question: str, refined: RefinedQuestion, vocabulary: Mapping[str, str]
) -> tuple[list[Term], list[str]]:
    """The terms, with the notes' own meanings, and a warning about those that were made up."""
    asked = f"{question}\n{refined.question}"
    phrases = {term: term for term in vocabulary if mentions(asked, term)}
    unfounded = []
    for claim in refined.terms:
        term = next(_spellings(claim.term, vocabulary), None)
        if term and claim.phrase.strip() and claim.phrase.casefold() in asked.casefold():
            phrases[term] = claim.phrase
        elif term not in phrases:
            unfounded.append(claim.term)
    warning = f"Left out, as not in both the notes and the question: {listed(unfounded)}."
    terms = [Term(phrase=x, term=term, meaning=vocabulary[term]) for term, x in phrases.items()]
    return terms, [warning] if unfounded else []


def _spellings(term: str, vocabulary: Mapping[str, str]) -> Iterator[str]:
    if term in vocabulary:
        yield term
    yield from (known for known in vocabulary if known.casefold() == term.strip().casefold())
