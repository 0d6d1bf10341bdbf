"""Every assertion of a noisy program, on the mixed state of the runs that reach it: exactly, or else from shots."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cached_property

from qdebug.checks.assertions.verdicts import Judgement, Verdict
from qdebug.checks.noise.gauges import MOST_LOOKS, FailureGauge, Mean
from qdebug.checks.noise.tally import Gauges, NoiseTally, NoisySite, SiteTally
from qdebug.engines.interface import BeyondEngine
from qdebug.language.program.program import Program
from qdebug.language.program.statements import Assertion
from qdebug.language.source.diagnostics import Diagnostic, LimitError, QdebugError
from qdebug.runtime.explorer import NEGLIGIBLE, RARE_PATH, Exact, Sampled
from qdebug.runtime.interpreter.execution import Execution, Time
from qdebug.runtime.noise.execution import NoisyExecution
from qdebug.runtime.noise.parities import MixedExecution
from qdebug.runtime.options import Options

Place = tuple[Time, Assertion]

# The sample grows fourfold. Once it decides, it goes on to enough shots only while that is little work.
_FIRST_SHOTS, _ENOUGH_SHOTS = 24, 500
_LITTLE_WORK, _MOST_WORK = 100_000, 600_000
_IDEAL_WORK = 40_000


class NoisySurvey:
    """Call `explore`. `ideal` has the verdicts without noise. Afterwards `shots` is 0 if nothing was sampled."""

    def __init__(
        self,
        program: Program,
        options: Options,
        ideal: Mapping[Place, Verdict],
        wanted: Callable[[Time, Assertion], bool] = lambda _time, _assertion: True,
    ) -> None:
        self.program, self.options, self._ideal, self._wanted = program, options, ideal, wanted
        self.gauges: Gauges = {}
        self.sites: dict[NoisySite, SiteTally] = {}
        self.errors: list[QdebugError] = []
        self.warnings: list[Diagnostic] = []
        self.shots = 0
        # Whether every path was followed, so that an assertion which has no site is reached by none.
        self.is_complete = False
        # Of one sampled run.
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
                inexact.add(site[:2])
        self.sites = {site: tally for site, tally in exact.sites.items() if site[:2] not in inexact}
        if (inexact or not self.is_complete) and not self.errors:
            self._sample({site[:2] for site in self.sites})
        self.warnings = exact.warnings

    def notes_on_model(self) -> list[Diagnostic]:
        """As `NoisyExecution.notes_on_model`, over all that ran."""
        return self._start.notes_on_model()

    def judgement(self, site: NoisySite) -> Judgement:
        tally, gauge = self.sites[site], self.gauges[site]
        if tally.refusal:
            return Judgement(gauge.claim, "undecided", tally.refusal)
        return gauge.judge(tally.mean, self._ideal.get(site[:2]))

    @cached_property
    def ideal_means(self) -> dict[NoisySite, Mean]:
        """Over the runs without noise, where those can all be followed."""
        program = self.program.without_channels()
        gauges = self.gauges.items()
        places = {site[:2] for site, gauge in gauges if gauge.ideal is None and not isinstance(gauge, FailureGauge)}
        if not places:
            return {}
        # What Pauli strings gave exactly, they give without noise too, and with no path for each unread outcome.
        asked = [each for site, each in self.sites.items() if site[:2] in places]
        is_from_strings = all(each.mean.is_exact and not each.dense_work for each in asked)
        kind = MixedExecution if is_from_strings and not self.shots else Execution
        start = kind(program, replace(self.options, noise=None))
        policy = Exact(max(2, _IDEAL_WORK // self._operations), RARE_PATH) if self.shots else Exact(floor=RARE_PATH)
        tally = NoiseTally(start, policy, self.gauges, lambda time, assertion: (time, assertion) in places)
        tally.stops_at_sampling = True
        tally.explore()
        return {
            site: each.mean
            for site, each in tally.sites.items()
            if not each.refusal and sum(gap.probability for gap in tally.gaps if gap.time <= site.time) <= NEGLIGIBLE
        }

    def _sample(self, done: set[Place]) -> None:
        def is_wanted(time: Time, assertion: Assertion) -> bool:
            return (time, assertion) not in done and self._wanted(time, assertion)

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
