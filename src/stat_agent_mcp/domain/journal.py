"""Every call made in a workspace, and how many chances at significance they add up to."""

import datetime as dt
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from stat_agent_mcp.domain.corrections import holm
from stat_agent_mcp.domain.wire.models import Model
from stat_agent_mcp.domain.wire.replies import Reply

MAX_JOURNAL_ENTRIES = 1000


@dataclass(frozen=True)
class Call:
    tool: str
    arguments: Mapping[str, Any]


@dataclass(frozen=True)
class Entry:
    sequence: int
    generation: int
    """Which of the workspace's workers answered, from 1."""
    at: dt.datetime
    call: Call
    reply: Reply


@dataclass(frozen=True)
class Report:
    """A journal as it stood when it was handed over."""

    workspace: str
    entries: Sequence[Entry]
    warnings: Sequence[str]
    at: dt.datetime


class JournalTest(Model):
    sequence: int
    label: str
    p_value: float
    adjusted_p_value: float


def tests_in(entries: Sequence[Entry]) -> list[JournalTest]:
    """With Holm's correction over them all. The same test on the same data counts once."""
    found: dict[tuple[object, ...], tuple[int, str, float]] = {}
    for entry in entries:
        trace = entry.reply.trace
        source = (trace.receipt.request_hash, trace.receipt.summary_fingerprint) if trace else ()
        for label, p_value in entry.reply.p_values:
            identity = *(source or [entry.sequence]), label
            found.setdefault(identity, (entry.sequence, label, p_value))
    adjusted = holm([p_value for *_, p_value in found.values()])
    return [
        JournalTest(sequence=sequence, label=label, p_value=p_value, adjusted_p_value=corrected)
        for (sequence, label, p_value), corrected in zip(found.values(), adjusted, strict=True)
    ]


def multiplicity_notice(entries: Sequence[Entry]) -> Iterator[str]:
    """What the latest call's tests are worth beside those before it."""
    tests = tests_in(entries)
    latest = [test for test in tests if test.sequence == entries[-1].sequence]
    if latest and len(tests) > len(latest):
        best = min(latest, key=lambda test: test.p_value)
        yield (
            f"This workspace has run {len(tests)} tests. Allowing for them all (Holm), "
            f"p = {best.p_value:.3g} here becomes {best.adjusted_p_value:.3g}."
        )
