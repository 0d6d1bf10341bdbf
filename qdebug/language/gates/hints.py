"""What an unknown gate's name may have meant.

Names that look alike often belong to different gates (`ms` and `s`, `sqiswap` and `iswap`), so likeness alone never
makes a hint. A built-in gate is offered only under another of its names, or for a slip of the fingers.
"""

from __future__ import annotations

from collections.abc import Iterable

from qdebug.language.gates.table import STANDARD_GATES, VENDOR_GATES, GateSpec, lookup
from qdebug.language.source.diagnostics import closest

_TEXTBOOK_NAMES = {"hadamard": "h", "toffoli": "ccx", "fredkin": "cswap", "not": "x", "sdag": "sdg", "tdag": "tdg"}


def vendor_of(name: str) -> str | None:
    return next((vendor for vendor, gates in VENDOR_GATES.items() if name in gates), None)


def meant_gate(name: str, own: Iterable[str] = (), shape: tuple[int, int] | None = None) -> str | None:
    """`own` are the program's names. `shape` counts the call's parameters and qubits, which a built-in must take."""
    if vendor := vendor_of(name):
        spec = VENDOR_GATES[vendor][name]
        same = (each.name for each in STANDARD_GATES.values() if _acts_as(each) == _acts_as(spec))
        return next((each for each in same if _fits(each, shape)), None)
    written = name.lower()
    if (meant := _TEXTBOOK_NAMES.get(written, written)) != name and _fits(meant, shape):
        return meant
    if slip := mistyped(written, [*STANDARD_GATES, *_TEXTBOOK_NAMES]):
        meant = _TEXTBOOK_NAMES.get(slip, slip)
        if _fits(meant, shape):
            return meant
    return closest(name, own)


def gate_hint(name: str, own: Iterable[str] = ()) -> str:
    """The end of a message about an unknown gate; empty when there is nothing safe to offer."""
    meant = meant_gate(name, own)
    return f"; did you mean `{meant}`?" if meant else ""


def mistyped(written: str, names: Iterable[str]) -> str | None:
    """The name that gives `written` with a letter doubled or, if it is a word, with one dropped or two exchanged."""
    for name in names:
        slips = {name[: k + 1] + name[k:] for k in range(len(name))}
        # In a name like `rzx` every letter has a meaning, and so has their order.
        if len(name) > 3 and name.isalpha() and any(vowel in name.lower() for vowel in "ao"):
            slips |= {name[:k] + name[k + 1 :] for k in range(1, len(name))}
            slips |= {name[:k] + name[k + 1] + name[k] + name[k + 2 :] for k in range(len(name) - 1)}
        if written != name and written in slips:
            return name
    return None


def _acts_as(spec: GateSpec) -> tuple[str, int, bool]:
    return spec.base, spec.controls, spec.variadic


def _fits(name: str, shape: tuple[int, int] | None) -> bool:
    spec = lookup(name, parameter_count=shape[0] if shape else None)
    if spec is None or shape is None:
        return spec is not None
    return len(spec.parameters) == shape[0] and (spec.variadic or spec.controls + spec.targets == shape[1])
