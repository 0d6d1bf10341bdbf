"""Small pieces of text that messages and writers share: counts, lists, numbers, quotes, places and gate calls."""

from __future__ import annotations

from collections.abc import Iterable, Sequence


def counted(number: int, noun: str, plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def listed(items: Sequence[object], last: str = " and ", most: int = 8) -> str:
    """`a, b and c`; a long list is cut short."""
    words = [str(item) for item in items[: most + 1]]
    if len(items) > most + 1:
        return f"{', '.join(words[:most])} and {len(items) - most:,} more"
    return ", ".join(words[:-1]) + last + words[-1] if len(words) > 1 else "".join(words)


def rounded(fraction: float, digits: int = 6, noise: float = 1e-14) -> str:
    """A number from 0 to 1 that never rounds to either end unless it is there, `noise` aside."""
    while digits < 12 and f"{fraction:.{digits}g}" == "1" and fraction < 1 - 1e-12:
        digits += 1
    return f"{fraction:.{digits}g}" if fraction > noise else "0"


def line_ranges(lines: Sequence[int]) -> list[str]:
    """Sorted numbers, with runs of three or more as `4-9`."""
    runs: list[list[int]] = []
    for line in lines:
        if runs and runs[-1][-1] == line - 1:
            runs[-1].append(line)
        else:
            runs.append([line])
    return [word for run in runs for word in ([f"{run[0]}-{run[-1]}"] if len(run) > 2 else map(str, run))]


def call_text(modifiers: Iterable[str], name: str, arguments: Iterable[str] = (), operands: Iterable[str] = ()) -> str:
    """A gate call in OpenQASM, without its semicolon: `ctrl @ rx(0.5) a, b`. All parts but the name may be empty."""
    head, inside = " @ ".join([*modifiers, name]), ", ".join(arguments)
    return f"{head}{f'({inside})' if inside else ''} {', '.join(operands)}".rstrip()
