"""Summaries computed inside the engine over every selected row, a module for each kind."""

from stat_agent_mcp.adapters.sql.selected import SelectedRows
from stat_agent_mcp.domain.summarising.needs import Reducers

reducers: Reducers[SelectedRows] = Reducers()
reducers.discover(__name__)
