"""A text file's encoding."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TextIO

import charset_normalizer

from stat_agent_mcp.adapters.files.conversion import Conversion
from stat_agent_mcp.adapters.files.file_table import Unreadable

# A table has too little prose to tell more of them apart: "Genève" would become "Genčve".
_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252", "gb18030", "cp1251"]
MOST_BYTES_TO_DETECT = 32_000_000
"""The library holds several copies of what it is given: 2.2 GB for the whole of a 1 GB file."""
_FIX = "Save it as UTF-8."


@contextmanager
def opened(conversion: Conversion) -> Iterator[TextIO]:
    reading = conversion.reading
    if "encoding" not in reading:
        reading["encoding"] = _encoding(conversion)
    try:
        with conversion.path.open(encoding=reading["encoding"], newline="") as stream:
            yield stream
    except UnicodeError as error:
        raise Unreadable(f"it mixes text encodings, or is cut short. {_FIX}") from error


def _encoding(conversion: Conversion) -> str:
    with conversion.path.open("rb") as file:
        content = file.read(MOST_BYTES_TO_DETECT)
    matches = charset_normalizer.from_bytes(
        content.rpartition(b"\n")[0] if len(content) == MOST_BYTES_TO_DETECT else content,
        cp_isolation=_ENCODINGS,
        chunk_size=8192,
        threshold=math.inf,  # A column of ★★★ is data, however little it looks like prose.
        preemptive_behaviour=False,
    )
    if any("utf_8" in match.could_be_from_charset for match in matches):
        return "utf_8_sig"
    if (match := matches.best()) is None:
        raise Unreadable(f"it is not text in a known encoding. {_FIX}")
    if not match.encoding.startswith("utf"):
        conversion.warn(
            f"The file is not Unicode and was read as {match.encoding}. If letters look wrong, "
            "save it as UTF-8."
        )
    return match.encoding
