"""What the writers of Python share."""

from __future__ import annotations

import builtins
import json
import keyword
import re
from collections.abc import Sequence

from qdebug.language.gates.gate import Unitary
from qdebug.language.source.prose import complex_text
from qdebug.runtime.angles import number_text
from qdebug.sdks.writing.writer import Writer, indented

_BUILT_INS = frozenset(dir(builtins))


class PythonWriter(Writer):
    """`own_names` are those that the generated code itself may use."""

    own_names: frozenset[str]

    def is_reserved(self, name: str) -> bool:
        return keyword.iskeyword(name) or name in _BUILT_INS or name in self.own_names or name == "pi"

    def matrix_rows(self, matrix: Unitary) -> list[str]:
        return indented(
            f"[{', '.join(complex_text(entry, number_text, 'j') for entry in row)}]," for row in matrix.matrix
        )

    def module(self, imports: Sequence[str], *groups: Sequence[str]) -> str:
        """The imports, the definitions and then each group of statements."""
        sections = ["\n".join(lines) for lines in self.definitions]
        sections.append("\n\n".join("\n".join(group) for group in groups if group))
        code = "\n\n\n".join(sections) + "\n"
        header = ["from math import pi", "", *imports] if re.search(r"\bpi\b", code) else imports
        return "\n".join(header) + "\n" * (3 if self.definitions else 2) + code


def import_line(module: str, names: set[str]) -> list[str]:
    return [f"from {module} import {', '.join(sorted(names))}"] if names else []


def string(text: str) -> str:
    return json.dumps(text)


def suite(lines: list[str]) -> list[str]:
    """The body of a compound statement."""
    return indented(lines or ["pass"])
