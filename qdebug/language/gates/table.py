"""Every built-in gate: its name, its operands and its meaning."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from functools import lru_cache, partial
from typing import NamedTuple

from qdebug.language.gates import matrices as m
from qdebug.language.gates.gate import Gate, Unitary, control_words, power_words
from qdebug.language.source.prose import call_text, counted


class GateSpec(NamedTuple):
    """A built-in gate: `controls` control operands, then `targets` operands on which the gate `base` acts.

    A `variadic` gate (`mcx`) takes all operands before its targets as controls.
    """

    name: str
    base: str
    parameters: tuple[str, ...]
    targets: int
    summary: str
    controls: int = 0
    variadic: bool = False

    def gate(self, parameters: Sequence[float], qubits: Sequence[int]) -> Gate:
        split = len(qubits) - self.targets
        return Gate(unitary(self.base, tuple(parameters)), tuple(qubits[split:]), tuple(qubits[:split]))


_Row = tuple[str, int, m.Matrix | Callable[..., m.Matrix], str]

# name: (parameters, targets, matrix, summary)
_BASES: dict[str, _Row] = {
    "gphase": ("gamma", 0, m.gphase, "global phase"),
    "id": ("", 1, m.ID, "identity"),
    "u0": ("cycles", 1, lambda _: m.ID, "idle"),
    "x": ("", 1, m.X, "Pauli X (bit flip)"),
    "y": ("", 1, m.Y, "Pauli Y"),
    "z": ("", 1, m.Z, "Pauli Z (phase flip)"),
    "h": ("", 1, m.H, "Hadamard"),
    "s": ("", 1, m.S, "square root of Z"),
    "sdg": ("", 1, m.S.conj(), "inverse of S"),
    "t": ("", 1, m.T, "fourth root of Z"),
    "tdg": ("", 1, m.T.conj(), "inverse of T"),
    "sx": ("", 1, m.SX, "square root of X"),
    "sxdg": ("", 1, m.SX.conj(), "inverse of SX"),
    "p": ("lambda", 1, m.p, "phase on |1>"),
    "rx": ("theta", 1, m.rx, "rotation about X"),
    "ry": ("theta", 1, m.ry, "rotation about Y"),
    "rz": ("theta", 1, m.rz, "rotation about Z"),
    "r": ("theta phi", 1, m.r, "rotation about an axis in the XY plane"),
    "u2": ("phi lambda", 1, partial(m.u, math.pi / 2), "u(pi/2, phi, lambda)"),
    "u": ("theta phi lambda", 1, m.u, "general one-qubit rotation"),
    "U": ("theta phi lambda", 1, lambda t, p, k: m.phased_u(t, p, k, t / 2), "OpenQASM 3's U: e^(i theta/2) times u"),
    "swap": ("", 2, m.SWAP, "exchange of two qubits"),
    "iswap": ("", 2, m.ISWAP, "exchange with the phase i"),
    "dcx": ("", 2, m.DCX, "two opposite CX gates"),
    "ecr": ("", 2, m.ECR, "echoed cross-resonance"),
    "rxx": ("theta", 2, partial(m.pair_rotation, m.X, m.X), "rotation about XX"),
    "ryy": ("theta", 2, partial(m.pair_rotation, m.Y, m.Y), "rotation about YY"),
    "rzz": ("theta", 2, partial(m.pair_rotation, m.Z, m.Z), "rotation about ZZ"),
    "rzx": ("theta", 2, partial(m.pair_rotation, m.Z, m.X), "rotation about ZX"),
    "xx_plus_yy": ("theta beta", 2, m.xx_plus_yy, "rotation between |01> and |10>"),
    "xx_minus_yy": ("theta beta", 2, m.xx_minus_yy, "rotation between |00> and |11>"),
    "rccx": ("", 3, m.RCCX, "Toffoli up to relative phases"),
    "rc3x": ("", 4, m.RC3X, "X with three controls, up to relative phases"),
}

# Gates that a program can name only through a row below, or in one version.
_OTHER_BASES: dict[str, _Row] = {
    "phased_u": ("theta phi lambda gamma", 1, m.phased_u, "u with the phase gamma"),
    "std_u3": ("theta phi lambda", 1, m.special_u, "OpenQASM 3's u3: e^(-i (phi + lambda)/2) times u"),
    "std_u2": ("phi lambda", 1, partial(m.special_u, math.pi / 2), "OpenQASM 3's u3(pi/2, phi, lambda)"),
    "gpi": ("phi", 1, m.gpi, "IonQ's bit flip about an axis in the XY plane"),
    "gpi2": ("phi", 1, partial(m.r, math.pi / 2), "IonQ's quarter turn about an axis in the XY plane"),
    "ms": ("phi0 phi1 theta", 2, m.molmer_sorensen, "IonQ's Mølmer-Sørensen gate"),
    "xy": ("theta", 2, lambda theta: m.xx_plus_yy(-theta, 0), "partial iswap"),
    "pswap": ("theta", 2, m.phased_swap, "exchange with the phase theta"),
    "cphaseshift00": ("theta", 2, partial(m.phase_on, 0), "phase where both qubits are 0"),
    "cphaseshift01": ("theta", 2, partial(m.phase_on, 2), "phase where the first qubit is 0 and the second 1"),
    "cphaseshift10": ("theta", 2, partial(m.phase_on, 1), "phase where the first qubit is 1 and the second 0"),
    "zz_max": ("", 2, m.pair_rotation(m.Z, m.Z, math.pi / 2), "rzz(pi/2)"),
    "rxxyyzz": ("alpha beta gamma", 2, m.canonical, "rxx(alpha), ryy(beta) and rzz(gamma)"),
}
_ROWS = _BASES | _OTHER_BASES

# name: (base, controls); None takes any number of controls.
_DERIVED: dict[str, tuple[str, int | None]] = {
    **{f"c{base}": (base, 1) for base in ("x", "y", "z", "h", "s", "sdg", "sx", "p", "rx", "ry", "rz", "swap")},
    **{f"mc{base}": (base, None) for base in ("x", "y", "z", "p", "rx", "ry", "rz")},
    "i": ("id", 0),
    "u1": ("p", 0),
    "phase": ("p", 0),
    "u3": ("u", 0),
    "rcccx": ("rc3x", 0),
    "CX": ("x", 1),
    "cnot": ("x", 1),
    "cphase": ("p", 1),
    "cu1": ("p", 1),
    "cu3": ("u", 1),
    "cu": ("phased_u", 1),
    "ccx": ("x", 2),
    "ccz": ("z", 2),
    "c3x": ("x", 3),
    "c3sx": ("sx", 3),
    "c3sqrtx": ("sx", 3),
    "c4x": ("x", 4),
    "mcphase": ("p", None),
    "mcu1": ("p", None),
    "mcx_gray": ("x", None),
}

# vendor: {name: (base, controls)}
_OF_VENDORS: dict[str, dict[str, tuple[str, int]]] = {
    "Braket": {
        **{name: (name, 0) for name in ("gpi", "gpi2", "ms", "xy", "pswap")},
        **{f"cphaseshift{bits}": (f"cphaseshift{bits}", 0) for bits in ("00", "01", "10")},
        "si": ("sdg", 0),
        "ti": ("tdg", 0),
        "v": ("sx", 0),
        "vi": ("sxdg", 0),
        "cv": ("sx", 1),
        "phaseshift": ("p", 0),
        "cphaseshift": ("p", 1),
        "prx": ("r", 0),
        "xx": ("rxx", 0),
        "yy": ("ryy", 0),
        "zz": ("rzz", 0),
    },
    "Quantinuum": {
        "Rz": ("rz", 0),
        "U1q": ("r", 0),
        "ZZ": ("zz_max", 0),
        "RZZ": ("rzz", 0),
        "Rxxyyzz": ("rxxyyzz", 0),
        # hqslib1.inc has the other square root of X than qelib1.inc.
        "c3sqrtx": ("sxdg", 3),
    },
}

# The bases of the gates whose global phase differs between Qiskit, which version 2 follows, and version 3.
_IN_VERSION = {2: {"U": "u"}, 3: {"u2": "std_u2", "u3": "std_u3"}}

BASES = {name: GateSpec(name, name, tuple(row[0].split()), row[1], row[3]) for name, row in _ROWS.items()}


def _controlled(name: str, inner: GateSpec, added: int | None) -> GateSpec:
    controls = inner.controls + (added or 0)
    summary = BASES[inner.base].summary
    if added is None:
        summary += ", with any number of controls"
    elif controls:
        summary += f", with {counted(controls, 'control')}"
    return inner._replace(name=name, controls=controls, variadic=added is None, summary=summary)


STANDARD_GATES = {name: BASES[name] for name in _BASES} | {
    name: _controlled(name, BASES[base], controls) for name, (base, controls) in _DERIVED.items()
}
VENDOR_GATES = {
    vendor: {name: _controlled(name, BASES[base], controls) for name, (base, controls) in rows.items()}
    for vendor, rows in _OF_VENDORS.items()
}


# The first name that each base has under a number of controls.
_NAMES = {(spec.base, spec.controls): name for name, spec in reversed(STANDARD_GATES.items()) if not spec.variadic}


def named_gates(vendor: str | None) -> dict[str, GateSpec]:
    """The gates that a program for a vendor, or for none, can call without defining them."""
    return STANDARD_GATES | VENDOR_GATES[vendor] if vendor else STANDARD_GATES


@lru_cache(maxsize=1024)
def lookup(
    name: str, version: int = 3, parameter_count: int | None = None, vendor: str | None = None
) -> GateSpec | None:
    """The built-in gate of that name, with any number of `c` before it.

    `U`, `u2` and `u3` depend on the version. `cu` takes four parameters, or three as a controlled `u`.
    For a name in a program, ask `Program.built_in_gate`.
    """
    if vendor and name in VENDOR_GATES[vendor]:
        return VENDOR_GATES[vendor][name]
    found = None
    for added in range(len(name) - len(name.lstrip("c")) + 1):
        inner = STANDARD_GATES.get(name[added:])
        if inner is None or (added and (inner.variadic or not inner.targets)):
            continue
        if base := _IN_VERSION[version].get(inner.name):
            inner = BASES[base]._replace(name=inner.name)
        spec = _controlled(name, inner, added) if added else inner
        if parameter_count in (None, len(spec.parameters)):
            return spec
        found = found or spec
    return found


@lru_cache(maxsize=1 << 14)
def unitary(base: str, parameters: tuple[float, ...] = ()) -> Unitary:
    """The unitary of a key of `BASES`."""
    entry = _ROWS[base][2]
    return Unitary(entry(*parameters) if callable(entry) else entry, base, parameters, standard=True)


def standard_gate(name: str, *qubits: int, parameters: Sequence[float] = ()) -> Gate:
    """A built-in gate by name, for callers that know it exists: `standard_gate("cx", 0, 1)`.

    It is a key of `BASES`, or else has the meaning that Qiskit gives it.
    """
    spec = BASES.get(name) or lookup(name, 2, len(parameters))
    if spec is None:
        raise KeyError(name)
    return spec.gate(parameters, qubits)


def gate_head(name: str, controls: Sequence[int], negated: Sequence[int], powers: Sequence[float]) -> str:
    """A gate without its angles and operands: `cx` if the table has a name for it, and else `negctrl @ inv @ s`."""
    if not negated and not powers and (name, len(controls)) in _NAMES:
        return _NAMES[name, len(controls)]
    return call_text(control_words(controls, negated) + power_words(powers), name)


def gate_text(gate: Gate, qubit_name: Callable[[int], str], number: Callable[[float], str] = "{:.6g}".format) -> str:
    """A gate as messages show it: `crx(0.5) q[0], q[1]`."""
    head = gate_head(gate.unitary.written_name, gate.controls, gate.negated, gate.unitary.powers)
    return call_text((), head, map(number, gate.unitary.parameters), map(qubit_name, gate.qubits))
