"""Values for a program's `input` variables."""

from __future__ import annotations

import numbers
import re
from collections.abc import Iterable, Mapping

from qdebug.language.program import expressions as e
from qdebug.language.program.evaluation import Evaluator
from qdebug.language.program.program import Program
from qdebug.language.program.statements import Declaration
from qdebug.language.program.values import CONSTANTS, Bits, Value
from qdebug.language.qasm.frontend import parse_expression
from qdebug.language.source.diagnostics import InputError, did_you_mean


class _Constant(Evaluator):
    def read(self, reference: e.Reference) -> Value:
        if reference.name not in CONSTANTS:
            raise InputError("undefined-name", f"`{reference.name}` is not a constant")
        return self.subscripted(CONSTANTS[reference.name], reference)

    def measure(self, node: e.Measure) -> Value:
        raise InputError("side-effect", "it cannot be a measurement")


def input_values(program: Program, given: Mapping[str, object], strict: bool = True) -> dict[str, Value]:
    """Text is read as an OpenQASM constant, or as a bit string for bits. If `strict`, an unknown name is an error."""
    if not given:
        return {}
    declared = {s.name: s for s in program.statements if isinstance(s, Declaration) and s.qualifier == "input"}
    for name in given if strict else ():
        if name not in declared:
            raise InputError("invalid-input", f"the program has no input `{name}`{did_you_mean(name, declared)}")
    values = {}
    for name in (name for name in given if name in declared):
        try:
            values[name] = _value(given[name], declared[name])
        except InputError as error:
            message = f"the value given for `{name}` is wrong: {error.diagnostics[0].message}"
            raise InputError("invalid-input", message, declared[name].span) from None
    return values


def _value(given: object, declaration: Declaration) -> Value:
    if isinstance(given, str):
        text = given.strip()
        if declaration.type.kind == "bit" and re.fullmatch("[01]{2,}", text):
            return Bits(int(text, 2), len(text))
        # Version 2's division, so that 1/2 means what it does on a command line; its ^ is a power too.
        return _Constant().evaluate(parse_expression(text, 2))
    if isinstance(given, bool):
        return given
    if isinstance(given, numbers.Integral):
        return int(given)
    if isinstance(given, numbers.Complex):
        return float(given) if isinstance(given, numbers.Real) else complex(given)
    if isinstance(given, Iterable) and not isinstance(given, (Mapping, bytes)):
        return tuple(_value(item, declaration) for item in given)
    raise InputError("invalid-input", f"a `{type(given).__name__}` is no OpenQASM value")
