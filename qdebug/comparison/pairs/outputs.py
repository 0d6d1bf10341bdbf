"""The classical results of a program, and which result of another program each is compared with."""

from __future__ import annotations

import cmath
import re
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import groupby

from qdebug.language.program.statements import Declaration
from qdebug.language.program.values import Angle, Bits
from qdebug.runtime.interpreter.execution import Execution
from qdebug.runtime.trace import Collapse

# A result of each program, by name.
Matching = list[tuple[str, str]]


@dataclass(frozen=True, slots=True)
class ProgramOutput:
    """One global bit, or an `output` of another type. `value` may be the measurement that will give it.

    It is `required` if the other program must have it too. That holds for what is declared an `output`, and in a
    program without any, for each bit that was measured, computed or set.
    """

    value: object
    required: bool


def results_of(execution: Execution) -> dict[str, ProgramOutput]:
    """At the end of a path, in the order of their declarations."""
    declarations = [each for each in execution.program.statements if isinstance(each, Declaration)]
    has_outputs = any(each.qualifier == "output" for each in declarations)
    outcomes, found = execution.backend.outcomes, {}
    for declaration in declarations:
        name, is_output = declaration.name, declaration.qualifier == "output"
        variable = execution.global_variables.get(name)
        if variable is None or (declaration.qualifier and not is_output):
            continue
        if not isinstance(variable.value, Bits):
            if is_output:
                found[name] = ProgramOutput(variable.value, True)
            continue
        for index in range(variable.value.width):
            writer = (variable.bit_writers or {}).get(index, variable.writer)
            value: object = variable.value.value >> index & 1
            if isinstance(writer, Collapse):
                value = outcomes[writer].value if writer in outcomes else writer
            is_written = isinstance(writer, Collapse) or bool(value or (writer and (writer.reads or writer.guard)))
            label = name if variable.value.scalar else f"{name}[{index}]"
            found[label] = ProgramOutput(value, is_output or (is_written and not has_outputs))
    return found


def comparable(value: object) -> object:
    """Equal for values that differ only in their types or by rounding."""
    if isinstance(value, tuple):
        return tuple(map(comparable, value))
    if isinstance(value, Angle):
        return comparable(value.radians)
    if isinstance(value, (float, complex)):
        number = complex(value)
        return complex(f"{number:.10g}") if cmath.isfinite(number) else repr(number)
    return value.value if isinstance(value, Bits) else value


def matched(first: Mapping[str, bool], second: Mapping[str, bool]) -> Matching | None:
    """From the names of each program's results, with whether each is required. None if some have no partner.

    Names that both have go together (`c[0]` is also Cirq's `c_0`). The others go in order.
    """
    ours, theirs = _by_plain_name(first), _by_plain_name(second)
    pairs = [(name, name) for name in first if name in second]
    pairs += [(ours[k], theirs[k]) for k in ours if k in theirs and ours[k] not in second and theirs[k] not in first]
    rests = []
    for side, names in enumerate((first, second)):
        taken = {pair[side] for pair in pairs}
        rests.append([name for name in names if name not in taken])
    needed = [[name for name in rest if names[name]] for rest, names in zip(rests, (first, second), strict=True)]
    for one, other in (rests, needed) if all(needed) else (needed,):
        if len(one) == len(other):
            return pairs + list(zip(one, other, strict=True))
    return None


def _by_plain_name(names: Mapping[str, bool]) -> dict[str, str]:
    return {re.sub(r"(_0)+$", "", re.sub(r"\[(\d+)\]$", r"_\1", name)): name for name in names}


def mirrored(names: list[str]) -> dict[str, str]:
    """For each bit, the one at the same place from the other end of its register."""
    registers = [list(run) for _, run in groupby(names, lambda name: name.partition("[")[0])]
    return {name: other for run in registers for name, other in zip(run, reversed(run), strict=True)}
