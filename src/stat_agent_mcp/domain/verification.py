"""Comparing a stored result with a fresh run of its receipt."""

import math
import re
from collections.abc import Iterator, Mapping
from typing import Any

from pydantic import ValidationError

from stat_agent_mcp.domain.errors import invalid_request
from stat_agent_mcp.domain.fingerprints import digest
from stat_agent_mcp.domain.receipts import Receipt
from stat_agent_mcp.domain.values import Numeral, label_of
from stat_agent_mcp.domain.wire.models import Model

_NOT_THE_ANSWER = {"receipt", "extraction", "where", "concerns"}
_NAMES = {
    "term", "metric", "treatment", "segment", "test_id", "table_name", "group_value",
    "success_value", "first", "second", "value",
}  # fmt: skip
"""The text that says what a figure is about. Other text may be reworded by any release."""


class Verification(Model):
    data_changed: bool
    answer_changed: bool
    differences: list[str]
    version_changes: list[str]
    new_summary: str | None
    """The fresh run's sentence, where it is not the stored one."""


def receipt_in(result: Mapping[str, Any]) -> Receipt:
    try:
        receipt = Receipt.model_validate(result.get("receipt"))
    except ValidationError:
        raise invalid_request(
            "There is no receipt of version 1 here. Save a whole successful reply, as --json "
            "prints it; one from a later release needs that release."
        ) from None
    if digest(receipt.request) != receipt.request_hash:
        raise invalid_request(
            "The receipt's request does not match its hash, so it was edited. Use the original."
        )
    return receipt


def compare(stored: Mapping[str, Any], fresh: Mapping[str, Any]) -> Verification:
    before, after = receipt_in(stored), receipt_in(fresh)
    answer = {name: value for name, value in stored.items() if name not in _NOT_THE_ANSWER}
    differences = list(_differences(answer, fresh, ""))
    fingerprints = after.summary_fingerprint, after.former_fingerprint
    return Verification(
        data_changed=before.summary_fingerprint not in fingerprints,
        answer_changed=bool(differences),
        differences=differences,
        version_changes=[
            f"{name} {old} is now {after.versions.get(name, 'not in use')}"
            for name, old in before.versions.items()
            if after.versions.get(name) != old
        ],
        new_summary=None if stored.get("summary") == fresh.get("summary") else fresh.get("summary"),
    )


def _differences(old: Any, new: Any, path: str) -> Iterator[str]:
    if isinstance(old, Mapping) and isinstance(new, Mapping):
        for name, value in old.items():
            yield from _differences(value, new.get(name), f"{path}.{name}".lstrip("."))
    elif isinstance(old, list) and isinstance(new, list):
        if len(old) != len(new) and not all(isinstance(item, str) for item in old + new):
            yield f"{path} had {len(old)} items and now has {len(new)}"
        for position, (was, now) in enumerate(zip(old, new, strict=False)):
            yield from _differences(was, now, f"{path}.{position}")
    elif not _is_wording(old, new, path) and not _is_same_figure(old, new, path):
        yield f"{path} was {old} and is now {new}"


def _is_wording(old: Any, new: Any, path: str) -> bool:
    return isinstance(old, str) and isinstance(new, str) and path.split(".")[-1] not in _NAMES


def _is_same_figure(old: Any, new: Any, path: str) -> bool:
    are_numbers = isinstance(old, int | float) and isinstance(new, int | float)
    if are_numbers and float in (type(old), type(new)):
        noise = 0 if path.endswith("p_value") else 1e-12
        return math.isclose(old, new, rel_tol=1e-7, abs_tol=noise)
    return bool(old == new) or (isinstance(new, str) and old == _without_numerals(new))


def _without_numerals(name: str) -> object:
    """Stored results may call the group '2.50' 2.5, and its term dose=2.5."""

    def plain(text: str) -> object:
        return label.number if isinstance(label := label_of(text), Numeral) else text

    return plain(re.sub(r"(?<==)[^:=]+", lambda level: str(plain(level[0])), name))
