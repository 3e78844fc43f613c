"""A column's profile."""

from stat_agent_mcp.adapters.rows import reducers
from stat_agent_mcp.adapters.rows.frame import FrameRows
from stat_agent_mcp.domain.summarising import profiles
from stat_agent_mcp.domain.summarising.needs import Summarised
from stat_agent_mcp.domain.summarising.profiles import ColumnSummary, ProfileOf
from stat_agent_mcp.domain.values import Label, is_missing_word


@reducers.register(ProfileOf)
def profile(rows: FrameRows, need: ProfileOf) -> Summarised[ColumnSummary]:
    cells = rows.frame[need.column].tolist()
    groups: list[Label | None] = [None] * len(cells)
    if need.by is not None:
        by = rows.frame[need.by].tolist()
        drops_words = any(map(is_missing_word, by)) and rows.words_are_missing(need.by)
        groups = profiles.groups_of(by, words_are_missing=drops_words)
    return Summarised(
        need.summary_of(profiles.frequencies_of(groups, cells)),
        profiles.census_of(len(cells), 0 if need.by is None else groups.count(None)),
        rows.extraction,
    )
