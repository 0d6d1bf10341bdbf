"""A Cirq circuit as a listing."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import cirq
import numpy as np
import sympy

from qdebug.language.source.diagnostics import InputError
from qdebug.sdks.cirq.carrier import carried_by, identifier
from qdebug.sdks.cirq.gates import Parameters, built_in
from qdebug.sdks.cirq.keys import Keys
from qdebug.sdks.following.places import place_of
from qdebug.sdks.markers.marker import Marker, write_carried
from qdebug.sdks.markers.templates import CLASSICAL
from qdebug.sdks.reading.builder import MATRIX_QUBITS, Builder, Callee, noise, summed_phases
from qdebug.sdks.reading.listing import Listing
from qdebug.sdks.sdk import Unsupported

_Qubits = Mapping[Any, str]
# A noise channel is read up to this width.
_CHANNEL_QUBITS = 5
# These have a matrix too, but it would hide how little they do.
_BETTER_DECOMPOSED = (
    cirq.ParallelGate,
    cirq.BaseDensePauliString,
    cirq.QubitPermutationGate,
    cirq.PauliStringPhasorGate,
)


def read(circuit: Any) -> Listing:
    """If a condition looks back at an earlier record of a key, the circuit is read again and that record is kept."""
    reader = _CirqReader(circuit, set())
    if reader.keys.looked_back:
        reader = _CirqReader(circuit, reader.keys.looked_back)
    return reader.builder.finish()


class _CirqReader:
    """Writes one circuit into `builder`. `kept` are the earlier records of keys that conditions read."""

    def __init__(self, circuit: Any, kept: set[tuple[Any, int]]) -> None:
        self.builder = builder = Builder("Cirq circuit")
        self.parameters, self.keys = Parameters(builder), Keys(builder, kept)
        if not circuit.all_qubits():
            raise InputError("empty-file", "the circuit has no qubits")
        builder.place = next(filter(None, map(place_of, circuit.all_operations())), None)
        self.parameters.declare(cirq.parameter_names(circuit))
        self.keys.reserve(circuit.all_measurement_key_objs())
        qubits = self._declare(sorted(circuit.all_qubits()))
        builder.place = None
        self._circuit(circuit, qubits)
        self.keys.declare()

    def _declare(self, qubits: list[Any]) -> _Qubits:
        if qubits == cirq.LineQubit.range(len(qubits)):
            return dict(zip(qubits, self.builder.declare_qubits(len(qubits)), strict=True))
        return {qubit: self.builder.declare_qubit(identifier(qubit)) for qubit in qubits}

    def _circuit(self, circuit: Any, qubits: _Qubits) -> None:
        for index, moment in enumerate(circuit):
            try:
                self._operations(moment, qubits)
            except Unsupported as problem:
                raise Unsupported(f"{problem} (moment {index})", problem.help) from None

    def _operations(self, operations: Iterable[Any], qubits: _Qubits) -> None:
        for operation in operations:
            with self.builder.reading(place_of(operation) or self.builder.place):
                self._operation(operation, qubits)

    def _operation(self, tagged: Any, qubits: _Qubits) -> None:
        builder, operation = self.builder, tagged.untagged
        gate, operands = operation.gate, [qubits[qubit] for qubit in operation.qubits]
        if qudit := next((qubit for qubit in operation.qubits if qubit.dimension != 2), None):
            raise Unsupported(f"`{qudit}` is a qudit, and qdebug simulates only qubits")
        carried = carried_by(tagged)
        for each in carried:
            write_carried(each, builder, operands, self._resolved, big_endian=True)
        if isinstance(gate, (cirq.IdentityGate, cirq.WaitGate)):
            if not any(isinstance(each, Marker) for each in carried):
                for operand in operands:
                    builder.call(Callee("id"), [operand])
        elif isinstance(operation, cirq.ClassicallyControlledOperation):
            conditions = sorted(self.keys.condition(each) for each in operation.classical_controls)
            with builder.block(f"if ({' && '.join(conditions)})"):
                self._operations([operation.without_classical_controls()], qubits)
        elif isinstance(operation, cirq.CircuitOperation):
            self._repeated(operation, qubits)
        elif isinstance(gate, cirq.MeasurementGate):
            self.keys.measure(gate, operands)
        elif isinstance(gate, (cirq.ResetChannel, cirq.StatePreparationChannel)):
            builder.add(f"reset {', '.join(operands)};", unitary=False)
            if isinstance(gate, cirq.StatePreparationChannel):
                builder.call(builder.matrix_gate("prepare", _preparing(gate.state), big_endian=True), operands)
        elif _has_keys(operation):
            parts = _decomposed(operation)
            if not parts:
                raise _refusal(operation)
            self._operations(parts, qubits)
        else:
            builder.call(self._callee(operation), operands)

    def _resolved(self, name: str) -> str:
        """The listing's text for a name in an assertion."""
        if name.startswith(CLASSICAL):
            return self.keys.bit(name.removeprefix(CLASSICAL))
        return self.parameters.real(sympy.Symbol(name))

    def _repeated(self, operation: Any, qubits: _Qubits) -> None:
        builder, count = self.builder, operation.repetitions
        operands = [qubits[qubit] for qubit in operation.qubits]
        is_inlined = _has_keys(operation) or not operands

        def once() -> None:
            if is_inlined:
                self._circuit(_one_round(operation), qubits)
            else:
                builder.call(self._round(operation), operands)

        if operation.repeat_until:
            with builder.block("while (true)"):
                once()
                builder.add(f"if ({self.keys.condition(operation._mapped_repeat_until)}) break;")
        elif cirq.is_parameterized(count):
            if is_inlined:
                raise Unsupported("a subcircuit with measurements needs a fixed number of repetitions")
            builder.call(self._round(operation).under(f"pow({self.parameters.real(count)})"), operands)
        elif is_inlined and (operation.use_repetition_ids or count < 0):
            self._circuit(operation.mapped_circuit(), qubits)
        elif abs(count) == 1:
            once()
        elif count:
            with builder.block(f"for int {builder.names.fresh('turn')} in [1:{abs(count)}]", unitary=True):
                once()

    def _round(self, operation: Any) -> Callee:
        circuit = _one_round(operation)
        callee = self._subcircuit("subcircuit", operation, lambda qubits: self._circuit(circuit, qubits))
        is_inverted = not cirq.is_parameterized(operation.repetitions) and operation.repetitions < 0
        return callee.under("inv") if is_inverted else callee

    def _subcircuit(self, name: str, operation: Any, fill: Any) -> Callee:
        def on(operands: list[str]) -> None:
            fill(dict(zip(operation.qubits, operands, strict=True)))

        return self.builder.subcircuit(name, len(operation.qubits), on)

    def _callee(self, operation: Any) -> Callee:
        """An operation without measurement keys as one call on its qubits."""
        if carried_by(operation):
            return self._subcircuit("assertion", operation, lambda qubits: self._operation(operation, qubits))
        operation = operation.untagged
        gate = operation.gate
        if isinstance(operation, cirq.CircuitOperation) and not operation.qubits:
            # OpenQASM defines no gate without qubits, and such a gate is only a phase.
            return summed_phases(map(self._callee, operation.mapped_circuit(deep=True).all_operations()))
        if isinstance(operation, cirq.CircuitOperation):
            return self._subcircuit("repeated", operation, lambda qubits: self._repeated(operation, qubits))
        if isinstance(operation, cirq.ControlledOperation):
            return self._controlled(operation, operation.control_values, operation.sub_operation)
        if isinstance(gate, cirq.ControlledGate):
            inner = gate.sub_gate.on(*operation.qubits[gate.num_controls() :])
            return self._controlled(operation, gate.control_values, inner)
        return built_in(gate, self.builder, self.parameters) or self._custom(operation)

    def _controlled(self, operation: Any, values: Any, inner: Any) -> Callee:
        patterns = sorted(set(values.expand()))
        parts = [inner]
        if not inner.qubits and isinstance(inner.untagged, cirq.CircuitOperation):
            # A gate needs a qubit, so a subcircuit of nothing but phases is controlled phase by phase.
            parts = list(inner.untagged.mapped_circuit(deep=True).all_operations())
        if len(patterns) == len(parts) == 1:
            return self._callee(parts[0]).controlled(patterns[0])

        def fill(qubits: _Qubits) -> None:
            for callee in map(self._callee, parts):
                for pattern in patterns:
                    self.builder.call(callee.controlled(pattern), list(qubits.values()))

        return self._subcircuit("controlled", operation, fill)

    def _custom(self, operation: Any) -> Callee:
        """Cirq's simulator, too, prefers a gate's own matrix to its decomposition."""
        gate = operation.gate or operation
        name, width = getattr(gate, "_name", None) or type(gate).__name__.lstrip("_"), len(operation.qubits)
        has_matrix = (width <= MATRIX_QUBITS or isinstance(gate, cirq.MatrixGate)) and cirq.has_unitary(operation)
        is_own = has_matrix and (hasattr(gate, "_unitary_") or hasattr(gate, "_apply_unitary_"))
        parts = None if is_own and (not width or not isinstance(gate, _BETTER_DECOMPOSED)) else _decomposed(operation)
        if parts is not None and width:
            return self._subcircuit(str(name), operation, lambda qubits: self._operations(parts, qubits))
        if has_matrix:
            return self.builder.matrix_gate(str(name), cirq.unitary(operation), big_endian=True)
        if width <= _CHANNEL_QUBITS and not cirq.is_parameterized(gate) and cirq.has_kraus(operation):
            return self.builder.kraus(str(name), cirq.kraus(operation), big_endian=True)
        raise _refusal(operation)


