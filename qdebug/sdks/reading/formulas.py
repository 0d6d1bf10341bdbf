"""Gate parameters and amplitudes as OpenQASM expressions. Every number is a float, so that no division truncates."""

from __future__ import annotations

import ast
import math
import re
from collections.abc import Mapping

import numpy as np

from qdebug.language.gates.kernel import Vector
from qdebug.language.gates.pi import pi_fractions
from qdebug.sdks.sdk import Unsupported

_OPERATORS = {ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/", ast.Pow: "**"}
_CONSTANTS = {"pi": "pi", "E": "euler"}
_FUNCTIONS = {
    **{name: f"{name}({{0}})" for name in ("sin", "cos", "tan", "exp", "log", "sqrt", "abs", "floor", "ceiling")},
    **{f"a{name}": f"arc{name}({{0}})" for name in ("sin", "cos", "tan")},
    "conj": "({0})",
    "conjugate": "({0})",
    "sign": "(float(({0}) > 0) - float(({0}) < 0))",
}
_DENOMINATORS = (1, 2, 3, 4, 6, 8, 16, 32, 64)


def real(value: complex) -> str:
    number = complex(value)
    if abs(number.imag) > 1e-12 or not math.isfinite(number.real):
        raise Unsupported(f"the parameter {value} is not a finite real number")
    return repr(number.real)


def angle(value: complex) -> str:
    """Writes an angle, as a fraction of `pi` where that gives the very same number."""
    text = real(value)
    radians = float(text)
    fraction = next(pi_fractions(radians, _DENOMINATORS, tolerance=0), None) if 0 < abs(radians) < 100 else None
    return fraction.text() if fraction else text


def state_vector(vector: Vector) -> str:
    """Writes a state as an assertion's amplitudes, or as kets if few are not zero."""
    width = len(vector).bit_length() - 1
    present = np.flatnonzero(vector)
    if len(present) * 4 > len(vector):
        return ", ".join(map(amplitude, vector.tolist()))
    return " + ".join(f"({amplitude(complex(vector[k]))})|{k:0{width}b}>" for k in present)


def amplitude(value: complex) -> str:
    """A Python number is exact, so one such as 0.125 gets the ten decimals from which none counts as rounded."""
    text = f"{value.real!r}{value.imag:+}i" if value.imag else repr(value.real)
    return re.sub(r"(?<=\.)\d{3,}", lambda decimals: decimals.group().ljust(10, "0"), text)


def formula(text: str, symbols: Mapping[str, str]) -> str:
    """Translates arithmetic as Qiskit and SymPy print it. The text is parsed, never run."""
    try:
        return _written(ast.parse(text, mode="eval").body, symbols)
    except (SyntaxError, KeyError):
        raise Unsupported("a parameter is not a real formula of known functions", "bind it to a number") from None


def _written(node: ast.expr, symbols: Mapping[str, str]) -> str:
    match node:
        case ast.Constant(value=int() | float() as value):
            return real(value)
        case ast.Name(id=name):
            return symbols.get(name) or _CONSTANTS[name]
        case ast.UnaryOp(op=ast.USub(), operand=operand):
            return f"-{_operand(operand, symbols)}"
        case ast.Call(func=ast.Name(id=name), args=[argument]):
            return _FUNCTIONS[name.lower()].format(_written(argument, symbols))
    if not isinstance(node, ast.BinOp):
        raise KeyError(node)
    # A long sum leans left, and must not cost a level of nesting for each term.
    terms: list[str] = []
    while isinstance(node, ast.BinOp) and (not terms or isinstance(node.op, (ast.Add, ast.Sub))):
        terms.append(f" {_OPERATORS[type(node.op)]} {_operand(node.right, symbols)}")
        is_sum, node = isinstance(node.op, (ast.Add, ast.Sub)), node.left
        if not is_sum:
            break
    return _operand(node, symbols) + "".join(reversed(terms))


def _operand(node: ast.expr, symbols: Mapping[str, str]) -> str:
    text = _written(node, symbols)
    return f"({text})" if isinstance(node, (ast.BinOp, ast.UnaryOp)) else text
