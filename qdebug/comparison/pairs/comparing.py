"""Two programs compared: their results matched, and each set of values for their unbound inputs judged."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from qdebug.comparison.pairs.findings import comparison_of
from qdebug.comparison.pairs.judging import Judge, Rules
from qdebug.comparison.pairs.orders import fitting_layout
from qdebug.comparison.pairs.outputs import matched, mirrored
from qdebug.comparison.pairs.parameters import bindings
from qdebug.comparison.pairs.sides import Side
from qdebug.comparison.results import Comparison
from qdebug.language.program.program import Program
from qdebug.language.source.diagnostics import InputError
from qdebug.runtime.options import Options
from qdebug.sdks.registry import is_big_endian


def compare_programs(
    programs: Sequence[Program], options: Sequence[Options], rules: Rules, names: Sequence[str]
) -> Comparison:
    """`names` are what the result calls the programs. Raises `InputError`, and `LimitError` if one cannot be run."""
    results: list[Comparison] = []
    tried: list[dict[str, float]] = []
    for values, bound in bindings(programs, options):
        try:
            results.append(_compare_sides([Side(*each) for each in zip(programs, bound, strict=True)], rules, names))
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


def _compare_sides(sides: list[Side], rules: Rules, names: Sequence[str]) -> Comparison:
    layouts = [fitting_layout(*pair) is not None for pair in (sides, sides[::-1])]
    is_turned = layouts[0] if layouts[0] != layouts[1] else len(sides[0].table) > len(sides[1].table)
    if is_turned:
        sides, names = sides[::-1], names[::-1]
    first, second = sides
    unfit = [name for side, name in zip(sides, names, strict=True) if side.program.layout and not any(layouts)]
    found = _compare_oriented(first, second, rules, names, is_turned)
    notes = [f"the layout of {name} is not one for the other program's qubits, and is left aside" for name in unfit]
    return replace(found, notes=(*found.notes, *notes))


def _compare_oriented(first: Side, second: Side, rules: Rules, names: Sequence[str], is_turned: bool) -> Comparison:
    sides = first, second
    matching = matched(first.required, second.required)
    if matching is None:
        counts = [sum(side.required.values()) for side in sides]
        judge = Judge((first, second), None, rules)
        if all(counts) or first.required.keys() & second.required.keys():
            reason = f"they output different numbers of bits: {counts[0]} in {{0}}, and {counts[1]} in {{1}}"
            return comparison_of(judge, judge.plain_difference("outputs-differ", reason), names, is_turned)
        found = comparison_of(judge, judge.ruling(), names, is_turned)
        return replace(
            found, notes=("only one of the programs measures, so just their states are compared", *found.notes)
        )

    def compared(pairs: list[tuple[str, str]]) -> Comparison:
        judge = Judge((first, second), pairs, rules)
        return comparison_of(judge, judge.ruling(), names, is_turned)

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
