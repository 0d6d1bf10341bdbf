"""What PyQuil's calls mean, as far as recorded programs use them."""

from __future__ import annotations

from dataclasses import dataclass, field

from qdebug.campaigns.triage.circuits import RecordedCircuit
from qdebug.campaigns.triage.reader import stand_ins
from qdebug.campaigns.triage.reader.stand_ins import (
    Calls,
    CircuitDraft,
    DraftMeasurement,
    Faulty,
    ParameterSymbol,
    PartialGate,
    ReadingState,
    Serialised,
    StandIn,
    Unreadable,
    expect,
)

_MAX_QUBIT = 1000


class _QuilDirective:
    """A gate definition or a pragma: an instruction that applies nothing."""


@dataclass(frozen=True)
class _QuilBit:
    region: str
    offset: int


@dataclass(eq=False)
class _QuilProgram(CircuitDraft):
    """`regions` gives the size of each region of bits, and `memory` the value of each real."""

    regions: dict[str, int] = field(default_factory=dict)
    memory: dict[str, float] = field(default_factory=dict)
    shots: object = 1

    def call_inst(self, context: ReadingState, *instructions: object) -> _QuilProgram:
        context.spend(len(instructions))
        for item in instructions:
            if isinstance(item, list | tuple):
                self.call_inst(context, *item)
            elif isinstance(item, PartialGate):
                gate = item.placed(context)
                for qubit in gate.qubits:
                    stand_ins.index(qubit, _MAX_QUBIT)
                self.add(context, gate)
            elif isinstance(item, DraftMeasurement):
                self.add(context, item)
            elif not isinstance(item, _QuilDirective):
                inner = expect(item, _QuilProgram, "an instruction or a program")
                self.regions, self.memory = self.regions | inner.regions, self.memory | inner.memory
                for part in inner.contents():
                    self.add(context, part)
        return self

    call___iadd__ = call_inst

    def call_declare(
        self, context: ReadingState, name: object, memory_type: object = "BIT", memory_size: object = 1
    ) -> ParameterSymbol | list[_QuilBit]:
        region, size = expect(name, str, "a name"), expect(memory_size, int, "a size")
        context.spend(abs(size) + len(self.regions) + len(self.memory))
        if memory_type == "REAL" and size == 1:
            self.memory = self.memory | {region: 0.0}
            return ParameterSymbol(region)
        if memory_type != "BIT":
            raise Unreadable("triage reads only regions of bits, and single reals")
        self.regions = self.regions | {region: size}
        return [_QuilBit(region, offset) for offset in range(size)]

    def call_write_memory(self, context: ReadingState, *, region_name: object, value: object) -> None:
        context.spend(len(self.memory))
        self.memory = self.memory | {expect(region_name, str, "a name"): stand_ins.number(value)}

    def call_wrap_in_numshots_loop(self, context: ReadingState, shots: object) -> _QuilProgram:
        self.shots = shots
        return self

    def call_dagger(self, context: ReadingState) -> _QuilProgram:
        return self.inverse(context)

    def call_out(self, context: ReadingState) -> Serialised:
        """Quil text holds neither the number of shots nor the memory's values."""
        bare = self.call_copy(context)
        bare.shots, bare.memory = 1, dict.fromkeys(self.memory, 0.0)
        return Serialised(bare)


@dataclass
class _QuilReadout(StandIn):
    program: _QuilProgram

    def get_readout_data(self) -> _QuilReadout:
        return self

    def call_get(self, context: ReadingState, name: object) -> RecordedCircuit:
        region = expect(name, str, "a name")
        if region not in self.program.regions:
            raise Faulty(f"no region `{region}` is declared")
        bits = [_QuilBit(region, offset) for offset in range(self.program.regions[region])]
        return self.program.finish(context, bits, self.program.shots)


class _QuilComputer(StandIn):
    def call_compile(self, context: ReadingState, program: object, **options: object) -> CircuitDraft:
        return stand_ins.unchanged(context, program)

    def call_run(self, context: ReadingState, executable: object) -> _QuilReadout:
        program = expect(executable, _QuilProgram, "a PyQuil program")
        return _QuilReadout(program.bound(context, program.memory))


def _get_qc(context: ReadingState, name: object, **options: object) -> _QuilComputer:
    device = expect(name, str, "a computer's name")
    if options.get("noisy") or "noisy" in device or not (device.endswith("qvm") or options.get("as_qvm") is True):
        raise Unreadable("the computer is not an ideal simulator, so its counts need not fit the exact distribution")
    return _QuilComputer()


def _pragma(context: ReadingState, command: object, *arguments: object) -> _QuilDirective:
    if command != "INITIAL_REWIRING":
        raise Unreadable("a pragma other than INITIAL_REWIRING may change what the program does")
    return _QuilDirective()


def _measure(context: ReadingState, qubit: object, bit: object) -> DraftMeasurement:
    return DraftMeasurement(stand_ins.index(qubit, _MAX_QUBIT), expect(bit, _QuilBit, "a declared bit"))


CALLS: Calls = {
    "pyquil.Program": lambda context, *instructions: _QuilProgram().call_inst(context, *instructions),
    "pyquil.Pragma": _pragma,
    "pyquil.MEASURE": _measure,
    "pyquil.parse_program": stand_ins.imported,
    "pyquil.get_qc": _get_qc,
    "bloqs.get_custom_get_definitions": lambda context, *names: _QuilDirective(),
}
