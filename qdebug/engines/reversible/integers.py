"""Python's integer arithmetic on formulas, so that a function of integers can be run on every input at once."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterable
from typing import Any, NoReturn

from qdebug.engines.reversible.logic import FALSE, TRUE, Form, Logic

_MOST_BITS = 1 << 17
_MOST_PARTIAL_PRODUCTS = 1 << 15


class Untraceable(BaseException):
    """A function did something that formulas cannot follow. It is no `Exception`, which that function might catch."""


def _untraceable(reason: str) -> Callable[..., NoReturn]:
    def refuse(*_: object) -> NoReturn:
        raise Untraceable(reason)

    return refuse


def _never_decide(_: Form) -> bool:
    raise Untraceable("it branches")


class Arithmetic:
    """Makes words. Where Python needs a plain truth value, `decide` says which way a form goes."""

    def __init__(self, logic: Logic, decide: Callable[[Form], bool] = _never_decide) -> None:
        self.logic, self.decide = logic, decide
        # A product is a sum of rows, one for each bit of a factor. No solver sees that both ways give the same.
        self.has_multiplied = False
        self.rows_by_second_factor = False

    def unsigned(self, bits: Iterable[Form]) -> Word:
        return Word(self, [*bits, FALSE])

    def word(self, value: Word | int) -> Word:
        if isinstance(value, Word):
            return value
        number = operator.index(value)
        return Word(self, [number >> place & 1 for place in range(number.bit_length() + 1)])


def _binary(method: Callable[[Word, Word], Any]) -> tuple[Callable[[Word, Any], Any], Callable[[Word, Any], Any]]:
    """An operator and its reflection, which also take plain integers."""

    def operand(word: Word, other: Any) -> Word:
        if not hasattr(other, "__index__"):
            raise Untraceable(f"it combines a register with a `{type(other).__name__}`")
        return word.arithmetic.word(other)

    return (
        lambda word, other: method(word, operand(word, other)),
        lambda word, other: method(operand(word, other), word),
    )


class Word:
    """An integer of any size in two's complement: `bits` has the lowest first, and the last one repeats for ever."""

    __slots__ = ("arithmetic", "bits")
    # Makes numpy's integers leave an operation to this class.
    __array_ufunc__ = None

    def __init__(self, arithmetic: Arithmetic, bits: list[Form]) -> None:
        while len(bits) > 1 and bits[-1] == bits[-2]:
            bits.pop()
        if len(bits) > _MOST_BITS:
            raise Untraceable("its numbers grow too large")
        self.arithmetic, self.bits = arithmetic, bits

    def low_bits(self, width: int) -> list[Form]:
        return self.bits[:width] + self.bits[-1:] * (width - len(self.bits))

    @property
    def is_nonzero(self) -> Form:
        return self.arithmetic.logic.any_of(self.bits)

    @property
    def _is_constant(self) -> bool:
        return max(self.bits) <= TRUE

    def _new(self, bits: Iterable[Form]) -> Word:
        return Word(self.arithmetic, list(bits))

    def _holds(self, form: Form) -> bool:
        return self.arithmetic.decide(form) if form > TRUE else form == TRUE

    def _pairs(self, other: Word) -> Iterable[tuple[Form, Form]]:
        width = max(len(self.bits), len(other.bits))
        return zip(self.low_bits(width), other.low_bits(width), strict=True)

    def replaced_if(self, condition: Form, other: Word) -> Word:
        return self._new(self.arithmetic.logic.select(condition, y, x) for x, y in self._pairs(other))

    def _add(self, other: Word, carry: Form = FALSE) -> Word:
        width = max(len(self.bits), len(other.bits))
        if self.bits[-1] == other.bits[-1] == FALSE:
            return self.arithmetic.unsigned(
                self.arithmetic.logic.added(self.low_bits(width), other.low_bits(width), carry)
            )
        return self._new(self.arithmetic.logic.added(self.low_bits(width + 1), other.low_bits(width + 1), carry))

    def _subtract(self, other: Word) -> Word:
        return self._add(~other, TRUE)

    def _multiply(self, other: Word) -> Word:
        is_exchanged = other._is_constant
        if not self._is_constant and not other._is_constant:
            self.arithmetic.has_multiplied, is_exchanged = True, self.arithmetic.rows_by_second_factor
        return other._sum_of_rows(self) if is_exchanged else self._sum_of_rows(other)

    def _sum_of_rows(self, other: Word) -> Word:
        if len(self.bits) * len(other.bits) > _MOST_PARTIAL_PRODUCTS:
            raise Untraceable("its numbers grow too large")
        total, both = self._new([FALSE]), self.arithmetic.logic.both
        for place, bit in enumerate(self.bits):
            if bit:
                row = self._new([FALSE] * place + [both(bit, each) for each in other.bits])
                total = total._add(row) if place < len(self.bits) - 1 else total._subtract(row)
        return total

    def _divide(self, other: Word) -> tuple[Word, Word]:
        """The quotient, rounded down, and the remainder."""
        if not other:
            raise ZeroDivisionError("integer division or modulo by zero")
        if self._holds(other.bits[-1]):
            quotient, remainder = (-self)._divide(-other)
            return quotient, -remainder
        divisor = self.arithmetic.unsigned(other.bits[:-1])
        if divisor._is_constant and sum(divisor.bits) == 1:
            places = divisor.bits.index(TRUE)
            return self._shifted(-places), self.arithmetic.unsigned(self.low_bits(places))
        if len(self.bits) * len(divisor.bits) > _MOST_PARTIAL_PRODUCTS:
            raise Untraceable("its numbers grow too large")
        # Long division. A negative number starts as -1, whose remainder is one less than the divisor.
        sign, width = self.bits[-1], len(divisor.bits) - 1
        remainder = self._new([FALSE]).replaced_if(sign, divisor._subtract(self.arithmetic.word(1)))
        digits = [sign]
        for bit in reversed(self.bits[:-1]):
            remainder = self.arithmetic.unsigned([bit, *remainder.low_bits(width)])
            less = remainder._subtract(divisor)
            digits.append(less.bits[-1] ^ TRUE)
            remainder = remainder.replaced_if(digits[-1], less)
        return self._new(reversed(digits)), self.arithmetic.unsigned(remainder.low_bits(width))

    def _shifted(self, places: int) -> Word:
        if places > _MOST_BITS:
            raise Untraceable("its numbers grow too large")
        return self._new([FALSE] * places + self.bits if places >= 0 else self.bits[-places:] or self.bits[-1:])

    def _shift(self, count: Word, direction: int) -> Word:
        if self._holds(count.bits[-1]):
            raise ValueError("negative shift count")
        result = self
        for place, bit in enumerate(count.bits[:-1]):
            if bit:
                result = result.replaced_if(bit, result._shifted(direction << place))
        return result

    def power(self, exponent: Word | int, modulus: Word | int | None = None) -> Word:
        exponent = self.arithmetic.word(exponent)
        if self._holds(exponent.bits[-1]):
            raise Untraceable("it takes a negative power")

        def reduced(word: Word) -> Word:
            return word if modulus is None else word._divide(self.arithmetic.word(modulus))[1]

        result, square = reduced(self.arithmetic.word(1)), self
        for place, bit in enumerate(exponent.bits[:-1]):
            square = reduced(square._multiply(square) if place else square)
            if bit:
                result = result.replaced_if(bit, reduced(result._multiply(square)))
        return result

    def _is_less(self, other: Word) -> Form:
        return self._subtract(other).bits[-1]

    def _differs(self, other: Word) -> Form:
        return self.arithmetic.logic.any_of(x ^ y for x, y in self._pairs(other))

    def _truth(self, form: Form) -> Word:
        return self.arithmetic.unsigned([form])

    def _bitwise(self, other: Word, combine: Callable[[Form, Form], Form]) -> Word:
        return self._new(combine(x, y) for x, y in self._pairs(other))

    __add__, __radd__ = _binary(_add)
    __sub__, __rsub__ = _binary(_subtract)
    __divmod__, __rdivmod__ = _binary(_divide)
    __floordiv__, __rfloordiv__ = _binary(lambda x, y: x._divide(y)[0])
    __mod__, __rmod__ = _binary(lambda x, y: x._divide(y)[1])
    __lshift__, __rlshift__ = _binary(lambda x, y: x._shift(y, 1))
    __rshift__, __rrshift__ = _binary(lambda x, y: x._shift(y, -1))
    __and__, __rand__ = _binary(lambda x, y: x._bitwise(y, x.arithmetic.logic.both))
    __or__, __ror__ = _binary(lambda x, y: x._bitwise(y, x.arithmetic.logic.either))
    __xor__, __rxor__ = _binary(lambda x, y: x._bitwise(y, operator.xor))
    __lt__, __gt__ = _binary(lambda x, y: x._truth(x._is_less(y)))
    __ge__, __le__ = _binary(lambda x, y: x._truth(x._is_less(y) ^ TRUE))
    __eq__ = _binary(lambda x, y: x._truth(x._differs(y) ^ TRUE))[0]
    __ne__ = _binary(lambda x, y: x._truth(x._differs(y)))[0]
    __pow__ = power
    __truediv__ = __rtruediv__ = _untraceable("it divides with `/`, which gives no integer")
    __repr__ = __str__ = __format__ = _untraceable("it turns a register into text")

    def __mul__(self, other: Any) -> Any:
        """With a real number, as in `pi * (x == 5)`, each value is a branch."""
        return self._multiply(self.arithmetic.word(other)) if hasattr(other, "__index__") else int(self) * other

    __rmul__ = __mul__

    def __rpow__(self, base: int, modulus: Word | int | None = None) -> Word:
        if not hasattr(base, "__index__"):
            raise Untraceable(f"it combines a register with a `{type(base).__name__}`")
        return self.arithmetic.word(base).power(self, modulus)

    def __invert__(self) -> Word:
        return self._new(bit ^ TRUE for bit in self.bits)

    def __neg__(self) -> Word:
        return self._new([FALSE])._subtract(self)

    def __pos__(self) -> Word:
        return self

    def __abs__(self) -> Word:
        return self.replaced_if(self.bits[-1], -self)

    def bit_count(self) -> Word:
        total = self._new([FALSE])
        for bit in abs(self).bits[:-1]:
            total = total._add(self._truth(bit))
        return total

    def bit_length(self) -> Word:
        length = self._new([FALSE])
        for place, bit in enumerate(abs(self).bits[:-1], 1):
            length = length.replaced_if(bit, self.arithmetic.word(place))
        return length

    def __bool__(self) -> bool:
        return self._holds(self.is_nonzero)

    def __index__(self) -> int:
        """Where Python needs a plain integer, as for a look-up, each bit is a branch."""
        *bits, is_negative = map(self._holds, self.bits)
        return sum(bit << place for place, bit in enumerate(bits)) - (is_negative << len(bits))

    def __hash__(self) -> int:
        return hash(self.__index__())
