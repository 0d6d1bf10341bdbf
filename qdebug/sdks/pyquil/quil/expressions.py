"""Quil's arithmetic. Signs bind tighter than `^`, and `^` groups to the left, as PyQuil reads them."""

from __future__ import annotations

import cmath
import math
import operator
import re
from collections.abc import Callable, Container

from qdebug.language.source.diagnostics import InputError
from qdebug.sdks.pyquil.quil.syntax import NAME
from qdebug.sdks.reading.formulas import angle
from qdebug.sdks.sdk import Unsupported

# A number, or OpenQASM text for a value that is known only while the program runs.
Value = complex | str

_NUMBER = re.compile(r"((?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)(i\b)?")
_REFERENCE = re.compile(rf"(%?{NAME})(\s*\[\s*\d+\s*\])?")
_LEVELS = ("+-", "*/", "^")
_OPERATORS = {"+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv, "^": operator.pow}
_CONSTANTS = {"pi": complex(math.pi), "i": 1j}
_FUNCTIONS: dict[str, Callable[[complex], complex]] = {
    "sin": cmath.sin,
    "cos": cmath.cos,
    "sqrt": lambda z: cmath.sqrt(z + 0),  # Adding 0 turns -0j into 0j, which keeps sqrt(-1) at i.
    "exp": cmath.exp,
    "cis": lambda z: cmath.exp(1j * z),
}


def evaluate(text: str, names: Container[str], look_up: Callable[[str], Value]) -> Value:
    """`look_up` is given `%theta` or `memory[2]`. `names` tells a name with a hyphen from a subtraction."""
    parser = _QuilExpressionParser(text, names, look_up)
    try:
        value = parser.level(0)
    except (ArithmeticError, ValueError):
        raise InputError("arithmetic", f"`{text}` has no value") from None
    except RecursionError:
        raise InputError("syntax-error", "this expression is nested too deeply") from None
    if parser.peek():
        raise parser.unexpected()
    return value


def written(value: Value) -> str:
    return value if isinstance(value, str) else angle(value)


class _QuilExpressionParser:
    def __init__(self, text: str, names: Container[str], look_up: Callable[[str], Value]) -> None:
        self._text, self._names, self._look_up, self._at = text, names, look_up, 0

    def peek(self) -> str:
        while self._text[self._at : self._at + 1].isspace():
            self._at += 1
        return self._text[self._at : self._at + 1]

    def _accept(self, symbols: str) -> str:
        symbol = self.peek()
        if not symbol or symbol not in symbols:
            return ""
        self._at += 1
        return symbol

    def unexpected(self) -> InputError:
        problem = f"`{symbol}` is unexpected" if (symbol := self.peek()) else "it ends too soon"
        return InputError("syntax-error", f"`{self._text}` is not an expression: {problem}")

    def level(self, level: int) -> Value:
        if level == len(_LEVELS):
            return self._atom()
        left = self.level(level + 1)
        while symbol := self._accept(_LEVELS[level]):
            right = self.level(level + 1)
            if isinstance(left, str) or isinstance(right, str):
                left = f"({_operand(left)} {symbol.replace('^', '**')} {_operand(right)})"
            else:
                left = _OPERATORS[symbol](left, right)
        return left

    def _atom(self) -> Value:
        if sign := self._accept("+-"):
            value = self._atom()
            return value if sign == "+" else f"(-{value})" if isinstance(value, str) else 0 - value
        if self._accept("("):
            value = self.level(0)
            if not self._accept(")"):
                raise self.unexpected()
            return value
        if number := _NUMBER.match(self._text, self._at):
            self._at = number.end()
            return complex(0, float(number[1])) if number[2] else complex(float(number[1]))
        return self._named()

    def _named(self) -> Value:
        match = _REFERENCE.match(self._text, self._at)
        if match is None:
            raise self.unexpected()
        text = match.group()
        while "-" in text and text.partition("[")[0].rstrip() not in self._names:
            text = text.rpartition("-")[0]
        self._at += len(text)
        if (name := text.lower()) in _FUNCTIONS and self.peek() == "(":
            argument = self._atom()
            if not isinstance(argument, str):
                return _FUNCTIONS[name](argument)
            if name == "cis":
                raise Unsupported("a gate's parameter must be real, and `cis` is not")
            return f"{name}({argument})"
        return _CONSTANTS[name] if name in _CONSTANTS and text not in self._names else self._look_up(text)


def _operand(value: Value) -> str:
    text = written(value)
    return text if isinstance(value, str) or re.fullmatch(r"[\w.]+", text) else f"({text})"
