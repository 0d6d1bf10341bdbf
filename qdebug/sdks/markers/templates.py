"""The text of an assertion while it rides in an SDK's circuit, where qubits and names may yet be changed.

It is OpenQASM with three kinds of placeholder. `$2` is the third qubit of the carrier. A name in backquotes is the
SDK's own: a parameter, or with `b:` a bit or a variable. `$(…)` joins qubits or bits, the least significant first.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Container, Hashable, Iterable, Mapping, Sequence
from typing import NamedTuple
from urllib.parse import quote, unquote

from qdebug.language.program.values import CONSTANTS
from qdebug.language.qasm.lexer import CLASSICAL_TYPES, TOKEN
from qdebug.sdks.sdk import Unsupported

# What starts the name of something that has a value only while the circuit runs.
CLASSICAL = "b:"
# From an SDK's own name to an expression in OpenQASM. Raises `Unsupported` if the name means nothing here.
Resolver = Callable[[str], str]
# A coefficient as a template, and the SDK's qubit and the letter of each factor.
PauliTerm = tuple[str, list[tuple[Hashable, str]]]

_OWN_WORDS = {*CONSTANTS, *CLASSICAL_TYPES, "true", "false", "im"}
_NAME = re.compile(r"`([^`]*)`")
_ATOM = re.compile(r"\$(\d+)|`([^`]*)`")
_PLACEHOLDER = re.compile(rf"\$\((?P<group>[^()]*)\)|{_ATOM.pattern}")
_ELEMENT = re.compile(r"(\w+)\[(\d+)\]")
_CONSTANT_SUBSCRIPT = re.compile(r"\s*\[\s*(-?\d{1,9})\s*(?::\s*(-?\d{1,9})\s*)?\]")


def own_name(name: str) -> str:
    escaped = re.sub(r"[^\w\[\]:.-]", lambda found: quote(found.group(), safe=""), name)
    return f"`{escaped}`"


def classical_name(name: str) -> str:
    return own_name(CLASSICAL + name)


def is_own_word(name: str) -> bool:
    """Whether OpenQASM gives it a meaning."""
    return name in _OWN_WORDS


def joined(atoms: Iterable[str]) -> str:
    return f"$({' '.join(atoms)})"


def names_in(template: str) -> list[str]:
    return [unquote(name) for name in _NAME.findall(template)]


def with_names(template: str, change: Callable[[str], str | None]) -> str:
    """Each name for which `change` gives a text is replaced by it."""
    return _NAME.sub(lambda found: change(unquote(found[1])) or found.group(), template)


def no_names(name: str) -> str:
    raise Unsupported(f"it reads `{name.removeprefix(CLASSICAL)}`, which has no name there")


def filled(template: str, operands: Sequence[str], resolve: Resolver, sizes: Mapping[str, int]) -> str:
    """The template as OpenQASM. A register whose size is in `sizes` goes by its name where it is joined whole."""

    def atom(found: re.Match[str]) -> str:
        if found[2] is not None:
            return resolve(unquote(found[2]))
        if int(found[1][:10]) >= len(operands):
            raise Unsupported(f"it has no qubit ${found[1]}")
        return operands[int(found[1])]

    def placeholder(found: re.Match[str]) -> str:
        if found["group"] is None:
            return _ATOM.sub(atom, found.group())
        return _register([atom(each) for each in _ATOM.finditer(found["group"])], sizes)

    return _PLACEHOLDER.sub(placeholder, template)


def _register(elements: list[str], sizes: Mapping[str, int]) -> str:
    matches = [found for each in elements if (found := _ELEMENT.fullmatch(each))]
    if len(matches) == len(elements) and len({found[1] for found in matches}) == 1:
        name, indices = matches[0][1], [int(found[2]) for found in matches]
        first, last = indices[0], indices[-1]
        if indices == list(range(first, last + 1)):
            return name if len(indices) == sizes.get(name) else f"{name}[{first}:{last}]"
        if indices == list(range(first, last - 1, -1)):
            return f"{name}[{first}:-1:{last}]"
    return f"({' ++ '.join(elements)})"


class Members(NamedTuple):
    """What a name in a user's text stands for: the SDK's qubits, or else placeholders. A `scalar` has just one."""

    items: Sequence[Hashable]
    are_qubits: bool = False
    scalar: bool = False


class TemplateWriter:
    """Gives out the placeholders of one assertion's qubits, which it gathers in `qubits`."""

    def __init__(self, big_endian: bool = False) -> None:
        self._places: dict[Hashable, int] = {}
        self._big_endian = big_endian

    @property
    def qubits(self) -> list[Hashable]:
        return list(self._places)

    def qubit(self, qubit: Hashable) -> str:
        return f"${self._places.setdefault(qubit, len(self._places))}"

    def register(self, members: Members) -> str:
        """The placeholder that reads the members as one number, in the SDK's order of bits."""
        atoms = [self.qubit(each) if members.are_qubits else str(each) for each in members.items]
        return atoms[0] if members.scalar else joined(atoms[::-1] if self._big_endian else atoms)

    def text(self, text: str, named: Callable[[str], Members | None], words: Container[str] = ()) -> str:
        """A user's OpenQASM, in which `named` knows the circuit's names and `$0`. `words` are the assertion's own."""
        pieces, position = [], 0
        while (token := TOKEN.match(text, position)) and token.lastgroup != "end":
            kind, start, position = token.lastgroup or "", position, token.end()
            word, rest = token[kind], text[position : position + 40].lstrip()
            is_name = kind in ("name", "physical") and not rest.startswith("(") and not re.match(r"=(?!=)", rest)
            is_name = is_name and word not in words
            members = named(word) if is_name else None
            if members is None:
                if is_name and not is_own_word(word):
                    raise Unsupported(f"the circuit has no register, variable or parameter `{word}`")
                pieces.append(text[start:position])
                continue
            if not members.scalar and (subscript := _CONSTANT_SUBSCRIPT.match(text, position)):
                members, position = _selected(word, members, subscript), subscript.end()
            elif not members.scalar and self._big_endian and rest.startswith("["):
                raise Unsupported(f"`{word}` can take only a number or a range of numbers as its subscript")
            pieces.append(text[start : token.start(kind)] + self.register(members))
        return " ".join("".join(pieces).split())


def _selected(name: str, members: Members, subscript: re.Match[str]) -> Members:
    size, ends = len(members.items), [int(end) for end in subscript.groups() if end]
    if not all(-size <= end < size for end in ends) or ends[0] % size > ends[-1] % size:
        raise Unsupported(f"there is no `{name}{subscript.group().strip()}`")
    return members._replace(items=members.items[ends[0] % size : ends[-1] % size + 1], scalar=len(ends) == 1)
