"""A ruling on two programs, in the programs' own words."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace

from qdebug.checks.statistics import differences
from qdebug.comparison.pairs.ensembles import (
    Ensembles,
    Key,
    aligned_qubits,
    difference,
    key_difference,
    most_different_key,
)
from qdebug.comparison.pairs.judging import NARROW, PairJudge, PairRuling
from qdebug.comparison.pairs.sides import PairSide
from qdebug.comparison.results import ComparedOutcome, Comparison, Divergence, Input, LaneResult, NamedGate, Status
from qdebug.comparison.states import side_by_side
from qdebug.engines.equivalence.problem import TOLERANCE, PartingPlace, Witness
from qdebug.language.gates.equality import normalised
from qdebug.language.gates.table import gate_head, gate_text
from qdebug.language.program.program import all_statements
from qdebug.language.program.statements import Assignment, Declaration
from qdebug.language.source.diagnostics import LimitError
from qdebug.language.source.prose import call_text, listed
from qdebug.runtime.angles import Angle, angle_text
from qdebug.runtime.circuit import Apply, Branch, Definition, FlatMeasure, FlatReset, Instruction

_STATUSES: dict[str, Status] = {"equal": "agree", "different": "diverged", "undecided": "undecided"}
_SHOWN_OUTCOMES = 6


def comparison_of(judge: PairJudge, ruling: PairRuling, names: Sequence[str], is_turned: bool) -> Comparison:
    """`names` are those of the judge's sides. If `is_turned`, the user gave the programs the other way round."""
    found, sides = ruling.equivalence, judge.sides
    lane = LaneResult("", _STATUSES[found.verdict], 1.0 if found.verdict == "equal" else None, reason=found.reason)
    if found.verdict == "different":
        divergence, similarity = _divergence(judge, ruling, names, is_turned)
        lane = replace(lane, similarity=similarity, reason=divergence.explanation, divergence=divergence)
    lanes = [
        _placed(replace(lane, name=name), side, parting, place)
        for name, side, parting, place in zip(names, sides, ruling.parting, found.places, strict=True)
    ]
    for side, place in enumerate(found.places):
        spans = (each.span for each in judge.instructions(side, place.elsewhere) if each.span)
        lanes[side] = replace(lanes[side], also_at=tuple(dict.fromkeys(spans)))
    if ruling.kind == "outputs-differ":
        lanes = [_at_output(each, side, ruling.reason) for each, side in zip(lanes, sides, strict=True)]
    return Comparison(
        tuple(lanes[::-1] if is_turned else lanes),
        paths=ruling.paths,
        layout=_named(sides, ruling.order.final, is_turned),
        phases_only=found.phases_only,
        notes=tuple(_notes(ruling, names)),
        holds_for=ruling.scope if found.verdict == "equal" else None,
        order_from=ruling.order.source,
        method=found.method or None,
    )


def _named(sides: Sequence[PairSide], order: Mapping[int, int], is_turned: bool) -> dict[str, str]:
    names = [(sides[0].name(one), sides[1].name(other)) for one, other in sorted(order.items())]
    pairs = [(one, other) for one, other in names if one and other]
    return {other: one for one, other in pairs} if is_turned else dict(pairs)


def _notes(ruling: PairRuling, names: Sequence[str]) -> list[str]:
    found, notes = ruling.equivalence, list(ruling.notes)
    if found.phases_only:
        notes.append("the states differ, but only by phases that the final measurements erase")
    if found.verdict == "equal" and found.error > TOLERANCE:
        notes.append(f"many small approximations add up: the states are within {found.error:.1g} of each other")
    if found.may_be_erased:
        notes.append("the difference spreads over too many qubits to say how it changes the measured outcomes")
    if ruling.elsewhere:
        places = [
            f"line {parting[0].span.line} of {name}"
            for parting, name in zip(ruling.elsewhere.parting, names, strict=True)
            if parting and parting[0].span
        ]
        where = f", at {listed(places)}" if places else ""
        notes.append(f"on other inputs they differ{where}; --unitary makes that a finding")
    return notes


def _divergence(
    judge: PairJudge, ruling: PairRuling, names: Sequence[str], is_turned: bool
) -> tuple[Divergence, float | None]:
    sides, witness = judge.sides, ruling.equivalence.witness
    found = Divergence(ruling.kind, _explanation(judge, ruling, names, is_turned))
    if other := ruling.other_order:
        found = replace(found, order=_named(sides, other.final, is_turned))
    if witness is None:
        return found, None
    found = replace(found, input=_input(witness, sides[0], names[0]))
    if max(len(side.touched) for side in sides) > NARROW:
        return found, witness.similarity
    with suppress(LimitError):
        if witness.preparation and not all(side.flat and side.flat.is_static for side in sides):
            return found, witness.similarity
        preparations = witness.preparation, [gate.on(dict(ruling.order.initial)) for gate in witness.preparation]
        both = Ensembles(sides, judge.matching, aligned_qubits(sides, ruling.order.final), preparations)
        similarity = difference(both.first, both.second, not witness.before_measurement)[1]
        return _with_states(found, both, sides, is_turned), similarity
    return found, witness.similarity


