"""A text file's encoding."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

import charset_normalizer

from stat_agent_mcp.adapters.files.conversion import Conversion
from stat_agent_mcp.adapters.files.file_table import Unreadable

# A table has too little prose to tell more of them apart: "Genève" would become "Genčve".
_ENCODINGS = ["utf_16", "utf_32", "cp1252", "gb18030", "cp1251"]
_SAMPLE_BYTES = 1 << 20
_FIX = "Save it as UTF-8."


@contextmanager
def opened(conversion: Conversion) -> Iterator[TextIO]:
    if "encoding" not in conversion.reading:
        conversion.reading["encoding"] = _encoding(conversion)
    try:
        with conversion.table.path.open(
            encoding=conversion.reading["encoding"], newline=""
        ) as stream:
            yield stream
    except UnicodeError as error:
        raise Unreadable(f"it mixes text encodings, or is cut short. {_FIX}") from error


def _encoding(conversion: Conversion) -> str:
    sample = _sample(conversion.table.path)
    if sample.decode(errors="ignore").encode() == sample:
        return "utf_8_sig"
    match = charset_normalizer.from_bytes(
        sample, cp_isolation=_ENCODINGS, threshold=1, preemptive_behaviour=False
    ).best()
    if match is None:
        raise Unreadable(f"it is not text in a known encoding. {_FIX}")
    if not match.encoding.startswith("utf"):
        conversion.warn(
            f"The file is not Unicode and was read as {match.encoding}. If letters look wrong, "
            "save it as UTF-8."
        )
    return match.encoding


def _sample(path: Path) -> bytes:
    """The first lines that are more than ASCII, which tell encodings apart, with some context."""
    with path.open("rb") as stream:
        while block := stream.read(_SAMPLE_BYTES):
            if b"\0" in block:  # In UTF-16, a line does not end at the byte of a line feed.
                return block
            block += stream.readline(_SAMPLE_BYTES)
            if not block.isascii():
                lines = enumerate(block.splitlines(keepends=True))
                return b"".join(line for n, line in lines if n < 2 or not line.isascii())
    return b""
