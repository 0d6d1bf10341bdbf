"""Coverage on a real device: copy each control to an ancilla and measure that, then read the counts."""

from __future__ import annotations

import json
import re
from collections import Counter, defaultdict
from collections.abc import Collection
from dataclasses import dataclass

from qdebug.checks.coverage.collect import all_controls
from qdebug.checks.coverage.model import Coverage, GateCoverage
from qdebug.language.program.program import Program
from qdebug.language.program.statements import GateCall, Statement
from qdebug.language.qasm.frontend import load_program
from qdebug.language.source.diagnostics import Diagnostic, InputError, LimitError
from qdebug.language.source.text import Source
from qdebug.runtime import circuit as c
from qdebug.runtime.options import Options
from qdebug.runtime.outputs import exact_probabilities
from qdebug.runtime.registers import Register
from qdebug.runtime.trace import CallEvent, GateEvent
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
    total_bits: int


class _Probing(Lowering):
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
            if isinstance(event, (GateEvent, CallEvent)) and event.own_condition:
                self._probe(event)
            if isinstance(event, GateEvent):
                self.out.append(c.Apply.of(event.gate, statement.span))

    def _probe(self, event: GateEvent | CallEvent) -> None:
        if self.only is not None and event.statement not in self.only:
            return
        negated = event.gate.negated if isinstance(event, GateEvent) else event.callee.negated
        reached = [(self._copy(()), 1)] if self.guarded else []
        pairs = [(self._copy((qubit,)), int(qubit not in negated)) for qubit in all_controls(event)]
        inherited = len(event.frame.controls)
        self.probes.append(Probe(event.statement, (*reached, *pairs[:inherited]), tuple(pairs[inherited:])))

    def _copy(self, control: tuple[int, ...]) -> int:
        ancilla = self.first_ancilla + (0 if self.shared else self.bits)
        self.out += [
            c.Apply("x", (ancilla,), controls=control),
            c.FlatMeasure(ancilla, c.Bit(self.register, self.bits)),
        ]
        # Under a condition it may be in a loop, and be used again.
        self.out += [c.FlatReset(ancilla)] if self.shared or self.guarded else []
        self.bits += 1
        return self.bits - 1


def instrument(program: Program, options: Options, only: Collection[Statement] | None = None) -> Instrumented:
    """OpenQASM of the program's own version, with probes on all controlled gates or on `only` some."""
    draft = _Probing(program, options, only)
    if unbound := draft.unbound:
        raise InputError("missing-input", f"give the input `{unbound[0]}` a value with --input {unbound[0]}=VALUE")
    draft.circuit()
    final = _Probing(program, options, only)
    final.first_ancilla, final.shared = len(draft.run.qubits), draft.bits > _FRESH_ANCILLAS
    final.register = c.BitRegister("probe", draft.bits)
    circuit = final.circuit()
    circuit.bit_registers = [each for each in circuit.bit_registers if each is not final.register]
    if final.bits:
        circuit.registers.append(
            Register("ancilla", final.first_ancilla, 1 if final.shared else final.bits, False, None)
        )
        circuit.bit_registers.append(final.register)
    text = WRITERS[f"qasm{program.version}"](circuit).text()
    return Instrumented(text, final.probes, final.bits, sum(each.size for each in circuit.bit_registers))


def disturbances(program: Program, options: Options, instrumented: Instrumented) -> list[Diagnostic]:
    """Warnings where probes change the program's results, as a measured control no longer interferes."""
    suspects = list(dict.fromkeys(probe.statement for probe in instrumented.probes))
    try:
        original = _results(instrument(program, options, ()), options)

        def change(probed: Instrumented) -> float:
            found = _results(probed, options)
            return sum(abs(original.get(key, 0) - found.get(key, 0)) for key in {*original, *found}) / 2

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


def add_counts(coverage: Coverage, instrumented: Instrumented, counts_file: Source) -> None:
    """Adds the branch frequencies in the counts of an instrumented program. A branch is exercised by a single shot."""
    seen: Counter[int] = Counter()
    for outcome, number in _read_counts(counts_file, instrumented.total_bits).items():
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
        gate.branches = [max(best, total / seen.total()) for best, total in zip(gate.branches, totals, strict=True)]


def _read_counts(file: Source, width: int) -> Counter[int]:
    """A JSON object of bit strings (or Qiskit's hexadecimal) and counts, alone or under `counts`."""

    def wrong(problem: str) -> InputError:
        return InputError(
            "invalid-counts", f"`{file.name}` {problem}", help='write counts like {"1 01": 92, "0 00": 908}'
        )

    try:
        data = json.loads(file.text)
    except (ValueError, RecursionError) as error:
        raise wrong(f"is not JSON: {error}") from None
    data = data.get("counts", data) if isinstance(data, dict) else data
    if not isinstance(data, dict):
        raise wrong("does not hold an object of counts")
    counts: Counter[int] = Counter()
    for key, number in data.items():
        bits = key.replace(" ", "")
        is_hexadecimal = re.fullmatch("0x[0-9a-fA-F]+", bits) and not int(bits, 16) >> width
        if not is_hexadecimal and not (len(bits) == width and re.fullmatch("[01]+", bits)):
            raise wrong(f'has the outcome "{key[:80]}", but the instrumented program has {width} bits')
        if type(number) is not int or number < 0:
            raise wrong(f'has no whole number of shots for "{key[:80]}"')
        counts[int(bits, 16 if is_hexadecimal else 2)] += number
    if not counts.total():
        raise wrong("has no shots")
    return counts
