"""The user's Python functions as rules. Their parameters name registers."""

from __future__ import annotations

import inspect
import math
import operator
from collections.abc import Callable, Mapping
from numbers import Real
from typing import Any

import numpy as np

from qdebug.checks.contracts.model import Integer, Operand, PhasedBasisState, Rule
from qdebug.engines.reversible.integers import Word
from qdebug.language.source.diagnostics import InputError, QdebugError, did_you_mean
from qdebug.language.source.prose import listed
from qdebug.language.source.text import Span

_PHASE = "phase"


class PythonRule(Rule):
    """`operands` are the registers that the function takes. Errors stand at `place`."""

    is_foreign = True
    title: str

    def __init__(self, function: Callable[..., Any], registers: Mapping[str, Operand], place: Span | None) -> None:
        self._function, self._registers, self._place = function, registers, place
        try:
            parameters = inspect.signature(function).parameters.values()
        except (TypeError, ValueError):
            raise self._error(f"{self.title} must be a function whose parameters name registers") from None
        self.operands: list[Operand] = []
        self._positional = 0
        for parameter in parameters:
            if parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
                raise self._error(f"{self.title} must name each register that it takes, and not take `{parameter}`")
            if parameter.name in registers or parameter.default is parameter.empty:
                self.operands.append(self._register(parameter.name, "takes"))
                self._positional += parameter.kind is parameter.POSITIONAL_ONLY

    def _call(self, state: Integer) -> Any:
        first, named = self.operands[: self._positional], self.operands[self._positional :]
        try:
            return self._function(*(each.read(state) for each in first), **{k.name: k.read(state) for k in named})
        except QdebugError:
            raise
        except Exception as error:
            message = f"{self.title} raises {type(error).__name__}: {error}"
            raise self._error(message, "`where=` excludes inputs for which it has no result") from error

    def _register(self, name: object, verb: str) -> Operand:
        if not isinstance(name, str) or name not in self._registers:
            known = listed([f"`{each}`" for each in self._registers]) or "none"
            hint = f"the registers are {known}; name others with `registers={{{name!r}: qubits}}`"
            guess = did_you_mean(str(name), self._registers)
            raise self._error(f"{self.title} {verb} `{name}`, but the circuit has no such register{guess}", hint)
        return self._registers[name]

    def _error(self, message: str, help: str | None = None) -> InputError:
        return InputError("invalid-specification", message, self._place, help)


class PythonSpecification(PythonRule):
    """Returns the new value of each register that changes, and perhaps a `phase` in radians."""

    title = "the specification"

    def apply(self, state: Integer) -> PhasedBasisState:
        changes, turns = self._call(state), 0.0
        if not isinstance(changes, Mapping):
            example = next(reversed(self.operands)).name if self.operands else "b"
            message = f"the specification must return a dictionary, not `{type(changes).__name__}`"
            raise self._error(message, f'return the registers that change, as in `{{"{example}": …}}`')
        for name, value in changes.items():
            if name == _PHASE and name not in self._registers:
                turns = self._radians(value) / math.tau
            else:
                state = self._register(name, "returns").written(state, self._integer(name, value))
        return PhasedBasisState(state, turns)

    def _integer(self, name: str, value: Any) -> Integer:
        if isinstance(value, Word):
            return value
        try:
            return operator.index(bool(value) if isinstance(value, np.bool_) else value)
        except TypeError:
            hint = "divide with `//`" if isinstance(value, float) else None
            message = f"the specification gives `{name}` a `{type(value).__name__}`, but a register holds an integer"
            raise self._error(message, hint) from None

    def _radians(self, value: Any) -> float:
        if not isinstance(value, (Real, Word)) or not math.isfinite(angle := float(value)):
            raise self._error("the `phase` of a specification is a finite angle in radians")
        return angle


class PythonCondition(PythonRule):
    title = "`where`"

    def apply(self, state: Integer) -> PhasedBasisState:
        holds = self._call(state)
        if holds is None:
            raise self._error("`where` must return whether the input is allowed, not None")
        return PhasedBasisState(holds != 0 if isinstance(holds, Word) else int(bool(holds)))
