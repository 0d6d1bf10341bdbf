"""In a Qiskit circuit, an assertion is a labelled barrier: the one instruction that every backend takes and ignores."""

from __future__ import annotations

import copy
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from qiskit import circuit as qk
from qiskit.circuit.classical import expr
from qiskit.exceptions import QiskitError

from qdebug.language.source.prose import counted
from qdebug.sdks.markers.carrier import Carrier
from qdebug.sdks.markers.marker import Carried, Marker, from_label
from qdebug.sdks.markers.templates import Members, PauliTerm, classical_name, joined, own_name
from qdebug.sdks.qiskit.classical import Classical, bit_names
from qdebug.sdks.reading.formulas import real
from qdebug.sdks.sdk import Unsupported

# The label of a barrier that keeps measurements from moving across a subcircuit with assertions.
FENCE = "assertion fence"


class QiskitCarrier(Carrier):
    def append(self, circuit: Any, marker: Marker, targets: Sequence[Any]) -> None:
        """It spans all qubits, so that no pass can move a measurement of another qubit across it."""
        qubits = list(dict.fromkeys([*targets, *circuit.qubits]))
        marker = replace(marker, caveat=_moved_by_layout(circuit, targets))
        circuit.append(qk.Barrier(len(qubits), label=marker.text), qubits)

    def carried_in(self, circuit: Any) -> Iterable[Carried]:
        return census_of(circuit)

    def strip(self, circuit: Any) -> Any:
        return BarrierRewriter(lambda _, instruction: [], rebuilds_controls=True).circuit(circuit).copy()

    def guard(self) -> None:
        from qdebug.sdks.qiskit.guards import install

        install()

    def qubit(self, circuit: Any, given: Any) -> Any:
        """A qubit of the circuit that a transpiled one was made from stands for the qubit where it ends up."""
        layout = circuit.layout
        if (
            layout
            and isinstance(given, qk.Qubit)
            and given not in circuit.qubits
            and given in layout.input_qubit_mapping
        ):
            given = layout.final_index_layout(filter_ancillas=False)[layout.input_qubit_mapping[given]]
        try:
            return circuit.qubits[circuit.find_bit(given).index if isinstance(given, qk.Qubit) else given.__index__()]
        except (qk.CircuitError, IndexError, AttributeError):
            raise Unsupported(f"the circuit has no qubit {given!r}") from None

    def named(self, circuit: Any, name: str) -> Members | None:
        layout = circuit.layout
        originals = {bit._register for bit in layout.input_qubit_mapping if bit._register} if layout else set()
        # In a transpiled circuit, the original registers win, and stand for the qubits where they end up.
        for register in (*originals, *circuit.qregs):
            if register.name == name:
                final = layout.final_index_layout(filter_ancillas=False) if register in originals else None
                ends = [circuit.qubits[final[layout.input_qubit_mapping[q]]] for q in register] if final else register
                return Members(list(ends), are_qubits=True)
        if register := next((each for each in circuit.cregs if each.name == name), None):
            return Members(_bit_placeholders(circuit, register))
        if circuit.has_var(name):
            return Members([_variable_placeholder(circuit, circuit.get_var(name))], scalar=True)
        if circuit.has_parameter(name):
            return Members([own_name(name)], scalar=True)
        vector = next((p.vector for p in circuit.parameters if hasattr(p, "vector") and p.vector.name == name), None)
        if vector:
            return Members([own_name(each.name) for each in vector])
        if name.startswith("$"):
            return Members([self.qubit(circuit, int(name[1:]))], are_qubits=True, scalar=True)
        return None

    def condition(self, circuit: Any, expression: Any) -> str:
        if isinstance(expression, (qk.Clbit, qk.ClassicalRegister)):
            expression = expr.lift(expression)
        is_pair = isinstance(expression, tuple) and len(expression) == 2
        is_test = is_pair and isinstance(expression[0], (qk.Clbit, qk.ClassicalRegister))
        if not (is_test or isinstance(expression, expr.Expr)):
            raise Unsupported(
                f"a `{type(expression).__name__}` is neither text nor one of Qiskit's classical expressions"
            )
        return _ExpressionPlaceholders(circuit).condition(expression, {})

    def number(self, value: Any) -> str:
        return number_template(value)

    def outputs(self, circuit: Any) -> list[Members]:
        if not circuit.clbits:
            return [Members(each, are_qubits=True) for each in _in_registers(circuit.qubits, circuit.qregs)]
        return [Members(_bit_placeholders(circuit, each)) for each in _in_registers(circuit.clbits, circuit.cregs)]

    def pauli_terms(self, circuit: Any, observable: Any, targets: Sequence[Any] | None) -> list[PauliTerm]:
        from qiskit.quantum_info import SparsePauliOp

        try:
            if hasattr(observable, "as_paulis"):
                observable = SparsePauliOp.from_sparse_observable(observable)
            elif isinstance(observable, Mapping):
                observable = SparsePauliOp.from_list(observable.items())
            operator = SparsePauliOp(observable)
        except (QiskitError, TypeError, ValueError):
            raise Unsupported(
                f"a `{type(observable).__name__}` is not a `SparsePauliOp`, a `Pauli` or a label"
            ) from None
        if targets is None:
            final = circuit.layout.final_index_layout() if circuit.layout else []
            is_original = operator.num_qubits == len(final) < circuit.num_qubits
            targets = [circuit.qubits[index] for index in final] if is_original else circuit.qubits
        if operator.num_qubits != len(targets):
            message = (
                f"the observable is on {counted(operator.num_qubits, 'qubit')}, but the assertion on {len(targets)}"
            )
            raise Unsupported(message, "name its qubits with `qubits=`")
        if operator.coeffs.dtype != object and operator.coeffs.imag.any():
            operator = operator.simplify(atol=0, rtol=0)
        return [
            (
                self.number(coefficient),
                [(targets[index], letter) for letter, index in zip(letters, indices, strict=True)],
            )
            for letters, indices, coefficient in operator.to_sparse_list()
        ]


