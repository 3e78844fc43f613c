"""What a cell means. Every repository follows these rules; `docs/data.md` states them for users."""

import datetime as dt
import math
import re
from collections.abc import Collection, Iterable
from decimal import Decimal

Scalar = bool | int | float | str
"""A value as JSON carries it."""

Label = Scalar | bytes
"""The identity of a category. Equal labels are one group, and `True == 1 == 1.0`."""

PADDING = " \t\r\n\u00a0"
MISSING_WORDS = ("na", "n/a", "#n/a", "null", "nan")
BOOLEAN_WORDS = {"true": True, "false": False}
TRUTH_WORDS = (*BOOLEAN_WORDS, "yes", "no", "t", "f", "y", "n")
NUMBER_PATTERN = r"[+-]?([0-9]+[.]?[0-9]*|[.][0-9]+)([eE][+-]?[0-9]+)?"
LARGEST_EXACT_INTEGER = 2**53
SHOWN_CHARACTERS = 64
SIZED_BYTES = re.compile(rb"<([0-9]+) bytes, [0-9a-f]{16}>")
"""What an engine gives in place of many bytes: how many, and their hash."""

_NUMBER = re.compile(NUMBER_PATTERN)
_INTEGER = re.compile(r"[+-]?[0-9]+")
_CODE = re.compile(r"0[0-9]")
_BARE_EXPONENT = re.compile(r"[eE][0-9]")


class Numeral(str):
    """The label of text that a person tells from its number: version 2.10, or the id 12E4."""

    __slots__ = ()

    @property
    def number(self) -> int | float:
        return exact_number_of(self) or 0


class Alias:
    """A caller's value that stands for another label than its own, as 2.5 may for '2.50'.

    It is still the value as it was written, so replies and receipts repeat it unchanged.
    """

    label: Label


class _TextAlias(Alias, str): ...


class _IntegerAlias(Alias, int): ...


class _FloatAlias(Alias, float): ...


def alias(value: Scalar, label: Label) -> Scalar:
    named: _TextAlias | _IntegerAlias | _FloatAlias
    if isinstance(value, str):
        named = _TextAlias(value)
    else:
        named = _IntegerAlias(value) if isinstance(value, int) else _FloatAlias(value)
    named.label = label
    return named


def is_absent(cell: object) -> bool:
    """NULL, NaN and blank text, which are missing in every column."""
    if isinstance(cell, str):
        return not cell.strip(PADDING)
    return cell is None or (isinstance(cell, float | Decimal) and math.isnan(cell))


def is_missing_word(cell: object) -> bool:
    return isinstance(cell, str) and cell.strip(PADDING).lower() in MISSING_WORDS


def is_missing_number(cell: object) -> bool:
    return is_absent(cell) or is_missing_word(cell)


def is_truth_word(cell: object) -> bool:
    return isinstance(cell, str) and cell.strip(PADDING).lower() in TRUTH_WORDS


def number_of(cell: object) -> float | None:
    """The finite number that a cell holds or spells, if any."""
    if type(cell) is float:  # By far the most common cell, and every call looks at thousands.
        return cell if math.isfinite(cell) else None
    if type(cell) is int:
        return float(cell)
    if isinstance(cell, str):
        cell = cell.strip(PADDING)
        if not _NUMBER.fullmatch(cell):
            return None
    elif not isinstance(cell, int | float | Decimal):
        return None
    number = float(cell)
    return number if math.isfinite(number) else None


def multiplier_of(cell: object, *, whole: bool) -> float | None:
    """The weight, or else the `whole` count, that a cell holds. Neither may be negative."""
    number = number_of(cell)
    if number is None or not 0 <= number <= LARGEST_EXACT_INTEGER:
        return None
    return number if number.is_integer() or not whole else None


def exact_number_of(cell: object) -> int | float | None:
    """Like `number_of`, but whole numbers keep all their digits."""
    number = number_of(cell)
    if number is None or not number.is_integer():
        return number
    if isinstance(cell, str):
        text = cell.strip(PADDING)
        return int(Decimal(text)) if _INTEGER.fullmatch(text) else int(number)
    return int(cell) if isinstance(cell, int | Decimal) else int(number)


def words_are_missing(cells: Iterable[object]) -> bool:
    """Whether `NA` and its like mean missing here: only if no other text is an ordinary word."""
    return all(
        is_missing_number(cell) or is_truth_word(cell) or number_of(cell) is not None
        for cell in cells
        if isinstance(cell, str)
    )


def label_of(cell: object) -> Label:
    """The category that a present cell, or a value named by a caller, stands for."""
    if isinstance(cell, bool | bytes):
        return cell
    if isinstance(cell, Alias):
        return cell.label
    if isinstance(cell, str):
        text = cell.strip(PADDING)
        if text.lower() in BOOLEAN_WORDS:
            return BOOLEAN_WORDS[text.lower()]
        if _CODE.match(text):  # 00123 is a code, not the number 123.
            return cell
    if isinstance(cell, dt.date | dt.time):
        return cell.isoformat()
    number = exact_number_of(cell)
    if number is None:
        return str(cell)
    return Numeral(text) if isinstance(cell, str) and _is_numeral(text, number) else number


def _is_numeral(text: str, number: int | float) -> bool:
    """Programs write 1.0 and 1e+05 for plain numbers, so those are not."""
    if "e" in text.lower():
        return bool(_BARE_EXPONENT.search(text))
    return text.endswith("0") and isinstance(number, float)


def number_of_label(label: Label) -> int | float | None:
    """None for a code such as '007', as for a word."""
    if isinstance(label, Numeral):
        return label.number
    return label if isinstance(label, int | float) else None


def folded(label: Label) -> Label:
    """What labels share if they differ only in case, spacing or how a number is spelled."""
    if not isinstance(label, str):
        return label
    number = exact_number_of(label)
    return "".join(label.split()).casefold() if number is None else number


def label_order(label: Label) -> tuple[Label, ...]:
    """A sort key: numbers and numerals ascending, then text by code point, then bytes."""
    if isinstance(label, Numeral):
        return 0, label.number, label
    return isinstance(label, str) + 2 * isinstance(label, bytes), label


def to_json(cell: object, characters: int = SHOWN_CHARACTERS) -> Scalar:
    """A present cell as strict JSON, with long text cut."""
    if isinstance(cell, Decimal):
        whole = cell.is_finite() and cell == cell.to_integral_value()
        cell = int(cell) if whole else float(cell)
    if isinstance(cell, int) and abs(cell) <= LARGEST_EXACT_INTEGER:
        return cell
    if isinstance(cell, float) and math.isfinite(cell):
        return cell
    if isinstance(cell, bytes | bytearray | memoryview):
        sized = SIZED_BYTES.fullmatch(cell)
        return f"<{int(sized[1]) if sized else len(cell)} bytes>"
    text = cell.isoformat() if isinstance(cell, dt.date | dt.time) else str(cell)
    text = text.encode(errors="replace").decode()
    return text if len(text) <= characters else text[: characters - 1] + "…"


def quoted(cell: object) -> str:
    """A value as a sentence shows it."""
    value = to_json(cell)
    return f"'{value}'" if isinstance(cell, str) else str(value).lower()


def listed(cells: Collection[object], most: int = 20) -> str:
    shown = ", ".join(quoted(cell) for cell in list(cells)[:most])
    return shown if len(cells) <= most else f"{shown} and more"


def rounded(number: float | None) -> str:
    if number is None:
        return "any value"
    return f"{number:,.0f}" if 1e4 <= abs(number) < 1e15 else f"{number:.4g}"
