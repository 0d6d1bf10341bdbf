"""The circuits that measure a program's assertions. Each is a slice: the program up to a point, and a measurement."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

from qdebug.checks.devices.experiments import Experiment, Refuted, ShotScore, Unmeasurable, shape_of_turn
from qdebug.checks.devices.sites import MeasuredSite, NeverReached, Position, SiteCase, SitedCircuit
from qdebug.language.gates.gate import Gate
from qdebug.language.program.program import Program
from qdebug.language.source.diagnostics import InputError, LimitError
from qdebug.runtime import circuit as c
from qdebug.runtime.options import Options
from qdebug.sdks.writing.openqasm import Qasm2Writer, Qasm3Writer

_Turns = Mapping[int, tuple[Gate, ...]]


@dataclass(eq=False)
class MeasuredSlice:
    """One circuit for the device. The lowest bit of its outcomes is the first bit of its first register."""

    whole: SitedCircuit
    position: Position
    turns: dict[int, tuple[Gate, ...]] = field(default_factory=dict)
    bits: dict[c.Bit, None] = field(default_factory=dict)
    sites: dict[MeasuredSite, None] = field(default_factory=dict)

    def agrees_with(self, turns: _Turns) -> bool:
        return all(shape_of_turn(turns[q]) == shape_of_turn(self.turns[q]) for q in turns.keys() & self.turns.keys())

    def can_wait_until(self, position: Position) -> bool:
        """Whether what runs until then leaves alone all that it reads, and asks no more of a device."""
        if len(position) > 1 or len(self.position) > 1:
            return position == self.position
        for each in self.whole.circuit.body[self.position[0] : position[0]]:
            if isinstance(each, c.FlatBarrier):
                continue
            if not isinstance(each, (c.Apply, c.FlatMeasure)) or not self.turns.keys().isdisjoint(each.qubits):
                return False
            if isinstance(each, c.FlatMeasure) and each.bit in self.bits:
                return False
        return True

    @cached_property
    def _own_register(self) -> c.BitRegister:
        return c.BitRegister("check", len(self.turns))

    @cached_property
    def circuit(self) -> c.FlatCircuit:
        """Every bit is in a register, and every measurement has a bit, since SDKs report no others."""
        dropped = c.Bit(c.BitRegister("dropped", 1), 0)
        body = _with_bits(self.whole.until(self.position), dropped)
        qubits = sorted(self.turns)
        turns = {shape_of_turn(self.turns[qubit]): self.turns[qubit] for qubit in qubits}.values()
        gates = [c.Apply.of(gate) for turn in turns for gate in turn]
        # Not every importer reads a barrier, so there is one only where it is needed.
        if _could_cancel(body, gates):
            body.append(c.FlatBarrier(tuple(qubits)))
        body += gates
        body += [c.FlatMeasure(qubit, c.Bit(self._own_register, place)) for place, qubit in enumerate(qubits)]
        used = {bit.register for bit in (*c.used_bits(body), *self.bits)}
        registers = [*self.whole.circuit.bit_registers, dropped.register, self._own_register]
        return replace(self.whole.circuit, body=body, bit_registers=[each for each in registers if each in used])

    @cached_property
    def places(self) -> dict[c.Bit | int, int]:
        """Where each bit, and each qubit that it measures at its end, is in an outcome."""
        bits = [c.Bit(each, place) for each in self.circuit.bit_registers for place in range(each.size)]
        places: dict[c.Bit | int, int] = {bit: place for place, bit in enumerate(bits)}
        return places | {qubit: places[c.Bit(self._own_register, k)] for k, qubit in enumerate(sorted(self.turns))}

    @property
    def width(self) -> int:
        return sum(each.size for each in self.circuit.bit_registers)

    def openqasm(self, version: int | None = None) -> tuple[str, list[str]]:
        """The text, by default in the oldest version that can say it, and the names of its registers of bits."""
        if version is None:
            try:
                return self.openqasm(2)
            except InputError:
                return self.openqasm(3)
        writer = Qasm2Writer(self.circuit) if version == 2 else Qasm3Writer(self.circuit)
        return writer.text(), list(writer.bit_registers.values())


def _could_cancel(body: list[c.Instruction], added: list[c.Apply]) -> bool:
    """Whether a compiler might cancel the added gates against those that they are to test."""
    if any(len(gate.qubits) > 1 for gate in added):
        return True
    applied = (each for each in c.all_instructions(body) if isinstance(each, c.Apply))
    last = {qubit: each for each in applied for qubit in each.qubits}
    before = (last[gate.qubits[0]] for gate in added if gate.qubits[0] in last)
    return any(len(each.qubits) == 1 or isinstance(each.base, c.Definition) for each in before)


def _with_bits(body: list[c.Instruction], dropped: c.Bit) -> list[c.Instruction]:
    found: list[c.Instruction] = []
    for each in body:
        if isinstance(each, c.FlatMeasure):
            found.append(replace(each, bit=each.bit or dropped))
        elif isinstance(each, c.Branch):
            found.append(
                replace(each, body=_with_bits(each.body, dropped), otherwise=_with_bits(each.otherwise, dropped))
            )
        elif isinstance(each, c.Loop):
            found.append(replace(each, body=_with_bits(each.body, dropped)))
        else:
            found.append(each)
    return found


@dataclass(eq=False)
class CaseExperiment:
    """The experiment for one case. It counts the shots that meet `conditions` and in which `controls` read so."""

    case: SiteCase
    experiment: Experiment
    slices: dict[ShotScore, MeasuredSlice] = field(default_factory=dict)

    @property
    def conditions(self) -> tuple[c.BitCondition, ...]:
        return self.case.conditions if self.experiment.selects else self.case.site.guards

    @property
    def controls(self) -> Mapping[int, int]:
        return self.case.claim.condition


class MeasurementPlan:
    """A site has `trials`, or else it is `refuted` or has a `problem`, or no run gets to it."""

    def __init__(self, program: Program, options: Options) -> None:
        if options.noise and options.noise.is_empty:
            options = replace(options, noise=None)
        # A device brings its own noise.
        self.program, self.options = program.without_channels(), options
        self._whole = SitedCircuit(self.program, options)
        self.circuit, self.sites = self._whole.circuit, self._whole.sites
        self.trials: dict[MeasuredSite, list[CaseExperiment]] = {}
        self.refuted: dict[MeasuredSite, str] = {}
        self.slices: list[MeasuredSlice] = []
        self._open: list[MeasuredSlice] = []
        for site in self.sites:
            if not site.problem:
                self._add(site)

    def _add(self, site: MeasuredSite) -> None:
        try:
            trials = list(self._trials(site))
        except Refuted as refutation:
            self.refuted[site] = str(refutation)
        except Unmeasurable as problem:
            site.problem = str(problem)
        except LimitError as error:
            site.problem = f"what to measure is found by simulation, but {error.diagnostics[0].message}"
        else:
            self.trials[site] = trials
            if len(site.position) == 1:
                self._open = [each for each in self._open if each.can_wait_until(site.position)]
            for trial in trials:
                for reading in (each for statistic in trial.experiment.statistics for each in statistic.readings):
                    self._place(trial, reading)

    def _trials(self, site: MeasuredSite) -> Iterator[CaseExperiment]:
        for pattern, claim in site.claims:
            case = SiteCase(self._whole, site, pattern, claim)
            try:
                yield CaseExperiment(case, claim.experiment(case))
            except NeverReached:
                continue

    def _place(self, trial: CaseExperiment, reading: ShotScore) -> None:
        site = trial.case.site
        turns = {**reading.turns, **dict.fromkeys(trial.controls, ())}
        bits = [*reading.bits, *(bit for condition in trial.conditions for bit in condition.bits)]
        if not turns and not bits:
            return
        fitting = (each for each in self._open if each.can_wait_until(site.position) and each.agrees_with(turns))
        chosen = next(fitting, None)
        if chosen is None:
            chosen = MeasuredSlice(self._whole, site.position)
            self.slices.append(chosen)
            self._open.append(chosen)
        chosen.position, chosen.sites[site], trial.slices[reading] = site.position, None, chosen
        chosen.turns.update(turns)
        chosen.bits.update(dict.fromkeys(bits))
