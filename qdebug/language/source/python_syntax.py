"""What Python's syntax tree says by itself: places, names, parameters and imports. Nothing here runs any Python."""

from __future__ import annotations

import ast
import warnings
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from qdebug.language.source.text import LINE_END, Source, Span

Function = ast.FunctionDef | ast.AsyncFunctionDef
Comprehension = ast.ListComp | ast.SetComp | ast.GeneratorExp | ast.DictComp


def parse_python(text: str) -> ast.Module:
    """Parses without Python's warnings, which are for the run of a script and would name no file here."""
    with warnings.catch_warnings(action="ignore"):
        return ast.parse(text)


def as_python_reads(text: str) -> str:
    """The text with a plain newline at the end of every line, the last one too."""
    return LINE_END.sub("\n", text).removesuffix("\n") + "\n"


# Places


def node_span(source: Source, node: ast.AST) -> Span:
    assert isinstance(node, (ast.stmt, ast.expr, ast.arg, ast.keyword, ast.alias, ast.excepthandler, ast.pattern))
    end = offset_in(source, node.end_lineno or node.lineno, node.end_col_offset or 0)
    return Span(source, offset_in(source, node.lineno, node.col_offset), end)


def offset_in(source: Source, line: int, utf8_column: int) -> int:
    """Python counts columns in bytes."""
    return source.line_starts[line - 1] + len(source.line_text(line).encode()[:utf8_column].decode(errors="ignore"))


def error_line(source: Source, error: SyntaxError) -> Span:
    return source.line_span(min(error.lineno or 1, len(source.line_starts)))


# Names


def last_name(node: ast.AST | None) -> str:
    """`h` for `h`, `qc.h` and `qc.h(0)`; empty for what has no name."""
    if isinstance(node, ast.Call):
        node = node.func
    return node.attr if isinstance(node, ast.Attribute) else node.id if isinstance(node, ast.Name) else ""


def receiver(node: ast.AST | None) -> ast.expr | None:
    """`qc` in `qc.h(0)`."""
    return node.func.value if isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute) else None


def names_in(node: ast.AST, context: type[ast.expr_context] = ast.Load) -> set[str]:
    return {each.id for each in ast.walk(node) if isinstance(each, ast.Name) and isinstance(each.ctx, context)}


def free_names(node: ast.AST) -> set[str]:
    return names_in(node) - names_in(node, ast.Store)


def parameters_of(function: Function | ast.Lambda) -> dict[str, ast.arg]:
    return {each.arg: each for each in ast.walk(function.args) if isinstance(each, ast.arg)}


def defaults_of(function: Function) -> dict[str, ast.expr]:
    """The default values of the parameters that a call can give by name."""
    given = function.args
    pairs = [
        *zip(given.args[::-1], given.defaults[::-1], strict=False),
        *zip(given.kwonlyargs, given.kw_defaults, strict=True),
    ]
    return {parameter.arg: default for parameter, default in pairs if default}


# Imports


class Import(NamedTuple):
    """`from module import name as alias`. A plain `import` has no `module`, and a relative one's starts with a dot."""

    module: str
    name: str
    alias: str = ""

    @property
    def path(self) -> str:
        """The dotted name of what is imported."""
        return f"{self.module}.{self.name}" if self.module else self.name

    @property
    def package(self) -> str:
        """It is empty for a relative import, which is never a library's."""
        return self.path.partition(".")[0]

    @property
    def variable(self) -> str:
        """The name that it defines: `a` after `import a.b`."""
        return self.alias or self.name.partition(".")[0]

    @property
    def variable_path(self) -> str:
        """The dotted name of what that variable holds."""
        return self.path if self.module or self.alias else self.package


def imports_of(nodes: Iterable[ast.AST]) -> list[Import]:
    """What the import statements among these nodes import."""
    found = []
    for node in nodes:
        if isinstance(node, (ast.Import, ast.ImportFrom)):
            module = "." * node.level + (node.module or "") if isinstance(node, ast.ImportFrom) else ""
            found += [Import(module, alias.name, alias.asname or "") for alias in node.names]
    return found


def member_named(node: ast.AST, package: str, imports: Sequence[Import]) -> str:
    """The member of a package that a node may name, whatever the imports call the two. Empty if there is none."""
    own = [each for each in imports if each.package == package]
    if isinstance(node, ast.Attribute) and not isinstance(node.value, ast.Call):
        owners = [package, *(each.variable for each in own if each.variable_path == package)]
        return node.attr if last_name(node.value) in owners else ""
    if not isinstance(node, ast.Name):
        return ""
    starred = node.id if any(each.name == "*" for each in own) else ""
    return next((each.name for each in own if each.module and each.variable == node.id), starred)
