"""Small pieces of text that messages and writers share: counts, lists, numbers, quotes, places and gate calls."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence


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


def complex_text(number: complex, part_text: Callable[[float], str], unit: str = "i", bracketed: bool = False) -> str:
    """`0.5`, `-2i` or `0.5-2i`: a part that is written `0` is left out. Only a sum is ever `bracketed`."""
    # Adding 0.0 turns -0.0 into 0.0.
    real, imaginary = part_text(number.real + 0.0), part_text(abs(number.imag))
    if imaginary == "0":
        return real
    sign = "-" if number.imag < 0 else "+"
    if real == "0":
        return f"{sign}{imaginary}{unit}".removeprefix("+")
    text = f"{real}{sign}{imaginary}{unit}"
    return f"({text})" if bracketed else text


def shortened(text: str, most: int) -> str:
    return text if len(text) <= most else text[: most - 1] + "…"


def quoted(text: str, most: int = 44) -> str:
    """Program text for a message: on one line, and cut if long."""
    words = text.split(maxsplit=most)[:most]
    return f"`{shortened(' '.join(words), most)}`"


def consecutive_runs(numbers: Iterable[int]) -> list[list[int]]:
    runs: list[list[int]] = []
    for number in numbers:
        if runs and runs[-1][-1] == number - 1:
            runs[-1].append(number)
        else:
            runs.append([number])
    return runs


def line_ranges(lines: Sequence[int]) -> list[str]:
    """Sorted numbers, with runs of three or more as `4-9`."""
    runs = consecutive_runs(lines)
    return [word for run in runs for word in ([f"{run[0]}-{run[-1]}"] if len(run) > 2 else map(str, run))]


def line_name(path: str, line: int, here: str) -> str:
    """`line 3` in the file `here`, and `lib.inc:3` in another."""
    return f"line {line}" if path == here else f"{path}:{line}"


def call_text(modifiers: Iterable[str], name: str, arguments: Iterable[str] = (), operands: Iterable[str] = ()) -> str:
    """A gate call in OpenQASM, without its semicolon: `ctrl @ rx(0.5) a, b`. All parts but the name may be empty."""
    head, inside = " @ ".join([*modifiers, name]), ", ".join(arguments)
    return f"{head}{f'({inside})' if inside else ''} {', '.join(operands)}".rstrip()
