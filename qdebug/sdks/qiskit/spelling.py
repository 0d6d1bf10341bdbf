"""How Python that uses Qiskit spells circuits and gate calls."""

from __future__ import annotations

import re
from collections.abc import Sequence

from qdebug.language.gates.table import STANDARD_GATES
from qdebug.sdks.spelling import GateKey, Role, Spelling, words

_SAME_NAME = "x y z h s t sx rx ry rz r u u2 dcx ecr rxx ryy rzz rzx rccx rc3x"
# The class of each gate that has no controls.
CLASSES = {name: f"{name.upper()}Gate" for name in _SAME_NAME.split()} | {
    "sdg": "SdgGate",
    "tdg": "TdgGate",
    "sxdg": "SXdgGate",
    "p": "PhaseGate",
    "swap": "SwapGate",
    "iswap": "iSwapGate",
    "xx_plus_yy": "XXPlusYYGate",
    "xx_minus_yy": "XXMinusYYGate",
}
# The gates that have a class and a method with one control.
CONTROLLABLE = ("x", "y", "z", "h", "s", "sdg", "sx", "p", "rx", "ry", "rz", "swap")

_METHODS: dict[GateKey, str] = (
    {(name, 0): name for name in ("id", *CLASSES) if name not in ("u2", "xx_plus_yy", "xx_minus_yy")}
    | {(name, 1): f"c{name}" for name in CONTROLLABLE}
    | {("rc3x", 0): "rcccx", ("phased_u", 1): "cu", ("x", 2): "ccx", ("z", 2): "ccz"}
)
_METHOD_ANGLES = {
    name: len(STANDARD_GATES[name].parameters)
    for name in words("rx ry rz p u1 cp cu1 crx cry crz rxx ryy rzz rzx mcp mcu1 mcrx mcry mcrz r u2 u u3 cu3 cu")
}
_ROLES: dict[str, Role] = {
    "QuantumCircuit": "circuit",
    "QuantumRegister": "qubit register",
    "AncillaRegister": "qubit register",
    "ClassicalRegister": "bit register",
    "execute": "run",
    "transpile": "transpile",
    "generate_preset_pass_manager": "pass manager",
    "Statevector": "state",
    "DensityMatrix": "state",
    "from_instruction": "state",
}
_DEVICE = re.compile(r"Fake[A-Z]\w*|GenericBackendV2|least_busy")


class QiskitSpelling(Spelling):
    package, circuit_class = "qiskit", "QuantumCircuit"
    classes = {
        "QuantumCircuit": "circuit",
        "Qubit": "qubit",
        "Clbit": "clbit",
        "QuantumRegister": "qubits",
        "ClassicalRegister": "clbits",
        "Instruction": "gate",
        "Operation": "gate",
        "ParameterExpression": "real",
        "ParameterVector": "reals",
    }

    gates = _METHODS
    synonyms = {"cnot": ("x", 1), "toffoli": ("x", 2), "u1": ("p", 0), "cu1": ("p", 1), "u3": ("u", 0)}
    gate_methods = frozenset(_METHOD_ANGLES) | words(
        "h x y z s sdg t tdg sx sxdg cx cnot cy cz ch cs csdg csx swap iswap dcx ecr ccx toffoli ccz cswap mcx mct "
        "unitary initialize prepare_state reset measure"
    )
    measure, reset = "measure", "reset"
    broadcasts = True
    angles = {
        **_METHOD_ANGLES,
        **{f"{name.upper()}Gate": count for name, count in _METHOD_ANGLES.items()},
        **dict.fromkeys(words("PhaseGate CPhaseGate MCPhaseGate"), 1),
    }
    angle_keywords = words("theta phi lam")
    multi_controlled = {"cx": "mcx", "cp": "mcp", "crx": "mcrx", "cry": "mcry", "crz": "mcrz"}

    adding_methods = words("append compose measure_all measure_active")
    copying_methods = {
        "circuit": words(
            "compose tensor assign_parameters bind_parameters inverse reverse_bits reverse_ops decompose power repeat "
            "control copy"
        ),
        "gate": words("assign_parameters bind_parameters inverse control power"),
        "state": words("evolve"),
    }
    inplace_by_default = words("measure_all measure_active remove_final_measurements")
    inplace_positions = {"compose": 4, "tensor": 1, "assign_parameters": 1, **dict.fromkeys(inplace_by_default, 0)}
    running_methods = words("run")
    control_method = "control"
    conditioning_methods = words("if_test c_if")
    inverse_name = "inverse"
    adding_form = "{circuit}.compose({part}, inplace=True)"

    width_attribute = "num_qubits"
    bit_methods = words("if_test c_if while_loop")
    counting_methods = words("control power repeat")
    converting_methods = words("to_gate to_instruction")
    measuring_methods = words("measure_all measure_active")
    binding_method, power_method = "assign_parameters", "power"
    conditional_header = "with {circuit}.if_test(({bit}, {value}))"
    fourier_transforms = dict.fromkeys(
        ("QFTGate", "QFT"),
        ("append({name}(len({qubits})).inverse(), {qubits})", "append({name}(len({qubits})), {qubits})"),
    )
    forgotten_options = {
        "compose": {"front=True": 1.6, "qubits={qubits}": 1.2},
        "measure_all": {"add_bits=False": 1.0},
        "control": {"ctrl_state=0": 1.5, "ctrl_state={pattern}": 1.4},
        **{name: {"inverse=True": 1.05, "do_swaps=False": 1.2} for name in ("QFT", "synth_qft_full")},
        **{name: {"ctrl_state=0": 1.6} for name in ("cx", "ccx", "mcx", "cz", "cry")},
    }
    forgotten_methods = {"reverse_bits": 1.5}
    confused_names = {
        1.0: "mcp mcrz, PhaseGate RZGate, CPhaseGate CRZGate, SGate SdgGate, TGate TdgGate, reverse_ops inverse",
        1.15: "mcrx mcry mcrz, XGate ZGate, RXGate RYGate RZGate, reverse_bits inverse",
        1.3: "tensor expand, compose tensor",
        1.65: """HGate XGate YGate ZGate SGate TGate, CXGate CZGate SwapGate, RXXGate RYYGate RZZGate,
            CRXGate CRYGate CRZGate CPhaseGate, barrier reset""",
    }

    def role_of(self, path: str) -> Role | None:
        name = path.rpartition(".")[2]
        if name in _ROLES:
            return _ROLES[name]
        if _DEVICE.fullmatch(name):
            return "device"
        if path.endswith("Statevector.from_label"):
            return "state"
        return "gate" if ".circuit.library." in path else None

    def placed_parts(self, part: str, is_circuit: bool, registers: Sequence[str]) -> list[str]:
        if not is_circuit:
            return [f"append({part}, {register})" for register in registers]
        placed = (f"{part}, {register}" for register in registers)
        return [f"compose({arguments}, inplace=True)" for arguments in (part, *placed)]


SPELLING = QiskitSpelling()
