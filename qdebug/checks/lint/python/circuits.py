"""The rules for the circuits that a run of a script left."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace

from qdebug.checks.lint.linting import quantum_warnings
from qdebug.checks.lint.mentions import Mentions
from qdebug.checks.lint.python import angles, wording
from qdebug.checks.lint.python.knowledge import QISKIT_ANGLES
from qdebug.checks.lint.rules import QUANTUM_RULES
from qdebug.language.program import expressions as e
from qdebug.language.program import statements as s
from qdebug.language.program.program import Program, all_nodes, all_statements
from qdebug.language.source.diagnostics import Diagnostic, QdebugError
from qdebug.language.source.python import PythonPlace
from qdebug.language.source.text import Span
from qdebug.sdks.scripts.results import ScriptCircuit, ScriptRun

# A script may make thousands of circuits. Beyond this many different ones, the rules that need them all keep silent.
_MOST_CIRCUITS = 100
# These judge what a circuit does from |0…0>, which means nothing for one that is only drawn or taken as a matrix.
_ABOUT_THE_RESULT = ("unused-qubit", "control-never-fires", "entangled-reset")


@dataclass(frozen=True, slots=True)
class _Finished:
    """`places` are those of the listing's lines."""

    program: Program
    places: dict[int, Span]
    is_run: bool

    def in_python(self, span: Span | None) -> Span | None:
        if span and span.source.is_generated:
            span = self.places.get(span.line)
        return span if span and not span.source.is_generated else None


def circuit_warnings(run: ScriptRun, disabled: Collection[str]) -> Iterator[Diagnostic]:
    circuits = {
        listing.text: circuit
        for circuit in sorted(run.circuits, key=lambda each: each.run is not None)
        if (listing := circuit.written or circuit.own_listing) and _is_finished(circuit, run)
    }
    finished = []
    for circuit in list(circuits.values())[:_MOST_CIRCUITS]:
        listing = circuit.written or circuit.own_listing
        # What cannot be read is for `check` to report.
        with suppress(QdebugError):
            assert listing is not None
            finished.append(_Finished(run.program(circuit, as_written=True), listing.places, circuit.run is not None))
    yield from (each for circuit in finished for each in circuit.program.warnings)
    yield from _degrees(finished)
    if len(circuits) <= _MOST_CIRCUITS:
        yield from _agreed(finished, disabled)


def _is_finished(circuit: ScriptCircuit, run: ScriptRun) -> bool:
    """A building block is linted in the circuits that use it, and so is one that was copied, bound or transpiled."""
    return run.is_selected or circuit.run is not None or not circuit.uses


def _agreed(circuits: list[_Finished], disabled: Collection[str]) -> Iterator[Diagnostic]:
    """One line of Python may serve many circuits. A warning must hold in each of them that the rule looks at."""
    found: dict[tuple[str, Span], Diagnostic] = {}
    cleared: set[tuple[str, Span | None]] = set()
    for circuit in circuits:
        statements = list(all_statements(circuit.program.statements))
        is_measured = any(isinstance(node, e.Measure) for top in circuit.program.statements for node in all_nodes(top))
        off = {*disabled, *(() if circuit.is_run and is_measured else _ABOUT_THE_RESULT)}
        warnings = [] if off.issuperset(QUANTUM_RULES) else quantum_warnings(circuit.program, off)
        own = {}
        for warning in [*warnings, *_unwritten_registers(circuit)]:
            if span := circuit.in_python(warning.span):
                related = tuple((place, label) for at, label in warning.related if (place := circuit.in_python(at)))
                own[warning.code, span] = replace(warning, span=span, related=related)
        found = own | found
        rules = [rule for rule in (*QUANTUM_RULES, "unwritten-register") if rule not in off]
        cleared |= {(rule, each.span) for each in statements for rule in rules} - own.keys()
    yield from (warning for key, warning in found.items() if key not in cleared)


def _unwritten_registers(circuit: _Finished) -> Iterator[Diagnostic]:
    """Only beside a register that is written: bits that are all unused do no harm to a state or a matrix."""
    program, mentions = circuit.program, Mentions(circuit.program)
    registers = [each for each in program.statements if type(each) is s.Declaration and each.type.kind == "bit"]
    unused = [each for each in registers if not each.value and not each.qualifier and not mentions.of.get(each)]
    measures = [each for each in program.statements if type(each) is s.Assignment and type(each.value) is e.Measure]
    if not (circuit.is_run and unused and measures):
        return
    if "measure_all" in measures[-1].span.text:
        yield wording.second_register(measures[-1].span)
    else:
        yield wording.unwritten_register(unused[0].span, unused[0].name)


def _degrees(circuits: list[_Finished]) -> Iterator[Diagnostic]:
    """All the angles of one line of Python count together, so a sweep that passes through 45 is left alone."""
    values: dict[Span, list[float]] = defaultdict(list)
    for circuit in circuits:
        for statement in all_statements(circuit.program.statements):
            if not isinstance(statement, s.GateCall) or not isinstance(statement.span, PythonPlace):
                continue
            if statement.name.lower() in QISKIT_ANGLES:
                values[statement.span] += map(_written_number, statement.arguments)
    for span, found in values.items():
        if angles.are_degrees(found):
            yield wording.degrees(span, f"{max(found, key=abs):g}")


def _written_number(argument: e.Expression) -> float:
    """A listing has each angle as a plain number, unless it has π or a parameter in it."""
    try:
        return float(argument.span.text)
    except ValueError:
        return 1.0
