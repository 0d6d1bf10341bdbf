"""Every assertion of a noisy program, on the mixed state of the runs that reach it: exactly, or else from shots."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

from qdebug.checks.assertions.claim import Claim
from qdebug.checks.assertions.gauge import CONSTANT, Gauge
from qdebug.checks.assertions.kinds import claim_class
from qdebug.checks.assertions.verdicts import Judgement, Occurrence, Verdict
from qdebug.checks.noise.gauges import MOST_LOOKS, FailureGauge, Mean, MissingGauge, claim_at
from qdebug.engines.interface import BeyondEngine
from qdebug.language.program.program import Program
from qdebug.language.program.statements import Assertion
from qdebug.language.source.diagnostics import Diagnostic, LimitError, QdebugError
from qdebug.runtime.explorer import NEGLIGIBLE, RARE_PATH, Exact, Explorer, Path, Policy, Sampled
from qdebug.runtime.interpreter.execution import Execution, Time
from qdebug.runtime.noise.execution import NoisyExecution
from qdebug.runtime.noise.mixed import MixedState
from qdebug.runtime.noise.parities import MixedExecution
from qdebug.runtime.noise.questions import Line
from qdebug.runtime.options import Options
from qdebug.runtime.relevance import Relevance
from qdebug.runtime.trace import Frame

# Up to this size, a state adds little to the cost of an operation.
_SMALL_STATE = 1 << 16

# The sample grows fourfold. Once it decides, it goes on to enough shots only while that is little work.
_FIRST_SHOTS, _ENOUGH_SHOTS = 24, 500
_LITTLE_WORK, _MOST_WORK = 100_000, 600_000
_IDEAL_WORK = 40_000


class NoisySite(NamedTuple):
    """One execution of an assertion. Paths on which it says different things, by their variables, have a site each."""

    time: Time
    assertion: Assertion
    content: Hashable

    @property
    def occurrence(self) -> Occurrence:
        return self.time, self.assertion


class SiteVisit(NamedTuple):
    """A path at a site, kept so that its mixed state can be asked again."""

    run: Execution
    claim: Claim
    weight: float


@dataclass(slots=True)
class SiteTally:
    """What was read at one site.

    After a `refusal` the mean is incomplete. `dense_work` is what working its mixed states out again would cost.
    """

    frame: Frame
    mean: Mean
    refusal: str | None = None
    visits: list[SiteVisit] = field(default_factory=list)
    lines: dict[Line, None] = field(default_factory=dict)
    dense_work: float = 0.0


Gauges = dict[NoisySite, Gauge]


class NoiseTally(Explorer):
    """Reads each assertion's gauge along the paths of a program. Call `explore`, then read `sites`.

    Tallies of one program share `gauges`, so that their means can be compared.
    Only assertions that are `wanted` are read. `work` is roughly the operations that were simulated.
    """

    def __init__(
        self,
        start: Execution,
        policy: Policy,
        gauges: Gauges,
        wanted: Callable[[Occurrence], bool] = lambda _: True,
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
        return not ignores_noise and not run.frame.inverted and self._wanted((run.time, assertion))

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
                self._read_mixed(SiteVisit(run, claim, path.weight), state, self._gauges[site], tally)
            elif reading := self._gauges[site].read(claim, run):
                tally.mean.add(reading, path.weight)
        except BeyondEngine as refusal:
            tally.refusal = refusal.diagnostics[0].message
        if tally.refusal or tally.mean.weight:
            self.sites[site] = tally

    def _read_mixed(self, visit: SiteVisit, state: MixedState, gauge: Gauge, tally: SiteTally) -> None:
        effort, before = state.effort, state.effort.dense_work
        state.ask_afresh()
        if reading := gauge.read(visit.claim, visit.run):
            tally.mean.add(reading._replace(doubt=reading.doubt + state.doubt), visit.weight)
            tally.visits.append(
                SiteVisit(visit.run.with_backend(state.copy()), visit.claim, visit.weight / state.likelihood)
            )
            tally.lines.update(effort.lines)
            tally.dense_work += effort.dense_work - before


class NoisySurvey:
    """Tallies the mixed state exactly, and samples noisy runs for the assertions where that is out of reach.

    `ideal` has the verdicts without noise. Call `explore`; afterwards `shots` is 0 if nothing was sampled.
    """

    def __init__(
        self,
        program: Program,
        options: Options,
        ideal: Mapping[Occurrence, Verdict],
        wanted: Callable[[Occurrence], bool] = lambda _: True,
    ) -> None:
        self.program, self.options, self._ideal, self._wanted = program, options, ideal, wanted
        self.gauges: Gauges = {}
        self.sites: dict[NoisySite, SiteTally] = {}
        self.errors: list[QdebugError] = []
        self.warnings: list[Diagnostic] = []
        self.shots = 0
        # Whether every path was followed, so that an assertion which has no site is reached by none.
        self.is_complete = False
        # How many operations one sampled run has.
        self._operations = 1
        self._start = MixedExecution(program, options)

    def explore(self) -> None:
        exact = NoiseTally(self._start, Exact(floor=RARE_PATH), self.gauges, self._wanted)
        exact.stops_at_sampling = True
        exact.explore()
        self.errors = [error for error in exact.errors if not isinstance(error, BeyondEngine)]
        gaps = [gap for gap in exact.gaps if gap.error is None or isinstance(gap.error, LimitError)]
        self.is_complete = sum(gap.probability for gap in gaps) <= NEGLIGIBLE
        inexact = set()
        for site, tally in exact.sites.items():
            missed = sum(gap.probability for gap in gaps if gap.time <= site.time)
            if tally.refusal or missed > NEGLIGIBLE * tally.mean.weight:
                inexact.add(site.occurrence)
        self.sites = {site: tally for site, tally in exact.sites.items() if site.occurrence not in inexact}
        if (inexact or not self.is_complete) and not self.errors:
            self._sample({site.occurrence for site in self.sites})
        self.warnings = exact.warnings

    def notes_on_model(self) -> list[Diagnostic]:
        """The warnings about the noise model, over all that ran."""
        return self._start.notes_on_model()

    def judgement(self, site: NoisySite) -> Judgement:
        tally, gauge = self.sites[site], self.gauges[site]
        if tally.refusal:
            return Judgement(gauge.claim, "undecided", tally.refusal)
        return gauge.judge(tally.mean, self._ideal.get(site.occurrence))

    @cached_property
    def ideal_means(self) -> dict[NoisySite, Mean]:
        """The means over the runs without noise, where those can all be followed."""
        program = self.program.without_channels()
        gauges = self.gauges.items()
        places = {
            site.occurrence for site, gauge in gauges if gauge.ideal is None and not isinstance(gauge, FailureGauge)
        }
        if not places:
            return {}
        # What Pauli strings gave exactly, they give without noise too, and with no path for each unread outcome.
        asked = [each for site, each in self.sites.items() if site.occurrence in places]
        is_from_strings = all(each.mean.is_exact and not each.dense_work for each in asked)
        kind = MixedExecution if is_from_strings and not self.shots else Execution
        start = kind(program, replace(self.options, noise=None))
        policy = Exact(max(2, _IDEAL_WORK // self._operations), RARE_PATH) if self.shots else Exact(floor=RARE_PATH)
        tally = NoiseTally(start, policy, self.gauges, lambda occurrence: occurrence in places)
        tally.stops_at_sampling = True
        tally.explore()
        return {
            site: each.mean
            for site, each in tally.sites.items()
            if not each.refusal and sum(gap.probability for gap in tally.gaps if gap.time <= site.time) <= NEGLIGIBLE
        }

    def _sample(self, done: set[Occurrence]) -> None:
        def is_wanted(occurrence: Occurrence) -> bool:
            return occurrence not in done and self._wanted(occurrence)

        sites: dict[NoisySite, SiteTally] = {}
        shots, work = _FIRST_SHOTS, 0
        for look in range(MOST_LOOKS):
            start = NoisyExecution(self.program, self.options)
            start.use, start.warnings = self._start.use, self._start.warnings
            tally = NoiseTally(
                start, Sampled(shots, self.options.seed * MOST_LOOKS + look), self.gauges, is_wanted, sites
            )
            tally.explore()
            self.sites.update(sites)
            self.shots, work = self.shots + shots, work + tally.work
            self.errors += tally.errors
            self._operations = max(1, start.operations)
            for site, each in sites.items():
                if any(isinstance(gap.error, LimitError) and gap.time <= site.time for gap in tally.gaps):
                    each.refusal = "the sampled runs stopped at a limit"
            is_open = any(not each.refusal and self.judgement(at).verdict == "undecided" for at, each in sites.items())
            affordable = ((_MOST_WORK if is_open else _LITTLE_WORK) - work) * shots // max(1, tally.work)
            if self.errors or affordable < shots or (self.shots >= _ENOUGH_SHOTS and not is_open):
                return
            shots = min(4 * shots, affordable)
