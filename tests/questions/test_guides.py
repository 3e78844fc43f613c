"""The guides' commands run on the demo data, draw their charts, and say what is quoted."""

import re
import shlex
from pathlib import Path

import pytest

from stat_agent_mcp.__main__ import main

DOCS = Path(__file__).parents[2] / "docs"
SESSION = re.compile(r"^\$ stat-agent-mcp ((?:.*\\\n)*.*)\n((?:(?!\$|```).*\n)*)", re.MULTILINE)
SESSIONS = [
    pytest.param(*found, id=f"{guide}-{at}")
    for guide in ("summaries", "changes", "series", "retention")
    for at, found in enumerate(SESSION.findall((DOCS / f"{guide}.md").read_text(encoding="utf-8")))
]


@pytest.mark.parametrize(("command", "quoted"), SESSIONS)
def test_a_command_prints_what_its_guide_quotes(tmp_path, capsys, command, quoted):
    with pytest.raises(SystemExit) as stop:
        main([*shlex.split(command.replace("\\\n", "")), "--output", str(tmp_path / "chart.svg")])

    assert stop.value.code == 0
    assert " ".join(quoted.split()) in " ".join(capsys.readouterr().out.split())
    assert "<svg" in (tmp_path / "chart.svg").read_text(encoding="utf-8")
