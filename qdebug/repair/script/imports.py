"""How a file spells `pi` or a gate's name, and the import that it needs if it has none."""

from __future__ import annotations

import ast
import re

from qdebug.language.source.text import Span
from qdebug.repair.script.tree import ScriptTree
from qdebug.repair.text.edits import TextEdit

_NUMPY_NAMES = {"asin": "arcsin", "acos": "arccos", "atan": "arctan"}


class Imports:
    def __init__(self, tree: ScriptTree) -> None:
        self._tree = tree
        self._statements = [each for each in tree.statements if isinstance(each, (ast.Import, ast.ImportFrom))]
        self._needed: dict[str, TextEdit] = {}

    def maths(self, name: str) -> str:
        """A constant or a function of `math`, or NumPy's if the file uses that."""
        rivals = [(_NUMPY_NAMES.get(name, name), "numpy"), (name, "math")]
        for find in (self._imported, self._qualified):
            if found := next(filter(None, (find(*rival) for rival in rivals)), None):
                return found
        return self.spell(*next((rival for rival in rivals if self._taking_from(rival[1])), rivals[1]))

    def spell(self, name: str, module: str) -> str:
        if found := self._imported(name, module) or self._qualified(name, module):
            return found
        source = self._tree.source
        if statement := self._taking_from(module):
            if statement.names[0].name != "*":
                later = next((each for each in statement.names if each.name.lower() > name.lower()), None)
                place = self._tree.span(later).start if later else self._tree.span(statement.names[-1]).end
                self._needed[name] = TextEdit(Span(source, place, place), f"{name}, " if later else f", {name}")
            return name
        top = [each for each in self._statements if each in self._tree.module.body and not _is_future(each)]
        place = source.line_starts[top[0].lineno - 1] if top else 0
        self._needed[name] = TextEdit(Span(source, place, place), f"from {module} import {name}{source.newline}")
        return name

    def module_of(self, name: str) -> str | None:
        """Where a bare name was imported from."""
        taking = [each for each in self._statements if isinstance(each, ast.ImportFrom)]
        found = (each for wanted in (name, "*") for each in taking if wanted in (alias.name for alias in each.names))
        return next((each.module for each in found), None)

    def needed_by(self, text: str) -> list[TextEdit]:
        """For the names in a new text that `spell` gave."""
        return [
            self._needed[name] for name in dict.fromkeys(re.findall(r"(?<![\w.])\w+", text)) if name in self._needed
        ]

    def _taking_from(self, module: str) -> ast.ImportFrom | None:
        return next(
            (each for each in self._statements if isinstance(each, ast.ImportFrom) and each.module == module), None
        )

    def _imported(self, name: str, module: str) -> str | None:
        taking = (each for each in self._statements if isinstance(each, ast.ImportFrom) and each.module == module)
        return next((alias.asname or name for each in taking for alias in each.names if alias.name == name), None)

    def _qualified(self, name: str, module: str) -> str | None:
        for statement in self._statements:
            package = f"{statement.module}." if isinstance(statement, ast.ImportFrom) else ""
            for alias in statement.names:
                if package + alias.name == module:
                    return f"{alias.asname or alias.name}.{name}"
        return None


def _is_future(statement: ast.stmt) -> bool:
    return isinstance(statement, ast.ImportFrom) and statement.module == "__future__"
