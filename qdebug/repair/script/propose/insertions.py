"""Statements that are missing: a new gate in the script's style, a part that it never uses, or a copy."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations, islice, permutations, product
from typing import NamedTuple

from qdebug.language.source.python_syntax import Function, defaults_of, last_name, names_in, receiver
from qdebug.language.source.text import Span
from qdebug.repair.results import KINDS, quoted
from qdebug.repair.script.propose.calls import inverted
from qdebug.repair.script.propose.copies import NewStatement, StatementCopier
from qdebug.repair.script.propose.edit import ScriptEdit, with_imports
from qdebug.repair.script.propose.operands import (
    measured_bits,
    measurement_keys,
    measurement_maps,
    qubit_expressions,
)
from qdebug.repair.script.watched_file import WatchedFile
from qdebug.repair.script.watching import SPELLINGS, UNITARY, SeenValues, Sort
from qdebug.repair.text.edits import TextEdit, indentation, text_before
from qdebug.repair.text.python import InsertionPoint, inserted, nested, own_nodes
from qdebug.sdks.spelling import Spelling

# What it costs to bring in a gate, and the number of its qubits.
_GATES = {"h": (1.4, 1), "x": (1.45, 1), "z": (1.9, 1), "s": (2.3, 1), "sdg": (2.2, 1), "t": (2.6, 1), "tdg": (2.6, 1)}
_GATES |= {"y": (2.7, 1), "cx": (1.9, 2), "cz": (2.4, 2), "swap": (2.2, 2), "ccx": (2.8, 3), "reset": (1.6, 1)}
_SINGLE = (Sort.QUBIT, Sort.INT)
_WIDEST_REGISTER, _MOST_OPERANDS, _MOST_CALLS = 5, 10, 12
# What it costs to use an element of a register that the script never names by itself.
_UNNAMED = 0.2
# How much likelier a gate is where circuits are usually prepared.
_PREPARING = 0.2
# What it costs to add to a block that has no gates of its own.
_APART = 0.1

# A gate's name, the texts of its angles, and its number of qubits.
SolvedGate = tuple[str, tuple[str, ...], int]


@dataclass(frozen=True, slots=True)
class _Opening:
    """A place for something new: a gap between statements, or beside an `item` in a list of operations."""

    gap: InsertionPoint
    item: ast.expr | None = None


class _AddingForm(NamedTuple):
    """A statement that adds an operation, with `{}` in the operation's place. `circuit` is what it adds to, if any."""

    circuit: str
    text: str

    @classmethod
    def usual(cls, circuit: str, spelling: Spelling) -> _AddingForm:
        if spelling.gate_module:
            return cls(circuit, spelling.adding_form.format(circuit=circuit, part="{}"))
        return cls(circuit, f"{circuit}.{{}}")


def insertion_edits(file: WatchedFile, solved: Sequence[SolvedGate] = ()) -> Iterator[ScriptEdit]:
    """All insertions in a file, or only those of the `solved` gates, whose angles were fitted on the circuit."""
    for opening in _openings(file):
        filler = _OpeningFiller(file, opening)
        extra = 0 if opening.item or filler.is_among_gates else _APART
        for cost, lines, origin in filler.solved(solved) if solved else filler.proposals():
            if edit := filler.edit(lines):
                line = opening.item.lineno if opening.item else opening.gap.line
                description = KINDS["insert"].format(new=quoted(_on_one_line(lines)))
                edits = with_imports(file, [edit])
                gate, mirrored = (origin, None) if isinstance(origin, str) else ("", origin)
                yield ScriptEdit("insert", cost + extra, line, description, edits, opening.gap.anchor, gate, mirrored)


def _on_one_line(lines: Sequence[str]) -> str:
    return " ".join(line if line.rstrip().endswith((":", ",", "(", "[")) else f"{line};" for line in lines)


def _openings(file: WatchedFile) -> Iterator[_Opening]:
    tree = file.tree
    for statement in file.building:
        if not file.is_quantum(statement) or isinstance(statement, Function):
            continue
        block = tree.blocks[statement]
        earlier = block[: block.index(statement)]
        is_first = not any(file.is_quantum(each) and not isinstance(each, Function) for each in earlier)
        if is_first or file.holds_claim(earlier[-1]):
            yield _Opening(InsertionPoint(statement, False))
        if not isinstance(statement, ast.Return):
            yield _Opening(InsertionPoint(statement, True))
        for node in own_nodes(statement):
            items = _operations_in(file, node)
            yield from (_Opening(InsertionPoint(statement, False), item) for item in items)
            yield from (_Opening(InsertionPoint(statement, True), item) for item in items[-1:])


