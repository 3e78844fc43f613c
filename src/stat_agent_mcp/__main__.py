"""The `stat-agent-mcp` command."""

import sys
from collections.abc import Sequence
from typing import NoReturn, cast

from stat_agent_mcp.adapters import scratch
from stat_agent_mcp.adapters.cli.application import Build
from stat_agent_mcp.adapters.cli.main import run
from stat_agent_mcp.container import build_container


def main(argv: Sequence[str] | None = None) -> NoReturn:
    scratch.sweep()
    sys.exit(run(sys.argv[1:] if argv is None else argv, cast(Build, build_container)))


if __name__ == "__main__":
    main()