def _moved_by_layout(circuit: Any, targets: Sequence[Any]) -> str:
    """A warning, if the targets' numbers meant other qubits before the circuit was transpiled."""
    final = circuit.layout.final_index_layout() if circuit.layout else []
    numbers = [circuit.find_bit(target).index for target in targets]
    if numbers == final or any(number >= len(final) for number in numbers):
        return ""
    meant = [final[number] for number in numbers]
    if meant == numbers:
        return ""
    return (
        f"this assertion is on the transpiled circuit's qubits {numbers}; by its layout, "
        f"the original circuit's qubits {numbers} end at {meant}"
    )


def carried_by(operation: Any) -> Carried | None:
    return from_label(operation.label) if isinstance(operation, qk.Barrier) else None


def is_ours(operation: Any) -> bool:
    """Whether it is an assertion, the record of a lost one, or a fence."""
    return isinstance(operation, qk.Barrier) and (operation.label == FENCE or carried_by(operation) is not None)


def operations_in(operation: Any) -> Iterator[Any]:
    """What an operation is made of, one level down. A definition that Qiskit has not built yet holds no assertion."""
    if isinstance(operation, qk.AnnotatedOperation):
        yield operation.base_op
    for inner in _circuits_in(operation):
        yield from (each.operation for each in inner.data if not each.is_standard_gate())


def census(operations: Iterable[Any], known: dict[int, tuple[Any, Counter[Carried]]] | None = None) -> Counter[Carried]:
    """How often each assertion, and each record of a lost one, stands in the operations, at any depth."""
    # By id, since one subcircuit may be used many times. Each entry keeps its operation alive.
    known = {} if known is None else known
    found = Counter[Carried]()
    for operation in operations:
        if carried := carried_by(operation):
            found[carried] += 1
            continue
        if id(operation) not in known:
            known[id(operation)] = operation, census(operations_in(operation), known)
        found.update(known[id(operation)][1])
    return found


def census_of(circuit: Any) -> Counter[Carried]:
    return census(each.operation for each in circuit.data if not each.is_standard_gate())


def _circuits_in(operation: Any) -> Sequence[Any]:
    if isinstance(operation, qk.ControlFlowOp):
        return list(operation.blocks)
    definition = getattr(operation, "_definition", None)
    return [] if definition is None else [definition]


