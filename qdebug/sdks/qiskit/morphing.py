"""The ways in which `qdebug morph` changes a Qiskit circuit. Their code calls the functions in `morph_steps.py`."""

from __future__ import annotations

from qdebug.sdks.morphing import COMMON_WAYS, COPIES, MATRIX_SIMULATIONS, NULL_EFFECTS, SHAPES, Morphing, Way, only

_AER, _QASM3 = ("qiskit_aer",), ("qiskit_qasm3_import",)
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


def _option(code: str, needs: tuple[str, ...] = ()) -> Way:
    return Way(code, needs=needs, is_option=True)


_WAYS = COMMON_WAYS | {
    "qasm2-import": {"": Way("qasm2", "qasm")},
    "qasm3-import": {"": Way("qasm3", "qasm", _QASM3)},
    "null-effect": NULL_EFFECTS,
    "barrier": only("with_barriers(circuit)"),
    "initialize": {
        "label": Way('initialized_and_repeated(circuit, "0" * circuit.num_qubits)'),
        "integer": Way("initialized_and_repeated(circuit, 0)"),
        "vector": Way("initialized_and_undone(circuit, {seed})"),
    },
    "copy": COPIES | {"dag": Way("via_dag(circuit)")},
    "qasm2": {"": Way("from_qasm2(to_qasm2(circuit))", "qasm", takes_symbols=False)},
    "qasm3": {"": Way("from_qasm3(to_qasm3(circuit))", "qasm", _QASM3)},
    "qpy": only("from_qpy(to_qpy(circuit))"),
    "cirq-qiskit": {"": Way("via_cirq(to_qasm2(circuit))", needs=("cirq", "ply"), takes_symbols=False)},
    "coupling-map": {
        shape: _option(f'coupling_map=coupling(circuit, "{shape}", {{seed}})') for shape in (*SHAPES, "one-way")
    },
    "gate-set": {basis: _option(f'basis_gates="{basis} reset".split()') for basis in _BASES},
    "optimisation-level": {level: _option(f"optimization_level={level}") for level in "123"},
    "transpilation-backend": {
        "basic": _option("backend=basic_backend()"),
        **{
            f"generic-{gate}": _option(f'backend=generic_backend(circuit, "{gate}", {{seed}})')
            for gate in ("cx", "cz", "ecr")
        },
        "aer": _option('backend=aer_backend("statevector")', _AER),
        "aer-mps": _option('backend=aer_backend("matrix_product_state")', _AER),
    },
    "backend": {
        "aer": Way('aer_state(circuit, "statevector", {values})', "aer", _AER),
        "aer-fusion": Way('aer_state(circuit, "statevector", {values}, fusion_threshold=1)', "aer", _AER),
        "aer-mps": Way('aer_state(circuit, "matrix_product_state", {values})', "aer", _AER),
        "aer-density": Way('aer_state(circuit, "density_matrix", {values})', "aer", _AER, holds_matrix=True),
        **MATRIX_SIMULATIONS,
    },
}
_REFUSALS = (
    (r"to_qasm[23]", r"QASM2ExportError|QASM3ExporterError"),
    (r"via_cirq", r"QasmException: (Unknown gate|\w+ takes \d+ parameter)|ValueError: Cannot output operation as QASM"),
    (
        r"transpiled(_from)?|aer_state",
        r"TranspilerError: .*(Unable to translate|unable to synthesize|no rules are known)",
    ),
    (r"transpiled(_from)?", r"ValueError: Gates with 3 or more qubits .* are incompatible with a custom"),
    (r"operator_state", r"QiskitError: .Cannot apply Operation"),
)

MORPHING = Morphing(
    _WAYS,
    _REFUSALS,
    companions={"qiskit_aer": "qiskit-aer", "qasm3": "qiskit-qasm3-import"},
    compile_call="transpiled(circuit, places, {options}, seed_transpiler={seed})",
    default_options={"optimisation-level": "optimization_level=0"},
)
