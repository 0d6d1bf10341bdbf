"""What a slice should give with a noise model and without it. The difference is the loss that the noise explains."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from qdebug.language.gates.channel import Channel
from qdebug.language.program.program import Program
from qdebug.language.source.diagnostics import LimitError
from qdebug.runtime.backend import Recorder
from qdebug.runtime.explorer import Explorer, Path, Sampled
from qdebug.runtime.noise.execution import NoisyExecution
from qdebug.runtime.noise.outputs import noisy_counts, noisy_probabilities
from qdebug.runtime.options import Options
from qdebug.runtime.outputs import RunResult, exact_probabilities, output_declarations, sampled_counts
from qdebug.runtime.trace import Collapse, Noise, events_until, light_cone

# Outcomes of up to this many bits are listed exactly. Wider ones are sampled.
_LISTED_BITS = 14
_NOISY_SHOTS, _IDEAL_SHOTS = 2000, 20_000


class Outcomes(NamedTuple):
    """The weight of each outcome: its count, or if they are exact its probability."""

    weights: Mapping[int, float]
    is_exact: bool = False

    @classmethod
    def of(cls, result: RunResult) -> Outcomes:
        table = result.probabilities or result.counts
        return cls({int(key.replace(" ", ""), 2): weight for key, weight in table.items()}, result.shots is None)


class Forecast:
    """`program` is a slice as the device gets it. Raises `LimitError` if it is too large to simulate.

    `noisy` has the outcomes under the model, and then under its alternative, if it has one.
    """

    def __init__(self, program: Program, width: int, options: Options) -> None:
        self._program, self._is_listed = program, width <= _LISTED_BITS
        quiet = replace(options, noise=None)
        ideal = exact_probabilities(program, quiet) if self._is_listed else None
        self.ideal = Outcomes.of(ideal if ideal and ideal.exact else sampled_counts(program, quiet, _IDEAL_SHOTS))
        self._trace = _OneTrace(program, options)
        self._trace.explore()
        self.noisy = [self._with_noise(options)]
        if alternative := options.noise and options.noise.alternative():
            self.noisy.append(self._with_noise(replace(options, noise=alternative)))

    @property
    def is_exact(self) -> bool:
        return all(each.is_exact for each in (self.ideal, *self.noisy))

    def _with_noise(self, options: Options) -> Outcomes:
        with suppress(LimitError):
            if self._is_listed and (listed := noisy_probabilities(self._program, options)).exact:
                return Outcomes.of(listed)
        try:
            return Outcomes.of(noisy_counts(self._program, options, _NOISY_SHOTS))
        except LimitError as error:
            # A short slice may well have none of the gates that the model names.
            if error.diagnostics[0].code != "noise-not-applied":
                raise
            return self.ideal

    def disturbance(self, places: Iterable[int]) -> float:
        """The chance that an error happens to anything that can affect these places of an outcome."""
        cone = light_cone(each for place in places if (each := self._trace.measurements.get(place)))
        return 1 - math.prod(1 - _error_rate(each.channel) for each in cone if isinstance(each, Noise))


class _OneTrace(Explorer):
    """One run, with nothing simulated. `measurements` has the one that wrote each place of its outcome."""

    def __init__(self, program: Program, options: Options) -> None:
        super().__init__(program, options, NoisyExecution(program, options, Recorder()), Sampled(1, options.seed))
        self.measurements: dict[int, Collapse] = {}

    def follow(self, path: Path) -> None:
        super().follow(path)
        run, starts, width = path.execution, {}, 0
        for declaration in output_declarations(self.program):
            starts[declaration.name] = width
            width += run.reader.resolve_type(declaration.type).length
        for event in events_until(run.last_event):
            if isinstance(event, Collapse) and event.bit and event.bit[0] in starts:
                self.measurements[starts[event.bit[0]] + (event.bit[1] or 0)] = event


def _error_rate(channel: Channel) -> float:
    if channel.confusion:
        return max(channel.confusion)
    if channel.mixing is not None:
        return channel.mixing
    traces = np.trace(channel.kraus, axis1=1, axis2=2)
    return 1 - float((np.abs(traces) ** 2).sum()) / (1 << 2 * channel.width)
