"""The warnings that can be turned off, and the comments that do so.

Those are `// qdebug: ignore[rule]` and `// qdebug: ignore-file[rule]`, or the same after `#`.
"""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable

from qdebug.language.program.program import Program
from qdebug.language.source.diagnostics import Diagnostic, closest
from qdebug.language.source.text import Source, Span

QUANTUM_RULES = (
    "double-measurement",
    "gate-after-measurement",
    "unmeasured-condition",
    "overwritten-bit",
    "unused-qubit",
    "control-never-fires",
    "entangled-reset",
)
# The common mistakes in the Python that builds a circuit.
SCRIPT_RULES = (
    "unwritten-register",
    "discarded-result",
    "control-list",
    "python-condition",
    "late-gate",
    "angle-in-degrees",
)
# Those from reading a program and its pragmas, and from running it.
_OTHER_WARNINGS = (
    "integer-division",
    "controlled-u-phase",
    "unchecked-assertion",
    "imaginary-unit",
    "no-effect",
    "garbled-pragma",
    "unused-reference",
    "unknown-gate-in-set",
    "empty-test",
    "impossible-comparison",
    "unnormalised-state",
    "unreached-assertion",
)
RULES = QUANTUM_RULES + SCRIPT_RULES + _OTHER_WARNINGS


_MARKER = re.compile(r"qdebug:\s*ignore(?P<file>-file)?(?:\s*\[(?P<rules>[^\]]*)\]|(?![\w\[-]))")
_WHOLE_FILE = 0


def silencing_comment(rule: str, whole_file: bool = False) -> str:
    return f"// qdebug: ignore{'-file' if whole_file else ''}[{rule}]"


def unsilenced(program: Program, warnings: list[Diagnostic]) -> list[Diagnostic]:
    """The warnings without those that a `// qdebug: ignore[…]` comment turns off."""
    return Silencer(program.comments).kept(warnings) if warnings else warnings


class Silencer:
    """Turns warnings off.

    `problems` are the names in such comments that are no rules. The `cells` of a notebook are one file.
    """

    def __init__(
        self, comments: Iterable[Span], disabled: Collection[str] = (), cells: Collection[Source] = ()
    ) -> None:
        self.problems: list[Diagnostic] = []
        self._disabled = disabled
        self._ignored: dict[tuple[Source, int], set[str]] = {}
        for comment in comments:
            for match in _MARKER.finditer(comment.source.text, comment.start, comment.end):
                line = _WHOLE_FILE if match["file"] else _line_meant(comment)
                rules = list(self._rules(comment.source, match))
                for source in cells if match["file"] and comment.source in cells else [comment.source]:
                    self._ignored.setdefault((source, line), set()).update(rules)

    def kept(self, diagnostics: Iterable[Diagnostic]) -> list[Diagnostic]:
        """Those that are not turned off. Errors are always kept."""
        return [each for each in diagnostics if each.severity == "error" or not self._silences(each)]

    def _silences(self, warning: Diagnostic) -> bool:
        span = warning.span
        if warning.code in self._disabled or span is None or not self._ignored:
            return warning.code in self._disabled
        lines = (_WHOLE_FILE, span.line, span.source.line_of(span.end))
        return any(warning.code in self._ignored.get((span.source, line), ()) for line in lines)

    def _rules(self, source: Source, marker: re.Match[str]) -> Iterable[str]:
        if marker["rules"] is None:
            return RULES
        words = [
            Span(source, *word.span()) for word in re.compile(r"[^\s,]+").finditer(source.text, *marker.span("rules"))
        ]
        for word in (each for each in words if each.text not in RULES):
            match = closest(word.text, RULES)
            message = f"there is no rule `{word.text}`" + (f"; did you mean `{match}`?" if match else "")
            self.problems.append(Diagnostic("unknown-rule", message, word, "warning", replacement=match))
        return [word.text for word in words]


def _line_meant(comment: Span) -> int:
    """The comment's own line, or the next if it has its line to itself."""
    source, last = comment.source, comment.source.line_of(comment.end)
    is_first = source.line_span(comment.line).start == comment.start
    is_last = not source.text[comment.end : source.line_span(last).end].strip()
    return last + 1 if is_first and is_last else comment.line
