"""Copying from modules just the imports and definitions that some code needs.

The modules are parsed and never imported, so writing a script needs none of their drivers.
"""

import ast
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path


def standalone(code: str, modules: Iterable[Path]) -> str:
    """The code, beneath whatever of the modules it uses, directly or not."""
    available: dict[str, str] = {}
    for name, source in (item for module in modules for item in definitions(module).items()):
        if available.setdefault(name, source) != source:
            raise ValueError(f"Two modules of one script define {name}")
    used: set[str] = set()
    pending = [code]
    while pending:
        names = {node.id for node in ast.walk(ast.parse(pending.pop())) if type(node) is ast.Name}
        pending += [available[name] for name in names & available.keys() - used]
        used |= names
    kept = [source for name, source in available.items() if name in used]
    imports = [x for word in ("import ", "from ") for x in sorted(kept) if x.startswith(word)]
    return "\n\n\n".join(["\n".join(imports), *(x for x in kept if x not in imports), code])


@cache
def definitions(module: Path) -> dict[str, str]:
    """The source of each top-level name, in order, without the names that it imports from us."""
    text = module.read_text(encoding="utf-8")
    return dict(item for node in ast.parse(text).body for item in _defined_by(node, text))


def _defined_by(node: ast.stmt, text: str) -> Iterator[tuple[str, str]]:
    match node:
        case ast.Import(names=aliases):
            yield from ((x.asname or x.name, f"import {ast.unparse(x)}") for x in aliases)
        case ast.ImportFrom(str(home), aliases) if not home.startswith("stat_agent_mcp"):
            for alias in aliases:
                yield alias.asname or alias.name, f"from {home} import {ast.unparse(alias)}"
        case (
            ast.FunctionDef(name, decorator_list=[])
            | ast.ClassDef(name, decorator_list=[])
            | ast.Assign([ast.Name(name)])
            | ast.AnnAssign(ast.Name(name))
        ):
            yield name, "\n".join(text.split("\n")[node.lineno - 1 : node.end_lineno])
