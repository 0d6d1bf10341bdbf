"""Views of a flat array of amplitudes, by the bits of its index."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from qdebug.language.gates.kernel import width_of
from qdebug.language.gates.matrices import Matrix

_PIECE_BITS = 14


def where(amplitudes: Matrix, bits: Mapping[int, int]) -> Matrix:
    """A view of the amplitudes whose index has these bits. The fixed axes stay, with length 1."""
    width = width_of(amplitudes)
    index: list[Any] = [slice(None)] * width
    for place, bit in bits.items():
        index[width - 1 - place] = slice(bit, bit + 1)
    index.append(...)
    view: Matrix = amplitudes.reshape((2,) * width)[tuple(index)]
    return view


def arranged(amplitudes: Matrix, places: Sequence[int]) -> Matrix:
    """A view with one axis for each bit: first `places` from its last to its first, then the other bits."""
    width = width_of(amplitudes)
    axes = [width - 1 - place for place in reversed(places)]
    return amplitudes.reshape((2,) * width).transpose(axes + [axis for axis in range(width) if axis not in axes])


def pieces(amplitudes: Matrix, places: Sequence[int]) -> Iterator[Matrix]:
    """The matrix with a row for each value of the bits `places`, a few columns at a time, to spare memory."""
    tensor, rows = arranged(amplitudes, places), len(places)
    columns = min(rows, 8) if 2 * rows <= tensor.ndim else 0
    looped = max(0, tensor.ndim - max(_PIECE_BITS, rows + columns))
    for index in np.ndindex((2,) * looped):
        yield tensor[(*[slice(None)] * rows, *index, ...)].reshape(1 << rows, -1)


def weight(view: Matrix) -> float:
    """The sum of squared magnitudes of a view with axes of length 1 or 2."""
    view = view.squeeze()
    parts = (view[(*index, ...)].ravel() for index in np.ndindex(view.shape[:-_PIECE_BITS]))
    return float(sum(squared_norm(part) for part in parts))


def squared_norm(flat: Matrix) -> float:
    # Unlike `vdot`, this wakes no BLAS threads, which costs more than the sum when other processes are busy.
    parts = flat.view(np.float64)
    return float(np.einsum("i,i", parts, parts))
