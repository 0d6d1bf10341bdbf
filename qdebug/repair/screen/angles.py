"""Solving for angles, and writing them as a person would."""

from __future__ import annotations

import math
from collections.abc import Callable, Generator, Iterator, Sequence
from itertools import combinations

import numpy as np

from qdebug.language.gates.kernel import Reals
from qdebug.language.gates.pi import pi_fractions
from qdebug.repair.propose.candidates import Attempt, Candidate, Solution

# A solver yields rows of angles and is sent the loss of each, so that many solvers can share one simulation.
Solver = Generator[Reals, Reals, Solution | None]

_DENOMINATORS = (*range(1, 13), *(1 << k for k in range(4, 21)))
_NEWTON_ROUNDS = 14
_STEP = 1e-4
_EXACT = 1e-13
# Rounded amplitudes move the best angle this far from the one that was meant.
_NEAR = 3e-3


def solve(start: Sequence[float], allowed: float, repeats: int = 1) -> Solver:
    """The angles of least loss; None if they change nothing. An angle that acts many times needs a finer first look."""
    here = np.array(start, dtype=np.float64)
    if len(here) == 1:
        count = min(12 * repeats, 192)
        points = np.linspace(-2 * math.pi, 2 * math.pi, count + 1)[1:, None]
    else:
        points = np.random.default_rng(0).uniform(-math.pi, math.pi, (12 * len(here), len(here)))
    points = np.vstack([here, points])
    losses = yield points
    if not np.isfinite(losses).all() or np.ptp(losses) < _EXACT:
        return None
    # Of equally good angles, the one nearest to what was written.
    best = int(np.argmin(losses + 1e-10 * np.abs(points - here).sum(axis=1)))
    found, loss = yield from _descend(points[best], float(losses[best]))
    if loss > losses[0] * (1 - 1e-3):
        return None
    return (yield from spell(found, loss, allowed))


def _descend(point: Reals, loss: float) -> Generator[Reals, Reals, tuple[Reals, float]]:
    """Newton's method on finite differences, which goes downhill where the curvature is negative too."""
    count = len(point)
    unit, pairs = np.eye(count) * _STEP, list(combinations(range(count), 2))
    offsets = np.vstack([unit, -unit, *(unit[i] + unit[j] for i, j in pairs)])
    for _ in range(_NEWTON_ROUNDS):
        near = yield point + offsets
        up, down = near[:count], near[count : 2 * count]
        curvature = np.diag(up + down - 2 * loss)
        for (i, j), both in zip(pairs, near[2 * count :], strict=True):
            curvature[i, j] = curvature[j, i] = both - up[i] - up[j] + loss
        values, vectors = np.linalg.eigh(curvature / _STEP**2)
        step = -vectors @ (vectors.T @ (up - down) / (2 * _STEP) / np.maximum(np.abs(values), 1e-5))
        length = float(np.linalg.norm(step))
        if not length > 1e-9:
            break
        tries = point + np.outer([1, 0.3] if length > 1e-2 else [1], step / max(length, 1))
        losses = yield tries
        if losses.min() > loss + 1e-15:
            break
        point, loss = tries[np.argmin(losses)], float(losses.min())
        if length < 1e-5:
            break
    return point, loss


def spell(angles: Reals, loss: float, allowed: float) -> Generator[Reals, Reals, Solution]:
    """Writes each angle in turn in the simplest way that is as good."""
    good = loss + (_EXACT if loss < _EXACT else 1e-6)
    if loss <= allowed:
        # An assertion that is loose, by its threshold or its rounded amplitudes, fixes fewer digits.
        good = min(max(good, min(allowed / 4, 1e-6) if allowed > 1e-7 else 0), allowed)
    angles, texts, plain = angles.copy(), [], True
    for k, angle in enumerate(angles.tolist()):
        options = list(spellings(angle))
        rows = np.repeat(angles[None], len(options), axis=0)
        rows[:, k] = [value for _, value in options]
        losses = yield rows
        bounds = [max(good, allowed / 2) if "pi" in text else good for text, _ in options]
        chosen = next((n for n, each in enumerate(losses) if each <= bounds[n]), len(options) - 1)
        text, angles[k] = options[chosen]
        loss = float(losses[chosen])
        texts.append(text)
        plain &= "pi" in text or text == "0"
    return Solution(tuple(texts), loss, plain)


def spellings(angle: float) -> Iterator[tuple[str, float]]:
    """Ways to write about this angle, the simplest first. The last is exact enough for any assertion."""
    wrapped = math.remainder(angle, math.tau)
    wrapped = math.pi if abs(wrapped + math.pi) < 1e-6 else wrapped
    for value in dict.fromkeys([wrapped, angle]):
        for fraction in pi_fractions(value, _DENOMINATORS, _NEAR):
            is_simple = fraction.denominator <= 256 or abs(fraction.numerator) == 1
            if is_simple and (fraction.denominator <= 16 or abs(value - fraction.radians) < 1e-7):
                yield fraction.text(), fraction.radians
        for digits in (1, 2, 3, 4, 5, 6, 8):
            if abs(rounded := round(value, digits)) > 0 and abs(rounded - value) < _NEAR:
                yield f"{rounded:.{digits}f}".rstrip("0").rstrip("."), rounded
    yield f"{angle:.10f}", round(angle, 10)


def with_angles_solved(
    candidates: Sequence[Candidate],
    losses: Callable[[list[Attempt]], Reals],
    allowed: float,
    repeats: Callable[[Candidate], int] = lambda _: 1,
) -> list[Candidate]:
    """The candidates without unknown angles, and then the others with their best angles, where any help."""
    unsolved = [each for each in candidates if each.start]
    solvers = [solve(each.start, allowed, repeats(each)) for each in unsolved]
    solutions = run_solvers(solvers, lambda rows: losses([(unsolved[k], row.tolist()) for k, row in rows]))
    solved = [each.solved(solution) for each, solution in zip(unsolved, solutions, strict=True) if solution]
    return [*(each for each in candidates if not each.start), *solved]


def run_solvers(solvers: Sequence[Solver], losses: Callable[[list[tuple[int, Reals]]], Reals]) -> list[Solution | None]:
    """Runs solvers side by side. `losses` is given (the solver's index, angles) for all that they ask in one round."""
    results: list[Solution | None] = [None] * len(solvers)
    asking = {index: next(solver) for index, solver in enumerate(solvers)}
    while asking:
        answers = losses([(index, row) for index, rows in asking.items() for row in rows])
        shares = np.split(answers, np.cumsum([len(rows) for rows in asking.values()])[:-1])
        for index, share in zip(list(asking), shares, strict=True):
            try:
                asking[index] = solvers[index].send(share)
            except StopIteration as done:
                results[index] = done.value
                del asking[index]
    return results
