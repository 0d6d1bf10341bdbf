"""What a user can ask to stop at."""

from __future__ import annotations

import os
from dataclasses import KW_ONLY, dataclass

from qdebug.language.source.text import Span


@dataclass(frozen=True, slots=True)
class _BreakpointRules:
    """`condition` is an expression or an assertion. With `log`, the breakpoint says that text and does not stop.

    `hit_count` is `5`, `>= 5`, `< 5`, `% 5` or the like. It counts the times since the start of the program that the
    condition held, so it means the same in both directions. Expressions in `log` stand in braces.
    """

    _: KW_ONLY
    condition: str | None = None
    hit_count: int | str | None = None
    log: str | None = None


@dataclass(frozen=True, slots=True)
class LineBreakpoint(_BreakpointRules):
    """Before the statement at this place, or else the next one. `file` may name an included file."""

    line: int
    column: int | None = None
    file: str | os.PathLike[str] | None = None


@dataclass(frozen=True, slots=True)
class CallBreakpoint(_BreakpointRules):
    """On entering one of the program's gates or subroutines; or before a built-in gate, `measure` or `reset`."""

    name: str


@dataclass(frozen=True, slots=True)
class DataBreakpoint(_BreakpointRules):
    """After a statement that changes this value; going backwards, before it.

    A qubit changes when its own state (its Bloch vector) does, or with `on_touch` whenever an operation acts on it.
    `scope` names the gate or subroutine (or `main`) whose local variables the expression uses; without it, global
    variables come first.
    """

    expression: str
    scope: str | None = None
    on_touch: bool = False


Request = LineBreakpoint | CallBreakpoint | DataBreakpoint


@dataclass(frozen=True, slots=True)
class Breakpoint:
    """A request that was accepted. `span` is where it came to lie, if it has one place."""

    id: int
    request: Request
    span: Span | None = None
