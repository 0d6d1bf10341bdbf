"""What a run of a script leaves: its circuits, and how it ended."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from qdebug.language.program.program import Program
from qdebug.language.qasm.assertions.lost import LostAssertion
from qdebug.language.source.diagnostics import Diagnostic, InputError, QdebugError
from qdebug.language.source.limits import Limits
from qdebug.language.source.prose import line_name, listed
from qdebug.language.source.python import PythonPlace, places_behind
from qdebug.language.source.text import Source, Span
from qdebug.sdks.following.ledger import Inputs, Use
from qdebug.sdks.loading.inputs import input_values
from qdebug.sdks.reading.listing import Listing, to_program

# A file and a line in it.
Line = tuple[Path, int]
_SHOWN_INPUTS = 4


@dataclass(slots=True)
class ScriptCircuit:
    """One circuit of a script. `script.py:NAME` selects it: `name` is its global variable, or else a number.

    `listing` is the error if it cannot be read. A transpiled circuit has no Python lines, so `written` is the circuit
    that it was made from. One that was `run` is as it was at that moment, with the `inputs` that were passed with it.
    `uses` says when it was composed, copied, bound, transpiled or run.
    """

    name: str
    listing: Listing | QdebugError
    created: PythonPlace | None = None
    written: Listing | None = None
    # Whether `written` must do the same as the circuit, because only the SDK's own passes lie between them.
    is_as_written: bool = False
    uses: list[Use] = field(default_factory=list)
    run: Use | None = None
    inputs: Inputs = field(default_factory=dict)
    has_assertions: bool = False
    is_judged: bool = False
    # The assertions that an earlier circuit has after the very same operations.
    repeated: frozenset[Span] = frozenset()

    @property
    def is_global(self) -> bool:
        return self.name.isidentifier()

    @property
    def is_building_block(self) -> bool:
        return any(use.kind == "composed" for use in self.uses)

    @property
    def own_listing(self) -> Listing | None:
        """The one that has the script's lines."""
        if self.is_as_written and self.written:
            return self.written
        return self.listing if isinstance(self.listing, Listing) else None

    def holds(self, lines: Iterable[Line]) -> bool:
        """Whether one of these lines has a part in one of its operations."""
        wanted = {(path.resolve(), line) for path, line in lines}
        listing = self.own_listing
        spans = {span for place in listing.places.values() for span in places_behind(place)} if listing else ()
        return any(
            (span.source.path.resolve(), line) in wanted
            for span in spans
            if span.source.path
            for line in range(span.line, span.source.line_of(span.end) + 1)
        )

    def description(self, script: Source) -> str:
        """Words that tell it from the others, such as `run at line 12 with θ = 0.5`."""
        verb, place = (self.run.kind, self.run.place) if self.run else ("made", self.created)
        if place is None:
            return ""
        text = f"{verb} at {line_name(place.source.name, place.line, script.name)}"
        made = self.created.stack if self.created else ()
        numbers = {name: value for each in made for name, value in each.variables if isinstance(value, (int, float))}
        values = [
            f"{name} = {value:.6g}" if isinstance(value, float) else f"{name} = {value}"
            for name, value in (self.inputs or numbers).items()
        ]
        return f"{text} with {listed(values, most=_SHOWN_INPUTS)}" if values else text


class AmbiguousCircuit(InputError):
    """The user must choose one of `circuits`."""

    circuits: list[ScriptCircuit]


