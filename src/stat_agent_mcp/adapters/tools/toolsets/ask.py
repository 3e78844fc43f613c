"""The `ask` toolset: questions in plain language, through the operator's language model."""

from stat_agent_mcp.adapters.tools.tool import AnyTool, Command, Tool
from stat_agent_mcp.adapters.tools.toolsets.sql import RUN_ITS_SQL, extent
from stat_agent_mcp.presentation.document import Document, Listing, Paragraph, result_document
from stat_agent_mcp.presentation.figures import grid, verbatim
from stat_agent_mcp.use_cases.ask_database import Answer, AskRequest
from stat_agent_mcp.use_cases.refine_question import Refinement, RefineRequest


def _refinement(request: RefineRequest, result: Refinement) -> Document:
    unclear = (Paragraph(f"Unclear: {ambiguity}") for ambiguity in result.ambiguities)
    return result_document(
        "Refined question", result.question, *grid("Terms", result.terms), *unclear
    )


def _answer(request: AskRequest, result: Answer) -> Document:
    return result_document(
        f"Question: {request.question}",
        f"{extent(result)}, from SQL that {result.model} wrote.",
        Listing(result.sql, "sql"),
        *verbatim("", result.columns, result.rows),
    )


TOOLS: list[AnyTool] = [
    Tool(
        name="refine_question",
        title="Refine a question",
        description="Have the server's language model put a question into English, map its words "
        "onto the team's vocabulary and list what is ambiguous. It reads no data.",
        request=RefineRequest,
        result=Refinement,
        document=_refinement,
        command=Command(
            "refine",
            "Translate a question and map it onto the notes' vocabulary.",
            source="none",
            positional="question",
        ),
        runs_in="server",
        calls_a_model=True,
    ),
    Tool(
        name="ask_database",
        answers="Which rows answer this question, if the server writes the SQL?",
        title="Ask the database",
        description="Have the server's language model write one read-only SELECT for a question, "
        "and get that SQL with its rows. The SQL may be wrong: check it before quoting a figure. "
        "To learn whether a difference is real, use run_test.",
        request=AskRequest,
        result=Answer,
        document=_answer,
        command=Command(
            "ask", "Answer a question with a language model's SQL.", positional="question"
        ),
        no_script=RUN_ITS_SQL,
        calls_a_model=True,
    ),
]
