"""How Python that uses Cirq spells circuits and gate calls."""

from __future__ import annotations

from collections.abc import Sequence

from qdebug.sdks.spelling import GateKey, Qualifier, Role, Spelling, angle_counts, words

_GATES: dict[GateKey, str] = {
    **{(name, 0): name.upper() for name in ("x", "y", "z", "h", "s", "t", "swap", "iswap")},
    **{(name, 0): name for name in ("rx", "ry", "rz")},
    ("id", 0): "I",
    ("x", 1): "CNOT",
    ("z", 1): "CZ",
    ("p", 1): "cphase",
    ("swap", 1): "CSWAP",
    ("x", 2): "TOFFOLI",
    ("z", 2): "CCZ",
}
_SYNONYMS = {"CX": ("x", 1), "CCX": ("x", 2), "CCNOT": ("x", 2), "FREDKIN": ("swap", 1)}
_ANGLES = angle_counts(_GATES) | dict.fromkeys(words("Rx Ry Rz ms givens riswap"), 1)
# These are gates already, so a call puts them on qubits. A call of the others makes a gate.
_CONSTANT_GATES = frozenset({*_GATES.values(), *_SYNONYMS, "XX", "YY", "ZZ"} - _ANGLES.keys())
_QUBITS = words("LineQubit GridQubit NamedQubit")
# Each of these gives a circuit that should do the same as the one that it is given.
TRANSFORMERS = words(
    "align_left align_right defer_measurements drop_empty_moments drop_negligible_operations eject_phased_paulis "
    "eject_z expand_composite merge_k_qubit_unitaries merge_single_qubit_gates_to_phased_x_and_z "
    "merge_single_qubit_gates_to_phxz optimize_for_target_gateset stratified_circuit synchronize_terminal_measurements"
)
_ROLES: dict[str, Role] = {
    "Circuit": "circuit",
    "measure": "measurement",
    **dict.fromkeys(
        TRANSFORMERS | words("inverse resolve_parameters drop_terminal_measurements map_operations"), "copy"
    ),
    **dict.fromkeys(_QUBITS, "qubit"),
    **dict.fromkeys(_CONSTANT_GATES | words("measure_each reset reset_each qft"), "operation"),
    **dict.fromkeys(_ANGLES, "gate"),
}


class CirqSpelling(Spelling):
    package, circuit_class = "cirq", "Circuit"
    classes = {
        "AbstractCircuit": "circuit",
        "Qid": "qubit",
        "Operation": "operation",
        "Moment": "operations",
        "Gate": "gate",
    }

    gates, synonyms, gate_module = _GATES, _SYNONYMS, "cirq"
    constant_gates = _CONSTANT_GATES
    measure, reset = "measure", "reset"
    has_keys = True
    angles = _ANGLES
    angle_keywords = words("theta phi rads angle_rads")

    adding_methods = words("append insert")
    collecting_calls = words("Circuit Moment")
    copying_methods = {
        "circuit": words("with_noise transform_qubits map_operations copy"),
        "gate": words("controlled"),
        "operation": words("controlled_by with_classical_controls"),
    }
    placing_methods = words("on on_each")
    running_methods = words("run simulate run_sweep simulate_sweep sample")
    control_method = "controlled_by"
    conditioning_methods = words("with_classical_controls")
    inverse_name = "inverse"
    adding_form = "{circuit}.append({part})"

    calls_on_many_qubits = words("controlled_by measure")
    has_power_operator = inverts_sequences = True
    power_gates = {"rx": "XPowGate", "ry": "YPowGate", "rz": "ZPowGate"}
    conditional_operation = "{operation}.with_classical_controls({bit})"
    fourier_transforms = {"qft": ("{name}(*{qubits}, inverse=True)", "{name}(*{qubits})")}
    forgotten_options = {
        "qft": {"inverse=True": 1.05, "without_reverse=True": 1.2},
        **{name: {"control_values=[0]": 1.6} for name in ("controlled", "controlled_by")},
    }
    confused_names = {
        1.15: "CX CZ, XX YY ZZ, CCX CCZ, CCNOT CCZ, Rx Ry Rz, XPowGate YPowGate ZPowGate",
        1.3: "CCNOT CSWAP, CZPowGate CXPowGate CNotPowGate ZZPowGate XXPowGate YYPowGate",
        1.65: "CNOT CZ SWAP ISWAP, CZ ZZ",
    }

    def role_of(self, path: str) -> Role | None:
        package, *names = path.split(".")
        # A vendor's package, such as `cirq_ionq`, has other things under the same names.
        if package != "cirq" or not names:
            return None
        if names[-1] == "range" and names[0] in _QUBITS:
            return "qubit list"
        if names[-1] in self.placing_methods and names[0] in _CONSTANT_GATES:
            return "operation"
        return "gate" if names[-1].endswith("PowGate") else _ROLES.get(names[-1])

    def gate_call(self, gate: str, angles: Sequence[str], qubits: Sequence[str], qualified: Qualifier) -> str | None:
        made, is_inverted = self._gate(gate, angles, qualified)
        return made and f"{made}({', '.join(qubits)}){' ** -1' if is_inverted else ''}"

    def gate_on_each(self, gate: str, angles: Sequence[str], register: str, qualified: Qualifier) -> str | None:
        if gate == "reset":
            return f"{qualified('reset_each', self.gate_module)}(*{register})"
        made, is_inverted = self._gate(gate, angles, qualified)
        return made and f"{f'({made} ** -1)' if is_inverted else made}.on_each({register})"

    def inverse(self, operand: str, qualified: Qualifier) -> str:
        return f"{qualified('inverse', 'cirq')}({operand})"

    def _gate(self, gate: str, angles: Sequence[str], qualified: Qualifier) -> tuple[str | None, bool]:
        name, is_inverted = self._name_or_inverted(gate)
        if name is None:
            return None, False
        name = qualified(name, self.gate_module)
        return f"{name}({', '.join(angles)})" if angles else name, is_inverted


SPELLING = CirqSpelling()
