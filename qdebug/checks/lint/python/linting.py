"""Linting a script or a notebook."""

from __future__ import annotations

from collections.abc import Collection

from qdebug.checks.lint.python.circuits import circuit_warnings
from qdebug.checks.lint.python.mistakes import mistakes_in
from qdebug.checks.lint.python.text import ScriptText, comments_in
from qdebug.checks.lint.rules import QUANTUM_RULES
from qdebug.checks.lint.silencing import Silencer
from qdebug.checks.results import CheckResult
from qdebug.language.source.diagnostics import Diagnostic, InputError
from qdebug.sdks.registry import SDKS, spellings
from qdebug.sdks.scripts.results import ScriptRun
from qdebug.sdks.scripts.script import Script


def lint_script(script: Script, run: ScriptRun | None, disabled: Collection[str] = ()) -> CheckResult:
    """Without a `run`, only the text is read. A script that fails still gets the warnings that its text shows."""
    text = ScriptText(script.parts, is_notebook=script.parts != [script.source])
    result = CheckResult(script.source.name, warnings=_warnings(script, text, run, disabled))
    if run is None:
        for source, error in text.unparsed.items():
            line = source.line_span(min(error.lineno or 1, len(source.line_starts)))
            result.add_error(InputError("script-error", f"this is not valid Python: {error.msg}", line))
    elif run.error and not (text.sdks and _only_defines(run)):
        result.add_error(run.error)
    for name in sorted(text.sdks - spellings().keys()):
        result.add_error(InputError("unsupported", f"lint has no rules for scripts that use {SDKS[name].title}"))
    if run and run.stop:
        result.warnings.append(run.stop)
    return result


def add_likely_mistakes(result: CheckResult, script: Script, run: ScriptRun, disabled: Collection[str] = ()) -> None:
    """Beside a failed assertion, the common mistakes of scripts are often its cause."""
    warnings = lint_script(script, run, {*disabled, *QUANTUM_RULES}).warnings
    result.warnings += [each for each in warnings if each not in result.warnings]


def _only_defines(run: ScriptRun) -> bool:
    """Whether the script ran well but made no circuit, as a module of functions does. Its text is still linted."""
    return not run.stop and str(run.error) == str(run.no_circuit())


def _warnings(script: Script, text: ScriptText, run: ScriptRun | None, disabled: Collection[str]) -> list[Diagnostic]:
    """Where the text and the run show the same mistake, the text has the more exact place."""
    found = mistakes_in(text)
    shown = {(each.code, each.span.source, each.line) for each in found if each.span}
    for warning in circuit_warnings(run, disabled) if run else ():
        span = warning.span
        lines = range(span.line, span.source.line_of(span.end) + 1) if span else ()
        if not any(span and (warning.code, span.source, line) in shown for line in lines):
            found.append(warning)
    sources = list(dict.fromkeys([*script.parts, *(each.span.source for each in found if each.span)]))
    silencer = Silencer([comment for source in sources for comment in comments_in(source)], disabled, script.parts)
    kept = dict.fromkeys([*silencer.kept(found), *silencer.problems])
    return sorted(kept, key=lambda each: (sources.index(each.span.source) if each.span else 0, each.line, each.column))
