"""The Python variables that are noted with an operation: its function's arguments, and those of its loops."""

from __future__ import annotations

import ast
import warnings
from collections.abc import Iterator
from functools import lru_cache
from types import CodeType, FrameType

from qdebug.language.source.python import Shown
from qdebug.language.source.text import Source, Span

_NUMBERS = frozenset({int, float, complex, bool, type(None)})
_MOST_NAMES, _MOST_ITEMS, _MOST_CHARACTERS = 12, 6, 60
_COMPREHENSIONS = ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp


def variable_names(code: CodeType, span: Span) -> tuple[str, ...]:
    """The arguments, then the loops' variables from the outside in, then what the loops have assigned before `span`."""
    line = span.line
    loops = [loop for loop in _loops(span.source) if loop[0] <= line <= loop[1]]
    arguments = [name for name in code.co_varnames[: code.co_argcount + code.co_kwonlyargcount] if name.isidentifier()]
    own = [name for _, _, names, _ in loops for name in names]
    assigned = [name for _, _, _, names in loops for at, name in names if at < line]
    return tuple(dict.fromkeys([*arguments, *own, *assigned]))[:_MOST_NAMES]


def variables_of(frame: FrameType, names: tuple[str, ...]) -> tuple[tuple[str, Shown], ...]:
    found, values = [], frame.f_locals
    for name in names:
        if name in values:
            value = values[name]
            found.append((name, value if type(value) in _NUMBERS else _shown(value)))
    return tuple(found)


def _shown(value: object, is_inner: bool = False) -> Shown:
    """Short, and without running any of the user's code, such as a `__repr__`."""
    kind = type(value)
    if kind in _NUMBERS:
        return value  # type: ignore[return-value]
    if isinstance(value, str):
        return str.__repr__(value[:_MOST_CHARACTERS]) + ("…" if len(value) > _MOST_CHARACTERS else "")
    if kind is range:
        return repr(value)
    if (kind is list or kind is tuple) and not is_inner:
        assert isinstance(value, (list, tuple))
        items = ", ".join([str(_shown(item, is_inner=True)) for item in value[:_MOST_ITEMS]])
        items += ", …" if len(value) > _MOST_ITEMS else ""
        return f"[{items}]" if kind is list else f"({items})"
    return _of_library(value, kind) or f"<{kind.__name__}>"


def _of_library(value: object, kind: type) -> Shown:
    package, name = str(kind.__module__).partition(".")[0], kind.__name__
    if package == "numpy" and getattr(value, "ndim", None) == 0 and name != "longdouble":
        return _shown(value.item(), is_inner=True)  # type: ignore[attr-defined]
    if package == "numpy" and getattr(value, "ndim", None) == 1:
        return _shown(value[: _MOST_ITEMS + 1].tolist())  # type: ignore[index]
    if package == "qiskit" and (register := getattr(value, "_register", None)) is not None:
        return f"{register.name}[{value._index}]"  # type: ignore[attr-defined]
    if package in ("cirq", "pyquil") and name.endswith(("Qubit", "Qid")):
        return str(value)
    return None


# Its first and last line, its own variables, and the names that it assigns, each with its line.
_Loop = tuple[int, int, list[str], list[tuple[int, str]]]


@lru_cache(maxsize=64)
def _loops(source: Source) -> list[_Loop]:
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(source.text)
    except (SyntaxError, ValueError, RecursionError):
        from qdebug.sdks.reading.magics import without_magics

        try:
            tree = ast.parse(without_magics(source.text))
        except (SyntaxError, ValueError, RecursionError):
            return []
    loops: list[_Loop] = []
    for node in ast.walk(tree):
        if isinstance(node, (ast.For, ast.While)):
            own = _names(node.target if isinstance(node, ast.For) else node.test)
            assigned = [pair for statement in node.body for pair in _assigned(statement)]
            loops.append((node.body[0].lineno, node.end_lineno or node.lineno, own, assigned))
        elif isinstance(node, _COMPREHENSIONS):
            own = [name for each in node.generators for name in _names(each.target)]
            loops.append((node.lineno, node.end_lineno or node.lineno, own, []))
    return loops


def _names(node: ast.AST) -> list[str]:
    return [each.id for each in ast.walk(node) if isinstance(each, ast.Name)]


def _assigned(statement: ast.stmt) -> Iterator[tuple[int, str]]:
    if isinstance(statement, ast.Assign):
        yield from ((statement.lineno, name) for target in statement.targets for name in _names(target))
    elif isinstance(statement, (ast.AugAssign, ast.AnnAssign)):
        yield from ((statement.lineno, name) for name in _names(statement.target))
