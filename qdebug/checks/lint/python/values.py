"""What can be known of a Python value without running anything."""

from __future__ import annotations

import ast
import math
import operator
from collections.abc import Callable, Collection, MutableMapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Literal

from qdebug.sdks.registry import is_in_family, spellings
from qdebug.sdks.spelling import Spelling

Kind = Literal[
    "unknown",
    "number",
    "list",
    "function",
    "import",
    "circuit",
    # Any of Qiskit's library circuits counts as a gate.
    "gate",
    # A gate on its qubits, which does nothing until a circuit takes it.
    "operation",
    "measurement",
    "register",
    "bit",
    "state",
    "device",
    "pass manager",
    # One that may move the qubits, since it compiles for a device.
    "routing pass manager",
]

SPELLINGS = list(spellings().values())
# These also hold for a value whose SDK is not known.
RUNNING_METHODS = frozenset().union(*(sdk.running_methods for sdk in SPELLINGS))
INPLACE_BY_DEFAULT = frozenset().union(*(sdk.inplace_by_default for sdk in SPELLINGS))
INPLACE_POSITIONS = {name: place for sdk in SPELLINGS for name, place in sdk.inplace_positions.items()}


def spelling_of(path: str) -> Spelling | None:
    """The spelling of the SDK that a dotted name belongs to. A companion such as `qiskit_aer` counts too."""
    return next((sdk for sdk in SPELLINGS if is_in_family(path, sdk.package)), None)


@dataclass(eq=False, slots=True)
class Known:
    """What is known of one value.

    A list or a register has its `items` if they are known, or else perhaps a typical `element` and its `size`.
    """

    kind: Kind = "unknown"
    number: float | None = None
    items: list[Known] | None = None
    element: Known | None = None
    size: int | None = None
    # For a circuit, a gate, an operation or a state: the SDK that made it.
    sdk: Spelling | None = None
    # The dotted name of what was imported.
    path: str = ""
    # For a number that looks like degrees: how to say so.
    degrees: str = ""
    is_classical: bool = False
    # The expression that made this as a new object, and changed nothing else.
    made_by: ast.expr | None = None

    @property
    def length(self) -> int | None:
        return self.size if self.items is None else len(self.items)

    def any_element(self) -> Known:
        if self.kind == "register":
            return Known("bit", is_classical=self.is_classical)
        return self.element or common(self.items or [])

    def forget_contents(self) -> None:
        self.items = self.element = self.size = None


Scope = MutableMapping[str, Known]


@dataclass(eq=False, slots=True)
class KnownFunction(Known):
    definition: ast.FunctionDef | None = None
    # The variables round its definition, the innermost first.
    closure: list[Scope] = field(default_factory=list)


@dataclass(frozen=True, slots=True)
class CircuitUse:
    """A call that read a circuit as it was then. `branches` are the arms of the conditions round that call."""

    call: ast.Call
    verb: Literal["run", "transpiled"]
    branches: tuple[object, ...]


@dataclass(eq=False, slots=True)
class KnownCircuit(Known):
    """A circuit and what has happened to it. One that `is_shared` may be reached in ways that are not followed."""

    is_shared: bool = False
    # The function that was being followed without a call when this was made.
    made_in: ast.FunctionDef | None = None
    # Whether it has classical bits of its own, and whether anything may write them.
    has_bits: bool = False
    may_write_bits: bool = False
    measure_all: ast.Call | None = None
    taken: CircuitUse | None = None
    # The changes since it was taken that nothing has read.
    unread: list[ast.AST] = field(default_factory=list)
    # For what `transpile` gave: the call, and whether that may have moved the qubits.
    transpiled_by: ast.Call | None = None
    is_laid_out: bool = False


def common(values: list[Known]) -> Known:
    """What holds of each of these values."""
    if values and all(value is values[0] for value in values):
        return values[0]
    for value in values:
        if isinstance(value, KnownCircuit):
            value.is_shared = value.may_write_bits = True
    if len({(value.kind, value.sdk) for value in values}) != 1 or values[0].kind in ("function", "import", "list"):
        return Known()
    kind, sdk = values[0].kind, values[0].sdk
    if isinstance(values[0], KnownCircuit):
        return KnownCircuit(kind, sdk=sdk, is_shared=True)
    sizes = {value.size for value in values}
    return Known(kind, sdk=sdk, size=sizes.pop()) if len(sizes) == 1 else Known()


# Telling an angle in degrees from one in radians

_OPERATORS: dict[type[ast.operator], Callable[[float, float], float]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.Pow: math.pow,
}
_TURNS = (180, 360)


def are_degrees(angles: Collection[float]) -> bool:
    """Whether all are 15° times a binary fraction, as 45 and 22.5 are, and the largest is a usual angle."""
    largest = max(map(abs, angles), default=0)
    if not 22.5 <= largest <= 720 or largest % 7.5:
        return False
    return all(angle * 1024 % 15 == 0 for angle in angles)


def known_number(value: float) -> Known:
    return Known("number", value, degrees=f"{value:g}" if are_degrees([value]) else "")


def calculated(node: ast.BinOp, left: Known, right: Known) -> Known:
    """Degrees stay degrees when they are halved or doubled, and when a turn is cut into equal parts."""
    result = Known("number")
    if left.number is not None and right.number is not None and type(node.op) in _OPERATORS:
        with suppress(ArithmeticError, ValueError):
            result.number = _OPERATORS[type(node.op)](left.number, right.number)
    is_product, is_quotient = isinstance(node.op, ast.Mult), isinstance(node.op, ast.Div)
    if is_quotient and right.number == math.pi and _has_factor(node.left, 180):
        result.degrees = "times 180/π"
    elif is_quotient and left.number in _TURNS and _is_power_of_two(node.right):
        result.degrees = f"a fraction of {left.number:g}"
    elif result.number is not None and (is_product or is_quotient) and (left.degrees or right.degrees):
        result.degrees = known_number(result.number).degrees
    return result


def _has_factor(node: ast.expr, factor: int) -> bool:
    if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Mult):
        return _has_factor(node.left, factor) or _has_factor(node.right, factor)
    return isinstance(node, ast.Constant) and node.value == factor


def _is_power_of_two(node: ast.expr) -> bool:
    return isinstance(node, ast.BinOp) and isinstance(node.op, ast.Pow) and ast.unparse(node.left) in ("2", "2.0")
