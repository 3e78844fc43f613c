"""Reading the schema for a language model, and waiting for its reply. No row is read."""

from collections import deque
from dataclasses import dataclass

from stat_agent_mcp.domain.asking.conversation import Completion, Conversation, cannot_answer
from stat_agent_mcp.domain.deadline import Deadline
from stat_agent_mcp.domain.errors import Code, StatError
from stat_agent_mcp.domain.links import Links
from stat_agent_mcp.domain.tables import Table
from stat_agent_mcp.ports.language_model import LanguageModel
from stat_agent_mcp.ports.notes import NoteStore
from stat_agent_mcp.ports.repository import Catalog, Repository
from stat_agent_mcp.presentation.prompts.briefing import Briefer, Briefing, disclosable

_MOST_DESCRIBED = 100
_SHARE_FOR_DESCRIBING = 0.25
_SHARE_FOR_THE_MODEL = 0.9
"""The rest is for what follows, so that a slow model is reported as one."""


@dataclass(frozen=True)
class BriefModel:
    repository: Repository[Catalog]
    notes: NoteStore
    characters: int
    sends_values: bool

    def __call__(self, question: str, deadline: Deadline) -> Briefing:
        notes = disclosable(self.notes.read(), with_values=self.sends_values)
        with self.repository.read(deadline) as data:
            queries = data.queries()
            names, grammar = queries.table_names(), queries.grammar
            briefer = Briefer(question, notes, data.tables(), names, grammar, self.characters)
        if not (tables := self._described(deque(briefer.ranked[:_MOST_DESCRIBED]), deadline)):
            raise cannot_answer("The source has no table that can be read. Check list_tables.")
        return briefer.briefing(tables)

    def _described(self, names: deque[str], deadline: Deadline) -> dict[Table, Links]:
        """Describing a data file means reading it, so a large folder is not waited for."""
        found: dict[Table, Links] = {}
        patience = deadline.share(_SHARE_FOR_DESCRIBING)

        def wants_more() -> bool:
            return bool(names) and not (found and patience.is_over)

        while wants_more():
            name = None
            try:
                with self.repository.read(deadline) as data:
                    while wants_more():
                        name = names.popleft()
                        found[data.describe(name)] = data.links(name)
            except StatError as error:
                # A broken view or file ends its read, but must not stop every question.
                if error.code is not Code.UNREADABLE_SOURCE or name is None:
                    raise
        return found


def consult(model: LanguageModel, conversation: Conversation, deadline: Deadline) -> Completion:
    try:
        return model.complete(conversation, deadline.share(_SHARE_FOR_THE_MODEL))
    except StatError:
        deadline.check()  # A cancelled call is no outage.
        raise
