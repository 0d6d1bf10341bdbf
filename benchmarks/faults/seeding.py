"""Putting one fault into a working program."""

from __future__ import annotations

import random
from collections.abc import Callable
from dataclasses import dataclass

from qdebug.language.gates.table import STANDARD_GATES, GateSpec
from qdebug.language.program.program import all_statements
from qdebug.language.program.statements import GateCall, GateDefinition, Statement
from qdebug.sdks.loading.loader import load

_ALIKE = ["x y z h s sdg t tdg", "rx ry rz", "cx cz cy swap", "ccx cswap", "cp crz cry", "cu1 crz"]


@dataclass(frozen=True)
class Fault:
    kind: str
    line: int
    text: str


@dataclass(frozen=True)
class Victim:
    """A gate statement, the one after it, and the qubits that its block names."""

    call: GateCall
    following: Statement | None
    qubits: list[str]

    @property
    def spec(self) -> GateSpec | None:
        return STANDARD_GATES.get(self.call.name)

    @property
    def operands(self) -> list[str]:
        return [operand.span.text for operand in self.call.operands]

    def written(self, name: str = "", arguments: list[str] | None = None, operands: list[str] | None = None) -> str:
        arguments = [each.span.text for each in self.call.arguments] if arguments is None else arguments
        brackets = f"({', '.join(arguments)})" if arguments else ""
        return f"{name or self.call.name}{brackets} {', '.join(operands or self.operands)};"


def _exchange(victim: Victim, chance: random.Random) -> str | None:
    if not victim.spec or not victim.spec.controls:
        return None
    operands, control = victim.operands, chance.randrange(victim.spec.controls)
    operands[control], operands[-1] = operands[-1], operands[control]
    return victim.written(operands=operands)


def _replace(victim: Victim, chance: random.Random) -> str | None:
    family = next((names.split() for names in _ALIKE if victim.call.name in names.split()), None)
    return victim.written(chance.choice(family)) if family else None


def _operand(victim: Victim, chance: random.Random) -> str | None:
    operands, others = victim.operands, [each for each in victim.qubits if each not in victim.operands]
    if not others:
        return None
    operands[chance.randrange(len(operands))] = chance.choice(others)
    return victim.written(operands=operands)


def _angle(victim: Victim, chance: random.Random) -> str | None:
    arguments = [each.span.text for each in victim.call.arguments]
    if not arguments:
        return None
    k = chance.randrange(len(arguments))
    arguments[k] = chance.choice([f"-({arguments[k]})", f"2*({arguments[k]})", f"{chance.uniform(-3, 3):.3f}"])
    return victim.written(arguments=arguments)


def _extra(victim: Victim, chance: random.Random) -> str | None:
    name = chance.choice(["x", "z", "h", "s", "t", "cx"] if victim.qubits[1:] else ["x", "z", "h"])
    return f"{victim.written(name, [], chance.sample(victim.qubits, 1 + (name == 'cx')))} {victim.call.span.text}"


def _control(victim: Victim, _: random.Random) -> str | None:
    plain = victim.call.name[1:]
    return (
        victim.written(plain, operands=victim.operands[1:])
        if victim.spec and plain in STANDARD_GATES and victim.spec.controls
        else None
    )


def _reorder(victim: Victim, _: random.Random) -> str | None:
    return f"{victim.following.span.text}\n{victim.call.span.text}" if isinstance(victim.following, GateCall) else None


MIXED: dict[str, Callable[[Victim, random.Random], str | None]] = {
    "drop": lambda *_: "",
    "exchange": _exchange,
    "replace": _replace,
    "operand": _operand,
    "angle": _angle,
    "extra": _extra,
    "control": _control,
    "reorder": _reorder,
}


def victims(text: str) -> list[Victim]:
    program = load(text)
    found = []
    for body in [
        program.statements,
        *(s.body for s in all_statements(program.statements) if type(s) is GateDefinition),
    ]:
        calls = [each for each in body or () if isinstance(each, GateCall)]
        qubits = sorted({operand.span.text for call in calls for operand in call.operands})
        qubits = [each for each in qubits if "[" in each or body is not program.statements]
        following = dict(zip(body or (), (body or ())[1:], strict=False))
        found += [Victim(call, following.get(call), qubits) for call in calls]
    return found


def seeded(text: str, victim: Victim, kind: str, chance: random.Random) -> Fault | None:
    """None if that kind of fault does not apply to this statement."""
    new = MIXED[kind](victim, chance)
    if new is None:
        return None
    span = victim.call.span
    start, end = span.start, victim.following.span.end if kind == "reorder" and victim.following else span.end
    if not new and span.source.line_text(span.line).strip() == span.text:
        start, end = span.source.line_starts[span.line - 1], span.source.line_starts[span.line]
    return Fault(kind, span.line, text[:start] + new + text[end:])


def as_in_the_paper(victim: Victim) -> str:
    """A controlled gate has its control and target exchanged; any other is dropped."""
    return "exchange" if victim.spec and victim.spec.controls else "drop"
