"""The `sql` toolset: a caller's SELECT behind the guard, and the notes that help to write one."""

from collections.abc import Iterator, Sequence

from stat_agent_mcp.adapters.tools.tool import AnyTool, Command, Tool
from stat_agent_mcp.domain.links import ForeignKey
from stat_agent_mcp.domain.notes import Passage
from stat_agent_mcp.domain.wording import counted
from stat_agent_mcp.presentation.document import Document, Listing, Paragraph, result_document
from stat_agent_mcp.presentation.figures import grid, verbatim
from stat_agent_mcp.use_cases.describe_schema import SchemaOverview, TableOutline
from stat_agent_mcp.use_cases.explain_query import Explanation
from stat_agent_mcp.use_cases.get_table_schema import TableSchema, TableSchemaRequest
from stat_agent_mcp.use_cases.introspect_schema import Draft, IntrospectRequest
from stat_agent_mcp.use_cases.list_tables import ListTablesRequest
from stat_agent_mcp.use_cases.run_query import QueryRequest, QueryResult, RunQueryRequest
from stat_agent_mcp.use_cases.validate_query import Validation

RUN_ITS_SQL = "It gives no receipt. Run its SQL, which the page and the Markdown show."


def _schema(request: ListTablesRequest, result: SchemaOverview) -> Document:
    summary = f"It has {counted(result.table_count, 'table')}."
    return result_document("Schema", summary, *_notes(result.notes), *map(_outline, result.tables))


def _outline(table: TableOutline) -> Document:
    columns = ", ".join(f"{name} {kind}".strip() for name, kind in table.columns.items())
    lines = filter(None, [table.comment, columns, table.warning])
    return Document(
        table.name, [*map(Paragraph, lines), *_keys(table.primary_key, table.foreign_keys)]
    )


def _table(request: TableSchemaRequest, result: TableSchema) -> Document:
    summary = f"A {result.table_type} of {counted(result.column_count, 'column')}."
    return result_document(
        f"Schema of {result.table_name}",
        f"{summary} {result.comment or ''}".strip(),
        *grid("Columns", result.columns),
        *_keys(result.primary_key, result.foreign_keys),
        *grid("Indexes", result.indexes),
        *_notes(result.notes),
    )


def _keys(primary: Sequence[str], foreign: Sequence[ForeignKey]) -> Iterator[Paragraph]:
    if primary:
        yield Paragraph(f"Primary key ({', '.join(primary)})")
    for key in foreign:
        target = f"{key.referenced_table} ({', '.join(key.referenced_columns)})"
        yield Paragraph(f"({', '.join(key.columns)}) refers to {target}")


def _notes(passages: Sequence[Passage]) -> list[Document]:
    return [Document(passage.heading, [Listing(passage.text, "markdown")]) for passage in passages]


def _check(request: QueryRequest, result: Validation) -> Document:
    return result_document("Check of a query", "The query is allowed. It was not run.")


def _plan(request: QueryRequest, result: Explanation) -> Document:
    cost = "" if result.cost is None else f", at a cost of {result.cost:,.0f}"
    return result_document(
        "Plan of a query",
        f"Verdict: {result.verdict}{cost}. It was not run.",
        Listing("\n".join(result.plan), "text"),
        *map(Paragraph, result.hints),
    )


def _rows(request: RunQueryRequest, result: QueryResult) -> Document:
    rows = verbatim("", result.columns, result.rows)
    return result_document("Query", f"{extent(result)}.", *rows)


def extent(result: QueryResult) -> str:
    return f"{'The first ' if result.truncated else ''}{counted(result.row_count, 'row')}"


INTROSPECT_SCHEMA = Tool(
    name="introspect_schema",
    title="Draft the schema notes",
    description="Write or renew the team's Markdown notes from the database, keeping all that "
    "people wrote. New tables join the allow-list. Call it only when the user asks.",
    request=IntrospectRequest,
    result=Draft,
    writes_notes=True,
    runs_in="server",
)
TOOLS: list[AnyTool] = [
    Tool(
        name="describe_schema",
        answers="What do the tables mean, and how do they join?",
        title="Describe the schema",
        description="Each table's columns and joins, with the team's notes on vocabulary, "
        "examples and pitfalls. Read it before writing SQL.",
        request=ListTablesRequest,
        result=SchemaOverview,
        document=_schema,
    ),
    Tool(
        name="get_table_schema",
        title="Describe a table",
        description="One table's columns, keys and indexes, with the team's notes on what each "
        "column means and which values it holds.",
        request=TableSchemaRequest,
        result=TableSchema,
        document=_table,
    ),
    Tool(
        name="validate_query",
        title="Check a query",
        description="Check a SELECT without running it: it succeeds, or gives the error that "
        "run_query would.",
        request=QueryRequest,
        result=Validation,
        document=_check,
    ),
    Tool(
        name="explain_query",
        title="Explain a query",
        description="Show how the engine would run a SELECT, with a verdict on its cost and hints "
        "for a cheaper form.",
        request=QueryRequest,
        result=Explanation,
        document=_plan,
        command=Command("explain", "Show a SELECT's plan.", positional="sql"),
    ),
    Tool(
        name="run_query",
        answers="What does this SELECT give? For lists and look-ups, never to judge a difference.",
        title="Run a query",
        description="Run one read-only SELECT and return its first rows. Read describe_schema "
        "first. Data files speak DuckDB's SQL. To test, model or plot a query's result, do not "
        "fetch it: pass the SQL to that tool as query, which covers every row.",
        request=RunQueryRequest,
        result=QueryResult,
        document=_rows,
        command=Command("query", "Run one SELECT.", positional="sql"),
        no_script=RUN_ITS_SQL,
    ),
    INTROSPECT_SCHEMA,
]
