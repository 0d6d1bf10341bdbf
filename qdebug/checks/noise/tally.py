"""Reading every assertion's gauge along the paths of a program."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from typing import NamedTuple

from qdebug.checks.assertions.claim import Claim
from qdebug.checks.assertions.comparing import StateComparison
from qdebug.checks.assertions.expected import ExpectedVector
from qdebug.checks.noise.gauges import Failures, Gauge, claim_at, gauge_class
from qdebug.checks.noise.means import Mean
from qdebug.engines.interface import BeyondEngine
from qdebug.language.program.statements import Assertion
from qdebug.language.qasm.assertions.part import PartRole
from qdebug.runtime.explorer import Explorer, Path, Policy, Sampled
from qdebug.runtime.interpreter.execution import Execution, Time
from qdebug.runtime.noise.mixed import MixedState
from qdebug.runtime.noise.questions import Line
from qdebug.runtime.relevance import Relevance
from qdebug.runtime.trace import Frame

# Up to this size, a state adds little to the cost of an operation.
_SMALL_STATE = 1 << 16
_AMPLITUDES_PER_OPERATION = 16
_CONSTANT = "constant"


class NoisySite(NamedTuple):
    """One execution of an assertion. Paths on which it says different things, by their variables, have a site each."""

    time: Time
    assertion: Assertion
    content: Hashable


class Visit(NamedTuple):
    """A path at a site, kept so that its mixed state can be asked again."""

    run: Execution
    claim: Claim
    weight: float


@dataclass(slots=True)
class SiteTally:
    """After a `refusal` the mean is incomplete. `dense_work` is what working its mixed states out again would cost."""

    frame: Frame
    mean: Mean
    refusal: str | None = None
    visits: list[Visit] = field(default_factory=list)
    lines: dict[Line, None] = field(default_factory=dict)
    dense_work: float = 0.0


Gauges = dict[NoisySite, Gauge[Claim]]


class NoiseTally(Explorer):
    """Call `explore`, then read `sites`. Tallies of one program share `gauges`, so that their means can be compared.

    Only assertions that are `wanted` are read. `work` is roughly the operations that were simulated.
    """

    def __init__(
        self,
        start: Execution,
        policy: Policy,
        gauges: Gauges,
        wanted: Callable[[Time, Assertion], bool] = lambda _time, _assertion: True,
        sites: dict[NoisySite, SiteTally] | None = None,
        relevance: Relevance | None = None,
    ) -> None:
        super().__init__(start.program, start.options, start, policy)
        self.sites = {} if sites is None else sites
        self.work = 0
        self._gauges, self._wanted = gauges, wanted
        self._relevance = relevance or Relevance(start.program)

    def is_dead(self, name: str, element: int | None, execution: Execution) -> bool:
        return self._relevance.is_dead(name, element, execution)

    def follow(self, path: Path) -> None:
        run, last = path.execution, self._relevance.last_assertion
        while run.top_index <= last and (statement := run.statement) is not None:
            is_judged = (
                type(statement) is Assertion and not statement.parts_in(PartRole.CIRCUIT) and not run.frame.inverted
            )
            if is_judged and isinstance(statement, Assertion) and self._wanted(run.time, statement):
                self._visit(path, statement)
            run.step()
        self.work += run.operations * (1 + run.backend.memory // _SMALL_STATE)

    def _visit(self, path: Path, assertion: Assertion) -> None:
        run, state = path.execution, path.execution.state
        site = NoisySite(run.time, assertion, _CONSTANT)
        claim = self._gauges[site].claim if site in self._gauges else claim_at(run, assertion)
        if (kind := gauge_class(claim)) is None:
            return
        # An expected state can take longer to read than a run does, so one that depends on nothing is read once.
        if not isinstance(claim, StateComparison) or claim.sources:
            site = site._replace(content=() if kind is Failures else claim.content)
        if isinstance(claim, StateComparison) and isinstance(claim.expected, ExpectedVector):
            self.work += len(claim.expected.amplitudes) // (1 if claim.sources else _AMPLITUDES_PER_OPERATION)
        if site not in self._gauges:
            self._gauges[site] = kind(claim, run)
        tally = self.sites.get(site) or SiteTally(run.frame, Mean(isinstance(self.policy, Sampled)))
        if tally.refusal:
            return
        try:
            if isinstance(state, MixedState):
                self._read_mixed(Visit(run, claim, path.weight), state, self._gauges[site], tally)
            elif reading := self._gauges[site].read(claim, run):
                tally.mean.add(reading, path.weight)
        except BeyondEngine as refusal:
            tally.refusal = refusal.diagnostics[0].message
        if tally.refusal or tally.mean.weight:
            self.sites[site] = tally

    def _read_mixed(self, visit: Visit, state: MixedState, gauge: Gauge[Claim], tally: SiteTally) -> None:
        effort, before = state.effort, state.effort.dense_work
        state.ask_afresh()
        if reading := gauge.read(visit.claim, visit.run):
            tally.mean.add(reading._replace(doubt=reading.doubt + state.doubt), visit.weight)
            tally.visits.append(
                Visit(visit.run.with_backend(state.copy()), visit.claim, visit.weight / state.likelihood)
            )
            tally.lines.update(effort.lines)
            tally.dense_work += effort.dense_work - before
