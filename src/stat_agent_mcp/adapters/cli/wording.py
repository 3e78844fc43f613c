"""A tool's sentences for someone at a terminal, who types flags and commands."""

import re
from dataclasses import dataclass

from stat_agent_mcp.adapters.tools.tool import AnyTool, every_tool
from stat_agent_mcp.domain.errors import Code, StatError

_WORDS = re.compile(
    r"""
      (?<!\w) (?: '.*?' | ".*?" ) (?!\w)  # A user's own text, which is left alone.
    | (?P<lead> the\ argument\ | \b[Pp]ass\ )?
      (?<![\w./-]) (?P<name> [a-z][a-z_]* ) \b
      (?: = (?: '(?P<word>\w+)' | (?P<number>[\w.]*\w) ) )?
    """,
    re.VERBOSE,
)
_FAULT = re.compile(r"(?:\.\w+)*: ")
_QUOTING_AN_ENGINE = {Code.INVALID_QUERY, Code.UNSAFE_QUERY, Code.UNREADABLE_SOURCE}


def flag_of(argument: str) -> str:
    return f"--{argument.replace('_', '-')}"


@dataclass(frozen=True)
class InFlags:
    """Turns `on_invalid='exclude'` into `--on-invalid exclude`, and `run_test` into its command."""

    tool: AnyTool

    def __call__(self, text: str) -> str:
        return _WORDS.sub(self._reworded, text)

    def error(self, error: StatError) -> StatError:
        # An engine names a user's columns without quotes.
        is_ours = error.code not in _QUOTING_AN_ENGINE
        return StatError(error.code, self(error.message)) if is_ours else error

    def _reworded(self, found: re.Match[str]) -> str:
        name, lead, value = found["name"], found["lead"] or "", found["word"] or found["number"]
        if name not in self.tool.request.argument_names():
            command = self._command_of(name) if name and "_" in name else None
            return f"{lead}{command}" if command else found[0]
        before, after = found.string[: found.start()], found.string[found.end() :]
        opens_a_fault = before[-2:] in ("", ". ") and _FAULT.match(after)
        # A plain word, such as table or scope, is a flag only where it is marked as an argument.
        if not ("_" in name or lead or value or opens_a_fault):
            return found[0]
        return lead.removeprefix("the argument ") + flag_of(name) + (f" {value}" if value else "")

    def _command_of(self, name: str) -> str | None:
        commands = (tool.command for _, tool in every_tool() if tool.name == name)
        program = "" if name == self.tool.name else "stat-agent-mcp "
        return next((program + command.name for command in commands if command), None)
