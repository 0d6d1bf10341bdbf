"""Splitting an `assert-eq` whose expected state is a product."""

from __future__ import annotations

import math

from qdebug.checks.assertions.comparing import StateComparison
from qdebug.checks.assertions.expected import ExpectedCircuit, ExpectedVector
from qdebug.checks.assertions.kets import pure_terms
from qdebug.language.program import expressions as e
from qdebug.language.program import statements as s
from qdebug.language.program.program import Program, all_nodes
from qdebug.language.qasm.assertions.state import ExpectedState
from qdebug.repair.outline import Outline
from qdebug.repair.propose.scope import is_constant
from qdebug.repair.refine.facts import MOST_TERMS, StateFact, is_plain, run_until, visible_qubits
from qdebug.runtime.options import Options

_Amplitudes = dict[int, complex]
# For each factor, the places of its targets and its amplitudes.
Parts = list[tuple[list[int], _Amplitudes]]
# Rounding by less than this angle is within what any `assert-eq` allows.
_ROUNDED = 1e-6


def why_not_split(assertion: s.Assertion, claim: StateComparison, parts: Parts, program: Program) -> str | None:
    """None if its parts would together mean the same."""
    if claim.threshold < 1:
        return "a threshold on the whole is no threshold on each part"
    if not all(is_constant(target) for target in assertion.targets if target.subscripts):
        return "its targets depend on variables"
    expected = assertion.part(ExpectedState)
    if claim.expected.slack > _ROUNDED and not all(is_plain(list(state.items())) for _, state in parts):
        return "its amplitudes are rounded, and those of its parts would be rounded twice"
    qubits = {target.name for target in assertion.targets}
    qubits |= {node.name for node in all_nodes(expected) if isinstance(node, s.QubitDeclaration)}
    for node in all_nodes(expected):
        if isinstance(node, e.Reference) and node.name not in qubits and not is_constant(node):
            return "its expected state depends on variables"
    return "its circuit calls gates of the program" if Outline(program).callees(expected) else None


def parts_of(claim: StateComparison) -> Parts:
    """The finest factors of the expected state."""
    if isinstance(claim.expected, ExpectedVector):
        return _factors(claim.expected.amplitudes, len(claim.targets), max(1e-9, 3 * claim.expected.slack))
    assert isinstance(claim.expected, ExpectedCircuit)
    engine = claim.expected.prepared()
    found = []
    for group in engine.product_groups(claim.targets):
        terms = pure_terms(engine, group, MOST_TERMS + 1)
        if terms is None or len(terms) > MOST_TERMS:
            return []
        found.append(([claim.targets.index(qubit) for qubit in group], dict(terms)))
    return found


def split_facts(
    program: Program, assertion: s.Assertion, parts: Parts, options: Options
) -> tuple[list[StateFact], dict[str, int]]:
    """The parts by the names that the assertion uses, and the sizes of its registers. Empty if it is not reached."""
    run = run_until(program, options, assertion)
    if run.statement is not assertion:
        return [], {}
    names: list[str] = []
    for target in assertion.targets:
        whole = run.reader.qubits(e.Reference(target.span, target.name))
        chosen = run.reader.qubits(target).indices
        names += [target.name if whole.scalar else f"{target.name}[{whole.indices.index(each)}]" for each in chosen]
    facts = [StateFact("eq", tuple(names[place] for place in places), tuple(state.items())) for places, state in parts]
    return facts, visible_qubits(run)[1]


def _factors(state: _Amplitudes, width: int, tolerance: float) -> Parts:
    """Fixes the later targets to their values in the largest term, and frees them one at a time.

    A freed target joins each group that no longer splits off. The work grows with the terms, not with 2^width.
    """
    anchor = max(state, key=lambda index: abs(state[index]))
    groups: list[list[int]] = []
    for place in range(width):
        known = _slice(state, list(range(place + 1)), anchor)
        apart = [group for group in groups if _splits_off(known, group, anchor & (2 << place) - 1, tolerance)]
        joined = [other for group in groups if group not in apart for other in group]
        groups = [*apart, sorted([*joined, place])]
    return [(group, _slice(state, group, anchor)) for group in sorted(groups)]


def _splits_off(state: _Amplitudes, group: list[int], anchor: int, tolerance: float) -> bool:
    mask = sum(1 << place for place in group)
    inside = {index & mask: value for index, value in state.items() if not (index ^ anchor) & ~mask}
    outside = {index & ~mask: value for index, value in state.items() if not (index ^ anchor) & mask}
    terms = (value.conjugate() * inside.get(k & mask, 0) * outside.get(k & ~mask, 0) for k, value in state.items())
    norm = math.hypot(*map(abs, inside.values())) * math.hypot(*map(abs, outside.values()))
    return 1 - abs(sum(terms) / norm) ** 2 <= tolerance**2 + 1e-13


def _slice(state: _Amplitudes, group: list[int], anchor: int) -> _Amplitudes:
    mask = sum(1 << place for place in group)
    part = {_gathered(index, group): value for index, value in state.items() if not (index ^ anchor) & ~mask}
    norm = math.hypot(*map(abs, part.values()))
    return {index: value / norm for index, value in part.items()}


def _gathered(index: int, group: list[int]) -> int:
    return sum((index >> place & 1) << k for k, place in enumerate(group))
