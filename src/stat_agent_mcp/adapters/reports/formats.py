"""A report as one file that depends on no other."""

from stat_agent_mcp.adapters.reports import markdown, page
from stat_agent_mcp.adapters.reports.composing import document_of
from stat_agent_mcp.domain.journal import Report


class TemplateFormats:
    def page(self, report: Report) -> str:
        return page.render(document_of(report))

    def markdown(self, report: Report) -> str:
        return markdown.render(document_of(report))
