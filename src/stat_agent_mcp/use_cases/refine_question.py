from dataclasses import dataclass

from stat_agent_mcp.domain.asking import replies
from stat_agent_mcp.domain.asking.conversation import Question, cannot_answer
from stat_agent_mcp.domain.deadline import Deadline
from stat_agent_mcp.domain.wire.models import Arguments, Model
from stat_agent_mcp.ports.language_model import LanguageModel
from stat_agent_mcp.ports.notes import NoteStore
from stat_agent_mcp.presentation.prompts.briefing import vocabulary_lines
from stat_agent_mcp.presentation.prompts.instructions import refining
from stat_agent_mcp.use_cases.briefing import consult


class RefineRequest(Arguments):
    question: Question


class Refinement(Model):
    question: str
    language: str | None
    terms: list[replies.Term]
    ambiguities: list[str]
    model: str
    warnings: list[str]


@dataclass(frozen=True)
class RefineQuestion:
    model: LanguageModel
    notes: NoteStore
    characters: int

    def __call__(self, request: RefineRequest, deadline: Deadline) -> Refinement:
        vocabulary = self.notes.read().vocabulary
        lines = vocabulary_lines(request.question, vocabulary, self.characters)
        completion = consult(self.model, refining(request.question, "\n".join(lines)), deadline)
        try:
            refined = replies.refined_question_in(completion)
        except replies.UnusableReplyError as fault:
            raise cannot_answer(
                f"The language model could not refine the question. {fault} Use it as it is."
            ) from None
        terms, warnings = replies.terms_in(request.question, refined, vocabulary)
        if not vocabulary:
            warnings.append("The schema notes define no vocabulary, so no words were mapped.")
        if len(lines) < len(vocabulary):
            warnings.append(f"The model saw only {len(lines):,} of {len(vocabulary):,} terms.")
        return Refinement(
            question=refined.question,
            language=refined.language,
            terms=terms,
            ambiguities=refined.ambiguities,
            model=completion.model,
            warnings=[*completion.warnings, *warnings],
        )
