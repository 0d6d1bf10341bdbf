"""Amplitudes that were rounded when they were written down, such as `0.577`."""

from __future__ import annotations

import re

import numpy as np

from qdebug.language.gates.kernel import Reals, Vector
from qdebug.language.program import expressions as e

# Fewer decimals are taken as exact. Rounding at ten or more is far inside the tolerance.
_DECIMALS = re.compile(r"\.(\d{3,9})(?!\d)(?:[eE]([-+]?\d+))?")
_MOST_STEPS = 50


def leeway(amplitude: e.Expression) -> complex:
    """Half the last place of an amplitude's real part and of its imaginary part, as the parts of one number.

    Only a part that is written as one decimal number has any. A number inside a formula is exact.
    """
    if not _DECIMALS.search(amplitude.span.text):
        return 0j
    parts = _parts(amplitude) or []
    if len({is_imaginary for is_imaginary, _ in parts}) < len(parts):
        return 0j
    return sum((half * 1j if is_imaginary else half for is_imaginary, half in parts), 0j)


def _parts(node: e.Expression) -> list[tuple[bool, float]] | None:
    """For each number in a sum of plain numbers, whether it is imaginary and half its last place. Else None."""
    if isinstance(node, e.Literal) and isinstance(node.value, (int, float, complex)):
        digits = _DECIMALS.search(node.span.text)
        half = 0.5 * 10.0 ** min(int(digits[2] or 0) - len(digits[1]), 300) if digits else 0.0
        return [(isinstance(node.value, complex), half)]
    if isinstance(node, e.Unary) and node.operator in ("+", "-"):
        return _parts(node.operand)
    if not isinstance(node, e.Binary):
        return None
    if node.operator in ("+", "-"):
        # The right side first, so that a long sum is given up before it is walked.
        right = _parts(node.right)
        is_short = right and not (isinstance(node.left, e.Binary) and node.left.operator in ("+", "-"))
        left = _parts(node.left) if is_short else None
        return left + right if left and right else None
    if node.operator == "*":
        for factor, other in ((node.left, node.right), (node.right, node.left)):
            if (turns := _unit(factor)) is not None and (parts := _parts(other)):
                return [(is_imaginary != turns, half) for is_imaginary, half in parts]
    return None


def _unit(node: e.Expression) -> bool | None:
    """True for ±i and False for ±1, which change no digit; else None."""
    if isinstance(node, e.Unary) and node.operator == "-":
        return _unit(node.operand)
    if isinstance(node, e.Literal) and node.value in (1, 1j) and not _DECIMALS.search(node.span.text):
        return node.value == 1j
    return None


def nearest_unrounded(written: Vector, leeways: Vector, actual: Vector) -> Vector:
    """Of the vectors that round to `written`, the one that is nearest to a multiple of `actual`.

    The squared distance is convex in that multiple and quadratic in pieces, so Newton's method ends in a few steps.
    """
    centre, half = _real(written), _real(leeways)
    directions = np.stack([_real(actual), _real(1j * actual)], axis=1)

    def misses(factor: Reals) -> Reals:
        point = directions @ factor
        return np.asarray(point - point.clip(centre - half, centre + half))

    factor: Reals = np.asarray(np.linalg.lstsq(directions, centre, rcond=None)[0], dtype=np.float64)
    for _ in range(_MOST_STEPS):
        missed = misses(factor)
        outside = (missed != 0) | (half == 0)
        step = np.linalg.lstsq(directions[outside], missed[outside], rcond=None)[0]
        tries = (factor - step / 2**halvings for halvings in range(20))
        better = next((each for each in tries if np.linalg.norm(misses(each)) < np.linalg.norm(missed)), None)
        if better is None:
            break
        factor = better
    real, imaginary = (directions @ factor).clip(centre - half, centre + half).reshape(2, -1)
    return np.asarray(real + 1j * imaginary)


def _real(vector: Vector) -> Reals:
    return np.concatenate([vector.real, vector.imag])
