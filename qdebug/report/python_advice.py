"""Advice for callers of the Python interface. Messages name the command line's flags, which are of no use there."""

from __future__ import annotations

import re
from dataclasses import replace

from qdebug.checks.results import CheckResult
from qdebug.language.source.diagnostics import Diagnostic

# Text in backquotes is the user's, and stays.
_FLAG = re.compile(
    r"`[^`]*`|--(?P<switch>unitary|same-layout|any-layout)"
    r"|--(?P<flag>input|engine|max-[a-z-]+)(?: (?P<input>\w+)=VALUE| (?P<engine>dense|auto))?"
)


def with_python_advice(result: CheckResult) -> CheckResult:
    """A copy whose messages name the arguments of `qdebug.check`."""
    return replace(
        result,
        errors=[reworded(each) for each in result.errors],
        warnings=[reworded(each) for each in result.warnings],
        assertions=[
            replace(hit, message=_in_python(hit.message), notes=[_in_python(note) for note in hit.notes])
            for hit in result.assertions
        ],
    )


def reworded(diagnostic: Diagnostic) -> Diagnostic:
    advice = _in_python(diagnostic.help) if diagnostic.help else None
    return replace(diagnostic, message=_in_python(diagnostic.message), help=advice)


def _in_python(text: str) -> str:
    return _FLAG.sub(_argument, text)


def _argument(match: re.Match[str]) -> str:
    if switch := match["switch"]:
        return f"`{switch.replace('-', '_')}=True`"
    flag = match["flag"]
    if not flag:
        return match[0]
    if flag == "input":
        return f'`inputs={{"{match["input"]}": …}}`' if match["input"] else "`inputs=…`"
    if flag == "engine":
        return f'`engine="{match["engine"]}"`' if match["engine"] else "`engine=…`"
    return f"`limits=qdebug.Limits({flag.replace('-', '_')}=…)`"
