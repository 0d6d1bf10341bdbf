"""Two programs compared: their results are matched, and they are judged at some values of their unbound inputs."""

from __future__ import annotations

import math
import random
from collections.abc import Iterator, Sequence
from dataclasses import replace

from qdebug.comparison.pairs.findings import comparison_of, instruction_text
from qdebug.comparison.pairs.judging import PairJudge, PairRules
from qdebug.comparison.pairs.matching import Matching, fitting_layout, matched, mirrored
from qdebug.comparison.pairs.sides import PairSide
from qdebug.comparison.results import Comparison
from qdebug.language.program.program import Program
from qdebug.language.program.statements import Declaration
from qdebug.language.source.diagnostics import InputError
from qdebug.runtime.circuit import all_instructions
from qdebug.runtime.options import Options
from qdebug.sdks.registry import is_big_endian

# Where the values of unbound inputs are drawn from.
# The first range suits formulas such as `arccos(x)`. The others show faults in signs and in wrapping round.
_RANGES = ((0.1, 0.9), (1.0, math.tau), (-math.tau, -0.1), (math.tau, 2 * math.tau))


def compare_programs(
    programs: Sequence[Program], options: Sequence[Options], rules: PairRules, names: Sequence[str]
) -> Comparison:
    """`names` are what the result calls the programs. Raises `InputError`, and `LimitError` if one cannot be run."""
    results: list[Comparison] = []
    tried: list[dict[str, float]] = []
    for values, bound in _bindings(programs, options):
        try:
            results.append(
                _compare_sides([PairSide(*each) for each in zip(programs, bound, strict=True)], rules, names)
            )
        except InputError:
            if not results:
                raise
            continue  # Such values are outside what the programs' formulas take.
        tried.append(values)
        if not results[-1].ok:
            break
    weakest = min(results, key=lambda each: (each.ok, each.holds_for != "zero", not each.phases_only))
    warnings = tuple(warning for program in programs for warning in program.warnings)
    values_tried = tuple(each for each in tried if each)
    return replace(weakest, unitary=rules.unitary, seed=options[0].seed, parameters=values_tried, warnings=warnings)


def gate_texts(program: Program, options: Options) -> tuple[str, ...]:
    """What a program does, in OpenQASM. Inputs without a value get the first of those that they are compared at."""
    _, (bound,) = next(_bindings([program], [options]))
    side = PairSide(program, bound)
    texts = (instruction_text(each, side) for each in all_instructions(side.flat.body if side.flat else []))
    return tuple(filter(None, texts))


def _compare_sides(sides: list[PairSide], rules: PairRules, names: Sequence[str]) -> Comparison:
    layouts = [fitting_layout(*pair) is not None for pair in (sides, sides[::-1])]
    is_turned = layouts[0] if layouts[0] != layouts[1] else len(sides[0].table) > len(sides[1].table)
    if is_turned:
        sides, names = sides[::-1], names[::-1]
    first, second = sides
    unfit = [name for side, name in zip(sides, names, strict=True) if side.program.layout and not any(layouts)]
    found = _compare_oriented(first, second, rules, names, is_turned)
    notes = [f"the layout of {name} is not one for the other program's qubits, and is left aside" for name in unfit]
    return replace(found, notes=(*found.notes, *notes))


def _compare_oriented(
    first: PairSide, second: PairSide, rules: PairRules, names: Sequence[str], is_turned: bool
) -> Comparison:
    sides = first, second

    def compared(pairs: Matching | None) -> Comparison:
        judge = PairJudge(sides, pairs, rules)
        return comparison_of(judge, judge.ruling(), names, is_turned)

    matching = matched(first.required, second.required)
    if matching is None:
        counts = [sum(side.required.values()) for side in sides]
        if all(counts) or first.required.keys() & second.required.keys():
            judge = PairJudge(sides, None, rules)
            reason = f"they output different numbers of bits: {counts[0]} in {{0}}, and {counts[1]} in {{1}}"
            return comparison_of(judge, judge.plain_difference("outputs-differ", reason), names, is_turned)
        found = compared(None)
        note = "only one of the programs measures, so just their states are compared"
        return replace(found, notes=(note, *found.notes))
    found = compared(matching)
    if found.ok or is_big_endian(first.program) == is_big_endian(second.program):
        return found
    # Cirq's first measured qubit is a key's highest bit, and people list the qubits either way round.
    mirrors = [mirrored(list(side.required)) if is_big_endian(side.program) else {} for side in sides]
    turned = [(mirrors[0].get(one, one), mirrors[1].get(other, other)) for one, other in matching]
    if turned == matching:
        return found
    other = compared(turned)
    if (other.ok, other.lanes[0].similarity or 0) <= (False, found.lanes[0].similarity or 0):
        return found
    return replace(other, notes=(*other.notes, "each Cirq key's first qubit is taken as bit 0"))


def _unbound(program: Program, options: Options) -> dict[str, str]:
    """For each real input without a value, by the name that its author knows, its name in the program."""
    own_names = {name: own for own, name in program.input_names.items()}
    inputs = (each for each in program.statements if isinstance(each, Declaration) and each.qualifier == "input")
    real = [each.name for each in inputs if each.type.kind in ("float", "angle")]
    return {own_names.get(name, name): name for name in real if name not in options.inputs}


def _bindings(
    programs: Sequence[Program], options: Sequence[Options]
) -> Iterator[tuple[dict[str, float], list[Options]]]:
    """Sets of seeded values for the unbound inputs, each with the options that give them. They are short to type."""
    names = [_unbound(program, own) for program, own in zip(programs, options, strict=True)]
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
