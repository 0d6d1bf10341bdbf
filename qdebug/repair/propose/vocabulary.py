"""The gates that a repair may bring in: the common ones, and those that the program already uses."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

from qdebug.language.gates.kernel import operator
from qdebug.language.gates.matrices import Matrix
from qdebug.language.program import statements as s
from qdebug.repair.outline import Outline
from qdebug.repair.propose.candidates import unknown_angles
from qdebug.repair.propose.edits import InsertGate
from qdebug.repair.recording import GapMark
from qdebug.repair.scope import is_constant
from qdebug.repair.text.openqasm import head_of, parsed
from qdebug.repair.text.rendering import render

# What it costs to bring in a gate that the program does not use yet.
_COMMON = {"x": 0.1, "h": 0.1, "z": 0.15, "cx": 0.15, "cz": 0.25, "swap": 0.25, "ccx": 0.4, "y": 0.4, "s": 0.3}
_COMMON |= {"sdg": 0.35, "t": 0.35, "tdg": 0.4, "rz": 0.3, "ry": 0.3, "rx": 0.3}
_RARE = dict.fromkeys(["cs", "csdg", "csx", "iswap", "dcx", "ecr", "rxx", "ryy", "rzz", "rzx", "rccx", "rc3x"], 0.9)
_RARE |= dict.fromkeys(["c3x", "c3sqrtx", "r", "cu3", "xx_plus_yy", "xx_minus_yy"], 1.0)
_RARE |= {"sx": 0.6, "sxdg": 0.7, "cy": 0.7, "ch": 0.7, "ccz": 0.6, "cswap": 0.7, "crz": 0.7, "cry": 0.7, "crx": 0.7}
_PHASES = {2: {"u1": 0.4, "cu1": 0.4}, 3: {"p": 0.4, "cp": 0.4}}
_IDLE = ("id", "i", "u0", "gphase")
_OWN_GATE = 0.15
_MOST_COPIED_HEADS = 40
_ANY_ROTATION = 2.5


class Head(NamedTuple):
    """A gate without its operands. It has a number of unknown `angles`, or is `like` a call in the program."""

    name: str
    width: int
    angles: int
    cost: float
    like: s.GateCall | None = None

    def on(self, operands: Sequence[str], conditions: Sequence[str] = ()) -> InsertGate:
        return InsertGate(self.name, unknown_angles(self.angles), tuple(operands), tuple(conditions), self.like)


class Vocabulary:
    """The gates for one program. `anywhere` is a mark of its own block, at which gates can be tried out."""

    def __init__(self, outline: Outline, anywhere: GapMark) -> None:
        self._outline, self._anywhere = outline, anywhere
        self._program = outline.program

    @cached_property
    def gates(self) -> list[Head]:
        """A head for each name, with all its angles unknown."""
        used = self._outline.gate_counts
        costs = _RARE | _COMMON | _PHASES[self._program.version] | dict.fromkeys(self._program.gates, 0.0)
        costs |= {name: 0.1 / count for name, count in used.items()}
        found = []
        for name, cost in costs.items():
            if name in self._program.gates and name in used:
                cost += _OWN_GATE
            if name not in _IDLE and (shape := self._shape(name)):
                found.append(Head(name, *shape, cost))
        return found

    @cached_property
    def heads(self) -> list[Head]:
        """What may be inserted: `gates` other than the rare, and the program's own with their modifiers and angles."""
        calls = (each for each in self._outline.places if isinstance(each, s.GateCall) and each.operands)
        alike: dict[tuple[str, int], list[s.GateCall]] = defaultdict(list)
        for call in calls:
            is_special = call.arguments or call.modifiers or not self._shape(call.name)
            if is_special and all(map(is_constant, (*call.arguments, *call.modifiers))):
                alike[head_of(call), len(call.operands)].append(call)
        commonest = sorted(alike.values(), key=len, reverse=True)[:_MOST_COPIED_HEADS]
        copies = [Head(each[0].name, len(each[0].operands), 0, 0.1 / len(each), each[0]) for each in commonest]
        return [head for head in self.gates if head not in self.rare] + copies

    @cached_property
    def rare(self) -> list[Head]:
        """Standard gates that are worth inserting only where the overlap sweep points to them."""
        return [head for head in self.gates if head.name in _RARE and head.cost >= _RARE[head.name]]

    @cached_property
    def any_rotation(self) -> Head:
        """The gate that can be any one-qubit unitary."""
        name = next((name for name in ("u3", "u", "U") if name in self._outline.gate_counts), None)
        return Head(name or "u3", 1, 3, 0.3 if name else _ANY_ROTATION)

    def matrix(self, head: Head, angles: Sequence[float] = ()) -> Matrix | None:
        """The gate's matrix as the program would run it, which may be by a definition of its own."""
        if head.like is None and (spec := self._outline.built_in(head.name, head.angles)):
            return operator([spec.gate(angles[: head.angles], range(head.width))], range(head.width))
        edit = head.on([f"trial_qubits[{k}]" for k in range(head.width)])
        texts = (f"qreg trial_qubits[{head.width}];", *(render(edit, self._anywhere.gap, self._outline) or ()))
        body = tuple(filter(None, (parsed(text, self._program.version) for text in texts)))
        gates = self._anywhere.gates(body, angles) if len(body) == 2 else None
        first = len(self._anywhere.scope.qubits)
        return None if gates is None else operator(gates, range(first, first + head.width))

    def _shape(self, name: str) -> tuple[int, int] | None:
        """The number of its operands and of its angles. None if either may vary, or if it asserts something."""
        if definition := self._program.gates.get(name):
            usable = definition.body is not None and all(map(self._outline.is_plain, definition.body))
            return (len(definition.qubits), len(definition.parameters)) if usable else None
        spec = self._program.built_in_gate(name)
        return (spec.controls + spec.targets, len(spec.parameters)) if spec and not spec.variadic else None
