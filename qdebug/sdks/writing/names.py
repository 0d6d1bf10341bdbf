"""Names in generated code. A user's name is kept where it is a plain, free identifier, and never trusted."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Callable, Container, Iterable

# Qiskit's transpiler and Aer know these by name alone, and would run their own gate in place of a body, or crash.
QISKIT_INSTRUCTIONS = re.compile(
    r"mc(x_gray|[xyzp]|phase|r[xyz]?|swap|sx|u[123]?|mt)|cu2|rcccx|global_phase|unitary|diagonal|multiplexer|pauli"
    r"|initialize|permutation|clifford|linear_function|annotated|pauli_product_(rotation|measurement)|PauliEvolution"
    r"|(Full|Half|Modular)Adder|Multiplier|IntComp|WeightedSum|kraus|superop|quantum_channel|roerror|qerror_loc"
    r"|store|if_else|switch_case|(for|while|break|continue)_loop|save_(state|statevector|unitary|probabilities)"
)


class TargetNames:
    """One namespace. With `lower_case_first`, as in OpenQASM 2, a name starts with a small letter."""

    def __init__(self, is_reserved: Callable[[str], bool], lower_case_first: bool = False) -> None:
        self._is_reserved, self._lower_case_first = is_reserved, lower_case_first
        self._taken: set[str] = set()
        self._local: set[str] = set()
        self._next_number: dict[str, int] = {}

    def claim(self, wanted: str, also_avoid: Callable[[str], object] = lambda _: False) -> str:
        stem = re.sub(r"[^A-Za-z0-9_]", "_", "".join(map(_spelt_out, wanted))).lstrip("_")
        stem = stem if stem[:1].isalpha() else f"n{stem}"
        name = stem = stem[0].lower() + stem[1:] if self._lower_case_first else stem
        while name in self._taken or name in self._local or self._is_reserved(name) or also_avoid(name):
            number = self._next_number[stem] = self._next_number.get(stem, 0) + 1
            name = f"{stem}_{number if number > 1 else ''}"
        self._taken.add(name)
        return name

    def keep_clear_of(self, local_names: Iterable[str]) -> None:
        """Later names avoid these, which inner namespaces may go on using."""
        self._local.update(local_names)

    def inner(self, harmless: Container[str]) -> TargetNames:
        """A namespace whose names hide none of this one's but those `harmless` to hide."""
        taken = self._taken
        return TargetNames(lambda n: (n in taken and n not in harmless) or self._is_reserved(n), self._lower_case_first)


def _spelt_out(character: str) -> str:
    """θ is theta."""
    words = unicodedata.name(character, "").split()
    return words[-1].lower() if words[:1] == ["GREEK"] else character


def comment_text(text: str) -> str:
    """Users' text, made safe to stand in a comment on one line."""
    return "".join(character if character.isprintable() else "?" for character in " ".join(text.split()))
