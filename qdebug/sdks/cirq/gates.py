"""Cirq's own gates in terms of ours, with exactly their phase, and their symbolic parameters."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable
from typing import Any

import cirq
import numpy as np
import sympy

from qdebug.sdks.reading.builder import Builder, Callee
from qdebug.sdks.reading.formulas import angle, formula, real

# Without a global shift, each of these is the principal power of one of our gates.
_POWERS = {
    cirq.XPowGate: "x",
    cirq.YPowGate: "y",
    cirq.ZPowGate: "z",
    cirq.HPowGate: "h",
    cirq.CXPowGate: "cx",
    cirq.CZPowGate: "cz",
    cirq.CCXPowGate: "ccx",
    cirq.CCZPowGate: "ccz",
    cirq.SwapPowGate: "swap",
    cirq.ISwapPowGate: "iswap",
    # Older versions of Cirq lack these.
    **{getattr(cirq, f"{name.upper()}PowGate"): name for name in ("cy", "ccy") if hasattr(cirq, name.upper())},
}
# With the global shift -1/2, each of these is a rotation by pi times its exponent.
_ROTATIONS = {
    cirq.XPowGate: "rx",
    cirq.YPowGate: "ry",
    cirq.ZPowGate: "rz",
    cirq.XXPowGate: "rxx",
    cirq.YYPowGate: "ryy",
    cirq.ZZPowGate: "rzz",
}
_NAMED_POWERS = {
    ("x", 0.5): "sx",
    ("x", -0.5): "sxdg",
    ("z", 0.5): "s",
    ("z", -0.5): "sdg",
    ("z", 0.25): "t",
    ("z", -0.25): "tdg",
}
_PHASES = {"z": "p", "cz": "cp", "ccz": "ccp"}
_FSIM = ("xx_plus_yy(2 * {p[0]}, 0) {q[0]}, {q[1]};", "cp(-{p[1]}) {q[0]}, {q[1]};")
_PHASED_X = ("p(-pi * {p[1]}) {q[0]};", "pow({p[0]}) @ x {q[0]};", "p(pi * {p[1]}) {q[0]};")


def sympy_formula(value: Any, name_of: Callable[[str], str]) -> str:
    """A number or a formula as OpenQASM, in which `name_of` spells each symbol."""
    ordered = sorted(getattr(value, "free_symbols", ()), key=str)
    if not ordered:
        return real(value)
    # A symbol's own name may be any text, even that of a formula.
    plain = value.xreplace({symbol: sympy.Symbol(f"s{k}") for k, symbol in enumerate(ordered)})
    return formula(str(plain), {f"s{k}": name_of(symbol.name) for k, symbol in enumerate(ordered)})


class Parameters:
    """Makes each unresolved symbol of a circuit an input of its listing."""

    def __init__(self, builder: Builder) -> None:
        self._builder = builder
        self._names: dict[str, str] = {}

    def declare(self, symbols: Iterable[str]) -> None:
        for symbol in sorted(set(symbols) - self._names.keys()):
            self._names[symbol] = self._builder.names.fresh(symbol)
            self._builder.declare_input("float", self._names[symbol], symbol)

    def real(self, value: Any) -> str:
        return sympy_formula(value, self._input)

    def _input(self, symbol: str) -> str:
        self.declare([symbol])
        self._builder.use(self._names[symbol])
        return self._names[symbol]

    def half_turns(self, value: Any) -> str:
        """An angle in Cirq's half turns, written in radians."""
        if getattr(value, "free_symbols", ()):
            return self.real(value * sympy.pi)
        turns = float(real(value))
        # `cirq.ry(0.8)` keeps 0.8/π, and multiplying that back gives 0.7999999999999999.
        short = float(f"{turns * math.pi:.12g}")
        return angle(short if short / math.pi == turns else turns * math.pi)


def built_in(gate: Any, builder: Builder, parameters: Parameters) -> Callee | None:
    """None for a gate that is better known by its matrix or decomposition; a user's subclass may mean anything."""
    if not type(gate).__module__.startswith("cirq."):
        return None
    if family := next((kind for kind in type(gate).__mro__ if kind in _POWERS or kind in _ROTATIONS), None):
        return _power(gate, family, builder, parameters)
    if isinstance(gate, cirq.CSwapGate):
        return Callee("cswap")
    if isinstance(gate, cirq.GlobalPhaseGate):
        return Callee("gphase", (_phase_of(gate.coefficient, parameters),))
    if isinstance(gate, cirq.FSimGate):
        return builder.template("fsim", 2, _FSIM, [parameters.real(gate.theta), parameters.real(gate.phi)])
    if isinstance(gate, cirq.PhasedXPowGate) and gate.global_shift == 0:
        arguments = [parameters.real(gate.exponent), parameters.real(gate.phase_exponent)]
        return builder.template("phased_x", 1, _PHASED_X, arguments)
    return None


def _phase_of(coefficient: Any, parameters: Parameters) -> str:
    if not getattr(coefficient, "free_symbols", ()):
        return angle(float(np.angle(complex(coefficient))))
    return parameters.real(sympy.expand(sympy.expand_log(sympy.log(coefficient), force=True) / sympy.I))


def _power(gate: Any, family: type, builder: Builder, parameters: Parameters) -> Callee:
    exponent, shift, name = gate.exponent, gate.global_shift, _POWERS.get(family)
    if shift == -0.5 and family in _ROTATIONS:
        return Callee(_ROTATIONS[family], (parameters.half_turns(exponent),))
    if shift == 0 and name:
        if named := name if exponent == 1 else _NAMED_POWERS.get((name, exponent)):
            return Callee(named)
        if name in _PHASES:
            return Callee(_PHASES[name], (parameters.half_turns(exponent),))
        return Callee(name).under(f"pow({parameters.real(exponent)})")
    width = cirq.num_qubits(gate)
    body = Callee(name, modifiers=("pow({p[0]})",)) if name else Callee(_ROTATIONS[family], ("pi * {p[0]}",))
    statements = [
        body.statement([f"{{q[{k}]}}" for k in range(width)]),
        f"gphase({angle((shift if name else shift + 0.5) * math.pi)} * {{p[0]}});",
    ]
    return builder.template(family.__name__, width, statements, [parameters.real(exponent)])
