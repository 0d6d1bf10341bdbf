"""Makes code stand alone, by copying in the steps and the imports that it needs, and no others."""

from __future__ import annotations

import ast
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from pathlib import Path

_ROOT = Path(__file__).parents[3]


@dataclass(frozen=True, slots=True, order=True)
class Import:
    """`module` is empty for a plain `import`."""

    module: str
    name: str


@dataclass(frozen=True, slots=True)
class _Function:
    text: str
    uses: tuple[str, ...]
    module: str


def split_imports(source: str) -> tuple[set[Import], str]:
    """The imports at the top of generated code, and what follows them."""
    nodes = [node for node in ast.parse(source).body if isinstance(node, (ast.Import, ast.ImportFrom))]
    rest = source.split("\n")[nodes[-1].end_lineno :]
    return {each for node in nodes for each in _imports(node).values()}, "\n".join(rest).strip()


def needed_by(code: str, sdk: str) -> tuple[set[Import], list[str]]:
    """The imports and the functions that `code` uses of the steps for an SDK, in the order of their first use."""
    imports: set[Import] = set()
    functions: dict[str, str] = {}
    steps = f"{__package__}.steps"

    def take(name: str, module: str) -> None:
        found = _names(module).get(name)
        if isinstance(found, _Function) and name not in functions:
            functions[name] = found.text
            for inner in found.uses:
                take(inner, found.module)
        elif isinstance(found, Import) and found.module.startswith("qdebug."):
            take(name, found.module)
        elif isinstance(found, Import):
            imports.add(found)

    for name in _uses(ast.parse(code)):
        take(name, f"{steps}.in_{sdk}")
        take(name, f"{steps}.common")
    return imports, list(functions.values())


def import_lines(imports: Iterable[Import]) -> list[str]:
    names: dict[str, list[str]] = {}
    for each in sorted(imports):
        names.setdefault(each.module, []).append(each.name)
    plain = [f"import {name}" for name in names.pop("", [])]
    return plain + [f"from {module} import {', '.join(group)}" for module, group in names.items()]


@cache
def _names(module: str) -> dict[str, Import | _Function]:
    source = _ROOT.joinpath(*module.split(".")).with_suffix(".py").read_text(encoding="utf-8")
    found: dict[str, Import | _Function] = {}
    for node in ast.parse(source).body:
        if isinstance(node, (ast.Import, ast.ImportFrom)):
            found |= _imports(node)
        elif isinstance(node, ast.FunctionDef):
            found[node.name] = _Function(ast.get_source_segment(source, node) or "", _uses(node), module)
    return found


def _imports(node: ast.Import | ast.ImportFrom) -> dict[str, Import]:
    module = node.module or "" if isinstance(node, ast.ImportFrom) else ""
    return {alias.asname or alias.name: Import(module, ast.unparse(alias)) for alias in node.names}


def _uses(tree: ast.AST) -> tuple[str, ...]:
    """The names that code reads and does not itself bind."""
    names = sorted((n for n in ast.walk(tree) if isinstance(n, ast.Name)), key=lambda n: (n.lineno, n.col_offset))
    own = {node.arg for node in ast.walk(tree) if isinstance(node, ast.arg)}
    own |= {node.id for node in names if isinstance(node.ctx, ast.Store)}
    return tuple(dict.fromkeys(node.id for node in names if node.id not in own))
