"""Values at which to compare programs whose real inputs have none."""

from __future__ import annotations

import math
import random
from collections.abc import Iterator, Sequence
from dataclasses import replace

from qdebug.language.program.program import Program
from qdebug.language.program.statements import Declaration
from qdebug.runtime.options import Options

# The first suits formulas such as `arccos(x)`. The others show faults in signs and in wrapping round.
_RANGES = ((0.1, 0.9), (1.0, math.tau), (-math.tau, -0.1), (math.tau, 2 * math.tau))


def unbound(program: Program, options: Options) -> dict[str, str]:
    """For each real input without a value, by the name that its author knows, its name in the program."""
    own_names = {name: own for own, name in program.input_names.items()}
    inputs = (each for each in program.statements if isinstance(each, Declaration) and each.qualifier == "input")
    real = [each.name for each in inputs if each.type.kind in ("float", "angle")]
    return {own_names.get(name, name): name for name in real if name not in options.inputs}


def bindings(
    programs: Sequence[Program], options: Sequence[Options]
) -> Iterator[tuple[dict[str, float], list[Options]]]:
    """Seeded values by name, each time with the options that give them. They are short enough to type."""
    names = [unbound(program, own) for program, own in zip(programs, options, strict=True)]
    chance = random.Random(options[0].seed)
    for low, high in _RANGES if any(names) else _RANGES[:1]:
        values: dict[str, float] = {}
        inputs: list[dict[str, float]] = [{} for _ in programs]
        for side, own in enumerate(names):
            for known, name in own.items():
                # An export of `θ[0]` may have kept only the name that it has in a listing.
                shared = next((each[name] for each in inputs[:side] if name in each), None)
                if known not in values and shared is None:
                    values[known] = round(chance.uniform(low, high), 4)
                inputs[side][name] = values.get(known, shared or 0.0)
        yield values, [replace(own, inputs={**own.inputs, **new}) for own, new in zip(options, inputs, strict=True)]
