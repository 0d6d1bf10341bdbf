"""Reading every assertion's gauge along the paths of a program."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from typing import NamedTuple

from qdebug.checks.assertions.claim import Claim
from qdebug.checks.assertions.gauge import CONSTANT, Gauge
from qdebug.checks.assertions.kinds import claim_class
from qdebug.checks.noise.gauges import Mean, MissingGauge, claim_at
from qdebug.engines.interface import BeyondEngine
from qdebug.language.program.statements import Assertion
from qdebug.runtime.explorer import Explorer, Path, Policy, Sampled
from qdebug.runtime.interpreter.execution import Execution, Time
from qdebug.runtime.noise.mixed import MixedState
from qdebug.runtime.noise.questions import Line
from qdebug.runtime.relevance import Relevance
from qdebug.runtime.trace import Frame

# Up to this size, a state adds little to the cost of an operation.
_SMALL_STATE = 1 << 16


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


Gauges = dict[NoisySite, Gauge]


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
            if type(statement) is Assertion and self._is_read(run, statement):
                self._visit(path, statement)
            run.step()
        self.work += run.operations * (1 + run.backend.memory // _SMALL_STATE)

    def _is_read(self, run: Execution, assertion: Assertion) -> bool:
        ignores_noise = claim_class(assertion.kind).noiseless_note
        return not ignores_noise and not run.frame.inverted and self._wanted(run.time, assertion)

    def _visit(self, path: Path, assertion: Assertion) -> None:
        run, state = path.execution, path.execution.state
        site = NoisySite(run.time, assertion, CONSTANT)
        claim = self._gauges[site].claim if site in self._gauges else claim_at(run, assertion)
        kind = claim.gauge_class or MissingGauge
        site = site._replace(content=kind.content_of(claim))
        if site not in self._gauges:
            self._gauges[site] = kind(claim, run)
        self.work += self._gauges[site].work_of(claim)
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

    def _read_mixed(self, visit: Visit, state: MixedState, gauge: Gauge, tally: SiteTally) -> None:
        effort, before = state.effort, state.effort.dense_work
        state.ask_afresh()
        if reading := gauge.read(visit.claim, visit.run):
            tally.mean.add(reading._replace(doubt=reading.doubt + state.doubt), visit.weight)
            tally.visits.append(
                Visit(visit.run.with_backend(state.copy()), visit.claim, visit.weight / state.likelihood)
            )
            tally.lines.update(effort.lines)
            tally.dense_work += effort.dense_work - before
