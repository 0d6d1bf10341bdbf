"""Writing a listing: the readers say what a circuit does, and this keeps names, definitions and places in order."""

from __future__ import annotations

import re
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace

import numpy as np

from qdebug.language.gates.channel import Channel, kraus_channel
from qdebug.language.gates.kernel import operator
from qdebug.language.gates.matrices import Matrix, nearest_unitary, with_operands_reversed
from qdebug.language.gates.table import lookup
from qdebug.language.program.operators import FUNCTIONS
from qdebug.language.program.values import CONSTANTS
from qdebug.language.qasm.assertions.lost import LostAssertion
from qdebug.language.qasm.lexer import KEYWORDS
from qdebug.language.source.diagnostics import Diagnostic, InputError
from qdebug.language.source.prose import call_text
from qdebug.language.source.text import Span
from qdebug.sdks.reading.listing import HEADER, Listing
from qdebug.sdks.sdk import Unsupported

RESERVED_NAMES = KEYWORDS | CONSTANTS.keys() | FUNCTIONS.keys() | {"gphase", "U", "im", "void"}
_LONGEST = 60
# A gate that has nothing but a way to compute its matrix is read up to this width.
MATRIX_QUBITS = 10
_REGISTER = re.compile(r"(?:qu)?bit\[(\d+)\] (\w+);")
_Line = tuple[str, Span | None]


class ListingNames:
    """Gives each thing one identifier, as close to its own name as can be, and no two things the same."""

    def __init__(self) -> None:
        self._given: dict[Hashable, str] = {}
        self._taken = set(RESERVED_NAMES)
        self._clashes: dict[str, int] = {}

    def of(self, thing: Hashable, wanted: str) -> str:
        if thing not in self._given:
            self._given[thing] = self.fresh(wanted)
        return self._given[thing]

    def fresh(self, wanted: str, is_gate: bool = False) -> str:
        """A gate must not take a built-in gate's name, since a program's own definition would win."""
        stem = "_".join(re.findall(r"\w+", wanted))[:_LONGEST] or "unnamed"
        name = stem = f"_{stem}" if stem[0].isdigit() else stem
        while name in self._taken or (is_gate and lookup(name)):
            self._clashes[stem] = self._clashes.get(stem, 0) + 1
            name = f"{stem}_{self._clashes[stem]}"
        self._taken.add(name)
        return name


def noise(what: str) -> Unsupported:
    return Unsupported(f"{what} is noise of a kind that qdebug does not simulate", "state it as a channel on qubits")


@dataclass(frozen=True, slots=True)
class Callee:
    """A gate call without its operands. If it is not `unitary`, it calls a subroutine."""

    name: str
    arguments: tuple[str, ...] = ()
    modifiers: tuple[str, ...] = ()
    unitary: bool = True

    def under(self, *modifiers: str) -> Callee:
        if modifiers and not self.unitary:
            raise Unsupported(
                f"`{self.name}` is not unitary, so it cannot be controlled, inverted or raised to a power"
            )
        return replace(self, modifiers=modifiers + self.modifiers)

    def controlled(self, values: Iterable[int]) -> Callee:
        """The same call with controls before its operands. Each control needs its value in `values`."""
        return self.under(*("ctrl" if value else "negctrl" for value in values))

    def statement(self, operands: Sequence[str]) -> str:
        if not self.unitary:
            return f"{self.name}({', '.join([*self.arguments, *operands])});"
        return call_text(self.modifiers, self.name, self.arguments, operands) + ";"


def summed_phases(phases: Iterable[Callee]) -> Callee:
    """Joins calls of `gphase` into one."""
    angles = []
    for phase in phases:
        if phase.name != "gphase" or phase.modifiers:
            raise Unsupported("a subcircuit without qubits can hold only plain global phases")
        angles.append(f"({phase.arguments[0]})")
    return Callee("gphase", (" + ".join(angles) or "0",))


@dataclass(slots=True)
class _BodyLines:
    lines: list[_Line] = field(default_factory=list)
    depth: int = 0
    symbols: dict[str, None] = field(default_factory=dict)
    unitary: bool = True


