"""How an operation depends on earlier measurements, for a drawing of the circuit."""

from __future__ import annotations

import re
from collections import deque
from collections.abc import Iterable, Iterator

from qdebug.language.program import statements as s
from qdebug.runtime.trace import Collapse, Decision, Event
from qdebug.session.results import Condition

# A counter leads back through every turn of its loop, so the search ends after this many events.
_FARTHEST = 200
_NAME = re.compile(r"\w+(\[[^\]]*\])?")


def condition_of(event: Event) -> Condition | None:
    """None if no measurement decides whether the event happens, or what it does."""
    tests, read = [], _measurements(event.reads)
    for decision in _decisions_round(event):
        if found := _measurements(decision.reads):
            tests.append(_test(decision.statement, decision.branch))
            read |= found
    if not read:
        return None
    if isinstance(event, Decision):
        tests.insert(0, _test(event.statement, 0 if event.branch else 1))
    tests = [test for test in reversed(tests) if test]
    text = " && ".join(f"({test})" if "||" in test and len(tests) > 1 else test for test in tests)
    ordered = sorted(read, key=lambda each: each.number)
    bits = dict.fromkeys(bit for each in ordered if (bit := bit_name(each)))
    return Condition(text, tuple(each.number for each in ordered), tuple(bits))


def is_skipped_block(event: Event) -> bool:
    """Whether this is an `if` that, because of a measurement, left out a block with gates in it."""
    if not (isinstance(event, Decision) and isinstance(event.statement, s.If)):
        return False
    return bool(event.spared and _measurements(event.reads))


def bit_name(measurement: Collapse) -> str | None:
    if measurement.bit is None:
        return None
    name, index = measurement.bit
    return name if index is None else f"{name}[{index}]"


def _decisions_round(event: Event) -> Iterator[Decision]:
    """The innermost first."""
    guard = event.guard
    while guard is not None:
        if isinstance(guard, Decision):
            yield guard
        guard = guard.guard


def _measurements(reads: Iterable[Event]) -> set[Collapse]:
    """Those that these values come from, through assignments and the conditions round the assignments."""
    waiting, seen = deque(reads), set[Event]()
    while waiting and len(seen) < _FARTHEST:
        event = waiting.popleft()
        if event in seen:
            continue
        seen.add(event)
        if not isinstance(event, Collapse):
            waiting.extend(event.reads)
            if event.guard:
                waiting.append(event.guard)
    return {event for event in (*seen, *waiting) if isinstance(event, Collapse)}


def _test(statement: s.Statement, branch: int | None) -> str:
    """What holds when this block of the statement runs."""
    if isinstance(statement, (s.If, s.While)):
        text = " ".join(statement.condition.span.text.split())
        return _negated(text) if branch else text
    if isinstance(statement, s.Switch) and branch is not None:
        subject, values = statement.subject.span.text, statement.cases[branch].values
        if values is not None:
            return " || ".join(f"{subject} == {value.span.text}" for value in values)
        return " && ".join(f"{subject} != {value.span.text}" for case in statement.cases for value in case.values or ())
    return ""


def _negated(text: str) -> str:
    if _NAME.fullmatch(text):
        return f"!{text}"
    return text[1:] if text.startswith("!") and _NAME.fullmatch(text[1:]) else f"!({text})"
