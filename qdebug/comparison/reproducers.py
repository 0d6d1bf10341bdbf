"""The parts of a reproducer: a short script that shows a fault of an SDK, and runs without qdebug."""

from __future__ import annotations

import ast
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import TypeVar

from qdebug.language.gates.gate import Gate, Unitary
from qdebug.language.source.python_syntax import Import, imports_of, names_in
from qdebug.runtime.angles import AngleSymbol
from qdebug.runtime.circuit import Apply, FlatCircuit
from qdebug.sdks.translation import WRITERS
from qdebug.sdks.writing.writer import comment_text

_Item = TypeVar("_Item")
_ROOT = Path(__file__).parents[2]


@dataclass(frozen=True, slots=True)
class _CopiedFunction:
    text: str
    uses: tuple[str, ...]
    module: str


def shortened(items: Sequence[_Item], fails: Callable[[list[_Item]], bool], longest: int) -> list[_Item]:
    """Drops ever shorter runs of items while the rest still `fails`.

    It starts at the end, since later items cannot set a fault up. The first runs have `longest` items.
    """
    kept, length = list(items), longest
    while length:
        for end in range(len(kept), 0, -length):
            shorter = kept[: max(0, end - length)] + kept[end:]
            if fails(shorter):
                kept = shorter
        length //= 2
    return kept


def with_symbols(gates: Sequence[Gate], width: int, sdk: str, prefix: str) -> tuple[str, dict[str, float]]:
    """Python that builds the gates with a numbered parameter for each angle, and the values of those parameters."""
    values: dict[str, float] = {}

    def symbolic(gate: Gate) -> Apply:
        applied = Apply.of(gate)
        # A power needs the gate's matrix, and so keeps its numbers.
        if isinstance(applied.base, Unitary) or applied.powers not in ((), (-1,)) or applied.base == "u0":
            return applied
        names = [f"{prefix}{len(values) + k}" for k in range(len(applied.parameters))]
        values.update(zip(names, gate.unitary.parameters, strict=True))
        return replace(applied, parameters=tuple(map(AngleSymbol, names)))

    circuit = replace(FlatCircuit.of([], width), body=list(map(symbolic, gates)), inputs=list(values))
    return WRITERS[sdk](circuit).text(), values


def comments(lines: Iterable[str]) -> str:
    return "".join(f"# {comment_text(line)}\n" for line in lines)


def split_imports(source: str) -> tuple[set[Import], str]:
    """The imports at the top of generated code, and what follows them."""
    nodes = [node for node in ast.parse(source).body if isinstance(node, (ast.Import, ast.ImportFrom))]
    rest = source.split("\n")[nodes[-1].end_lineno :]
    return set(imports_of(nodes)), "\n".join(rest).strip()


def needed_by(code: str, modules: Sequence[str]) -> tuple[set[Import], list[str]]:
    """The imports and the functions of these modules that `code` uses, in the order of their first use."""
    imports: set[Import] = set()
    functions: dict[str, str] = {}

    def take(name: str, module: str) -> None:
        found = _names(module).get(name)
        if isinstance(found, _CopiedFunction) and name not in functions:
            functions[name] = found.text
            for inner in found.uses:
                take(inner, found.module)
        elif isinstance(found, Import) and found.module.startswith("qdebug."):
            take(name, found.module)
        elif isinstance(found, Import):
            imports.add(found)

    for name in _uses(ast.parse(code)):
        for module in modules:
            take(name, module)
    return imports, list(functions.values())


def import_lines(imports: Iterable[Import]) -> list[str]:
    names: dict[str, list[str]] = {}
    for each in sorted(imports):
        names.setdefault(each.module, []).append(f"{each.name} as {each.alias}" if each.alias else each.name)
    plain = [f"import {name}" for name in names.pop("", [])]
    return plain + [f"from {module} import {', '.join(group)}" for module, group in names.items()]


@cache
def _names(module: str) -> dict[str, Import | _CopiedFunction]:
    source = _ROOT.joinpath(*module.split(".")).with_suffix(".py").read_text(encoding="utf-8")
    found: dict[str, Import | _CopiedFunction] = {}
    for node in ast.parse(source).body:
        found |= {each.variable: each for each in imports_of([node])}
        if isinstance(node, ast.FunctionDef):
            found[node.name] = _CopiedFunction(ast.get_source_segment(source, node) or "", _uses(node), module)
    return found


def _uses(tree: ast.AST) -> tuple[str, ...]:
    """The names that code reads and does not itself bind."""
    names = sorted((n for n in ast.walk(tree) if isinstance(n, ast.Name)), key=lambda n: (n.lineno, n.col_offset))
    own = {node.arg for node in ast.walk(tree) if isinstance(node, ast.arg)} | names_in(tree, ast.Store)
    return tuple(dict.fromkeys(node.id for node in names if node.id not in own))
