"""What can be known of a Python value without running anything, and the SDKs' names that tell."""

from __future__ import annotations

import ast
from collections.abc import MutableMapping
from dataclasses import dataclass, field
from typing import Literal

Kind = Literal[
    "unknown",
    "number",
    "list",
    "function",
    "import",
    # Qiskit's, with any gate or library circuit as a `gate`.
    "circuit",
    "gate",
    "state",
    "device",
    "cirq-circuit",
    "cirq-gate",
    "program",
    # A Cirq operation or a PyQuil instruction, which does nothing until a circuit takes it.
    "operation",
    "register",
    "bit",
    "measurement",
]
SDK_PACKAGES = ("qiskit", "cirq", "pyquil")


@dataclass(eq=False, slots=True)
class Known:
    """A list or a register has its `items` if they are known, or else perhaps a typical `element` and its `size`."""

    kind: Kind = "unknown"
    number: float | None = None
    items: list[Known] | None = None
    element: Known | None = None
    size: int | None = None
    # The dotted name of what was imported.
    path: str = ""
    # For a number that looks like degrees: how to say so.
    degrees: str = ""
    is_classical: bool = False
    # The expression that made this as a new object, and changed nothing else.
    made_by: ast.expr | None = None

    @property
    def length(self) -> int | None:
        return self.size if self.items is None else len(self.items)

    def any_element(self) -> Known:
        if self.kind == "register":
            return Known("bit", is_classical=self.is_classical)
        return self.element or common(self.items or [])

    def forget_contents(self) -> None:
        self.items = self.element = self.size = None


Scope = MutableMapping[str, Known]


@dataclass(eq=False, slots=True)
class KnownFunction(Known):
    definition: ast.FunctionDef | None = None
    # The variables round its definition, the innermost first.
    closure: list[Scope] = field(default_factory=list)


@dataclass(frozen=True, slots=True)
class Taking:
    """A call that read a circuit as it was then. `branches` are the arms of the conditions round that call."""

    call: ast.Call
    verb: Literal["run", "transpiled"]
    branches: tuple[object, ...]


@dataclass(eq=False, slots=True)
class KnownCircuit(Known):
    """One that `is_shared` may also be reached in ways that are not followed."""

    is_shared: bool = False
    # The function that was being followed without a call when this was made.
    made_in: ast.FunctionDef | None = None
    # Whether it has classical bits of its own, and whether anything may write them.
    has_bits: bool = False
    may_write_bits: bool = False
    measure_all: ast.Call | None = None
    taken: Taking | None = None
    # The changes since it was taken that nothing has read.
    unread: list[ast.AST] = field(default_factory=list)
    # For what `transpile` gave: the call, and whether that may have moved the qubits.
    transpiled_by: ast.Call | None = None
    is_laid_out: bool = False


def common(values: list[Known]) -> Known:
    """What holds of each of them."""
    if values and all(value is values[0] for value in values):
        return values[0]
    for value in values:
        if isinstance(value, KnownCircuit):
            value.is_shared = value.may_write_bits = True
    kinds = {value.kind for value in values}
    if len(kinds) != 1 or kinds & {"function", "import", "list"}:
        return Known()
    if isinstance(values[0], KnownCircuit):
        return KnownCircuit(values[0].kind, is_shared=True)
    sizes = {value.size for value in values}
    return Known(values[0].kind, size=sizes.pop()) if len(sizes) == 1 else Known()


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


# How many of the first arguments of each of Qiskit's circuit methods are angles.
QISKIT_ANGLES = {
    **dict.fromkeys(_words("rx ry rz p u1 cp cu1 crx cry crz rxx ryy rzz rzx mcp mcu1 mcrx mcry mcrz"), 1),
    "r": 2,
    "u2": 2,
    "u": 3,
    "u3": 3,
    "cu3": 3,
    "cu": 4,
}
# The same for the gates that are classes or functions, in any SDK.
GATE_ANGLES = {
    **{f"{name.upper()}Gate": count for name, count in QISKIT_ANGLES.items()},
    **dict.fromkeys(_words("PhaseGate CPhaseGate MCPhaseGate rx ry rz Rx Ry Rz cphase ms givens riswap"), 1),
    **dict.fromkeys(_words("RX RY RZ PHASE CPHASE CPHASE00 CPHASE01 CPHASE10 PSWAP XY"), 1),
}
ANGLE_KEYWORDS = _words("theta phi lam rads angle")
QISKIT_GATES = frozenset(QISKIT_ANGLES) | _words(
    "h x y z s sdg t tdg sx sxdg cx cnot cy cz ch cs csdg csx swap iswap dcx ecr ccx toffoli ccz cswap mcx mct "
    "unitary initialize prepare_state reset measure"
)
CIRQ_GATES = _words("H X Y Z S T I CNOT CX CZ SWAP ISWAP TOFFOLI CCX CCNOT CCZ CSWAP FREDKIN XX YY ZZ")
CIRQ_OPERATIONS = _words("measure measure_each reset reset_each qft")
CIRQ_QUBITS = _words("LineQubit GridQubit NamedQubit")
# Functions of Cirq that give a changed copy of a circuit.
CIRQ_COPIERS = _words(
    "inverse resolve_parameters optimize_for_target_gateset drop_empty_moments drop_negligible_operations eject_z "
    "eject_phased_paulis align_left align_right stratified_circuit expand_composite defer_measurements "
    "merge_single_qubit_gates_to_phxz merge_single_qubit_gates_to_phased_x_and_z merge_k_qubit_unitaries "
    "synchronize_terminal_measurements drop_terminal_measurements map_operations"
)
# The methods that give a new object and leave their own as it was, unless they are given `inplace=True`.
COPYING_METHODS: dict[Kind, frozenset[str]] = {
    "circuit": _words(
        "compose tensor assign_parameters bind_parameters inverse reverse_bits reverse_ops decompose power repeat "
        "control copy"
    ),
    "gate": _words("assign_parameters bind_parameters inverse control power"),
    "state": _words("evolve"),
    "cirq-circuit": _words("with_noise transform_qubits map_operations copy"),
    "cirq-gate": _words("controlled"),
    "program": _words("dagger copy"),
}
# The place of `inplace` among the arguments of the methods that have it.
INPLACE_POSITIONS = {"compose": 4, "tensor": 1, "assign_parameters": 1}
# These change their circuit unless they are given `inplace=False`.
INPLACE_BY_DEFAULT = _words("measure_all measure_active remove_final_measurements")
ADDING_METHODS: dict[Kind, frozenset[str]] = {
    "circuit": QISKIT_GATES | _words("append compose measure_all measure_active"),
    "cirq-circuit": _words("append insert"),
    "program": _words("inst measure measure_all"),
}
RUNNING_METHODS = _words("run simulate run_sweep simulate_sweep sample wavefunction run_and_measure")
