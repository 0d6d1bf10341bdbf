"""The metamorphic relations: where each acts, and the ways in which each SDK can do it."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from enum import IntEnum
from itertools import combinations


class RelationStage(IntEnum):
    """Relations apply in this order. Those that convert or compile mix freely."""

    ARRANGE = 0
    BUILD = 1
    EDIT = 2
    CONVERT = 3
    SIMULATE = 4


@dataclass(frozen=True, slots=True)
class Kind:
    """`ways` has, for each SDK, the named variants with their code, the plainest first.

    One that `approximates` may synthesise gates anew, which SDKs do only up to a documented fidelity.
    """

    stage: RelationStage
    ways: Mapping[str, Mapping[str, str]]
    approximates: bool = False
    keeps_symbols: bool = True


def _everywhere(*names: str) -> dict[str, dict[str, str]]:
    return {sdk: dict.fromkeys(names or ("",), "") for sdk in ("qiskit", "cirq", "pyquil")}


def _only(**code: str) -> dict[str, dict[str, str]]:
    return {sdk: {"": text} for sdk, text in code.items()}


_NULL_EFFECTS = {
    "inline": "with_null_effect(circuit, {block}, boxed=False)",
    "boxed": "with_null_effect(circuit, {block}, boxed=True)",
}
_REGISTERS = {"one": "with_register(circuit, 1)", "two": "with_register(circuit, 2)"}
_COPIES = {"copy": "circuit.copy()", "deepcopy": "deep_copied(circuit)", "pickle": "pickled(circuit)"}
_SHAPES = ("line", "ring", "tree")
_BASES = (
    "u cx",
    "rx ry rz p cx",
    "rz sx x cz",
    "rz sx x ecr",
    "rx ry rxx",
    "rx rz rzz",
    "r iswap",
    "u3 cp swap ccx",
    "h p cry",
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
_AER = {
    "aer": 'aer_state(circuit, "statevector", {values})',
    "aer-fusion": 'aer_state(circuit, "statevector", {values}, fusion_threshold=1)',
    "aer-mps": 'aer_state(circuit, "matrix_product_state", {values})',
    "aer-density": 'aer_state(circuit, "density_matrix", {values})',
}
_MATRICES = {"density": "density_state(circuit)", "operator": "operator_state(circuit)"}

# In Qiskit these are the arguments of one call of `transpile`.
TRANSPILER_OPTIONS = ("coupling-map", "gate-set", "optimisation-level", "transpilation-backend")
# Simulators whose cost grows with the square of the state's size.
MATRIX_BACKENDS = ("density", "operator", "aer-density", "reference")

# These need the SDK to run the circuit, or add resets that leave it no operator.
NARROW_RELATIONS = ("backend", "partitions", "reset", "initialize")

RELATIONS: dict[str, Kind] = {
    "qubit-order": Kind(RelationStage.ARRANGE, _everywhere()),
    "partitions": Kind(RelationStage.ARRANGE, _everywhere()),
    "injected-parameters": Kind(RelationStage.BUILD, _everywhere("bound-first", "bound-last")),
    "qasm2-import": Kind(RelationStage.BUILD, _only(qiskit="qasm2", cirq="qasm2")),
    "qasm3-import": Kind(RelationStage.BUILD, _only(qiskit="qasm3")),
    "quil-import": Kind(RelationStage.BUILD, _only(pyquil="quil")),
    "null-effect": Kind(
        RelationStage.EDIT,
        {"qiskit": _NULL_EFFECTS, "cirq": _NULL_EFFECTS} | _only(pyquil="with_null_effect(circuit, {block})"),
    ),
    "added-register": Kind(RelationStage.EDIT, dict.fromkeys(("qiskit", "cirq", "pyquil"), _REGISTERS)),
    "barrier": Kind(RelationStage.EDIT, _only(qiskit="with_barriers(circuit)", pyquil="with_barriers(circuit)")),
    "reset": Kind(
        RelationStage.EDIT, _only(**dict.fromkeys(("qiskit", "cirq", "pyquil"), "reset_and_repeated(circuit)"))
    ),
    "initialize": Kind(
        RelationStage.EDIT,
        {
            "qiskit": {
                "label": 'initialized_and_repeated(circuit, "0" * circuit.num_qubits)',
                "integer": "initialized_and_repeated(circuit, 0)",
                "vector": "initialized_and_undone(circuit, {seed})",
            }
        }
        | _only(cirq="initialized_and_repeated(circuit)"),
    ),
    "copy": Kind(
        RelationStage.CONVERT,
        {
            "qiskit": _COPIES | {"dag": "via_dag(circuit)"},
            "cirq": _COPIES | {"freeze": "circuit.freeze().unfreeze()"},
            "pyquil": _COPIES,
        },
    ),
    "qasm2": Kind(
        RelationStage.CONVERT,
        _only(qiskit="from_qasm2(to_qasm2(circuit))", cirq='from_qasm(to_qasm(circuit, "2.0"))'),
        approximates=True,
        keeps_symbols=False,
    ),
    "qasm3": Kind(
        RelationStage.CONVERT,
        _only(qiskit="from_qasm3(to_qasm3(circuit))", cirq='from_qasm(to_qasm(circuit, "3.0"))'),
        approximates=True,
    ),
    "quil": Kind(RelationStage.CONVERT, _only(pyquil="from_quil(to_quil(circuit))")),
    "qpy": Kind(RelationStage.CONVERT, _only(qiskit="from_qpy(to_qpy(circuit))")),
    "cirq-json": Kind(RelationStage.CONVERT, _only(cirq="from_json(to_json(circuit))")),
    "cirq-qiskit": Kind(
        RelationStage.CONVERT,
        _only(qiskit="via_cirq(to_qasm2(circuit))", cirq='imported_qasm2(via_qiskit(to_qasm(circuit, "2.0")))'),
        approximates=True,
        keeps_symbols=False,
    ),
    "coupling-map": Kind(
        RelationStage.CONVERT,
        {
            "qiskit": {
                shape: f'coupling_map=coupling(circuit, "{shape}", {{seed}})' for shape in (*_SHAPES, "one-way")
            },
            "cirq": {shape: f'routed(circuit, places, "{shape}", {{seed}})' for shape in _SHAPES},
        },
        approximates=True,
    ),
    "gate-set": Kind(
        RelationStage.CONVERT,
        {
            "qiskit": {basis: f'basis_gates="{basis} reset".split()' for basis in _BASES},
            "cirq": {
                "cz": "in_gate_set(circuit, cirq.CZTargetGateset())",
                "partial-cz": "in_gate_set(circuit, cirq.CZTargetGateset(allow_partial_czs=True))",
                "sqrt-iswap": "in_gate_set(circuit, cirq.SqrtIswapTargetGateset())",
            },
        },
        approximates=True,
    ),
    "optimisation-level": Kind(
        RelationStage.CONVERT,
        {
            "qiskit": {level: f"optimization_level={level}" for level in "123"},
            "cirq": {
                " ".join(name.rpartition(".")[2] for name in names): f"optimised(circuit, {', '.join(names)})"
                for length in (1, 2)
                for names in combinations(_TRANSFORMERS, length)
            },
        },
        approximates=True,
    ),
    "transpilation-backend": Kind(
        RelationStage.CONVERT,
        {
            "qiskit": {
                "basic": "backend=basic_backend()",
                **{f"generic-{g}": f'backend=generic_backend(circuit, "{g}", {{seed}})' for g in ("cx", "cz", "ecr")},
                "aer": 'backend=aer_backend("statevector")',
                "aer-mps": 'backend=aer_backend("matrix_product_state")',
            }
        },
        approximates=True,
    ),
    "backend": Kind(
        RelationStage.SIMULATE,
        {
            "qiskit": _AER | _MATRICES,
            "cirq": {"split": "split_state(circuit)"} | _MATRICES,
            "pyquil": {
                "reference": "reference_state(circuit)",
                "numpy": "numpy_state(circuit)",
                "density": "density_state(circuit)",
            },
        },
        approximates=True,
    ),
}
