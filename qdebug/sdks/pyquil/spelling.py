"""How Python that uses PyQuil spells circuits and gate calls. Quil gives its gates the same names."""

from __future__ import annotations

from collections.abc import Sequence

from qdebug.sdks.spelling import GateKey, Qualifier, Role, Spelling, angle_counts, words

_GATES: dict[GateKey, str] = {
    **{(name, 0): name.upper() for name in ("x", "y", "z", "h", "s", "t", "rx", "ry", "rz", "swap", "iswap")},
    ("id", 0): "I",
    ("p", 0): "PHASE",
    ("x", 1): "CNOT",
    ("z", 1): "CZ",
    ("p", 1): "CPHASE",
    ("swap", 1): "CSWAP",
    ("x", 2): "CCNOT",
}


class PyquilSpelling(Spelling):
    package, circuit_class = "pyquil", "Program"
    classes = {
        "Program": "circuit",
        "Qubit": "qubit",
        "QubitPlaceholder": "qubit",
        "MemoryReference": "clbit",
        "AbstractInstruction": "operation",
    }

    gates, gate_module = _GATES, "pyquil.gates"
    measure, reset = "MEASURE", "RESET"
    angles = angle_counts(_GATES) | dict.fromkeys(words("CPHASE00 CPHASE01 CPHASE10 PSWAP XY"), 1)
    angle_keywords = words("angle theta phi")

    adding_methods = words("inst measure measure_all")
    collecting_calls = words("Program inst")
    copying_methods = {"circuit": words("dagger copy")}
    running_methods = words("run wavefunction run_and_measure")
    control_method = "controlled"
    conditioning_methods = words("if_then")
    inverse_name = "dagger"
    adding_form = "{circuit} += {part}"

    bit_methods = words("declare")
    conditional_statement = "{circuit}.if_then({bit}, {circuit_class}({operation}))"
    confused_names = {1.3: "CPHASE CPHASE00 CPHASE01 CPHASE10", 1.65: "CNOT CZ SWAP ISWAP"}

    def role_of(self, path: str) -> Role | None:
        name = path.rpartition(".")[2]
        if path.startswith("pyquil.") and name == self.circuit_class:
            return "circuit"
        if path.startswith(f"{self.gate_module}."):
            return "measurement" if name == self.measure else "operation"
        return None

    def gate_call(self, gate: str, angles: Sequence[str], qubits: Sequence[str], qualified: Qualifier) -> str | None:
        name, is_inverted = self._name_or_inverted(gate)
        if name is None:
            return None
        call = f"{qualified(name, self.gate_module)}({', '.join([*angles, *qubits])})"
        return self.inverse(call, qualified) if is_inverted else call


SPELLING = PyquilSpelling()
