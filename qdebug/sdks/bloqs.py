"""Gates as Python that takes them from bloqs, the library with which QCross gave Qiskit's gates to Cirq and PyQuil."""

from __future__ import annotations

from qdebug.language.gates.gate import Gate
from qdebug.runtime.angles import number_text
from qdebug.sdks.qiskit.spelling import CLASSES, CONTROLLABLE

_GATES = (
    {(name, 0): gate for name, gate in CLASSES.items() if not name.startswith("xx_")}
    | {(name, 1): f"C{CLASSES[name]}" for name in CONTROLLABLE}
    | {("id", 0): "IGate", ("u", 1): "CU3Gate", ("phased_u", 1): "CUGate", ("z", 2): "CCZGate"}
    | {("x", 2): "CCXGate", ("x", 3): "C3XGate", ("x", 4): "C4XGate", ("sx", 3): "C3SXGate"}
)
# In PyQuil, these take their parameters and then their qubits; the others take all in one call.
_CURRIED = {"UGate", "U2Gate", "RGate", "RXXGate", "RYYGate", "RZZGate", "RZXGate"}


def in_cirq(gate: Gate) -> str | None:
    """Python that builds a gate on the qubits 0, 1, …, or None if bloqs has no such gate."""
    if (name := _name_of(gate)) is None:
        return None
    angles = ", ".join(map(number_text, gate.unitary.parameters))
    made = f"Gates.{name}({angles})" if angles else f"Gates.{name}"
    operation = f"{made}(*cirq.LineQubit.range({len(gate.qubits)}))"
    return f"import cirq\nfrom bloqs.ext.cirq import Gates\n\ncircuit = cirq.Circuit({operation})\n"


def in_pyquil(gate: Gate) -> str | None:
    """As `in_cirq`."""
    if (name := _name_of(gate)) is None:
        return None
    angles, qubits = list(map(number_text, gate.unitary.parameters)), list(map(str, gate.qubits))
    arguments = f"{', '.join(angles)})({', '.join(qubits)}" if name in _CURRIED else ", ".join(angles + qubits)
    defined = "UGate" if name == "RGate" else name
    imports = "from bloqs.ext.pyquil import Gates, get_custom_get_definitions\nfrom pyquil import Program"
    start = f'program = Program(*get_custom_get_definitions("{defined}"))'
    return f"{imports}\n\n{start}\nprogram += Gates.{name}({arguments})\n"


def _name_of(gate: Gate) -> str | None:
    if not gate.unitary.standard or gate.unitary.powers or gate.negated:
        return None
    return _GATES.get((gate.unitary.name, len(gate.controls)))
