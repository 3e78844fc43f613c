from collections.abc import Callable, Sequence
from dataclasses import dataclass

from pydantic import Field

from stat_agent_mcp.domain.deadline import Deadline
from stat_agent_mcp.domain.errors import Code, StatError
from stat_agent_mcp.domain.names import suggest
from stat_agent_mcp.domain.notes import Survey
from stat_agent_mcp.domain.values import listed, quoted
from stat_agent_mcp.domain.wire.models import MAX_TEXT_ARGUMENT, Arguments, Model
from stat_agent_mcp.ports.notes import NoteEditor
from stat_agent_mcp.presentation.notes.drafting import loose_ends, redrafted, taken_off
from stat_agent_mcp.use_cases.surveying import Surveyor


class IntrospectRequest(Arguments):
    prefix: str = Field(
        "",
        max_length=MAX_TEXT_ARGUMENT,
        description="Draft only tables whose name starts with this, in any case.",
    )


class Draft(Model):
    drafted_count: int
    excluded_count: int
    files_changed: int
    added: list[str]
    """The tables that this draft put on the allow-list."""
    skipped: list[str]
    warnings: list[str]


@dataclass(frozen=True)
class IntrospectSchema:
    surveyor: Surveyor
    notes: NoteEditor

    def __call__(self, request: IntrospectRequest, deadline: Deadline) -> Draft:
        try:
            return self.draft(request.prefix, lambda: deadline)
        except StatError as error:
            if error.code is not Code.TIMEOUT:
                raise
            raise StatError(
                Code.TIMEOUT,
                "The draft was stopped before it wrote anything. Draft fewer tables with prefix, "
                "or run stat-agent-mcp notes draft, which gives each table a deadline of its own.",
            ) from error

    def draft(self, prefix: str, deadline_for_step: Callable[[], Deadline]) -> Draft:
        documents, before = self.notes.documents(), self.notes.read()
        tables = self.surveyor.tables(deadline_for_step())
        off = taken_off(documents, tables)
        wanted = _starting_with(prefix, [name for name in tables if name not in off])
        surveys, failures = self._survey_each(wanted, off, deadline_for_step)
        deadline_for_step().check()
        # Merged into the files as they are now, since someone may have saved one meanwhile.
        changed = self.notes.revise(lambda current: redrafted(current, surveys, tables))
        warnings = [f"{quoted(name)} was not drafted. {error}" for name, error in failures.items()]
        if gone := sorted(before.tables.keys() - set(tables)):
            warnings.append(f"The source has no table {listed(gone)}; the notes were kept.")
        return Draft(
            drafted_count=len(surveys),
            excluded_count=len(off),
            files_changed=len(changed),
            added=[name for name in self.notes.read().tables if name not in before.tables],
            skipped=list(failures),
            warnings=[*warnings, *loose_ends(self.notes.documents(), surveys)],
        )

    def _survey_each(
        self, names: Sequence[str], off: set[str], deadline_for_step: Callable[[], Deadline]
    ) -> tuple[list[Survey], dict[str, StatError]]:
        surveys, failures = [], {}
        for name in names:
            deadline = deadline_for_step()
            deadline.check()
            try:
                surveys.append(self.surveyor.survey(name, off, deadline))
            except StatError as error:
                if error.code.retryable:
                    raise
                failures[name] = error
        if not surveys:
            raise failures[names[0]]
        return surveys, failures


def _starting_with(prefix: str, tables: Sequence[str]) -> list[str]:
    if found := [name for name in tables if name.casefold().startswith(prefix.casefold())]:
        return found
    which = f" whose name starts with {quoted(prefix)}" if prefix else ""
    raise StatError(
        Code.MISSING_TABLE, f"There is no table to draft{which}. {suggest(prefix, tables)}"
    )