def _operations_in(file: WatchedFile, node: ast.AST) -> list[ast.expr]:
    """The items of a list of operations, or the arguments of a call that collects them."""
    items = []
    if isinstance(node, (ast.List, ast.Tuple)):
        items = node.elts
    elif isinstance(node, ast.Call) and last_name(node) in file.spelling_of(node).collecting_calls:
        items = node.args
    return items if any(file.sort(each) in (Sort.OPERATION, Sort.OPERATIONS) for each in items) else []


class _OpeningFiller:
    """Proposes what may be missing from one opening, written as the statements near it are."""

    def __init__(self, file: WatchedFile, opening: _Opening) -> None:
        self._file, self._tree, self._spelling, self._item = file, file.tree, file.spelling, opening.item
        self._gap = self._anchor, self._is_after = opening.gap
        # Beside an item, the statement has not run yet.
        self._has_run = self._is_after and not opening.item
        self._scope = file.scope(self._anchor, self._has_run)

    def edit(self, lines: list[str]) -> TextEdit | None:
        if not lines:
            return None
        if self._item is None:
            return inserted(self._tree, self._gap, lines)
        if lines[1:]:
            return None
        span = self._tree.span(self._item)
        comma = ", " if text_before(span).strip() else f",{span.source.newline}{indentation(span)}"
        place = span.end if self._is_after else span.start
        return TextEdit(Span(span.source, place, place), comma + lines[0] if self._is_after else lines[0] + comma)

    def proposals(self) -> Iterator[NewStatement]:
        yield from self._copied_items() if self._item else StatementCopier(self._file, self._gap).copies()
        if not self._form:
            return
        has_measured = "measure" in self._tree.source.text[: self._tree.span(self._anchor).end].lower()
        for gate, (cost, width) in _GATES.items():
            if gate != "reset" or has_measured:
                prepares = gate in ("h", "x") and self._is_at_start
                yield from self._gates(cost - _PREPARING if prepares else cost, (gate, (), width))
        if not self._item and last_name(getattr(self._following, "value", None)) == "h":
            # The change to the Y basis.
            yield from self._gates(1.45, ("sdg", (), 1))
        if not self._item:
            yield from self._reversals()
            yield from self._measurements()
        yield from self._corrections()
        yield from self._unused_parts()
        yield from self._transforms()

    def solved(self, gates: Sequence[SolvedGate]) -> Iterator[NewStatement]:
        return (each for gate in gates if self._form for each in self._gates(2.3, gate))

    @property
    def is_among_gates(self) -> bool:
        return any(map(self._file.applies_gates, self._tree.blocks[self._anchor]))

    @property
    def _following(self) -> ast.stmt | None:
        block = self._tree.blocks[self._anchor]
        return next(iter(block[block.index(self._anchor) + self._is_after :]), None)

    # What the script already has.

    def _copied_items(self) -> Iterator[NewStatement]:
        assert self._item
        for other in _operations_in(self._file, self._tree.parents[self._item]):
            if other is not self._item and not isinstance(other, ast.Starred):
                texts = self._tree.text(other), inverted(self._file, other)
                yield from ((1.35 + k / 20, [text], "") for k, text in enumerate(texts) if text)

    def _unused_parts(self) -> Iterator[NewStatement]:
        """A circuit that goes into no other, or a call of one of the script's functions, above all of an unused one."""
        file = self._file
        for name, seen in self._scope.items():
            is_added_to = self._form is not None and name == self._form.circuit.partition(".")[0]
            if seen.sort in UNITARY and not is_added_to and name in self._parts:
                yield from ((1.25, lines, "") for lines in self._adding(name, seen.sort))
        # Calling one of these would never end, and each such try would use up all of its time.
        recursive = file.leading_to(self._anchor)
        for function in self._tree.functions.values():
            if function in recursive or function.name.startswith("__") or file.holds_claim(function):
                continue
            is_used = bool(file.calls(function))
            if is_used and not file.is_quantum(function):
                continue
            gives = any(isinstance(each, (ast.Return, ast.Yield, ast.YieldFrom)) for each in ast.walk(function))
            for rank, call in enumerate(self._calls_of(function)):
                cost = (2.0 if is_used else 1.0) + rank / 20
                if not self._item:
                    yield cost + (0.1 if gives else 0), [call], ""
                if gives:
                    yield from ((cost + k / 50, lines, "") for k, lines in enumerate(self._adding(call, Sort.CIRCUIT)))

    @cached_property
    def _parts(self) -> set[str]:
        """The variables that are only ever given a value or added to."""
        names = [each for each in self._tree.nodes if isinstance(each, ast.Name) and isinstance(each.ctx, ast.Load)]
        passed = {each.id for each in names if not isinstance(self._tree.parents[each], ast.Attribute)}
        return self._scope.keys() - passed

    def _calls_of(self, function: Function) -> Iterator[str]:
        """Calls in which each parameter gets the variable of its name if there is one, and else any that fits."""
        parameters = [each.arg for each in function.args.args if each.arg not in defaults_of(function)]
        name = function.name
        if parameters[:1] == ["self"]:
            if "self" not in self._scope:
                return iter(())
            name, parameters = f"self.{name}", parameters[1:]
        sorts = [Sort.CIRCUIT, Sort.QUBITS, Sort.QUBIT, Sort.INTS, Sort.INT, Sort.REAL, Sort.BITS]
        values = self._file.expressions(self._anchor, sorts, self._has_run)
        others = sorted(values, key=lambda text: sorts.index(values[text].sort))
        choices = [[each] if each in self._scope else _fitting(function, each, others, values) for each in parameters]
        distinct = (each for each in islice(product(*choices), 50 * _MOST_CALLS) if len(set(each)) == len(each))
        return (f"{name}({', '.join(each)})" for each in islice(distinct, _MOST_CALLS))

    def _adding(self, part: str, sort: Sort) -> Iterator[list[str]]:
        registers = [text for text, (cost, seen) in self._operands.items() if seen.sort not in _SINGLE and cost <= 0.1]
        return map(self._statement, self._spelling.placed_parts(part, sort is Sort.CIRCUIT, registers))

    # New gates.

    @cached_property
    def _is_at_start(self) -> bool:
        """Whether at most one statement of this block has applied gates so far, in no loop."""
        block = self._tree.blocks[self._anchor]
        earlier = block[: block.index(self._anchor) + self._is_after]
        return not self._tree.loop_variables(self._anchor) and sum(map(self._file.applies_gates, earlier)) <= 1

    @cached_property
    def _form(self) -> _AddingForm | None:
        """How the nearest statement adds an operation. None if nothing here takes one."""
        file, tree = self._file, self._tree
        if self._item:
            return _AddingForm("", "{}")
        function = tree.function_of(self._anchor)
        circuits = file.expressions(self._anchor, [Sort.CIRCUIT], self._has_run)
        near = [each for each in file.building if tree.function_of(each) is function]
        for statement in sorted(near, key=lambda each: abs(each.lineno - self._anchor.lineno)):
            value = statement.value if isinstance(statement, (ast.Expr, ast.AugAssign)) else None
            owner = statement.target if isinstance(statement, ast.AugAssign) else receiver(value)
            name = tree.text(owner) if owner else ""
            if isinstance(value, (ast.Yield, ast.YieldFrom)):
                return _AddingForm("", "yield {}")
            if not self._spelling.gate_module:
                if name in circuits:
                    return _AddingForm.usual(name, self._spelling)
            elif file.is_quantum(statement) and name.partition(".")[0] in self._scope:
                if isinstance(statement, ast.AugAssign):
                    return _AddingForm(name, f"{name} += {{}}" if name in circuits else f"{name}.append({{}})")
                if last_name(value) in ("append", *self._spelling.collecting_calls):
                    return _AddingForm(name, f"{name}.{last_name(value)}({{}})")
        return next((_AddingForm.usual(name, SPELLINGS[seen.sdk]) for name, seen in reversed(circuits.items())), None)

    @cached_property
    def _operands(self) -> dict[str, tuple[float, SeenValues]]:
        """The ways to name qubits here, the cheapest first, each with its cost and its value."""
        named = qubit_expressions(self._file, self._anchor, self._has_run)
        found = {text: (0.0, seen) for text, seen in named.items()}
        for text, seen in named.items():
            if seen.sort in (Sort.QUBITS, Sort.INTS) and text.replace(".", "").isidentifier():
                places = range(seen.size) if seen.size <= _WIDEST_REGISTER else (0, -1)
                elements = {f"{text}[{k}]": (_UNNAMED, SeenValues(Sort.QUBIT)) for k in places if seen.size > 1}
                found = elements | found
        is_numbered = any(seen.sort in (Sort.INT, Sort.INTS) for seen in named.values()) or not named
        if is_numbered:
            for size in self._file.sizes(self._anchor, self._has_run):
                found.setdefault(f"range({size})", (0.1, SeenValues(Sort.INTS)))
                found |= {text: (_UNNAMED, SeenValues(Sort.INT)) for text in (size, f"{size} - 1") if text not in found}
            width = max((seen.size for seen in self._scope.values() if seen.sort is Sort.CIRCUIT), default=0)
            found = {str(k): (_UNNAMED, SeenValues(Sort.INT)) for k in range(min(width, _WIDEST_REGISTER) or 1)} | found
        return dict(sorted(found.items(), key=lambda row: row[1][0]))

    def _operation(self, gate: str, angles: Sequence[str], operands: Sequence[str]) -> str | None:
        return self._spelling.gate_call(gate, angles, operands, self._file.imports.spell)

    def _on_register(self, gate: str, angles: Sequence[str], register: str) -> list[str]:
        if operation := self._spelling.gate_on_each(gate, angles, register, self._file.imports.spell):
            return self._statement(operation)
        body = self._statement(self._operation(gate, angles, ["qubit"]))
        return nested(self._tree, f"for qubit in {register}:", body) if body else []

    def _statement(self, operation: str | None) -> list[str]:
        return [self._form.text.replace("{}", operation)] if self._form and operation else []

    def _gates(self, cost: float, gate: SolvedGate) -> Iterator[NewStatement]:
        name, angles, width = gate
        singles = [text for text, (_, seen) in self._operands.items() if seen.sort in _SINGLE]
        registers = [text for text in self._operands if text not in singles]
        if width == 1:
            chosen: list[tuple[str, ...]] = [(text,) for text in self._operands]
        else:
            some = singles[: _MOST_OPERANDS if width == 2 else _WIDEST_REGISTER]
            if self._spelling.broadcasts and width == 2:
                some += [text for text in registers if not self._operands[text][0]][:4]
            chosen = list(combinations(some, width) if name in ("cz", "swap", "cp") else permutations(some, width))
        for operands in chosen:
            if width == 1 and operands[0] in registers:
                lines = self._on_register(name, angles, operands[0])
            else:
                lines = self._statement(self._operation(name, angles, operands))
            if lines:
                yield cost + sum(self._operands[text][0] for text in operands), lines, name

    def _reversals(self) -> Iterator[NewStatement]:
        """The swaps that end a Fourier transform."""
        block, tree = self._tree.blocks[self._anchor], self._tree
        index = block.index(self._anchor)
        if not any(isinstance(each, ast.For) for each in block[index : index + 2]):
            return
        sizes = self._file.sizes(self._anchor, self._has_run)
        counter = next(name for name in ("i", "k", "low") if name not in tree.loop_variables(self._anchor))
        function = tree.function_of(self._anchor)
        is_fourier = function is not None and bool(re.search("qft|fourier", function.name, re.IGNORECASE))
        ends = []
        for register, (_, seen) in self._operands.items():
            if seen.sort not in _SINGLE and seen.size > 1 and not register.startswith("range("):
                size = next((text for text, length in sizes.items() if length == seen.size), f"len({register})")
                ends.append((size, f"{register}[{counter}]", f"{register}[{size} - 1 - {counter}]"))
        if any(seen.sort is Sort.INT for _, seen in self._operands.values()):
            ends += [(size, counter, f"{size} - 1 - {counter}") for size in sizes]
        for size, *operands in ends:
            body = self._statement(self._operation("swap", (), operands))
            yield 1.12 if is_fourier else 1.35, nested(tree, f"for {counter} in range({size} // 2):", body), "swap"

    def _transforms(self) -> Iterator[NewStatement]:
        """The SDK's own Fourier transform, which is likely if the file imports it and never uses it."""
        imports, module, used = self._file.imports, self._spelling.gate_module, names_in(self._tree.module)
        for register, (extra, seen) in self._operands.items():
            if seen.sort in _SINGLE or extra > 0.1:
                continue
            for name, forms in self._spelling.fourier_transforms.items():
                is_imported = imports.module_of(name) is not None
                if is_imported or module:
                    cost = 1.0 if is_imported and name not in used else 1.7
                    spelt = imports.spell(name, module) if module else name
                    yield from ((cost, self._statement(form.format(name=spelt, qubits=register)), "") for form in forms)

    def _measurements(self) -> Iterator[NewStatement]:
        file, module, measure = self._file, self._spelling.gate_module, self._spelling.measure
        calls = (each for each in own_nodes(self._anchor) if isinstance(each, ast.Call) and each.args)
        for call in (each for each in calls if last_name(each).lower() == "measure" and self._is_after):
            # A qubit that is measured and used again.
            reset = self._operation("reset", (), [self._tree.text(call.args[0])])
            yield 1.05, self._statement(reset), "reset"
        if self._spelling.broadcasts:
            maps = list(measurement_maps(file, self._anchor, self._has_run))
            cost = 1.6 if measured_bits(file, self._anchor) else 1.05
            yield from ((cost, self._statement(f"{measure}({each})"), "measure") for each in dict.fromkeys(maps))
        bits = list(file.expressions(self._anchor, [Sort.CLBIT], self._has_run))
        for register, seen in file.expressions(self._anchor, [Sort.CLBITS], self._has_run).items():
            bits += [f"{register}[{k}]" for k in range(seen.size) if seen.size <= 2]
        for bit in dict.fromkeys(bits):
            for qubit in self._named_qubits:
                name = file.imports.spell(measure, module) if module else measure
                yield 1.9, self._statement(f"{name}({qubit}, {bit})"), "measure"

    @property
    def _named_qubits(self) -> list[str]:
        return [text for text, (cost, seen) in self._operands.items() if seen.sort in _SINGLE and not cost]

    def _corrections(self) -> Iterator[NewStatement]:
        """An X or a Z under the condition of a measured bit."""
        file, conditioning = self._file, self._spelling.conditioning_methods
        bits = measurement_keys(file) if self._spelling.has_keys else measured_bits(file, self._anchor)
        calls = (each for each in self._tree.nodes if isinstance(each, ast.Call) and last_name(each) in conditioning)
        steering = " ".join(self._tree.text(argument) for call in calls for argument in call.args[:1])
        for gate, bit, qubit in product("xz", bits, self._named_qubits):
            # A bit that is measured and steers nothing, beside one that does, has lost its correction.
            cost = 1.1 if steering and bit not in steering else 1.5
            # By custom the corrections stand together, X first.
            neighbour = self._following if gate == "x" else self._anchor
            if neighbour is not None and any(last_name(each) in conditioning for each in ast.walk(neighbour)):
                cost -= 0.03
            yield cost, self._conditional(self._operation(gate, (), [qubit]), bit), gate

    def _conditional(self, operation: str | None, bit: str) -> list[str]:
        spelling, circuit = self._spelling, self._form.circuit if self._form else ""
        if operation and spelling.conditional_operation:
            return self._statement(spelling.conditional_operation.format(operation=operation, bit=bit))
        if operation and circuit and spelling.conditional_header:
            header = spelling.conditional_header.format(circuit=circuit, bit=bit, value=1)
            return nested(self._tree, f"{header}:", self._statement(operation))
        if operation and circuit and spelling.conditional_statement:
            kind = self._file.imports.spell(spelling.circuit_class, spelling.package)
            form = spelling.conditional_statement
            return [form.format(circuit=circuit, bit=bit, operation=operation, circuit_class=kind)]
        return []


def _fitting(function: Function, parameter: str, texts: list[str], values: dict[str, SeenValues]) -> list[str]:
    """A parameter whose methods the function calls is a circuit, and no other is."""
    is_circuit = any(last_name(receiver(each)) == parameter for each in ast.walk(function))
    return [text for text in texts if (values[text].sort is Sort.CIRCUIT) == is_circuit]
