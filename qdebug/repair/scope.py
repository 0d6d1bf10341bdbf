"""The qubits and the conditions that a statement could name at some place."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property

from qdebug.language.program import expressions as e
from qdebug.language.program import statements as s
from qdebug.language.program.program import all_nodes
from qdebug.language.program.values import Bits, Qubits
from qdebug.language.qasm.frontend import parse_expression
from qdebug.language.source.diagnostics import QdebugError
from qdebug.repair.outline import Outline
from qdebug.repair.recording import GapMark
from qdebug.runtime.interpreter.execution import Execution
from qdebug.runtime.interpreter.stack import StoredVariable

_MOST_CONDITIONS = 32
_COMPARED_BITS = 3


class NamesInScope:
    """What a new statement could use at a gap that the run passes."""

    def __init__(self, mark: GapMark, outline: Outline) -> None:
        self._scope, self._outline = mark.scope, outline
        self._loops = [owner for owner in mark.block.owners() if isinstance(owner, (s.For, s.While))]
        self._resolved: dict[str, tuple[int, ...]] = {}
        self.variables = self._scope.frame_variables()

    @cached_property
    def registers(self) -> dict[str, tuple[int, ...]]:
        return registers_in_scope(self._scope)

    @cached_property
    def qubits(self) -> dict[str, int]:
        """Each way to name one qubit. In a loop, those that use its variable come first."""
        found = {text: each[0] for text in self._indexed_in_loops() if len(each := self.resolve(text)) == 1}
        return found | qubits_in_scope(self._scope)

    @cached_property
    def by_qubit(self) -> dict[int, list[str]]:
        found = defaultdict(list)
        for text, qubit in self.qubits.items():
            found[qubit].append(text)
        return dict(found)

    @cached_property
    def numbers(self) -> list[str]:
        """The variables that could be, or be part of, an angle."""
        return [name for name, each in self.variables.items() if each.type.kind in ("float", "angle", "int", "uint")]

    def resolve(self, operand: str) -> tuple[int, ...]:
        """The qubits that an operand names here, if any."""
        if operand not in self._resolved:
            self._resolved[operand] = self._resolve(operand)
        return self._resolved[operand]

    def _resolve(self, operand: str) -> tuple[int, ...]:
        try:
            reference = parse_expression(operand, self._scope.program.version)
            return tuple(self._scope.quiet_reader.qubits(reference).indices) if type(reference) is e.Reference else ()
        except QdebugError:
            return ()

    @cached_property
    def conditions(self) -> list[tuple[str, ...]]:
        """Tests of measured bits, the latest first. One that version 2 cannot write is split into its cases."""
        if self._scope.frame.modified or isinstance(self._scope.frame.definition, s.GateDefinition):
            return []
        written = [(when, name, each) for name, each in self.variables.items() if (when := _last_write(each)) >= 0]
        found = [test for _, name, each in sorted(written, key=lambda row: -row[0]) for test in self._tests(name, each)]
        return found[:_MOST_CONDITIONS]

    @cached_property
    def simple_conditions(self) -> list[str]:
        return [cases[0] for cases in self.conditions if len(cases) == 1]

    def _tests(self, name: str, variable: StoredVariable) -> Iterator[tuple[str, ...]]:
        width = variable.value.width if isinstance(variable.value, Bits) else 1
        writers = variable.bit_writers or {}
        bits = sorted(writers, key=lambda bit: -writers[bit].number) or list(range(width))
        equals, compares = self._outline.comparison_style
        if self._scope.program.version == 2:
            mask = sum(1 << bit for bit in bits[:_COMPARED_BITS])
            values = [value for value in range(1, min(mask, 1 << 12) + 1) if value & mask == value]
            yield from ((f"{name}{equals}{value}",) for value in [*values, 0])
            cases = (tuple(f"{name}{equals}{value}" for value in values if value >> bit & 1) for bit in bits)
            yield from (each for each in cases if len(each) > 1)
            return
        for text in [name] if variable.type.width is None else [f"{name}[{bit}]" for bit in bits]:
            yield (f"{text}{equals}1" if compares else text,)
            yield (f"{text}{equals}0" if compares else f"!{text}",)
        if 1 < width <= _COMPARED_BITS:
            yield from ((f"{name}{equals}{value}",) for value in range(1 << width))

    def _indexed_in_loops(self) -> list[str]:
        counters = [loop.variable.name for loop in self._loops if isinstance(loop, s.For)]
        written = (node for loop in self._loops[:1] for node in all_nodes(loop) if isinstance(node, e.Reference))
        found = [node.span.text for node in written if node.name in self.registers and not is_constant(node)]
        found += [f"{name}[{k}{shift}]" for shift in ("", " + 1", " - 1") for k in counters for name in self.registers]
        return list({text.replace(" ", ""): text for text in reversed(found)}.values())[::-1]


def is_constant(node: e.Node) -> bool:
    """Whether nothing inside it names a variable."""
    inner = (each for each in all_nodes(node) if isinstance(each, e.Reference))
    return all(each.name in ("pi", "π", "tau", "τ") or (each is node and each.subscripts) for each in inner)


def _last_write(variable: StoredVariable) -> int:
    """The number of the last event that gave a bit or a bool a value that could be a measured one, or -1."""
    if variable.type.kind not in ("bit", "bool") or variable.constant:
        return -1
    writers = [*(variable.bit_writers or {}).values(), *([variable.writer] if variable.writer else [])]
    real = (each for each in writers if not isinstance(each.statement, s.Declaration) or each.statement.value)
    return max((each.number for each in real), default=-1)


def registers_in_scope(run: Execution) -> dict[str, tuple[int, ...]]:
    """The qubits of each register that the next statement could name."""
    held = ((name, variable.value) for name, variable in run.frame_variables().items())
    return {name: tuple(value.indices) for name, value in held if isinstance(value, Qubits) and not value.scalar}


def qubits_in_scope(run: Execution) -> dict[str, int]:
    """Each way in which the next statement could name one qubit, such as `q[2]`."""
    found: dict[str, int] = {}
    for name, variable in run.frame_variables().items():
        if isinstance(value := variable.value, Qubits):
            found |= {name if value.scalar else f"{name}[{k}]": qubit for k, qubit in enumerate(value.indices)}
    return found


def qubit_names(run: Execution) -> dict[int, str]:
    """For each qubit that the next statement could name, the first way to do so."""
    names: dict[int, str] = {}
    for name, qubit in qubits_in_scope(run).items():
        names.setdefault(qubit, name)
    return names
