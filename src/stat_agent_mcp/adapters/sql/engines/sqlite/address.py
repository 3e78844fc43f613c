"""A SQLite file's path as a URI. A receipt's script holds a copy of this."""

from pathlib import Path


def read_only_uri(path: Path) -> str:
    """Python writes a network share as file://server/share, and SQLite takes only an empty host."""
    rest = path.absolute().as_uri().removeprefix("file://")
    return f"file://{rest if rest.startswith('/') else '//' + rest}?mode=ro"
