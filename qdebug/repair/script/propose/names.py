"""Gates and functions that people take for one another, by their names in each SDK."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cache

# Each gate's OpenQASM name, which is also that of Qiskit's method, and its names in Cirq and PyQuil.
_SPELLINGS = {
    "h": ("H", "H"),
    "x": ("X", "X"),
    "y": ("Y", "Y"),
    "z": ("Z", "Z"),
    "s": ("S", "S"),
    "t": ("T", "T"),
    "rx": ("rx", "RX"),
    "ry": ("ry", "RY"),
    "rz": ("rz", "RZ"),
    "p": ("", "PHASE"),
    "cx": ("CNOT", "CNOT"),
    "cz": ("CZ", "CZ"),
    "swap": ("SWAP", "SWAP"),
    "cp": ("cphase", "CPHASE"),
    "ccx": ("TOFFOLI", "CCNOT"),
    "ccz": ("CCZ", ""),
    "cswap": ("CSWAP", "CSWAP"),
    "reset": ("reset", "RESET"),
}
MODULES = {"cirq": "cirq", "pyquil": "pyquil.gates"}
# The gates whose first arguments are angles, with the number of those.
ANGLES = dict.fromkeys(
    """rx ry rz p u1 cp cu1 crx cry crz rxx ryy rzz rzx mcp mcrx mcry mcrz cphase RX RY RZ PHASE CPHASE XY RXGate RYGate
    RZGate PhaseGate CPhaseGate CRXGate CRYGate CRZGate RXXGate RYYGate RZZGate MCPhaseGate""".split(),  # noqa: SIM905
    1,
) | {"u": 3, "u3": 3, "UGate": 3, "cu": 4, "r": 2}
INVERSES = {"s": "sdg", "t": "tdg", "sx": "sxdg", "cs": "csdg"}
INVERSES |= {inverse: name for name, inverse in INVERSES.items()}
# A gate, and the same with one more control.
CONTROLLED = {name: f"c{name}" for name in ("x", "y", "z", "h", "s", "p", "rx", "ry", "rz", "swap", "cx", "cz")}
CONTROLLED |= {"X": "CNOT", "Z": "CZ", "CNOT": "CCNOT", "CX": "CCX", "CZ": "CCZ", "SWAP": "CSWAP", "PHASE": "CPHASE"}
# Given a list of controls, the first applies one gate for each, and the second is one gate with them all.
MULTI_CONTROLLED = {"cx": "mcx", "cp": "mcp", "crx": "mcrx", "cry": "mcry", "crz": "mcrz"}

# What it costs to take one name of a group for another.
_RIVALS = {
    1.0: """s sdg, t tdg, sx sxdg, cs csdg, cp crz, p rz, mcp mcrz, PHASE RZ, PhaseGate RZGate, CPhaseGate CRZGate,
        SGate SdgGate, TGate TdgGate, reverse_ops inverse, arcsin arccos, asin acos, sin cos, radians degrees,
        deg2rad rad2deg""",
    1.15: """x z, s t, sdg tdg, rx ry rz, cx cz, crx cry crz, rxx ryy rzz, mcrx mcry mcrz, X Z, S T, RX RY RZ, CNOT CZ,
        CX CZ, XX YY ZZ, ccx ccz, CCX CCZ, TOFFOLI CCZ, CCNOT CCZ, XGate ZGate, RXGate RYGate RZGate, Rx Ry Rz,
        XPowGate YPowGate ZPowGate, floor ceil, log log2, min max, any all, reverse_bits inverse""",
    1.3: """h x, H X, x y z, X Y Z, z s, Z S, cx swap, CNOT SWAP, swap iswap, SWAP ISWAP, ccx cswap, CCNOT CSWAP,
        TOFFOLI CSWAP, int round, CZPowGate CXPowGate CNotPowGate ZZPowGate XXPowGate YYPowGate, tensor expand,
        combinations permutations, zeros ones, CPHASE CPHASE00 CPHASE01 CPHASE10, compose tensor, real imag,
        keys values, arcsin arccos arctan, asin acos atan, sin cos tan, sin arcsin, cos arccos, sin asin, cos acos""",
    1.65: """h x y z s sdg t tdg reset, H X Y Z S T, cx cy cz ch swap cs, CNOT CZ SWAP ISWAP, CZ ZZ, rx ry rz p,
        cp crx cry crz rzz rxx ryy, RX RY RZ PHASE, HGate XGate YGate ZGate SGate TGate, CXGate CZGate SwapGate,
        RXXGate RYYGate RZZGate, CRXGate CRYGate CRZGate CPhaseGate, ccx rccx, barrier reset""",
    2.0: "h sx, x sx",
}


def spelled(gate: str, sdk: str) -> str:
    """Empty if the SDK has no such name."""
    if sdk == "qiskit":
        return gate
    in_cirq, in_pyquil = _SPELLINGS.get(gate, ("", ""))
    return in_cirq if sdk == "cirq" else in_pyquil


@cache
def rivals(name: str) -> dict[str, float]:
    found: dict[str, float] = {}
    for cost, group in _groups():
        if name in group:
            found = dict.fromkeys(group, cost) | found
    found.pop(name, None)
    return found


def _groups() -> Iterator[tuple[float, list[str]]]:
    return ((cost, group.split()) for cost, groups in _RIVALS.items() for group in groups.split(","))
