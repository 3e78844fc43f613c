"""Every call made in a workspace, and how many chances at significance they add up to."""

import datetime as dt
from collections import Counter
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from stat_agent_mcp.domain.corrections import holm
from stat_agent_mcp.domain.wire.models import Model
from stat_agent_mcp.domain.wire.replies import Reply
from stat_agent_mcp.domain.wire.results import Analysis, PValue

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

    @cached_property
    def tests(self) -> dict[Hashable, PValue]:
        """By what they share with the same test in another entry."""
        result = self.reply.result
        if not isinstance(result, Analysis):
            return {}
        receipt = (trace := result.trace()) and trace.receipt
        call = (receipt.request_hash, receipt.summary_fingerprint) if receipt else self.sequence
        seen: Counter[Hashable] = Counter()
        tests: dict[Hashable, PValue] = {}
        for p in result.p_values():
            identity = (call, p.label) if p.subject is None else p.identity
            seen[identity] += 1  # Two tests of one result are two, however alike they come out.
            tests[identity, seen[identity]] = p
        return tests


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
    found: dict[Hashable, tuple[int, str, float]] = {}
    for entry in entries:
        for identity, p in entry.tests.items():
            found.setdefault(identity, (entry.sequence, p.label, p.value))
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