@dataclass(slots=True)
class ScriptRun:
    """`stop` is the warning that the script was ended before a job, and `error` is what it raised.

    `missed` are the assertions that are in no circuit to judge, and those that it might have made after the stop.
    With an `error`, there are circuits only if it had already run some that hold assertions. `output` is what it
    printed, if that was captured.
    """

    source: Source
    circuits: list[ScriptCircuit] = field(default_factory=list)
    missed: list[LostAssertion] = field(default_factory=list)
    # The `CheckResult`s of what was judged as the script ran.
    results: list[Any] = field(default_factory=list)
    stop: Diagnostic | None = None
    error: QdebugError | None = None
    is_selected: bool = False
    # Whether it has several circuits to choose from.
    has_choice: bool = False
    # The functions that could be named for a circuit.
    functions: list[str] = field(default_factory=list)
    output: str = ""
    limits: Limits = field(default_factory=Limits)

    @property
    def judged(self) -> list[ScriptCircuit]:
        """The circuits in which `check` judges the script's assertions."""
        return [circuit for circuit in self.circuits if circuit.is_judged]

    def argument(self, circuit: ScriptCircuit) -> str:
        return f"{self.source.name}:{circuit.name}"

    def program(self, circuit: ScriptCircuit, as_written: bool = False, once: bool = False) -> Program:
        """Raises if it cannot be read. With `once`, the assertions that an earlier circuit repeats are left out."""
        listing = circuit.written if as_written and circuit.written else circuit.listing
        if isinstance(listing, QdebugError):
            raise listing
        if once and circuit.repeated:
            listing = listing.without_assertions(circuit.repeated)
        program = to_program(
            replace(listing, title=f"listing of {self.source.name}", original=self.source), self.limits
        )
        program.given_inputs = input_values(program, circuit.inputs, strict=False)
        return program

    def only_program(self, circuit: ScriptCircuit | None = None) -> Program:
        """The program for a command that takes one circuit. It carries what the whole run has to report."""
        circuit = circuit or self.only_circuit()
        program = self.program(circuit, as_written=circuit.is_as_written and not self.is_selected)
        program.lost = (*program.lost, *self.missed)
        program.warnings += self.warnings()
        return program

    def failed_contract(self) -> Program | None:
        """The circuit of the first `verify` that failed, on the input that shows it."""
        return next((replay for result in self.results if (replay := getattr(result, "replay", None))), None)

    def warnings(self) -> list[Diagnostic]:
        raised = [replace(each, severity="warning") for each in self.error.diagnostics] if self.error else []
        return [self.stop, *raised] if self.stop else raised

    def only_circuit(self, breakpoints: Iterable[Line] = ()) -> ScriptCircuit:
        """The one that holds a breakpoint, was run, has assertions or is in a global variable, in that order."""
        if not self.circuits:
            raise self.error or self.no_circuit()
        lines = list(breakpoints)
        public = [circuit for circuit in self.circuits if circuit.is_global and not circuit.name.startswith("_")]
        has_assertions = any(circuit.has_assertions for circuit in self.circuits)
        preferences: list[Callable[[ScriptCircuit], object]] = [
            lambda circuit: lines and circuit.holds(lines),
            lambda circuit: circuit.run,
            lambda circuit: circuit.has_assertions,
            lambda circuit: has_assertions and not circuit.is_building_block,
            lambda circuit: circuit.is_global and not circuit.name.startswith("_"),
            lambda circuit: not circuit.is_building_block,
            lambda circuit: circuit.is_global,
        ]
        left = self.circuits
        for prefers in preferences:
            left = [circuit for circuit in left if prefers(circuit)] or left
        # Of the runs of one circuit with different values, the last stands for all.
        distinct = list({_identity(circuit): circuit for circuit in left}.values())
        if len(distinct) == 1:
            return distinct[0]
        if len(public) == 1 and not public[0].is_building_block and not lines:
            return public[0]
        raise self._ambiguous(distinct)

    def no_circuit(self) -> InputError:
        name = self.source.name
        if self.stop:
            return InputError(
                "no-circuit", f"`{name}` makes no circuit that qdebug reads; {self.stop.message}", self.stop.span
            )
        if any(function.startswith("test_") for function in self.functions):
            message = f"`{name}` holds tests, and makes no circuit until they run"
            return InputError("no-circuit", message, help=f"`pytest {name}` runs them and judges their assertions")
        choices = listed([f"`{name}:{function}`" for function in self.functions or ["NAME"]], " or ", most=20)
        message = f"`{name}` leaves no circuit in a global variable; name a function that returns one: {choices}"
        return InputError("no-circuit", message)

    def _ambiguous(self, circuits: list[ScriptCircuit]) -> AmbiguousCircuit:
        choices = {self.argument(circuit): circuit.description(self.source) for circuit in circuits}
        shown = [
            f"`{argument}`" if circuit.is_global or not words else f"`{argument}` ({words})"
            for circuit, (argument, words) in zip(circuits, choices.items(), strict=True)
        ]
        message = f"`{self.source.name}` makes several circuits; choose {listed(shown, ' or ', most=20)}"
        error = AmbiguousCircuit("ambiguous-circuit", message)
        error.circuits = circuits
        return error


def _identity(circuit: ScriptCircuit) -> object:
    listing = circuit.own_listing
    if listing is None or circuit.is_global:
        return circuit.name
    return listing.text, tuple(matrix.tobytes() for matrix in listing.matrices.values())
