"""The ways in which `qdebug morph` changes a Cirq circuit. Their code calls the functions in `morph_steps.py`."""

from __future__ import annotations

from itertools import combinations

from qdebug.sdks.morphing import (
    COMMON_WAYS,
    COPIES,
    MATRIX_SIMULATIONS,
    NULL_EFFECTS,
    SHAPES,
    Morphing,
    Way,
    only,
    simulation,
)

_TRANSFORMERS = (
    "cirq.expand_composite",
    "cirq.drop_negligible_operations",
    "cirq.merge_single_qubit_gates_to_phxz",
    "cirq.merge_single_qubit_gates_to_phased_x_and_z",
    "merge_pairs",
    "cirq.eject_z",
    "cirq.eject_phased_paulis",
    "cirq.stratified_circuit",
    "cirq.align_right",
    "cirq.transformers.insertion_sort_transformer",
    "cirq.add_dynamical_decoupling",
)
_VIA_QISKIT = 'imported_qasm2(via_qiskit(to_qasm(circuit, "2.0")))'

_WAYS = COMMON_WAYS | {
    "qasm2-import": {"": Way("qasm2", "qasm", ("ply",))},
    "null-effect": NULL_EFFECTS,
    "initialize": only("initialized_and_repeated(circuit)"),
    "copy": COPIES | {"freeze": Way("circuit.freeze().unfreeze()")},
    "qasm2": {"": Way('from_qasm(to_qasm(circuit, "2.0"))', "qasm", ("ply",), takes_symbols=False)},
    "qasm3": {"": Way('from_qasm(to_qasm(circuit, "3.0"))', "qasm", ("ply",), takes_symbols=False, plainer="qasm2")},
    "cirq-json": only("from_json(to_json(circuit))"),
    "cirq-qiskit": {"": Way(_VIA_QISKIT, needs=("qiskit", "ply"), takes_symbols=False)},
    "coupling-map": {shape: Way(f'routed(circuit, places, "{shape}", {{seed}})') for shape in SHAPES},
    "gate-set": {
        "cz": Way("in_gate_set(circuit, cirq.CZTargetGateset())"),
        "partial-cz": Way("in_gate_set(circuit, cirq.CZTargetGateset(allow_partial_czs=True))"),
        "sqrt-iswap": Way("in_gate_set(circuit, cirq.SqrtIswapTargetGateset())"),
    },
    "optimisation-level": {
        " ".join(name.rpartition(".")[2] for name in names): Way(f"optimised(circuit, {', '.join(names)})")
        for length in (1, 2)
        for names in combinations(_TRANSFORMERS, length)
    },
    "backend": {"split": simulation("split_state(circuit)"), **MATRIX_SIMULATIONS},
}
_REFUSALS = (
    (r"to_qasm", r"ValueError: Cannot output operation as QASM"),
    (r"to_json", r"TypeError: Object of type \w+ is not JSON serializable"),
    (r"imported_qasm2", r"QasmException: (Unknown gate|\w+ takes \d+ parameter)"),
    (r"operator_state", r"TypeError: Operation without a known matrix"),
)

MORPHING = Morphing(_WAYS, _REFUSALS, companions={"circuit_from_qasm": "ply"})
