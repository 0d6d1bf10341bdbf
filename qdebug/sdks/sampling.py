"""Running flat circuits on an SDK's sampler."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from qdebug.language.program.program import Program
from qdebug.language.source.diagnostics import InputError
from qdebug.runtime.circuit import FlatCircuit
from qdebug.sdks.registry import SDKS
from qdebug.sdks.sdk import Sdk
from qdebug.sdks.writing.writer import Writer

if TYPE_CHECKING:
    from qdebug.runtime.noise.model import NoiseModel


class Job(NamedTuple):
    """The SDK's own circuit, ready to run, and the writer that made it."""

    native: Any
    writer: Writer


class Sampler(ABC):
    """One SDK's way to run circuits. In an outcome, the first bit of a circuit's first register is the lowest."""

    @abstractmethod
    def prepare(self, circuit: FlatCircuit, noise: NoiseModel | None) -> Job:
        """Raises `InputError` if the sampler cannot run it. A model may know the device, where the sampler does not."""

    @abstractmethod
    def as_program(self, job: Job) -> Program:
        """The gates that the device runs, with the same registers of bits."""

    @abstractmethod
    def run(self, jobs: Sequence[Job], shots: int) -> list[dict[int, int]]:
        """The counts of each job. What the sampler raises is left to the user who made it."""

    def own_noise(self) -> NoiseModel | None:
        return None


def built(writer: Writer, variable: str = Sdk.variable) -> Job:
    """Runs the Python that a writer gives, which sets that variable. No text of the user's is code in it."""
    names: dict[str, Any] = {}
    exec(compile(writer.text(), "<slice>", "exec"), names)
    return Job(names[variable], writer)


def sampler_of(given: object) -> Sampler:
    """Only a class that belongs to no SDK is offered to all, since one may take anything that has a `run`."""
    owners = [sdk for sdk in SDKS.values() if sdk.defines_class_of(given)]
    for sdk in owners or SDKS.values():
        if sdk.is_imported and (sampler := sdk.sampler(given)):
            return sampler
    what = f"the class `{given.__name__}`" if isinstance(given, type) else f"a `{type(given).__name__}`"
    wanted = ", or ".join(sdk.samplers for sdk in SDKS.values() if sdk.samplers)
    raise InputError("usage", f"`sampler` must be {wanted}, not {what}")