class Builder:
    """Gathers the lines of one listing. Each statement stands at `place`, which the reader sets as it goes."""

    def __init__(self, title: str) -> None:
        self.title = " ".join(title.split())
        self.names = ListingNames()
        self.place: Span | None = None
        # The size of each register of qubits or bits.
        self.sizes: dict[str, int] = {}
        self._declarations: list[_Line] = []
        self._definitions: list[_Line] = []
        self._body = _BodyLines()
        self._defined: dict[Hashable, str] = {}
        self._matrices: dict[str, Matrix] = {}
        self._channels: dict[str, Channel] = {}
        self._warnings: dict[Diagnostic, None] = {}
        self._losses: dict[_Line, Hashable] = {}
        self._input_names: dict[str, str] = {}
        self._asserted: set[Hashable] = set()

    def finish(self) -> Listing:
        lines = [(HEADER, None), *self._definitions, *self._declarations, *self._body.lines]
        lines += [line for line, unless in self._losses.items() if unless not in self._asserted]
        places = {number: place for number, (_, place) in enumerate(lines, 1) if place}
        text = "".join(f"{line}\n" for line, _ in lines)
        listing = Listing(self.title, text, places, self._matrices, list(self._warnings))
        return replace(listing, input_names=self._input_names, channels=self._channels)

    def declare(self, statement: str) -> None:
        """Adds a global declaration, wherever the reader is."""
        self._declarations.append((statement, self.place))
        if register := _REGISTER.fullmatch(statement):
            self.sizes[register[2]] = int(register[1])

    def declare_qubits(self, count: int) -> list[str]:
        """Declares a register `q`, and gives the name of each of its qubits."""
        register = self.names.fresh("q")
        self.declare(f"qubit[{count}] {register};")
        return [f"{register}[{k}]" for k in range(count)]

    def declare_qubit(self, wanted: str) -> str:
        """Declares a single qubit, and gives its name."""
        name = self.names.fresh(wanted)
        self.declare(f"qubit {name};")
        return name

    def declare_input(self, kind: str, name: str, own_name: str) -> None:
        """`own_name` is what the SDK calls it."""
        self._input_names[own_name] = name
        self.declare(f"input {kind} {name};")

    def add(self, statement: str, unitary: bool = True) -> None:
        self._body.lines.append(("  " * self._body.depth + statement, self.place))
        self._body.unitary &= unitary

    @contextmanager
    def captured(self) -> Iterator[list[str]]:
        """The statements that are added meanwhile go into the list, when the block ends, and not into the listing."""
        found: list[str] = []
        start = len(self._body.lines)
        yield found
        found += (line.strip() for line, _ in self._body.lines[start:])
        del self._body.lines[start:]

    def call(self, callee: Callee, operands: Sequence[str]) -> None:
        self.add(callee.statement(operands), callee.unitary)

    def assertion(self, statement: str, identity: Hashable) -> None:
        self.add(statement)
        self._asserted.add(identity)

    def lose(self, lost: LostAssertion, unless: Hashable = None) -> None:
        """Records a lost assertion, `unless` one with that identity is somewhere in the listing."""
        self._losses[f"// {lost.text}", self.place] = unless

    def warn(self, code: str, message: str) -> None:
        self._warnings[Diagnostic(code, message, self.place, "warning")] = None

    @contextmanager
    def at(self, place: Span | None) -> Iterator[None]:
        outer, self.place = self.place, place
        try:
            yield
        finally:
            self.place = outer

    @contextmanager
    def reading(self, place: Span | None) -> Iterator[None]:
        """As `at`, and the errors that are raised meanwhile get that place too, unless they have one."""
        outer, self.place = self.place, place
        try:
            yield
        except Unsupported as problem:
            if place is None:
                raise
            raise problem.at(place) from None
        except InputError as error:
            found = error.diagnostics[0]
            raise InputError(found.code, found.message, found.span or place, found.help) from None
        finally:
            self.place = outer

    @contextmanager
    def block(self, header: str, unitary: bool = False) -> Iterator[None]:
        self.add(f"{header} {{".lstrip(), unitary)
        self._body.depth += 1
        yield
        self._body.depth -= 1
        self.add("}")

    def use(self, *symbols: str) -> None:
        """Notes real variables that the current subcircuit reads, and so must be passed."""
        self._body.symbols.update(dict.fromkeys(symbols))

    def operands(self, width: int) -> list[str]:
        return [self.names.of(("operand", k), f"q{k}") for k in range(width)]

    def subcircuit(
        self, name: str, width: int, fill: Callable[[list[str]], object], passes_symbols: bool = True
    ) -> Callee:
        """Defines what `fill` adds on the operands that it is given. Equal subcircuits share one definition.

        Its parameters are the symbols that it uses. Unless it `passes_symbols`, the caller gives other arguments.
        """
        outer, body = self._body, _BodyLines(depth=1)
        operands, self._body = self.operands(width), body
        try:
            with self.at(self.place):
                fill(operands)
        finally:
            self._body = outer
        symbols = tuple(body.symbols)
        if passes_symbols:
            self.use(*symbols)
        key = (name, width, symbols, tuple(body.lines))
        if key not in self._defined:
            given = self._defined[key] = self.names.fresh(name, is_gate=True)
            header = _header(given, symbols, operands, body.unitary)
            self._definitions += [(f"{header} {{", self.place), *body.lines, ("}", None)]
        return Callee(self._defined[key], symbols, unitary=body.unitary)

    def template(self, name: str, width: int, statements: Sequence[str], arguments: Sequence[str]) -> Callee:
        """Defines one of an SDK's own gates by statements on the qubits `{q[k]}`, with the parameters `{p[k]}`."""
        parameters = [self.names.of(("parameter", k), f"p{k}") for k in range(len(arguments))]

        def fill(operands: list[str]) -> None:
            self.use(*parameters)
            for statement in statements:
                self.add(statement.format(q=operands, p=parameters))

        with self.at(None):
            callee = self.subcircuit(name, width, fill, passes_symbols=False)
        return replace(callee, arguments=tuple(arguments))

    def matrix_gate(self, name: str, entries: object, big_endian: bool = False) -> Callee:
        matrix = _unitary(name, np.array(entries, dtype=np.complex128))
        width = len(matrix).bit_length() - 1
        if width == 0:
            return Callee("gphase", (repr(float(np.angle(matrix[0, 0]))),))
        if big_endian:
            matrix = with_operands_reversed(matrix)
        given = self._without_body(name, matrix.tobytes(), width, "given by its matrix")
        self._matrices[given] = matrix
        return Callee(given)

    def _without_body(self, name: str, meaning: Hashable, width: int, comment: str) -> str:
        """Defines a gate whose meaning the listing keeps beside its text, once for each meaning. Gives its name."""
        key = name, meaning
        if key not in self._defined:
            self._defined[key] = self.names.fresh(name, is_gate=True)
            header = _header(self._defined[key], (), self.operands(width), unitary=True)
            self._definitions.append((f"{header} {{ /* {comment} */ }}", self.place))
        return self._defined[key]

    def matrix_of(self, callee: Callee) -> Matrix | None:
        """None unless the gate has no modifiers, and is given by its matrix or is built in with plain numbers."""
        if callee.modifiers or callee.name in self._defined.values():
            return None if callee.modifiers else self._matrices.get(callee.name)
        try:
            spec, values = lookup(callee.name), list(map(float, callee.arguments))
        except ValueError:
            return None
        if spec is None:
            return None
        qubits = range(spec.controls + spec.targets)
        return operator([spec.gate(values, qubits)], qubits)

    def kraus(self, name: str, operators: Iterable[Matrix], big_endian: bool = False) -> Callee:
        try:
            ordered = [with_operands_reversed(each) if big_endian else each for each in operators]
            return self.channel(name, kraus_channel(name, ordered))
        except ValueError as error:
            raise Unsupported(f"`{name}` is no channel: {error}") from None

    def channel(self, name: str, channel: Channel) -> Callee:
        given = self._without_body(name, (channel.kraus.tobytes(), channel.confusion), channel.width, "noise")
        self._channels[given] = channel
        return Callee(given)


def _header(name: str, symbols: Sequence[str], operands: Sequence[str], unitary: bool) -> str:
    if unitary:
        return f"gate {call_text((), name, symbols, operands)}"
    return f"def {name}({', '.join([*(f'float {s}' for s in symbols), *(f'qubit {q}' for q in operands)])})"


def _unitary(name: str, matrix: Matrix) -> Matrix:
    """The nearest unitary, where the entries were only rounded."""
    size = len(matrix)
    if matrix.shape != (size, size) or size.bit_count() != 1:
        raise Unsupported(f"the matrix of `{name}` does not act on qubits: it must be square, with 2^n rows")
    nearest = nearest_unitary(matrix)
    if nearest is None:
        raise Unsupported(f"the matrix of `{name}` is not unitary")
    return nearest