def _has_keys(operation: Any) -> bool:
    return bool(cirq.measurement_key_objs(operation) or cirq.control_keys(operation)) or _asserts_on_keys(operation)


def _asserts_on_keys(operation: Any) -> bool:
    if not isinstance(operation, cirq.CircuitOperation):
        return False
    inner = list(operation.circuit.all_operations())
    markers = (each for op in inner for each in carried_by(op) if isinstance(each, Marker))
    return any(each.reads_bits for each in markers) or any(_asserts_on_keys(op.untagged) for op in inner)


def _one_round(operation: Any) -> Any:
    single = operation.replace(repetitions=1, repetition_ids=None, use_repetition_ids=False, repeat_until=None)
    return single.mapped_circuit()


def _decomposed(operation: Any) -> Sequence[Any] | None:
    """One step of decomposition. None if there is none, or if it needs qubits of its own."""
    if isinstance(operation.gate, cirq.ThreeQubitDiagonalGate):
        # Its own decomposition exchanges qubits that are not neighbours, and forgets to exchange the angles.
        operation = cirq.DiagonalGate(operation.gate.diag_angles_radians).on(*operation.qubits)
    parts: Sequence[Any] | None = cirq.decompose_once(operation, None)
    own = set(operation.qubits)
    return parts if parts is not None and all(own.issuperset(part.qubits) for part in parts) else None


def _refusal(operation: Any) -> Unsupported:
    what = f"`{' '.join(str(operation).split())[:80]}`"
    if cirq.is_parameterized(operation):
        return Unsupported(f"{what} has no decomposition while its parameters are unbound", "resolve them first")
    if cirq.has_unitary(operation):
        return Unsupported(f"{what} has no decomposition, and matrices are built for at most {MATRIX_QUBITS} qubits")
    if cirq.has_kraus(operation):
        return noise(what)
    return Unsupported(f"{what} has neither a matrix nor a decomposition, so what it does to the state is unknown")


def _preparing(state: Any) -> Any:
    """A unitary whose first column is the state."""
    vector = np.asarray(state, dtype=np.complex128)
    basis, triangle = np.linalg.qr(vector[:, None], mode="complete")
    return basis * (triangle[0, 0] / abs(triangle[0, 0]))
