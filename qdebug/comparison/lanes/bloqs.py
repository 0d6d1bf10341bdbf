"""A gate as code that takes it from bloqs, the gate library of QCross."""

from __future__ import annotations

from qdebug.language.gates.gate import Gate
from qdebug.runtime.angles import number_text
from qdebug.sdks.qiskit.spelling import CLASSES, CONTROLLABLE

_CONTROLLED = {name: f"C{CLASSES[name]}" for name in CONTROLLABLE}
_GATES = (
    {(name, 0): gate for name, gate in CLASSES.items() if not name.startswith("xx_")}
    | {(name, 1): gate for name, gate in _CONTROLLED.items()}
    | {("id", 0): "IGate", ("u", 1): "CU3Gate", ("phased_u", 1): "CUGate", ("z", 2): "CCZGate"}
    | {("x", 2): "CCXGate", ("x", 3): "C3XGate", ("x", 4): "C4XGate", ("sx", 3): "C3SXGate"}
)
# In PyQuil, these take their parameters and then their qubits; the others take all in one call.
_CURRIED = {"UGate", "U2Gate", "RGate", "RXXGate", "RYYGate", "RZZGate", "RZXGate"}


def bloqs_code(gate: Gate, sdk: str) -> str | None:
    """For a gate on the qubits 0, 1, …; None if bloqs has no such gate."""
    unitary = gate.unitary
    name = _GATES.get((unitary.name, len(gate.controls)))
    if name is None or not unitary.standard or unitary.powers or gate.negated:
        return None
    angles, qubits = [number_text(angle) for angle in unitary.parameters], [str(qubit) for qubit in gate.qubits]
    made = f"Gates.{name}({', '.join(angles)})" if angles else f"Gates.{name}"
    if sdk == "cirq":
        operation = f"{made}(*cirq.LineQubit.range({len(qubits)}))"
        return f"import cirq\nfrom bloqs.ext.cirq import Gates\n\ncircuit = cirq.Circuit({operation})\n"
    call = f"{made}({', '.join(qubits)})" if name in _CURRIED else f"Gates.{name}({', '.join(angles + qubits)})"
    defined = "UGate" if name == "RGate" else name
    imports = "from bloqs.ext.pyquil import Gates, get_custom_get_definitions\nfrom pyquil import Program"
    return f'{imports}\n\nprogram = Program(*get_custom_get_definitions("{defined}"))\nprogram += {call}\n'
