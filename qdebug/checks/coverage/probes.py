"""Coverage on a real device: copy each control to an ancilla and measure that, then read the counts."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from qdebug.checks.coverage.model import Coverage, GateCoverage
from qdebug.checks.devices.saved_counts import Registers, read_counts
from qdebug.checks.statistics import differences
from qdebug.language.program.program import Program
from qdebug.language.program.statements import GateCall, Statement
from qdebug.language.qasm.frontend import load_program
from qdebug.language.source.diagnostics import Diagnostic, InputError, LimitError
from qdebug.language.source.limits import Limits
from qdebug.language.source.text import Source
from qdebug.runtime import circuit as c
from qdebug.runtime.options import Options
from qdebug.runtime.outputs import exact_probabilities
from qdebug.runtime.registers import Register
from qdebug.runtime.trace import Event, GateEvent
from qdebug.sdks.translation import WRITERS
from qdebug.sdks.writing.lowering import Lowering

# Up to this many probes each get a fresh ancilla, as in the paper. More share one, which is reset.
_FRESH_ANCILLAS = 12
_SUSPECTS_TRIED = 24
_CHANGED = 1e-9


@dataclass(frozen=True, slots=True)
class Probe:
    """One execution of a controlled gate, as (bit of the probe register, value needed) pairs.

    `given` must hold for the gate's own `controls` to count: its caller's controls, and a mark that it was reached.
    """

    statement: Statement
    given: tuple[tuple[int, int], ...]
    controls: tuple[tuple[int, int], ...]


@dataclass(frozen=True, slots=True)
class Instrumented:
    """The probe register has `bits` bits and is declared last, so it is the leftmost part of each outcome."""

    text: str
    probes: list[Probe]
    bits: int
    registers: Registers

    @property
    def total_bits(self) -> int:
        return sum(self.registers.values())


class _ProbingLowering(Lowering):
    """Flattens every gate, since a definition cannot hold a measurement."""

    def __init__(self, program: Program, options: Options, only: Collection[Statement] | None) -> None:
        super().__init__(program, options)
        self.only, self.probes = only, list[Probe]()
        self.first_ancilla, self.bits, self.shared = 0, 0, True
        self.register = c.BitRegister("probe", 0)

    def _statement(self, statement: Statement) -> None:
        if not isinstance(statement, GateCall):
            super()._statement(statement)
            return
        for event in self._events_of(self.run.step):
            if event.own_condition:
                self._probe(event)
            if isinstance(event, GateEvent):
                self.out.append(c.Apply.of(event.gate, statement.span))

    def _probe(self, event: Event) -> None:
        if self.only is not None and event.statement not in self.only:
            return
        reached = [(self._copy(()), 1)] if self.guarded else []
        inherited = [(self._copy((qubit,)), int(qubit not in event.frame.negated)) for qubit in event.frame.controls]
        own = [(self._copy((qubit,)), needed) for qubit, needed in event.own_condition.items()]
        self.probes.append(Probe(event.statement, (*reached, *inherited), tuple(own)))

    def _copy(self, control: tuple[int, ...]) -> int:
        ancilla = self.first_ancilla + (0 if self.shared else self.bits)
        self.out += [
            c.Apply("x", (ancilla,), controls=control),
            c.FlatMeasure(ancilla, c.Bit(self.register, self.bits)),
        ]
        # Under a condition it may be in a loop, and be used again.
        if self.shared or self.guarded:
            self.out.append(c.FlatReset(ancilla))
        self.bits += 1
        return self.bits - 1


def instrument(program: Program, options: Options, only: Collection[Statement] | None = None) -> Instrumented:
    """OpenQASM of the program's own version, with probes on all controlled gates or on `only` some."""
    draft = _ProbingLowering(program, options, only)
    if unbound := draft.unbound:
        raise InputError("missing-input", f"give the input `{unbound[0]}` a value with --input {unbound[0]}=VALUE")
    draft.circuit()
    final = _ProbingLowering(program, options, only)
    final.first_ancilla, final.shared = len(draft.run.qubits), draft.bits > _FRESH_ANCILLAS
    final.register = c.BitRegister("probe", draft.bits)
    circuit = final.circuit()
    circuit.bit_registers = [each for each in circuit.bit_registers if each is not final.register]
    if final.bits:
        circuit.registers.append(
            Register("ancilla", final.first_ancilla, 1 if final.shared else final.bits, False, None)
        )
        circuit.bit_registers.append(final.register)
    writer = WRITERS[f"qasm{program.version}"](circuit)
    registers = {name: register.size for register, name in writer.bit_registers.items()}
    return Instrumented(writer.text(), final.probes, final.bits, registers)


def disturbances(program: Program, options: Options, instrumented: Instrumented) -> list[Diagnostic]:
    """Warnings where probes change the program's results, as a measured control no longer interferes."""
    suspects = list(dict.fromkeys(probe.statement for probe in instrumented.probes))
    try:
        original = _results(instrument(program, options, ()), options)

        def change(probed: Instrumented) -> float:
            return sum(differences(original, _results(probed, options)).values()) / 2

        if (total := change(instrumented)) <= _CHANGED:
            return []
        alone = {each: change(instrument(program, options, [each])) for each in suspects[:_SUSPECTS_TRIED]}
    except LimitError:
        message = "probes may change this program's results; it is too large to tell whether they do"
        return [Diagnostic("probe-changes-results", message, severity="warning")]
    hint = "without --instrument, coverage is read from the simulator and disturbs nothing"
    warnings = [
        Diagnostic("probe-changes-results", f"this gate's probe moves {moved:.1%} of the results", each.span, "warning")
        for each, moved in alone.items()
        if moved > _CHANGED
    ]
    message = f"together the probes move {total:.1%} of the results, and can change which later branches are taken"
    return [*warnings, Diagnostic("probe-changes-results", message, severity="warning", help=hint)]


def _results(instrumented: Instrumented, options: Options) -> dict[int, float]:
    """The distribution of the program's own bits."""
    if instrumented.bits == instrumented.total_bits:
        return {}
    run = exact_probabilities(load_program(Source("<instrumented>", instrumented.text), limits=options.limits), options)
    if not run.exact:
        raise options.limits.exceeded("max_paths", "there are too many measurement paths")
    found: dict[int, float] = defaultdict(float)
    for key, probability in run.probabilities.items():
        found[0 if run.of_qubits else int(key.replace(" ", "")[instrumented.bits :], 2)] += probability
    return found


def add_counts(coverage: Coverage, instrumented: Instrumented, path: Path, limits: Limits) -> None:
    """Adds the branch frequencies in the counts of an instrumented program. A branch is exercised by a single shot."""
    seen: Counter[int] = Counter()
    for outcome, number in read_counts(path, instrumented.registers, limits).items():
        seen[outcome >> (instrumented.total_bits - instrumented.bits)] += number
    for probe in instrumented.probes:
        gate = coverage.site(probe.statement)
        if not isinstance(gate, GateCoverage):
            continue
        gate.needs, totals = [value for _, value in probe.controls], [0] * len(gate.branches)
        for bits, number in seen.items():
            if all(bits >> bit & 1 == value for bit, value in probe.given):
                unsatisfied = (k for k, (bit, value) in enumerate(probe.controls) if bits >> bit & 1 != value)
                totals[next(unsatisfied, -1)] += number
        gate.record(totals, seen.total())
