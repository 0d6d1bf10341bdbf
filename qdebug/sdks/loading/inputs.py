"""From the settings that a user gives, in any front end, to the `Options` of a run and the values of its inputs."""

from __future__ import annotations

import numbers
import re
from collections.abc import Callable, Container, Iterable, Mapping, Sized
from typing import Any

from qdebug.engines.interface import ENGINE_NAMES, EngineContext
from qdebug.language.program.evaluation import Evaluator
from qdebug.language.program.program import Program
from qdebug.language.program.statements import Declaration
from qdebug.language.program.values import Bits, Value
from qdebug.language.qasm.frontend import parse_expression
from qdebug.language.source.diagnostics import InputError, did_you_mean
from qdebug.language.source.limits import Limits
from qdebug.language.source.prose import counted
from qdebug.runtime.options import Options


class RunSettings:
    """How the user wants programs run. One serves several programs, and it pickles.

    `inputs` are as `input_values` takes them, and `noise` as `noise_model` does. Raises `InputError` for a wrong engine
    or noise.
    """

    def __init__(
        self,
        engine: str = "auto",
        seed: int | None = None,
        limits: Limits | None = None,
        inputs: Mapping[Any, object] | None = None,
        noise: object = None,
    ) -> None:
        if engine not in ENGINE_NAMES:
            raise InputError("usage", f"there is no engine `{engine}`{did_you_mean(engine, ENGINE_NAMES)}")
        self.engine, self.seed, self.limits, self.inputs = engine, seed or 0, limits or Limits(), inputs or {}
        self.noise = None
        if noise is not None:
            from qdebug.sdks.noise import noise_model

            self.noise = noise_model(noise)

    def options(
        self, program: Program | None = None, strict: bool = False, **listeners: Callable[..., None]
    ) -> Options:
        """Unless `strict`, the program takes only the inputs that it declares. `listeners` are `EngineContext`'s."""
        values = input_values(program, self.inputs, strict) if program else {}
        return Options(self.engine, values, self.seed, EngineContext(self.limits, **listeners), noise=self.noise)


def input_values(program: Program, given: Mapping[Any, object], strict: bool = True) -> dict[str, Value]:
    """Text is read as an OpenQASM constant, or as a bit string for bits. If `strict`, an unknown key is an error.

    A key is an input's name, here or in its SDK, or the SDK's own object: a parameter, a symbol or a whole vector.
    An input that is not given keeps the value with which a script ran the circuit.
    """
    if not given:
        return dict(program.given_inputs)
    declared, values = _declarations(program), {}
    for key, value in given.items():
        names = _names_of(key, program, declared)
        shown = getattr(key, "name", key)
        if not names and strict:
            hint = did_you_mean(str(shown), [*declared, *program.input_names])
            raise InputError("invalid-input", f"the program has no input `{shown}`{hint}")
        for name, index in names:
            if name in values:
                raise InputError("invalid-input", f"the input `{name}` is given twice", declared[name].span)
            try:
                values[name] = _element(_value(value, declared[name]), index, key, names)
            except InputError as error:
                message = f"the value given for `{shown}` is wrong: {error.diagnostics[0].message}"
                raise InputError("invalid-input", message, declared[name].span) from None
    return program.given_inputs | values


def takes_input(program: Program, key: object) -> bool:
    return bool(_names_of(key, program, _declarations(program)))


def _declarations(program: Program) -> dict[str, Declaration]:
    return {s.name: s for s in program.statements if isinstance(s, Declaration) and s.qualifier == "input"}


def _names_of(key: object, program: Program, declared: Container[str]) -> list[tuple[str, int | None]]:
    """The inputs that a key stands for, each with its index if the key is a vector."""
    own = str(getattr(key, "name", key))
    if getattr(key, "offset", 0):
        return []  # One element of Quil memory is no input of its own.
    if own in declared and (isinstance(key, str) or own not in program.input_names):
        return [(own, None)]
    if own in program.input_names:
        return [(program.input_names[own], None)]
    element = re.compile(rf"{re.escape(own)}\[(\d+)\]")
    return [(name, int(match[1])) for each, name in program.input_names.items() if (match := element.fullmatch(each))]


def _element(value: Value, index: int | None, key: object, names: list[tuple[str, int | None]]) -> Value:
    """A circuit need not use all of a vector, so only the vector itself knows its length."""
    if index is None:
        return value
    length = len(key) if isinstance(key, Sized) and not isinstance(key, str) else 1 + max(k or 0 for _, k in names)
    if not isinstance(value, tuple) or len(value) != length:
        raise InputError("invalid-input", f"the vector needs {counted(length, 'value')}")
    element: Value = value[index]
    return element


def _value(given: object, declaration: Declaration) -> Value:
    if isinstance(given, str):
        text = given.strip()
        if declaration.type.kind == "bit" and re.fullmatch("[01]{2,}", text):
            return Bits(int(text, 2), len(text))
        # Version 2's division, so that 1/2 means what it does on a command line; its ^ is a power too.
        return Evaluator().evaluate(parse_expression(text, 2))
    if isinstance(given, bool):
        return given
    if isinstance(given, numbers.Integral):
        return int(given)
    if isinstance(given, numbers.Complex):
        return float(given) if isinstance(given, numbers.Real) else complex(given)
    if isinstance(given, Iterable) and not isinstance(given, (Mapping, bytes)):
        return tuple(_value(item, declaration) for item in given)
    raise InputError("invalid-input", f"a `{type(given).__name__}` is no OpenQASM value")
