"""The Python of a script or of a notebook's cells as syntax trees, and the way back from a node to its place."""

from __future__ import annotations

import ast
import io
import tokenize
from collections.abc import Iterator, Sequence
from contextlib import suppress

from qdebug.language.source.python_syntax import imports_of, node_span
from qdebug.language.source.text import Source, Span
from qdebug.sdks.registry import SDKS, is_in_family
from qdebug.sdks.scripts.notebooks import is_python, parse_with_magics, without_magics


class ScriptText:
    """The parsed parts of a script. One that is not Python is among the `unparsed`. `sdks` are those it imports."""

    def __init__(self, parts: Sequence[Source], is_notebook: bool) -> None:
        self.trees: list[ast.Module] = []
        self.unparsed: dict[Source, SyntaxError] = {}
        self._sources: dict[ast.AST, Source] = {}
        self._is_notebook = is_notebook
        for part in filter(is_python, parts):
            try:
                tree = parse_with_magics(part.text)
            except SyntaxError as error:
                self.unparsed[part] = error
            else:
                self.trees.append(tree)
                self._sources.update(dict.fromkeys(ast.walk(tree), part))
        self._last_statements = {tree.body[-1] for tree in self.trees if tree.body}
        self.sdks = {name for each in imports_of(self._sources) for name in SDKS if is_in_family(each.path, name)}

    def nodes(self) -> Iterator[ast.AST]:
        return iter(self._sources)

    def span(self, node: ast.AST) -> Span:
        return node_span(self._sources[node], node)

    def is_last(self, statement: ast.stmt) -> bool:
        """Whether the statement is the last of the script, or of its cell."""
        return statement in self._last_statements

    def is_shown(self, statement: ast.Expr) -> bool:
        """Whether a notebook displays its value or times it. A script may have a notebook's cells as comments."""
        span = self.span(statement)
        if span.source.line_text(span.line).lstrip().startswith("%"):
            return True
        rest = span.source.text[span.end : span.end + 200].partition("\n")[2].lstrip()
        has_cells = self._is_notebook or "\n# In[" in span.source.text or "# %%" in span.source.text
        return has_cells and (self.is_last(statement) or rest.startswith(("# In[", "# %%")))


def comments_in(source: Source) -> Iterator[Span]:
    """The comments that may turn warnings off, as far as the text is valid Python."""
    if "qdebug:" not in source.text:
        return
    with suppress(SyntaxError, tokenize.TokenError):
        for token in tokenize.generate_tokens(io.StringIO(without_magics(source.text)).readline):
            if token.type == tokenize.COMMENT:
                start = source.line_starts[token.start[0] - 1] + token.start[1]
                yield Span(source, start, start + len(token.string))