def _explanation(judge: PairJudge, ruling: PairRuling, names: Sequence[str], is_turned: bool) -> str:
    if ruling.reason:
        return ruling.reason.replace("{0}", names[0]).replace("{1}", names[1])
    other, order = ruling.other_order, ruling.order
    if other is None:
        return f"their {'results' if judge.matching else 'states' if ruling.scope == 'zero' else 'operators'} differ"
    ends = [("end", other.final, order.final)]
    if ruling.scope != "zero" or other.final == order.final:
        ends.insert(0, ("start", other.initial, order.initial))
    parts = {}
    for end, found, declared in ends:
        moved = _named(judge.sides, {one: to for one, to in found.items() if declared.get(one) != to}, is_turned)
        if moved:
            parts[f"at the {end} "] = listed([f"{one} is {to}" for one, to in moved.items()], most=24)
    if len(parts) == 2 and len(set(parts.values())) == 1:
        parts = {"": parts["at the end "]}
    moves = ", and ".join(when + what for when, what in parts.items())
    return f"they differ only in the order of their qubits, and agree if {moves}"


def _input(witness: Witness, side: PairSide, name: str) -> Input:
    states = {side.name(wire) or "": state for wire, state in sorted(witness.states.items())}
    gates = tuple(gate_text(gate, side.shown_name, _angle) for gate in witness.gates)
    return Input(name, states, gates, witness.before_measurement)


def _with_states(found: Divergence, both: Ensembles, sides: Sequence[PairSide], is_turned: bool) -> Divergence:
    """Adds the outcomes whose probabilities differ, and the states on the path that differs most."""
    first, second = (both.second, both.first) if is_turned else (both.first, both.second)
    names = [pair[is_turned] for pair in both.known + both.final]
    odds = first.outcomes(), second.outcomes()
    gaps = differences(*odds)
    worst = sorted((key for key in gaps if gaps[key] > 1e-9), key=lambda key: -round(gaps[key], 9))[:_SHOWN_OUTCOMES]
    if worst:
        shown = [name for name in reversed(sides[is_turned].required) if name in names]
        places = [names.index(name) for name in shown]
        counts = [
            ComparedOutcome(_values(key, places), *(round(own.get(key, 0.0), 12) for own in odds)) for key in worst
        ]
        found = replace(found, results=tuple(shown), probabilities=tuple(sorted(counts, key=lambda each: each.values)))
    keys = [key for key in first.states if key in second.states]
    if not keys:
        return found
    key = most_different_key(first, second, keys)
    if len(first.states[key]) == 1 == len(second.states[key]) and key_difference(first, second, key)[0] > 1e-14:
        states = [normalised(each.states[key][0]) for each in (first, second)]
        qubits = [sides[is_turned].shown_name(qubit) for qubit in reversed(first.qubits)]
        found = replace(found, qubits=tuple(qubits), amplitudes=side_by_side(*states))
    is_chosen = len(first.states) > 1
    forced = [(name, value) for name, value in zip(names, key, strict=False) if is_chosen and isinstance(value, int)]
    return replace(found, outcomes=tuple(forced))


def _values(key: Key, places: Sequence[int]) -> str:
    words = [str(key[place]).lower() for place in places]
    return "".join(words) if all(len(word) == 1 for word in words) else " ".join(words)


def _placed(lane: LaneResult, side: PairSide, parting: Sequence[Instruction], place: PartingPlace) -> LaneResult:
    """Adds the place where the program parts from the other. If it lacks gates at its end, that is its last one."""
    if lane.status == "agree":
        return lane
    if not parting and lane.divergence and lane.divergence.kind != "outputs-differ" and side.flat:
        parting = [each for each in side.flat.body if isinstance(each, (Apply, FlatMeasure, FlatReset))][-1:]
    distinct = list({id(each): each for each in parting}.values())
    gates = [NamedGate(each.span, instruction_text(each, side)) for each in distinct if each.span]
    if not gates:
        return lane
    event = getattr(distinct[0], "event", None)
    return replace(
        lane,
        span=gates[0].span,
        last_span=gates[-1].span,
        calls=tuple(event.frame.calls()) if event else (),
        gates=tuple(gates),
        edit=place.edit,
    )


def _at_output(lane: LaneResult, side: PairSide, reason: str) -> LaneResult:
    """If the reason starts with an output's name, places the finding at the last statement that sets that output."""
    name = reason.split("`")[1].partition("[")[0] if reason.startswith("`") else None
    setters = [
        each.span
        for each in all_statements(side.program.statements)
        if (isinstance(each, Assignment) and each.target.name == name)
        or (isinstance(each, Declaration) and each.name == name)
    ]
    return replace(lane, span=setters[-1], last_span=setters[-1]) if setters else lane


def instruction_text(instruction: Instruction, side: PairSide) -> str:
    if isinstance(instruction, (FlatMeasure, FlatReset)):
        word = "measure" if isinstance(instruction, FlatMeasure) else "reset"
        return f"{word} {side.name(instruction.qubit)}"
    if not isinstance(instruction, Apply):
        return "a condition" if isinstance(instruction, Branch) else ""
    if instruction.event or not isinstance(instruction.base, Definition):
        return gate_text(instruction.gates[0], side.shown_name, _angle)
    head = gate_head(instruction.base.name, instruction.controls, instruction.negated, instruction.powers)
    return call_text((), head, map(_angle, instruction.parameters), map(side.shown_name, instruction.qubits))


def _angle(angle: Angle) -> str:
    return angle_text(angle, {})
