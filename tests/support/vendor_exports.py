"""Prints, as JSON, seeded random circuits as Braket, pytket and PennyLane export them, with each SDK's own result.

It runs in an environment that has those SDKs, and imports nothing of qdebug. In a state, qubit 0 is the highest bit.
"""

import inspect
import json
import random
import sys
from collections import Counter

import numpy as np
from scipy.stats import unitary_group

WIDTH, ROUNDS, SHOTS = 5, 4, 2000
rng = random.Random(int(sys.argv[1]))


def angles(count):
    return [rng.uniform(-7, 7) for _ in range(count)]


def case(sdk, gates, text, state):
    return {"sdk": sdk, "gates": gates, "text": text, "state": [[z.real, z.imag] for z in np.ravel(state).tolist()]}


def batches(kinds, size=6):
    """Every kind `ROUNDS` times, in random company."""
    for _ in range(ROUNDS):
        shuffled = rng.sample(kinds, len(kinds))
        yield from (shuffled[start : start + size] for start in range(0, len(shuffled), size))


def braket_cases():
    from braket.circuits import Circuit, Gate, Instruction, gates
    from braket.devices import LocalSimulator

    def instruction(kind, has_modifiers):
        qubits = rng.sample(range(WIDTH), WIDTH)
        if kind is gates.Unitary:
            width = rng.randint(1, 3)
            return Instruction(kind(unitary_group.rvs(1 << width, random_state=rng.randrange(1 << 30))), qubits[:width])
        gate = kind(*angles(len(inspect.signature(kind).parameters)))
        target, spare = qubits[: gate.qubit_count], qubits[gate.qubit_count :]
        # The phase of a controlled `U` is disputed, and has a test of its own.
        if not has_modifiers or kind in (gates.U, gates.GPhase):
            return Instruction(gate, target)
        power, control = rng.choice([1, -1, 2, -3]), spare[: rng.randint(0, 2)]
        # `to_unitary` takes the values of mixed controls in reverse, unlike the simulator and the export.
        values = [rng.randint(0, 1)] * len(control)
        return Instruction(gate, target, control=control, control_state=values, power=power)

    kinds = [
        kind for kind in vars(gates).values() if inspect.isclass(kind) and getattr(Gate, kind.__name__, None) is kind
    ]
    for batch in batches([kind for kind in kinds if kind is not gates.PulseGate]):
        names = [kind.__name__ for kind in batch]
        start = Circuit([Instruction(gates.U(*angles(3)), qubit) for qubit in range(WIDTH)])
        plain = start + Circuit([instruction(kind, False) for kind in batch])
        state = LocalSimulator().run(plain.copy().state_vector(), shots=0).result().values[0]
        circuit = Circuit().add_verbatim_box(plain) if rng.random() < 0.5 else plain
        yield case("Braket", names, circuit.state_vector().probability([0, 1]).to_ir("OPENQASM").source, state)
        # Under modifiers Braket's simulator can contradict the SDK's own matrix: it ignores the power of a swap.
        modified = start + Circuit([instruction(kind, True) for kind in batch])
        yield case(
            "Braket modified", names, modified.state_vector().to_ir("OPENQASM").source, modified.to_unitary()[:, 0]
        )


def braket_feed_forward_cases():
    from braket.circuits import Circuit
    from braket.devices import LocalSimulator
    from braket.experimental_capabilities import EnableExperimentalCapability

    for _ in range(ROUNDS):
        with EnableExperimentalCapability():
            circuit = Circuit()
            for key in rng.sample(range(20), 2):
                measured, other, target = rng.sample(range(3), 3)
                circuit.prx(measured, *angles(2)).prx(other, *angles(2)).cz(measured, other)
                circuit.measure_ff(measured, key).cc_prx(target, *angles(2), key)
        program = circuit.to_ir("OPENQASM")
        shots = LocalSimulator().run(program, shots=SHOTS).result().measurements
        counts = Counter("".join(map(str, shot[::-1])) for shot in shots)
        yield {"sdk": "Braket", "gates": ["MeasureFF", "CCPRx"], "text": program.source, "counts": counts}


def pytket_cases():
    from pytket.circuit import Circuit, Op, OpType
    from pytket.qasm import circuit_to_qasm_str

    def shape(kind, header):
        """The numbers of parameters and qubits with which pytket can simulate and export a kind of operation."""
        for parameters in range(5):
            for width in (5, 4, 3, 2, 1):
                try:
                    circuit = Circuit(WIDTH).add_gate(Op.create(kind, [0.3] * parameters), list(range(width)))
                    circuit.get_statevector(), circuit_to_qasm_str(circuit, header)
                except Exception:
                    continue
                return parameters, width
        return None

    for header in ("qelib1", "hqslib1", "hqslib1_dev"):
        shapes = {kind: found for kind in OpType.__members__.values() if (found := shape(kind, header))}
        for batch in batches(list(shapes)):
            circuit = Circuit(WIDTH)
            for qubit in range(WIDTH):
                circuit.U3(*angles(3), qubit)
            for kind in batch:
                parameters, width = shapes[kind]
                circuit.add_gate(Op.create(kind, angles(parameters)), rng.sample(range(WIDTH), width))
            names = [kind.name for kind in batch]
            yield case(f"pytket {header}", names, circuit_to_qasm_str(circuit, header), circuit.get_statevector())


def pennylane_cases():
    import pennylane as qml

    def operation(kind):
        width = kind.num_wires if isinstance(kind.num_wires, int) else 3
        parameters = kind.num_params if isinstance(kind.num_params, int) else 0
        return kind(*angles(parameters), wires=rng.sample(range(WIDTH), width))

    def tape(kinds):
        start = [qml.U3(*angles(3), wires=qubit) for qubit in range(WIDTH)]
        return qml.tape.QuantumScript([*start, *map(operation, kinds)], [qml.state()])

    def exported(script):
        return qml.to_openqasm(script, wires=qml.wires.Wires(range(WIDTH)), measure_all=False)

    def can_export(kind):
        try:
            return bool(exported(tape([kind]))) and kind.has_matrix
        except Exception:
            return False

    classes = {
        each for each in vars(qml).values() if inspect.isclass(each) and issubclass(each, qml.operation.Operation)
    }
    for batch in batches([kind for kind in sorted(classes, key=lambda each: each.__name__) if can_export(kind)]):
        script = tape(batch)
        (state,) = qml.execute([script], qml.device("default.qubit", wires=WIDTH))
        yield case("PennyLane", [kind.__name__ for kind in batch], exported(script), state)


if __name__ == "__main__":
    json.dump([*braket_cases(), *braket_feed_forward_cases(), *pytket_cases(), *pennylane_cases()], sys.stdout)
