"""The store of a server that has no folder for notes."""

from typing import NoReturn

from stat_agent_mcp.domain.errors import invalid_request
from stat_agent_mcp.domain.notes import Notes


class NoNotes:
    def read(self) -> Notes:
        return Notes()

    def documents(self) -> NoReturn:
        raise invalid_request("There is no folder for the notes. Set STAT_MCP_NOTES_DIR.")

    def revise(self, revision: object) -> NoReturn:
        self.documents()
