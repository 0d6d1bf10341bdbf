"""How to run a program."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from qdebug.engines.choice import create_engine
from qdebug.engines.interface import Engine, EngineContext
from qdebug.language.program.values import Value
from qdebug.language.source.limits import Limits

if TYPE_CHECKING:
    from qdebug.language.program.program import Program
    from qdebug.runtime.noise.model import NoiseModel


@dataclass(frozen=True, slots=True)
class Options:
    """The settings of a run. `inputs` are the values of `input` variables, and `seed` fixes whatever is sampled.

    `expect` is told how many gates an engine is about to get; the context's `advance` then counts them off. Only the
    executions of `runtime.noise` apply `noise`.
    """

    engine: str = "auto"
    inputs: Mapping[str, Value] = field(default_factory=dict)
    seed: int = 0
    context: EngineContext = field(default_factory=EngineContext)
    expect: Callable[[int], None] = lambda _: None
    noise: NoiseModel | None = None

    @property
    def limits(self) -> Limits:
        return self.context.limits

    def is_noisy(self, program: Program) -> bool:
        return self.noise is not None or program.has_channels

    def new_engine(self) -> Engine:
        return create_engine(self.engine, self.context)
