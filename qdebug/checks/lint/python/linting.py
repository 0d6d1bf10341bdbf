"""Linting a script or a notebook: its text, and the circuits that a run of it left."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace

from qdebug.checks.lint.linting import quantum_warnings
from qdebug.checks.lint.python import wording
from qdebug.checks.lint.python.text import ScriptText, comments_in
from qdebug.checks.lint.python.text_rules import mistakes_in
from qdebug.checks.lint.python.values import SPELLINGS, are_degrees
from qdebug.checks.lint.registers import Mentions
from qdebug.checks.lint.rules import QUANTUM_RULES, Silencer
from qdebug.checks.results import CheckResult
from qdebug.language.program import expressions as e
from qdebug.language.program import statements as s
from qdebug.language.program.program import Program, all_nodes, all_statements
from qdebug.language.source.diagnostics import Diagnostic, InputError, QdebugError
from qdebug.language.source.python import PythonPlace
from qdebug.language.source.python_syntax import error_line
from qdebug.language.source.text import Span
from qdebug.sdks.registry import SDKS, spellings
from qdebug.sdks.scripts.results import ScriptCircuit, ScriptRun
from qdebug.sdks.scripts.script import Script

# A script may make thousands of circuits. Beyond this many different ones, the rules that need them all keep silent.
_MOST_CIRCUITS = 100
# These judge what a circuit does from |0…0>, which means nothing for one that is only drawn or taken as a matrix.
_ABOUT_THE_RESULT = ("unused-qubit", "control-never-fires", "entangled-reset")
# A listing names its gates as Qiskit's methods do.
_GATES_WITH_ANGLES = {name for sdk in SPELLINGS for name in sdk.gate_methods if name in sdk.angles}


def lint_script(script: Script, run: ScriptRun | None, disabled: Collection[str] = ()) -> CheckResult:
    """Without a `run`, only the text is read. A script that fails still gets the warnings that its text shows."""
    text = ScriptText(script.parts, is_notebook=script.parts != [script.source])
    result = CheckResult(script.source.name, warnings=_warnings(script, text, run, disabled))
    if run is None:
        for source, error in text.unparsed.items():
            result.add_error(
                InputError("script-error", f"this is not valid Python: {error.msg}", error_line(source, error))
            )
    elif run.error and not (text.sdks and _only_defines(run)):
        result.add_error(run.error)
    for name in sorted(text.sdks - spellings().keys()):
        result.add_error(InputError("unsupported", f"lint has no rules for scripts that use {SDKS[name].title}"))
    if run and run.stop:
        result.warnings.append(run.stop)
    return result


def add_likely_mistakes(result: CheckResult, script: Script, run: ScriptRun, disabled: Collection[str] = ()) -> None:
    """Beside a failed assertion, the common mistakes of scripts are often its cause."""
    warnings = lint_script(script, run, {*disabled, *QUANTUM_RULES}).warnings
    result.warnings += [each for each in warnings if each not in result.warnings]


def _only_defines(run: ScriptRun) -> bool:
    """Whether the script ran well but made no circuit, as a module of functions does. Its text is still linted."""
    return not run.stop and str(run.error) == str(run.no_circuit())


def _warnings(script: Script, text: ScriptText, run: ScriptRun | None, disabled: Collection[str]) -> list[Diagnostic]:
    """Where the text and the run show the same mistake, the text has the more exact place."""
    found = mistakes_in(text)
    shown = {(each.code, each.span.source, each.line) for each in found if each.span}
    for warning in _circuit_warnings(run, disabled) if run else ():
        span = warning.span
        lines = range(span.line, span.source.line_of(span.end) + 1) if span else ()
        if not any(span and (warning.code, span.source, line) in shown for line in lines):
            found.append(warning)
    sources = list(dict.fromkeys([*script.parts, *(each.span.source for each in found if each.span)]))
    silencer = Silencer([comment for source in sources for comment in comments_in(source)], disabled, script.parts)
    kept = dict.fromkeys([*silencer.kept(found), *silencer.problems])
    return sorted(kept, key=lambda each: (sources.index(each.span.source) if each.span else 0, each.line, each.column))


@dataclass(frozen=True, slots=True)
class _FinishedCircuit:
    """A circuit to lint. `places` has the Python that made each line of its listing."""

    program: Program
    places: dict[int, Span]
    is_run: bool

    def in_python(self, span: Span | None) -> Span | None:
        if span and span.source.is_generated:
            span = self.places.get(span.line)
        return span if span and not span.source.is_generated else None


def _circuit_warnings(run: ScriptRun, disabled: Collection[str]) -> Iterator[Diagnostic]:
    """Those of the rules for the circuits that a run of the script left."""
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
            finished.append(
                _FinishedCircuit(run.program(circuit, as_written=True), listing.places, circuit.run is not None)
            )
    yield from (each for circuit in finished for each in circuit.program.warnings)
    yield from _degrees(finished)
    if len(circuits) <= _MOST_CIRCUITS:
        yield from _agreed(finished, disabled)


def _is_finished(circuit: ScriptCircuit, run: ScriptRun) -> bool:
    """A building block is linted in the circuits that use it, and so is one that was copied, bound or transpiled."""
    return run.is_selected or circuit.run is not None or not circuit.uses


def _agreed(circuits: list[_FinishedCircuit], disabled: Collection[str]) -> Iterator[Diagnostic]:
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


def _unwritten_registers(circuit: _FinishedCircuit) -> Iterator[Diagnostic]:
    """Warns only beside a register that is written. Bits that are all unused do no harm to a state or a matrix."""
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


def _degrees(circuits: list[_FinishedCircuit]) -> Iterator[Diagnostic]:
    """All the angles of one line of Python count together, so a sweep that passes through 45 is left alone."""
    values: dict[Span, list[float]] = defaultdict(list)
    for circuit in circuits:
        for statement in all_statements(circuit.program.statements):
            if not isinstance(statement, s.GateCall) or not isinstance(statement.span, PythonPlace):
                continue
            if statement.name.lower() in _GATES_WITH_ANGLES:
                values[statement.span] += map(_written_number, statement.arguments)
    for span, found in values.items():
        if are_degrees(found):
            yield wording.degrees(span, f"{max(found, key=abs):g}")


def _written_number(argument: e.Expression) -> float:
    """A listing has each angle as a plain number, unless it has π or a parameter in it."""
    try:
        return float(argument.span.text)
    except ValueError:
        return 1.0
