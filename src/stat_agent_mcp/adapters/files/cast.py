"""What is decided for one column of text."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Cast:
    """How one column of text is to be read."""

    expression: str
    """SQL for the typed cell."""
    number: str | None = None
    """SQL for the cell as a double, if the column holds numbers."""
    rule: dict[str, str] | None = None
    """How a standalone script does the same, where reading the text as it stands would not."""
    note: str | None = None
    """What was reinterpreted, as a phrase that columns read alike share."""
    refusal: str | None = None
    """Why the column cannot be used, as the rest of a sentence about it."""
    has_words: bool = False
