"""The checks that follow calls from one definition into another."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from qdebug.language.program.statements import Definition, GateDefinition, Subroutine
from qdebug.language.qasm.findings import Findings
from qdebug.language.source.diagnostics import Diagnostic
from qdebug.language.source.text import Span

_LONGEST_CYCLE_SHOWN = 8
# Gates whose global phase differs between tools: what they are, how it differs, and a way out.
DISPUTED_PHASES = {
    "U": (
        "`U`",
        "has the phase e^(iθ/2) in OpenQASM 3, and the control makes it matter; "
        "Qiskit and Braket read `U` without that phase, and get another state",
        "for their meaning, write `u` in place of `U`",
    ),
    "u3": (
        "`u2` or `u3`",
        "has the phase e^(-i(φ+λ)/2) in stdgates.inc, and the control makes it matter; "
        "Qiskit and Braket have this rotation without that phase, and get another state",
        "for their meaning, write `u(θ, φ, λ)`; `u2` has θ = pi/2",
    ),
    "cu3": (
        "`cu3`",
        "is read here as pytket reads it; the text of hqslib1.inc adds the phase e^(-i(φ+λ)/2) where the control is 1",
        "for pytket's meaning under both, write `cu(θ, φ, λ, 0)`",
    ),
}


class CallSite(NamedTuple):
    """`caller` is None at the top level. `repeats` is how often the callee runs: -1 if inverted, NaN if not known."""

    caller: Definition | None
    callee: Definition
    span: Span
    repeats: float = math.nan
    controlled: bool = False
    unitary: str | None = None


class _OpenDefinition(NamedTuple):
    """A definition on the path of the search, with the calls in it that are still to be followed."""

    definition: Definition
    calls: list[CallSite]


class CallGraph:
    """Who calls whom. `collapses` has a statement of each subroutine that cannot be undone.

    `phases` has, for a definition and a key of `DISPUTED_PHASES`, the phase on which tools disagree, or NaN.
    """

    def __init__(self, findings: Findings) -> None:
        self._findings = findings
        self.calls: dict[Definition | None, list[CallSite]] = defaultdict(list)
        self.collapses: dict[Definition, Span] = {}
        self.phases: dict[tuple[Definition, str], float] = defaultdict(float)

    def check(self, definitions: Iterable[Definition]) -> None:
        sites = [site for group in self.calls.values() for site in group]
        ordered = self._callees_first(definitions)
        for disputed in DISPUTED_PHASES:
            self._check_phases(disputed, ordered, sites)
        self._check_collapses(sites)

    def _check_phases(self, disputed: str, callees_first: list[Definition], sites: list[CallSite]) -> None:
        for definition in callees_first:
            for site in self.calls[definition]:
                if (phase := self.phases[site.callee, disputed]) and not site.controlled:
                    self.phases[definition, disputed] += phase * site.repeats
        for site in sites:
            if site.controlled:
                self.warn_of_phase(disputed, self.phases[site.callee, disputed], site.span, site.callee)

    def warn_of_phase(self, disputed: str, phase: float, span: Span, user: Definition | None = None) -> None:
        if math.isfinite(phase) and abs(math.remainder(phase, math.tau)) < 1e-12:
            return
        gate, dispute, hint = DISPUTED_PHASES[disputed]
        subject = f"`{user.name}` uses {gate}, which" if user else gate
        self._findings.warn("controlled-u-phase", f"{subject} {dispute}", span, hint)

    def _callees_first(self, definitions: Iterable[Definition]) -> list[Definition]:
        """Sorts the definitions and reports gates that call themselves. A chain may be too long for recursion."""
        finished: dict[Definition, None] = {}
        for root in definitions:
            path = [] if root in finished else [_OpenDefinition(root, self.calls[root][::-1])]
            on_path = {root: 0}
            while path:
                definition, calls = path[-1]
                site = calls.pop() if calls else None
                if site is None:
                    finished[definition] = None
                    del on_path[path.pop().definition]
                elif site.callee in on_path:
                    self._report_cycle(site, path[on_path[site.callee] :])
                elif site.callee not in finished:
                    on_path[site.callee] = len(path)
                    path.append(_OpenDefinition(site.callee, self.calls[site.callee][::-1]))
        return list(finished)

    def _report_cycle(self, site: CallSite, cycle: list[_OpenDefinition]) -> None:
        if self._findings.full or not all(isinstance(each.definition, GateDefinition) for each in cycle):
            return
        name, through = site.callee.name, [each.definition.name for each in cycle[1:]]
        if len(through) > _LONGEST_CYCLE_SHOWN:
            through[_LONGEST_CYCLE_SHOWN - 1 : -1] = ["…"]
        route = f": {' -> '.join([name, *through, name])}" if through else ""
        self._findings.error("recursive-gate", f"the gate `{name}` calls itself{route}", site.span)

    def _check_collapses(self, sites: list[CallSite]) -> None:
        callers = defaultdict(list)
        for site in sites:
            if isinstance(site.caller, Subroutine):
                callers[site.callee].append(site.caller)
        waiting = list(self.collapses)
        while waiting:
            callee = waiting.pop()
            for caller in callers[callee]:
                if caller not in self.collapses:
                    self.collapses[caller] = self.collapses[callee]
                    waiting.append(caller)
        for site in sites:
            if site.unitary and site.callee in self.collapses:
                message = f"{site.unitary} must be unitary, but `{site.callee.name}` is not"
                related = ((self.collapses[site.callee], "this cannot be undone"),)
                self._findings.add(Diagnostic("not-unitary", message, site.span, related=related))
