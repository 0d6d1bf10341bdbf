"""The finest split of qubits into uncorrelated groups, found by asking an engine small questions.

Correlation inside any subset, also after other qubits were measured, proves that its qubits share a group. A split
needs proof too: a pure group, a density matrix of all that is left, or the engine's own exact test.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import combinations, islice

import numpy as np

from qdebug.engines.interface import PRODUCT_DISTANCE, BeyondEngine, Engine
from qdebug.language.gates import matrices
from qdebug.language.gates.gate import Gate, Unitary
from qdebug.language.gates.matrices import Matrix

Group = list[int]
# Whether the reduced state of two disjoint groups is the product of theirs. May raise `BeyondEngine`.
SplitTest = Callable[[Group, Group], bool]

_AT_ONCE = 6
_LARGEST_MATRIX = 10
_LARGEST_PURE_GROUP = 5
_WINDOW = 4
_NEAR = 8
_FEW_GROUPS = 8
_MOST_PAIRS = 6_000
_MOST_MEASUREMENTS = 4_000
# Measuring magnifies rounding, so what is seen afterwards must stand far above it.
_CLEAR_DISTANCE = 1e-5


def product_groups(engine: Engine, qubits: Sequence[int], separates: SplitTest | None = None) -> list[Group]:
    """`Engine.product_groups` from the engine's other questions, and from its own exact test if it has one.

    It is quickest when neighbours in `qubits` are the likeliest to be correlated.
    """
    return in_order(_SplitSearch(engine, qubits, separates).run(), qubits)


def in_order(groups: Iterable[Iterable[int]], qubits: Sequence[int]) -> list[Group]:
    """Groups and their members in the order of `qubits`."""
    place = {qubit: index for index, qubit in enumerate(qubits)}
    return sorted((sorted(group, key=place.__getitem__) for group in groups), key=lambda group: place[group[0]])


def others_in_group(groups: Iterable[Group], qubit: int) -> Group:
    """`Engine.entangled_with`, from a split into groups that are each in a pure state."""
    return sorted(other for group in groups if qubit in group for other in group if other != qubit)


def is_product(distance: float, error: float) -> bool:
    """Judges a distance from a product, taken on a state that is within `error` of the true one."""
    # The joint state moves by at most 2ε, and so does each of the two factors.
    if abs(distance - PRODUCT_DISTANCE) < 6 * error:
        raise BeyondEngine(
            "approximation",
            f"the state is known only to within {error:.1e}, too roughly to tell whether these qubits are correlated",
            help="try another engine with --engine",
        )
    return distance <= PRODUCT_DISTANCE


def merge_groups(units: Iterable[Group], separates: SplitTest) -> list[Group]:
    """The finest split that keeps each unit whole, in a quadratic number of tests.

    When a unit joins qubits whose finest split is known, each old group either joins the unit or stays as it is.
    """
    groups: list[Group] = []
    seen: Group = []
    for unit in units:
        if not groups or separates(seen, unit):
            apart = groups
        elif len(groups) == 1:
            apart = []
        else:
            apart = [group for group in groups if separates(group, _without(seen, group) + unit)]
        seen = seen + unit
        groups = [*apart, _without(seen, [qubit for group in apart for qubit in group])]
    return groups


def _without(qubits: Iterable[int], left_out: Iterable[int]) -> Group:
    dropped = set(left_out)
    return [qubit for qubit in qubits if qubit not in dropped]


def product_distance(state: Matrix, qubits: Sequence[int], first: Group, second: Group) -> float:
    """How far the joint state of two groups is from the product of theirs, given the density matrix of `qubits`."""
    width = len(qubits)
    rows = [width - 1 - qubits.index(qubit) for qubit in first + second + _without(qubits, first + second)]
    sizes = (1 << len(first), 1 << len(second), 1 << (width - len(first) - len(second)))
    ordered = state.reshape((2,) * 2 * width).transpose(rows + [row + width for row in rows]).reshape(sizes * 2)
    joint = np.einsum("abtcdt->acbd", ordered)
    product = np.multiply.outer(np.einsum("acbb->ac", joint), np.einsum("aabd->bd", joint))
    return float(np.linalg.norm(joint - product / np.trace(state)))


class _SplitSearch:
    """Open qubits are in units, each known to lie inside one group. A unit that is proved to split off is settled."""

    def __init__(self, engine: Engine, qubits: Sequence[int], separates: SplitTest | None) -> None:
        self._engine, self._separates = engine, separates
        self._unit_of = {qubit: [qubit] for qubit in qubits}
        self._unit_count = len(self._unit_of)
        self._settled: list[Group] = []
        self._count_when_tried = 0

    def run(self) -> list[Group]:
        stages: list[Callable[[], None]] = [
            self._solve_small,
            partial(self._settle_pure, 1),
            self._solve_small,
            partial(self._link_pairs, range(1, 2)),
            self._link_windows,
            self._link_nearby,
            self._solve_by_test,
            partial(self._link_pairs, range(_NEAR + 1, len(self._unit_of))),
            self._settle,
            self._link_after_measuring,
            self._settle,
            self._solve_by_test,
        ]
        for stage in stages:
            if self._unit_count > 1:
                stage()
        if self._unit_count > 1:
            raise BeyondEngine(
                "undecided-split",
                f"cannot prove whether {len(self._unit_of)} qubits split into uncorrelated groups",
                help="ask about fewer qubits at a time, or try another engine with --engine",
            )
        return self._settled + self._units()

    def _units(self) -> list[Group]:
        return list({id(unit): unit for unit in self._unit_of.values()}.values())

    def _are_linked(self, qubits: Sequence[int]) -> bool:
        return all(self._unit_of[qubit] is self._unit_of[qubits[0]] for qubit in qubits)

    def _link(self, qubits: Group) -> None:
        for qubit in qubits[1:]:
            smaller, larger = sorted((self._unit_of[qubits[0]], self._unit_of[qubit]), key=len)
            if smaller is not larger:
                larger += smaller
                self._unit_of.update(dict.fromkeys(smaller, larger))
                self._unit_count -= 1

    def _close(self, unit: Group) -> None:
        self._settled.append(unit)
        self._unit_count -= 1
        for qubit in unit:
            del self._unit_of[qubit]

    def _link_within(self, engine: Engine, qubits: Group, threshold: float) -> None:
        """Links what the density matrix of a few qubits shows to be correlated."""
        state = engine.reduced_state(qubits)
        bound = threshold + 6 * engine.error

        def may_separate(first: Group, second: Group) -> bool:
            return product_distance(state, qubits, first, second) <= bound

        for group in merge_groups(([qubit] for qubit in qubits), may_separate):
            self._link(group)

    def _link_pairs(self, strides: range) -> None:
        qubits = list(self._unit_of)
        pairs = (pair for stride in strides for pair in zip(qubits, qubits[stride:], strict=False))
        unlinked = (pair for pair in pairs if not self._are_linked(pair))
        for pair in islice(unlinked, max(_MOST_PAIRS, _NEAR * len(qubits))):
            self._link_within(self._engine, list(pair), PRODUCT_DISTANCE)

    def _link_nearby(self) -> None:
        """Pairs and triples of growing reach, which is how states that are woven into each other show."""
        self._settle()
        for reach in range(_WINDOW, _NEAR + 1):
            self._link_pairs(range(reach, reach + 1))
            self._settle()
        for reach in range(_WINDOW, _NEAR + 1):
            qubits = list(self._unit_of)
            runs = (qubits[start : start + reach + 1] for start in range(len(qubits) - reach))
            triples = ([run[0], middle, run[-1]] for run in runs for middle in run[1:-1])
            for triple in islice((each for each in triples if not self._are_linked(each)), _MOST_PAIRS):
                self._link_within(self._engine, triple, PRODUCT_DISTANCE)
            self._settle()

    def _windows(self, width: int, step: int = 1) -> Iterator[Group]:
        qubits = list(self._unit_of)
        last = max(len(qubits) - width, 0)
        windows = (qubits[start : start + width] for start in (*range(0, last, step), last))
        return (window for window in windows if not self._are_linked(window))

    def _link_windows(self) -> None:
        for window in self._windows(_WINDOW):
            self._link_within(self._engine, window, PRODUCT_DISTANCE)

    def _link_after_measuring(self) -> None:
        """Measuring all but a few qubits brings out in those few what only many qubits share, such as a parity."""
        random = np.random.default_rng(0)
        qubits = list(self._unit_of)
        bases = (matrices.ID, matrices.H, matrices.SX, None, None, None)
        trials = ((basis, kept) for basis in bases for kept in self._kept_sets())
        for basis, kept in islice(trials, _MOST_MEASUREMENTS // len(qubits)):
            with suppress(BeyondEngine):
                measured = self._engine.copy()
                for qubit in _without(qubits, kept):
                    turn = matrices.u(*random.uniform(0, np.pi, 3)) if basis is None else basis
                    measured.apply([Gate(Unitary(turn), (qubit,))])
                    measured.project(qubit, int(random.random() < measured.probability({qubit: 1})))
                self._link_within(measured, kept, _CLEAR_DISTANCE)

    def _kept_sets(self) -> Iterator[Group]:
        yield from self._windows(_AT_ONCE, _AT_ONCE - 1)
        if self._unit_count <= _FEW_GROUPS:
            for first, second in combinations([unit[:3] for unit in self._units()], 2):
                if not self._are_linked(first + second):
                    yield first + second

    def _settle(self) -> None:
        if self._unit_count in (0, 1, self._count_when_tried):
            return
        if self._separates is None:
            self._settle_pure(_LARGEST_PURE_GROUP)
        elif self._unit_count <= _FEW_GROUPS:
            self._settle_by_test(self._separates)
        if self._unit_count > 1:
            self._solve_small(_LARGEST_MATRIX)
        self._count_when_tried = self._unit_count

    def _settle_pure(self, largest: int) -> None:
        for unit in self._units():
            if len(unit) <= largest and self._is_pure(unit):
                self._close(unit)

    def _is_pure(self, unit: Group) -> bool:
        values, vectors = np.linalg.eigh(self._engine.reduced_state(unit))
        if values[:-1].sum() > 1e-12:
            return False
        # The distance goes as the root of the small eigenvalues, so they are needed far below a matrix's rounding.
        leak = sum(abs(self._engine.fidelity(unit, dict(enumerate(vector.tolist())))) for vector in vectors.T[:-1])
        return bool((2 * leak) ** 0.5 + 6 * self._engine.error <= PRODUCT_DISTANCE)

    def _settle_by_test(self, separates: SplitTest) -> None:
        with suppress(BeyondEngine):
            for unit in self._units():
                if self._unit_count > 1 and separates(unit, _without(self._unit_of, unit)):
                    self._close(unit)
            # Any split of two or three units has a lone unit on one side, and none of these splits off.
            if self._unit_count <= 3:
                self._link(list(self._unit_of))

    def _solve_by_test(self) -> None:
        if self._separates is not None:
            with suppress(BeyondEngine):
                self._solve(self._separates)

    def _solve_small(self, largest: int = _AT_ONCE) -> None:
        qubits = list(self._unit_of)
        if len(qubits) <= largest:
            state, error = self._engine.reduced_state(qubits), self._engine.error
            self._solve(lambda first, second: is_product(product_distance(state, qubits, first, second), error))

    def _solve(self, separates: SplitTest) -> None:
        self._settled += merge_groups(self._units(), separates)
        self._unit_of, self._unit_count = {}, 0