class BarrierRewriter:
    """Replaces each of our barriers, at any depth, by the instructions that `change` gives for it and its circuit.

    What holds none of them is returned as it is, and nothing is changed in place. A subclass may also rearrange each
    circuit that holds any. If it `rebuilds_controls`, controlled gates are synthesised again.
    """

    def __init__(self, change: Callable[[Any, Any], list[Any]], rebuilds_controls: bool = False) -> None:
        self._change, self._rebuilds_controls = change, rebuilds_controls
        # By id, since one subcircuit may be used many times. Each entry keeps its operation alive.
        self._done: dict[int, tuple[Any, Any]] = {}

    def circuit(self, circuit: Any) -> Any:
        changes: dict[int, list[Any]] = {}
        for index, instruction in enumerate(circuit.data):
            if instruction.is_standard_gate():
                continue
            operation = instruction.operation
            if is_ours(operation):
                changes[index] = self._change(circuit, instruction)
            elif (changed := self._operation(operation)) is not operation:
                changes[index] = [instruction.replace(operation=changed)]
        if not changes:
            return circuit
        self.rearrange(circuit, changes)
        result = circuit.copy_empty_like()
        for index, instruction in enumerate(circuit.data):
            for each in changes.get(index, (instruction,)):
                result._append(each)
        return result

    def rearrange(self, circuit: Any, changes: dict[int, list[Any]]) -> None:
        """May alter `changes`, which has what replaces each instruction that is or holds one of our barriers."""

    def _operation(self, operation: Any) -> Any:
        if id(operation) not in self._done:
            self._done[id(operation)] = operation, self._rewritten(operation)
        return self._done[id(operation)][1]

    def _rewritten(self, operation: Any) -> Any:
        if isinstance(operation, qk.AnnotatedOperation):
            base = self._operation(operation.base_op)
            return operation if base is operation.base_op else qk.AnnotatedOperation(base, list(operation.modifiers))
        old = _circuits_in(operation)
        new = [self.circuit(inner) for inner in old]
        if all(one is other for one, other in zip(old, new, strict=True)):
            return operation
        if isinstance(operation, qk.ControlFlowOp):
            return operation.replace_blocks(new)
        result = copy.copy(operation)
        result._params, result._definition = list(operation._params), new[0]
        if isinstance(operation, qk.ControlledGate):
            result.base_gate = self._operation(operation.base_gate)
            # Binding parameters updates a controlled gate's definition, but not that of its base.
            if self._rebuilds_controls and type(operation) is qk.ControlledGate and not operation.params:
                count, state = operation.num_ctrl_qubits, operation.ctrl_state
                return result.base_gate.control(count, operation.label, state, annotated=False)
        return result


def _bit_placeholders(circuit: Any, bits: Iterable[Any]) -> list[str]:
    names, found = bit_names(circuit), []
    for bit in bits:
        if bit not in names:
            raise Unsupported(f"the circuit has no bit {bit!r}")
        if circuit._control_flow_scopes:
            if not bit._register:
                raise Unsupported("inside control flow, an assertion can read only bits of registers")
            # This makes it one of the block's own bits.
            circuit._current_scope().resolve_classical_resource(bit)
        found.append(classical_name(names[bit]))
    return found


def _variable_placeholder(circuit: Any, variable: Any) -> str:
    if not circuit.has_var(variable):
        raise Unsupported(f"the circuit has no variable `{variable.name}`")
    circuit._current_scope().use_var(variable)
    return classical_name(f"var {variable.name}")


class _ExpressionPlaceholders(Classical):
    """Writes an expression with placeholders for its bits, variables and parameters."""

    def __init__(self, circuit: Any) -> None:
        self._circuit = circuit

    def _register(self, register: Any, bits: Mapping[Any, str]) -> str:
        return joined(_bit_placeholders(self._circuit, register))

    def _bit(self, bit: Any, bits: Mapping[Any, str]) -> str:
        return _bit_placeholders(self._circuit, [bit])[0]

    def _name(self, symbol: Any) -> str:
        return _variable_placeholder(self._circuit, symbol)

    def _symbol(self, parameter: Any) -> str:
        return own_name(parameter.name)


def number_template(value: Any) -> str:
    if isinstance(value, qk.ParameterExpression) and value.parameters:
        return f"({_ExpressionPlaceholders(None).parameter(value)})"
    return real(value)


def _in_registers(bits: Sequence[Any], registers: Sequence[Any]) -> list[list[Any]]:
    """Groups bits by their registers, if those hold each bit once and in order. Otherwise they are one group."""
    groups = [list(register) for register in registers if register.size]
    return groups if [bit for group in groups for bit in group] == list(bits) else [list(bits)]
