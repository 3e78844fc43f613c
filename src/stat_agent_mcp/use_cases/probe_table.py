from dataclasses import dataclass

from stat_agent_mcp.domain.deadline import Deadline
from stat_agent_mcp.domain.errors import Code
from stat_agent_mcp.domain.names import resolve
from stat_agent_mcp.domain.notes import pieces
from stat_agent_mcp.domain.wire.models import Arguments, Model, Name
from stat_agent_mcp.domain.wire.results import Offset, next_offset
from stat_agent_mcp.ports.notes import NoteEditor
from stat_agent_mcp.presentation.notes.drafting import drafted_table, taken_off
from stat_agent_mcp.presentation.notes.reading import file_of
from stat_agent_mcp.use_cases.surveying import Surveyor

_PIECES_PER_PAGE = 4


class ProbeRequest(Arguments):
    table: Name
    offset: Offset = 0


class Probe(Model):
    table_name: str
    file: str
    is_listed: bool
    markdown: str
    next_offset: int | None


@dataclass(frozen=True)
class ProbeTable:
    """The file that a draft would write now. Nothing is written."""

    surveyor: Surveyor
    notes: NoteEditor

    def __call__(self, request: ProbeRequest, deadline: Deadline) -> Probe:
        documents, tables = self.notes.documents(), self.surveyor.tables(deadline)
        off = taken_off(documents, tables)
        name = resolve(request.table, [x for x in tables if x not in off], Code.MISSING_TABLE)
        survey = self.surveyor.survey(name, off, deadline)
        whole = pieces(drafted_table(survey, documents.get(file_of(name))))
        shown = whole[request.offset :][:_PIECES_PER_PAGE]
        return Probe(
            table_name=name,
            file=file_of(name),
            is_listed=name in self.notes.read().tables,
            markdown="".join(shown),
            next_offset=next_offset(request.offset, len(shown), len(whole)),
        )
