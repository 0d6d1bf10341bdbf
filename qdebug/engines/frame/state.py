"""A state U|φ> for all outcomes of its measurements at once.

U is a Clifford operator, and |φ> is |0> on all wires but the few active ones, which are in dense parts. A rotation
makes at most one more wire active, and a measurement can free one again.

An outcome is a parity: an integer whose bit 0 is a constant, and whose other bits name the symbols to XOR with it.
A fair symbol is 0 or 1 with equal odds, whatever the others are. A weighted one is an axis of a dense part.
"""

from __future__ import annotations

import copy
import math
from collections.abc import Callable, Iterator, Sequence
from functools import partial, reduce
from itertools import pairwise
from operator import iadd
from typing import NamedTuple

import numpy as np

from qdebug.engines.frame.tableau import Tableau, turns_under
from qdebug.engines.interface import BeyondEngine, EngineContext
from qdebug.engines.pauli_images import ANGLE_ROUNDING, Row, hermitian, is_negative, times
from qdebug.language.gates.gate import Gate
from qdebug.language.gates.masks import union_of
from qdebug.language.gates.matrices import Matrix
from qdebug.language.gates.paulis import z_diagonal

# Two halves of a state that miss being proportional by no more than this, for their size, are so up to rounding.
_ROUNDING = 1e-14
_WIDEST_AT_ONCE = 10
_GLANCE = 32

Odds = tuple[float, float]

# A probability up to this is the square of a rounding error.
_NOISE = 1e-22
_HALF = math.sqrt(0.5)
_IDENTITY: Row = (0, 0, 0)
# Handling a dense part at all costs as much as this many amplitudes do.
_OVERHEAD = 4096


class _Recipe(NamedTuple):
    """How to work out a part's amplitudes, once those of its `sources` are known."""

    sources: Sequence[DensePart]
    compute: Callable[[], Matrix]


