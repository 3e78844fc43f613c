"""The results of the plain-language tools, and of their evaluation."""

from stat_agent_mcp.adapters.cli.rendering import Fields, show_heading, show_line, show_table
from stat_agent_mcp.adapters.cli.views.queries import run_query
from stat_agent_mcp.domain.asking.evaluation import EvaluationReport, Outcome


def ask_database(result: Fields) -> None:
    for line in result["sql"].splitlines():
        show_line(line, style="cyan")
    run_query(result)


def refine_question(result: Fields) -> None:
    show_line(result["question"])
    show_table(result["terms"])
    for ambiguity in result["ambiguities"]:
        show_line(f"Unclear: {ambiguity}")


def outcome(case: Outcome) -> None:
    show_line(f"{'ok  ' if case.passed else 'FAIL'}  {case.seconds:5.1f} s  {case.question}")
    for fault in case.faults:
        show_line(f"{'':15}{fault}", style="yellow")


def report(scores: EvaluationReport) -> None:
    show_heading("Score")
    for name, score in ("Answered right", scores.questions), ("Refused", scores.refusals):
        if score.total:
            show_line(f"{name}: {score.passed} of {score.total} ({score.accuracy:.0%})")
    latency = scores.latency_seconds
    show_line(f"Latency: median {latency.median:.1f} s, 95th percentile {latency.p95:.1f} s")
    if scores.outages:
        show_line(f"Warning: {scores.outages} failed because no model answered.", style="yellow")
