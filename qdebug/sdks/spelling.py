"""How Python that uses an SDK spells circuits and gate calls, for all that reads or writes such Python.

Each SDK's folder has one subclass of `Spelling`, which `Sdk.spelling` gives. None of them imports its SDK.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Literal

from qdebug.language.gates.table import BASES, STANDARD_GATES

# A key of the gate table's `BASES`, and a number of controls.
GateKey = tuple[str, int]
# Given a name and its module, how the file in hand writes that name: as `H` or as `cirq.H`.
Qualifier = Callable[[str, str], str]
# An `operation` is a gate with its qubits. A `clbit` is a circuit's own classical bit.
ValueKind = Literal["circuit", "gate", "operation", "operations", "qubit", "qubits", "clbit", "clbits", "real", "reals"]
# What a call of one of the SDK's functions or classes makes or does. A `copy` is a changed copy of a circuit.
Role = Literal[
    "circuit",
    "copy",
    "gate",
    "operation",
    "measurement",
    "qubit",
    "qubit list",
    "qubit register",
    "bit register",
    "state",
    "device",
    "pass manager",
    "transpile",
    "run",
]


def words(text: str) -> frozenset[str]:
    return frozenset(text.split())


def angle_counts(gates: Mapping[GateKey, str]) -> dict[str, int]:
    """The names of those gates that take angles, each with the number of them."""
    return {name: len(BASES[base].parameters) for (base, _), name in gates.items() if BASES[base].parameters}


class Spelling:
    """A subclass gives the members that have no default. The defaults suit gates that are methods of a circuit."""

    # The name of the SDK's package, and of the class whose call makes a circuit.
    package: str
    circuit_class: str
    # What a value is, by the name of its class or of a base class.
    classes: Mapping[str, ValueKind]

    # The name of each gate that has one of its own, and other names that mean the same.
    gates: Mapping[GateKey, str]
    synonyms: Mapping[str, GateKey] = {}
    # The module that has the gates. It is empty if they are methods of the circuit.
    gate_module = ""
    # The methods of a circuit that apply a gate, a reset or a measurement to it.
    gate_methods: frozenset[str] = frozenset()
    # The names that are gates already, and the methods that put such a gate on qubits, as a call of it does.
    constant_gates: frozenset[str] = frozenset()
    placing_methods: frozenset[str] = frozenset()
    measure = "measure"
    reset = "reset"
    # Whether a measurement is known by a `key=`, and has no bit to write.
    has_keys = False
    # Whether a gate of one qubit or two can be given whole registers.
    broadcasts = False
    # The methods, functions and classes whose first arguments are angles, with the number of those.
    angles: Mapping[str, int] = {}
    angle_keywords: frozenset[str] = frozenset()
    # Given a list of controls, the first applies one gate for each, and the second is one gate with them all.
    multi_controlled: Mapping[str, str] = {}

    # The methods that add their arguments to a circuit, and the calls that take any number of operations.
    adding_methods: frozenset[str]
    collecting_calls: frozenset[str] = frozenset()
    # The methods of a `circuit`, `gate`, `operation` or `state` that give a new one and leave their own as it was,
    # unless they are given `inplace=True`.
    copying_methods: Mapping[str, frozenset[str]] = {}
    # The place of `inplace` among the arguments of the methods that have it, and those for which it is the default.
    inplace_positions: Mapping[str, int] = {}
    inplace_by_default: frozenset[str] = frozenset()
    # The methods of a simulator that run a circuit.
    running_methods: frozenset[str] = frozenset()
    # The methods that put an operation under a qubit's control, and under a measured bit's.
    control_method = "control"
    conditioning_methods: frozenset[str] = frozenset()
    # The name of the method or function that inverts.
    inverse_name = "inverse"
    # The statement that adds a `{part}` to a `{circuit}`.
    adding_form: str

    # What follows is for repair, which proposes fewer edits where an SDK leaves these empty.

    # The attribute of a circuit that counts its qubits.
    width_attribute = ""
    # The methods whose arguments are bits, and those whose arguments are counts. Neither takes qubits.
    bit_methods: frozenset[str] = frozenset()
    counting_methods: frozenset[str] = frozenset()
    # The calls that take any number of qubits.
    calls_on_many_qubits: frozenset[str] = frozenset()
    # The methods that give the same operation as another kind of object.
    converting_methods: frozenset[str] = frozenset()
    # The methods that measure every qubit of a circuit.
    measuring_methods: frozenset[str] = frozenset()
    # The method that binds a list of values to a circuit's parameters, in the alphabetical order of their names.
    binding_method = ""
    # Whether `**` gives a power of a gate, or else the method that does.
    has_power_operator = False
    power_method = ""
    # For a rotation, the class that takes half turns and differs from it by a phase.
    power_gates: Mapping[str, str] = {}
    # Whether `inverse` also takes a list or a generator of operations.
    inverts_sequences = False
    # The ways to make an `{operation}` depend on a measured `{bit}`: the header of a block, an expression for the
    # operation under that condition, or a statement.
    conditional_header = ""
    conditional_operation = ""
    conditional_statement = ""
    # For each `{name}` of a Fourier transform, the operations that apply it and its inverse to `{qubits}`.
    fourier_transforms: Mapping[str, Sequence[str]] = {}
    # The slips below have costs: 1 is an everyday slip, and 2 a rare one. These are the options that people forget,
    # by the function that takes them. `{qubits}` and `{pattern}` stand for any such variable of the script.
    forgotten_options: Mapping[str, Mapping[str, float]] = {}
    # The methods that people forget to apply to a circuit.
    forgotten_methods: Mapping[str, float] = {}
    # Names that people take for one another, besides those of the `CONFUSED_GATES` and in the same form.
    confused_names: Mapping[float, str] = {}

    def role_of(self, path: str) -> Role | None:
        """What a call of something imported does, by its dotted name. None if that is not known."""
        return "circuit" if path.rpartition(".")[2] == self.circuit_class else None

    def gate_call(self, gate: str, angles: Sequence[str], qubits: Sequence[str], qualified: Qualifier) -> str | None:
        """A built-in gate or `reset` on the qubits, or None if the SDK has no name for it.

        Where gates are methods, the text is what follows `circuit.`.
        """
        name = self.name_of(gate)
        return name and f"{name}({', '.join([*angles, *qubits])})"

    def gate_on_each(self, gate: str, angles: Sequence[str], register: str, qualified: Qualifier) -> str | None:
        """As `gate_call`, on every qubit of a register. None also where that takes a loop."""
        return self.gate_call(gate, angles, [register], qualified) if self.broadcasts else None

    def inverse(self, operand: str, qualified: Qualifier) -> str:
        """The inverse of a circuit, a gate or an operation, whose text can stand before a dot."""
        return f"{operand}.{self.inverse_name}()"

    def placed_parts(self, part: str, is_circuit: bool, registers: Sequence[str]) -> list[str]:
        """As `gate_call`, for the ways to apply a circuit or a gate that the script has made to some registers."""
        return [part]

    def name_of(self, gate: str) -> str | None:
        """The SDK's name for a built-in gate, such as `cx`, or for `reset`."""
        if gate == "reset":
            return self.reset
        spec = STANDARD_GATES.get(gate)
        return self.gates.get((spec.base, spec.controls)) if spec and not spec.variadic else None

    def gate_named(self, name: str) -> GateKey | None:
        """The gate that one of the SDK's names means."""
        return next((key for key, own in self.gates.items() if own == name), self.synonyms.get(name))

    def with_controls(self, name: str, added: int) -> str | None:
        """The name of the same gate with more controls, or with fewer."""
        key = self.gate_named(name)
        return self.gates.get((key[0], key[1] + added)) if key else None

    def inverse_gate(self, name: str) -> str | None:
        """The name of the inverse, for a gate such as `s` or `sdg` whose inverse has another name."""
        base, controls = self.gate_named(name) or ("", 0)
        return self.gates.get((base.removesuffix("dg") if base.endswith("dg") else f"{base}dg", controls))

    def _name_or_inverted(self, gate: str) -> tuple[str | None, bool]:
        """A name for the gate, and whether that is the name of its inverse, as `S` is for `sdg`."""
        if gate.endswith("dg") and not self.name_of(gate):
            return self.name_of(gate.removesuffix("dg")), True
        return self.name_of(gate), False
