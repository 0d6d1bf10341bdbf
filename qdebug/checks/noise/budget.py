"""Which lines lose the most: for each line, what an assertion would lose if only that line had noise."""

from __future__ import annotations

import math
import random
from collections import defaultdict
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import cast

from qdebug.checks.assertions.gauge import Gauge, StateReading
from qdebug.checks.noise.gauges import Mean
from qdebug.checks.noise.survey import Gauges, NoiseTally, NoisySite, SiteTally
from qdebug.engines.interface import IMPOSSIBLE, BeyondEngine
from qdebug.language.program.program import Program
from qdebug.runtime.explorer import Forced, drawn
from qdebug.runtime.noise.execution import NoisyExecution
from qdebug.runtime.noise.mixed import MixedState
from qdebug.runtime.noise.questions import Line, line_of
from qdebug.runtime.options import Options
from qdebug.runtime.relevance import Relevance
from qdebug.runtime.trace import Choice, Noise, Odds

# For all assertions together: steps of about a nanosecond on mixed states, and operations of single runs.
_EXACT_WORK, _SAMPLED_WORK = 4e9, 60_000
_MOST_TRIALS, _FEWEST_LINES = 16, 4


@dataclass(frozen=True, slots=True)
class LineLoss:
    """What an assertion's number would lose if only this line had noise.

    A line of a listing, which the user has not seen, comes with its `statement`.
    """

    path: str
    line: int
    loss: float
    statement: str = ""

    def __getitem__(self, key: str) -> object:
        """Lets a script read a field by its key, as it would in JSON."""
        return getattr(self, key)


class Budgets:
    """`losses` has each site's lines, the largest loss first. Those of sites in `estimated` are sampled."""

    def __init__(self, program: Program, options: Options, gauges: Gauges) -> None:
        self._program, self._options, self._gauges = program, options, gauges
        self.losses: dict[NoisySite, list[LineLoss]] = {}
        self.estimated: set[NoisySite] = set()
        self._work_left = _EXACT_WORK
        self._relevance = Relevance(program)

    def add_exact(self, site: NoisySite, tally: SiteTally) -> bool:
        """Works out the budget of a site on its mixed states, and says whether that was within reach."""
        work = tally.dense_work * (len(tally.lines) + 1)
        if not tally.visits or work > self._work_left:
            return False
        self._work_left -= work
        gauge = self._gauges[site]
        with suppress(BeyondEngine):
            ideal = _with_noise_of([], tally, gauge)
            means = {line: _with_noise_of([line], tally, gauge) for line in tally.lines if ideal.weight}
            self._keep(site, {line: gauge.loss(ideal, mean) for line, mean in means.items() if mean.weight})
        return site in self.losses

    def add_estimates(self, sites: Collection[NoisySite]) -> None:
        """Each line's chance of an error is known. What one error does is tried on a few runs."""
        base, chances = self._run(sites, None, 0)
        lines = sorted(chances, key=lambda line: -sum(chances[line].values()))
        runs = max(_FEWEST_LINES, _SAMPLED_WORK // max(1, base.work))
        trials = min(_MOST_TRIALS, max(1, runs // max(1, len(lines))))
        losses: dict[NoisySite, dict[Line, float]] = defaultdict(dict)
        picker = random.Random(self._options.seed)
        for line in lines[:runs]:
            odds = 1 - math.prod(1 - each for each in chances[line].values())
            struck = picker.choices(list(chances[line]), list(chances[line].values()), k=trials)
            results = [self._run(sites, ordinal, (k + picker.random()) / trials)[0] for k, ordinal in enumerate(struck)]
            for site, ideal in base.sites.items():
                found = [each.sites[site] for each in results if site in each.sites]
                if site in sites and not any(each.refusal for each in [ideal, *found]):
                    mean = Mean()
                    mean.add(StateReading(ideal.mean.values), 1 - odds)
                    for each in found:
                        mean.add(StateReading(each.mean.values), odds / trials)
                    losses[site][line] = self._gauges[site].loss(ideal.mean, mean) if mean.weight else 0.0
        for site, by_line in losses.items():
            self._keep(site, by_line)
            self.estimated.add(site)

    def _run(
        self, sites: Collection[NoisySite], struck: int | None, which: float
    ) -> tuple[NoiseTally, dict[Line, dict[int, float]]]:
        """One run whose only error is at the choice `struck`. It also gives each line's chances of error, by choice."""
        chances: dict[Line, dict[int, float]] = defaultdict(dict)

        def choose(choice: Choice, odds: Odds) -> int:
            if not isinstance(choice, Noise):
                return drawn(odds, random.Random(f"{self._options.seed}:{choice.ordinal}").random())
            if (error := sum(odds[1:])) > 0:
                chances[line_of(choice)][choice.ordinal] = error
                if choice.ordinal == struck or not odds[0]:
                    return drawn((0.0, *(each / error for each in odds[1:])), which)
            return 0

        places = {site.occurrence for site in sites}
        start = NoisyExecution(self._program, self._options)
        policy = Forced({}, choose)
        tally = NoiseTally(start, policy, self._gauges, lambda place: place in places, relevance=self._relevance)
        tally.explore()
        return tally, chances

    def _keep(self, site: NoisySite, losses: dict[Line, float]) -> None:
        found = [
            LineLoss(source.name, line, loss, source.line_text(line).strip(" ;") if source.is_generated else "")
            for (source, line), loss in losses.items()
            if loss > IMPOSSIBLE
        ]
        self.losses[site] = sorted(found, key=lambda each: (-round(each.loss, 12), each.line))


def _with_noise_of(lines: Sequence[Line], tally: SiteTally, gauge: Gauge) -> Mean:
    mean = Mean()
    for run, claim, weight in tally.visits:
        state = cast(MixedState, run.state).with_noise_of(lines)
        likelihood = state.likelihood
        if likelihood * weight > IMPOSSIBLE and (reading := gauge.read(claim, run.with_backend(state))):
            mean.add(reading, weight * likelihood)
    return mean