class DensePart:
    """One dense factor of |φ>: normalised amplitudes with an axis for each of `wires`.

    It never changes, so copies of a state share it. An axis that is a symbol keeps both outcomes of a measurement
    side by side, with their weights.

    A wide part is only a recipe until its amplitudes are read. So a state that will not fit is refused before any
    arithmetic, and a question that the frame alone answers costs none.
    """

    def __init__(self, wires: Sequence[int], amplitudes: Matrix | _Recipe) -> None:
        self.wires, self._held = tuple(wires), amplitudes
        self.mask, self.size = sum(wires), 1 << len(wires)
        if isinstance(amplitudes, _Recipe) and len(wires) <= _WIDEST_AT_ONCE:
            self._held = amplitudes.compute()

    @property
    def amplitudes(self) -> Matrix:
        waiting = [self]
        while isinstance(self._held, _Recipe):
            part = waiting.pop()
            if isinstance(part._held, _Recipe):
                if missing := [source for source in part._held.sources if isinstance(source._held, _Recipe)]:
                    waiting += [part, *missing]
                else:
                    part._held = part._held.compute()
        return self._held

    @classmethod
    def product(cls, parts: Sequence[DensePart]) -> DensePart:
        if len(parts) == 1:
            return parts[0]
        one = np.ones((), dtype=np.complex128)
        recipe = _Recipe(parts, lambda: reduce(np.multiply.outer, (part.amplitudes for part in parts), one))
        return cls([wire for part in parts for wire in part.wires], recipe)

    def _signs(self, z: int) -> Matrix:
        """The diagonal of Z^z."""
        return z_diagonal(self.size, self._index_bits(z)).reshape((2,) * len(self.wires))

    def _index_bits(self, wires: int) -> int:
        return sum(1 << place for place, wire in enumerate(reversed(self.wires)) if wire & wires)

    def times(self, row: Row, factor: complex = 1) -> Matrix:
        """The amplitudes after an operator, of which only the bits on these wires count."""
        # As rows and columns, since numpy is slow over many short axes.
        columns = min(self.size, 1 << _WIDEST_AT_ONCE)
        rows, table = self.size // columns, self.amplitudes.reshape(-1, columns)
        (high_x, low_x), (high_z, low_z) = (divmod(self._index_bits(bits), columns) for bits in row[:2])
        table = table * (z_diagonal(columns, low_z) * (factor * 1j ** row[2]))
        if high_z:
            table *= z_diagonal(rows, high_z)[:, None]
        if high_x:
            table = table.take(np.arange(rows) ^ high_x, axis=0)
        if low_x:
            table = table.take(np.arange(columns) ^ low_x, axis=1)
        return table.reshape((2,) * len(self.wires))

    def mixed(self, terms: Sequence[tuple[Row, complex]], pause: Callable[[], None]) -> DensePart:
        """The part after a sum of operators, each of which comes with its factor."""

        def compute() -> Matrix:
            pause()
            return reduce(iadd, (self.times(*term) for term in terms))

        return DensePart(self.wires, _Recipe([self], compute))

    def expectation(self, row: Row) -> complex:
        return complex(np.vdot(self.amplitudes, self.times(row)))

    def odds(self, parity: int) -> tuple[float, float]:
        """The probabilities that the XOR of these wires is 0, and that it is 1."""
        columns = min(self.size, 1 << _WIDEST_AT_ONCE)
        high, low = divmod(self._index_bits(parity), columns)
        odd_rows, odd_columns = z_diagonal(self.size // columns, high).real < 0, z_diagonal(columns, low).real < 0
        table = self.amplitudes.reshape(-1, columns)
        sums = (table.real**2 + table.imag**2) @ np.array([~odd_columns, odd_columns], dtype=np.float64).T
        even, odd = sums[~odd_rows].sum(axis=0) + sums[odd_rows].sum(axis=0)[::-1]
        return float(even), float(odd)

    def given(self, parity: int, value: int, dropped: int) -> DensePart:
        """The part given that the XOR of these wires has a value.

        That settles `dropped`, one of them, whose axis goes.
        """
        axis = self.wires.index(dropped)
        kept = np.where((self._signs(parity).real < 0) == value, self.amplitudes, 0).sum(axis=axis)
        return DensePart(self.wires[:axis] + self.wires[axis + 1 :], kept / np.linalg.norm(kept))

    def renamed(self, old: int, new: int) -> DensePart:
        return DensePart([new if wire == old else wire for wire in self.wires], self.amplitudes)

    def split_off(self, wire: int) -> list[DensePart]:
        """The wire and the rest, if they are a product; else the part itself."""
        if len(self.wires) == 1:
            return [self]
        axis = self.wires.index(wire)
        halves = np.moveaxis(self.amplitudes, axis, 0)
        # A few amplitudes mostly show at once that the halves are not proportional.
        zero, one = (np.asarray(half).flat[:_GLANCE] for half in halves)
        if np.abs(np.outer(zero, one) - np.outer(one, zero)).max() > 10 * _ROUNDING:
            return [self]
        norms = [float(np.linalg.norm(half)) for half in halves]
        larger = int(norms[1] > norms[0])
        rest = halves[larger] / norms[larger]
        own = np.array([np.vdot(rest, half) for half in halves])
        if np.linalg.norm(halves[1 - larger] - own[1 - larger] * rest) > _ROUNDING * norms[1 - larger]:
            return [self]
        others = self.wires[:axis] + self.wires[axis + 1 :]
        return [DensePart([wire], own / math.hypot(*abs(own))), DensePart(others, rest)]

    def likeliest(self, symbols: int) -> int:
        """The symbols, among these, that are 1 in the largest amplitude."""
        values = np.unravel_index(int(abs(self.amplitudes).argmax()), self.amplitudes.shape)
        return symbols & sum(wire for wire, value in zip(self.wires, values, strict=True) if value)


class ParityNeeded(Exception):
    """The answer differs with a parity that is still open. Fix that in a copy of the state, and ask again."""

    def __init__(self, parity: int) -> None:
        super().__init__()
        self.parity = parity


def wires_in(mask: int) -> Iterator[int]:
    while mask:
        lowest = mask & -mask
        yield lowest
        mask ^= lowest


class FramedState:
    """The tableau with its dense parts.

    One may have `widest` axes, and all work on them may touch `most_work` amplitudes.
    """

    def __init__(self, context: EngineContext, widest: int = 24, most_work: float = math.inf) -> None:
        self.context, self._widest, self._work_left = context, widest, most_work
        self._pause = partial(context.advance, 0)
        self.active = self.symbols = self.weighted = 0
        self._tableau, self._is_shared = Tableau(), False
        self._part_of: dict[int, DensePart] = {}
        # For each symbol that others settle, a parity that is 0 and holds no other such symbol.
        self._equations: dict[int, int] = {}
        self._solved = 0
        self._example: int | None = None

    def copy(self) -> FramedState:
        self._is_shared = True
        twin = copy.copy(self)
        twin._part_of, twin._equations = self._part_of.copy(), self._equations.copy()
        return twin

    @property
    def tableau(self) -> Tableau:
        """Copies of the state may share it, so a caller must not change it."""
        return self._tableau

    def _own_tableau(self) -> Tableau:
        if self._is_shared:
            self._tableau, self._is_shared = self._tableau.copy(), False
        return self._tableau

    @property
    def memory(self) -> int:
        rows = len(self._tableau.rows) * (150 + self._tableau.wire_count // 4)
        return rows + sum(16 * part.size for part in set(self._part_of.values()))

    def touch(self, qubits: Sequence[int]) -> None:
        if any(2 * qubit not in self._tableau.rows for qubit in qubits):
            self._own_tableau().touch(qubits)

    # Operations.

    def apply(self, gate: Gate, reads_signs: bool = False) -> None:
        """Runs a gate.

        With `reads_signs`, a rotation whose direction is open raises `ParityNeeded` and makes no symbol.
        """
        tableau = self._own_tableau()
        if tableau.apply(gate):
            return
        for axis, angle in turns_under(tableau, gate):
            self._rotate(axis, angle, reads_signs)
        self._free_stabilized(gate.qubits)

    def apply_pauli(self, qubit: int, x: int, z: int, parity: int) -> None:
        """Applies X^x · Z^z where the parity is 1."""
        tableau = self._own_tableau()
        tableau.touch((qubit,))
        if z:
            tableau.negate(2 * qubit, parity)
        if x:
            tableau.negate(2 * qubit + 1, parity)

    def measure(self, qubit: int) -> int:
        """The outcome, as a parity."""
        row = self._tableau.rows.get(2 * qubit + 1)
        return 0 if row is None else self.measure_image(row)

    def measure_image(self, row: Row) -> int:
        x, z, turns = row
        if idle := x & ~self.active:
            tableau = self._own_tableau()
            symbol = tableau.new_wire()
            self.symbols |= symbol
            # Z on a wire that is |0> does nothing, and leaving it out keeps the rows sparse.
            z &= x | self.active | self.symbols
            tableau.exchange((0, idle & -idle, 0), (x, z | symbol, turns))
            return symbol
        sign = self.sign_of(row)
        return sign ^ self._measure_active(hermitian(x, z & self.active)) if (x | z) & self.active else sign

    def collapse_fair(self, row: Row, outcome: int) -> None:
        """Gives an outcome to an image that flips an idle wire. It makes no symbol."""
        x, z, turns = row
        idle = x & ~self.active
        self._own_tableau().exchange((0, idle & -idle, 0), (x, z, (turns + 2 * outcome) & 3))

    def sign_of(self, row: Row) -> int:
        """The parity that is 1 where a Hermitian image is negative."""
        return row[1] & self.symbols | is_negative(row)

    def _rotate(self, row: Row, angle: float, reads_signs: bool) -> None:
        x, z, _ = row
        if idle := x & ~self.active:
            # Controlled by a wire that is |0>, the rest of the operator does nothing to the state. Its sign goes too.
            wire = idle & -idle
            own = hermitian(wire, z & wire)
            self._own_tableau().control(wire, times(own, row))
            self.active |= wire
            part, row = DensePart([wire], np.array([1, 0], dtype=np.complex128)), own
        elif (x | z) & self.active:
            sign = self.read(self.sign_of(row)) if reads_signs else self._weighted_form(self.sign_of(row))
            row = x, z & self.active | sign & ~1, (x & z).bit_count() + 2 * (sign & 1)
            part = self.joined(x | row[1])
        else:
            return
        self._spend(part)
        self._keep(part.mixed([(_IDENTITY, math.cos(angle / 2)), (row, -1j * math.sin(angle / 2))], self._pause))

    def _weighted_form(self, parity: int) -> int:
        """The same parity without fair symbols, so that a dense part can act on each of its values."""
        parity = self.reduced(parity)
        if not (fair := self._fair(parity)):
            return parity
        symbol = self._new_weighted()
        self._keep(DensePart([symbol], np.array([_HALF, _HALF], dtype=np.complex128)))
        self._solve(1 << fair.bit_length() - 1, parity ^ symbol)
        return symbol

    def _new_weighted(self) -> int:
        symbol = self._own_tableau().new_wire()
        self.symbols |= symbol
        self.weighted |= symbol
        return symbol

    def _measure_active(self, row: Row) -> int:
        """Turns the operator into Z on one wire. That wire's axis becomes the outcome, and the wire is free again."""
        x, z, _ = row
        tableau, part = self._own_tableau(), self.joined(x | z)
        wire = x & -x or z & -z
        stops = [row, (0, wire, 0)] if x else [row, (wire, 0, 0), (0, wire, 0)]
        for first, second in pairwise(stops) if row != stops[-1] else ():
            self._spend(part)
            tableau.exchange(first, second)
            part = part.mixed([(first, _HALF), (second, _HALF)], self._pause)
        symbol = self._new_weighted()
        tableau.control(symbol, (wire, 0, 0))
        self.active ^= wire
        del self._part_of[wire]
        for each in part.renamed(wire, symbol).split_off(symbol):
            self._keep(each)
        self.known(symbol)
        return self.reduced(symbol)

    def _free_stabilized(self, qubits: Sequence[int]) -> None:
        """A lone wire that is back in an eigenstate of a Pauli, as after `t` and `tdg`, needs no amplitudes."""
        rows = [self._tableau.rows[2 * qubit + is_z] for qubit in qubits for is_z in (0, 1)]
        for wire in wires_in(self.active & union_of(x | z for x, z, _ in rows)):
            part = self._part_of[wire]
            if len(part.wires) > 1:
                continue
            zero, one = part.amplitudes.tolist()
            misses = {
                (0, wire): min(abs(zero), abs(one)),
                (wire, 0): min(abs(zero - one), abs(zero + one)),
                (wire, wire): min(abs(zero - 1j * one), abs(zero + 1j * one)),
            }
            for (x, z), miss in misses.items():
                if miss <= ANGLE_ROUNDING:
                    self._measure_active(hermitian(x, z))

    # Dense parts.

    def parts_on(self, wires: int) -> list[DensePart]:
        return list(dict.fromkeys(self._part_of[wire] for wire in wires_in(wires)))

    def joined(self, wires: int) -> DensePart:
        parts = self.parts_on(wires)
        width = sum(len(part.wires) for part in parts)
        if width > self._widest:
            message = f"the gates that are not Clifford gates need a dense state of {width} qubits under the frame"
            raise BeyondEngine("beyond-engine", message)
        self.context.require_memory(5 * 16 << width, f"a dense state of {width} qubits under a Clifford frame")
        return DensePart.product(parts)

    def _spend(self, part: DensePart) -> None:
        self._pause()
        self._work_left -= part.size + _OVERHEAD
        if self._work_left < 0:
            raise BeyondEngine("beyond-engine", "too many gates are not Clifford gates for a Clifford frame")

    def _keep(self, part: DensePart) -> None:
        self._part_of.update(dict.fromkeys(part.wires, part))
        self._example = None

    # Parities.

    def reduced(self, parity: int) -> int:
        """The same parity in symbols that are still open."""
        if solved := parity & self._solved:
            for symbol in wires_in(solved):
                parity ^= self._equations[symbol]
        return parity

    def _fair(self, parity: int) -> int:
        return parity & ~self.weighted & ~1

    def _solve(self, symbol: int, equation: int) -> None:
        for other, known in self._equations.items():
            if known & symbol:
                self._equations[other] = known ^ equation
        self._equations[symbol] = equation
        self._solved |= symbol
        self._example = None

    def known(self, parity: int) -> int | None:
        """Its value, if it has only one."""
        parity = self.reduced(parity)
        if parity > 1 and not self._fair(parity):
            for part in self.parts_on(parity & ~1):
                odds = part.odds(parity)
                if min(odds) > _NOISE:
                    return None
                self.fix(parity & part.mask, int(odds[1] > odds[0]))
            parity = self.reduced(parity)
        return parity if parity <= 1 else None

    def read(self, parity: int) -> int:
        value = self.known(parity)
        if value is None:
            raise ParityNeeded(self.reduced(parity))
        return value

    def odds(self, parity: int) -> Odds:
        parity = self.reduced(parity)
        if self._fair(parity):
            return 0.5, 0.5
        even, odd = (0.0, 1.0) if parity & 1 else (1.0, 0.0)
        for part in self.parts_on(parity & ~1):
            zero, one = part.odds(parity)
            even, odd = even * zero + odd * one, even * one + odd * zero
        return even / (even + odd), odd / (even + odd)

    def fix(self, parity: int, value: int) -> None:
        """Keeps only the outcomes in which a parity has this value, which must be possible."""
        equation = self.reduced(parity) ^ value
        if equation <= 1:
            assert not equation, "the parity cannot have this value"
            return
        fair = self._fair(equation)
        symbol = 1 << (fair or equation).bit_length() - 1
        if not fair:
            self._keep(self.joined(equation & ~1).given(equation, equation & 1, symbol))
            del self._part_of[symbol]
        self._solve(symbol, equation)

    def settle(self, wires: int) -> None:
        """Raises `ParityNeeded` unless the amplitudes of these active wires are the same for all outcomes."""
        for part in self.parts_on(wires & self.active):
            for symbol in wires_in(part.mask & self.symbols):
                self.read(symbol)

    @property
    def differs_only_by_paulis(self) -> bool:
        """Whether the states for any two sets of outcomes do."""
        return not any(part.mask & self.symbols for part in self.parts_on(self.active))

    def example(self) -> int:
        """The symbols that are 1 in one possible set of outcomes, and bit 0. So a parity's value is that of its AND."""
        if self._example is None:
            ones = 1 + sum(part.likeliest(self.symbols) for part in set(self._part_of.values()))
            solved = (symbol for symbol, known in self._equations.items() if (known & ones).bit_count() & 1)
            self._example = ones + sum(solved)
        return self._example

    def given(self, ones: int) -> FramedState:
        """The state for the outcomes of an `example`."""
        twin = self.copy()
        for symbol in self._part_of:
            if symbol & self.symbols:
                twin.fix(symbol, int(bool(symbol & ones)))
        twin._equations = {symbol: symbol | bool(symbol & ones) for symbol in wires_in(self.symbols)}
        twin._solved, twin._example = self.symbols, ones
        return twin
