"""The values of number and bit-string tokens."""

from __future__ import annotations

import math
import re

from qdebug.language.program.values import Bits, Duration, Value
from qdebug.language.qasm.findings import ParseError, quoted
from qdebug.language.source.diagnostics import Diagnostic
from qdebug.language.source.text import Span

SECONDS = {"dt": math.nan, "ns": 1e-9, "us": 1e-6, "µs": 1e-6, "μs": 1e-6, "ms": 1e-3, "s": 1.0}
_DIGITS_AND_UNIT = re.compile(r"([0-9_.]+(?:[eE][-+]?[0-9][0-9_]*)?)\s*(.*)", re.DOTALL)


def number_value(span: Span, imaginary_units: tuple[str, ...]) -> Value:
    """Of digits with any unit: `12`, `0xff`, `1e-3`, `2.5im`, `100 ns`."""
    text = span.text
    try:
        if text.isascii() and text.isdigit():
            return int(text)
        if text[:2].lower() in ("0x", "0o", "0b"):
            return int(text, 0)
        match = _DIGITS_AND_UNIT.match(text)
        assert match
        digits, unit = match.groups()
        if not unit and digits.replace("_", "").isdigit():
            return int(digits)
        number = float(digits)
    except ValueError:
        reason = "has too many digits" if text.isdigit() else "is not a number"
        raise _invalid(f"{quoted(text)} {reason}", span) from None
    if math.isinf(number):
        raise _invalid(f"{quoted(text)} is too large for a float", span)
    if not unit:
        return number
    if unit in imaginary_units:
        return complex(0, number)
    if unit in SECONDS:
        return Duration(number * SECONDS[unit])
    if unit in ("e", "E") or not unit.isidentifier():
        raise _invalid(f"{quoted(text)} is not a number", span)
    meant = f"{digits}im" if unit in ("i", "j") else f"{digits}*{unit}"
    raise _invalid(f"{quoted(text)} is not a number; did you mean {quoted(meant)}?", span, meant)


def bit_string_value(span: Span) -> Bits:
    digits = span.text[1:-1].replace("_", "")
    if not digits or digits.strip("01"):
        message = f"{quoted(span.text)} is not a bit string: it needs one or more of 0 and 1, and nothing else"
        raise ParseError(Diagnostic("invalid-string", message, span))
    return Bits(int(digits, 2), len(digits))


def _invalid(message: str, span: Span, replacement: str | None = None) -> ParseError:
    return ParseError(Diagnostic("invalid-number", message, span, replacement=replacement))
