"""A `.stim` file as a tree of instructions that know their lines, and the channel of each one that is noise."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from itertools import product
from typing import Any

from qdebug.language.program.statements import NoiseChannel
from qdebug.language.source.diagnostics import InputError
from qdebug.language.source.limits import Limits
from qdebug.language.source.text import Source, Span

_TAG = r"(?:\[[^\]\r\n]*\])?"
_PIECE = re.compile(
    rf"\s+|#[^\r\n]*|(?P<close>\}})|(?P<repeat>REPEAT{_TAG}[ \t]+(?P<count>\d+))[ \t]*\{{|(?P<step>\w*{_TAG}[^#\r\n]*)",
    re.IGNORECASE,
)
_PAIRS = ["".join(pair) for pair in product("IXYZ", repeat=2)][1:]


@dataclass(slots=True)
class StimInstruction:
    """`parsed` is Stim's `CircuitInstruction`."""

    span: Span
    parsed: Any

    @property
    def measurements(self) -> int:
        return int(self.parsed.num_measurements)


@dataclass(slots=True)
class Repeat:
    """A `REPEAT` block."""

    span: Span
    count: int
    body: list[StimInstruction | Repeat] = field(default_factory=list)

    @property
    def stride(self) -> int:
        """The measurements of one turn."""
        return sum(each.measurements for each in self.body)

    @property
    def measurements(self) -> int:
        return self.count * self.stride


def read_lines(stim: Any, source: Source, limits: Limits) -> list[StimInstruction | Repeat]:
    """Refuses a circuit that would run too many operations, before Stim is asked to."""
    blocks, turns, operations = [Repeat(Span(source, 0, 0), 1)], [1], 0
    for match in _PIECE.finditer(source.text):
        if match["close"]:
            if len(blocks) == 1:
                raise InputError("syntax-error", "this `}` closes no `REPEAT`", Span(source, *match.span()))
            del blocks[-1], turns[-1]
        elif match["repeat"]:
            span = Span(source, *match.span("repeat"))
            if len(blocks) > limits.max_nesting // 2:
                raise limits.exceeded("max_nesting", "`REPEAT` blocks are nested too deeply", span)
            count = _parsed(stim, span, f"{span.text} {{\nTICK\n}}").repeat_count
            blocks[-1].body.append(block := Repeat(span, count))
            blocks.append(block)
            turns.append(turns[-1] * count)
            operations += turns[-1]
        elif match["step"]:
            span = Span(source, match.start(), match.start() + len(match["step"].rstrip()))
            blocks[-1].body.append(step := StimInstruction(span, _parsed(stim, span, span.text)))
            operations += turns[-1] * len(step.parsed.targets_copy())
        if operations > limits.max_operations:
            raise limits.exceeded("max_operations", "this circuit runs too many operations", span)
    if len(blocks) > 1:
        raise InputError("syntax-error", "this `REPEAT` has no closing `}`", blocks[-1].span)
    return blocks[0].body


def _parsed(stim: Any, span: Span, text: str) -> Any:
    try:
        # Stim reads an open tag for ever, unless a line feed ends it.
        (found,) = stim.Circuit(text + "\n")
    except (ValueError, IndexError) as error:
        # Stim cuts its own message at a byte, which need not be the end of a character.
        reason = "it has a character that is no part of the format" if isinstance(error, UnicodeError) else str(error)
        raise InputError("syntax-error", f"Stim cannot read this: {' '.join(reason.split())}", span) from None
    return found


def channel_of(instruction: Any) -> NoiseChannel:
    """The channel of an instruction that does nothing but add noise, and perhaps herald it."""
    name, odds = instruction.name, instruction.gate_args_copy()
    targets = instruction.targets_copy()
    if name in ("E", "ELSE_CORRELATED_ERROR"):
        letters = "".join(target.pauli_type for target in targets)
        chain = "first" if name == "E" else "else"
        return NoiseChannel((tuple(target.value for target in targets),), ((letters, odds[0]),), chain=chain)
    groups = tuple(tuple(target.value for target in group) for group in instruction.target_groups())
    if name in ("X_ERROR", "Y_ERROR", "Z_ERROR"):
        return NoiseChannel(groups, ((name[0], odds[0]),))
    outcomes = {
        "DEPOLARIZE1": "XYZ",
        "DEPOLARIZE2": _PAIRS,
        "PAULI_CHANNEL_1": "XYZ",
        "PAULI_CHANNEL_2": _PAIRS,
        "HERALDED_ERASE": "IXYZ",
        "HERALDED_PAULI_CHANNEL_1": "IXYZ",
    }.get(name, ())
    if outcomes and len(odds) == 1:
        odds = [odds[0] / len(outcomes)] * len(outcomes)
    return NoiseChannel(groups, tuple(zip(outcomes, odds, strict=False)), is_heralded=name.startswith("HERALDED"))
