"""A debugging session: the public face of this package."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from qdebug.checks.assertions.verdicts import Verdict
from qdebug.checks.results import FINDING, OK, UNDECIDED, worst_exit_code
from qdebug.language.program.expressions import Reference
from qdebug.language.program.program import Program, all_nodes
from qdebug.language.program.statements import Statement
from qdebug.language.program.values import Qubits
from qdebug.language.qasm.frontend import parse_expression
from qdebug.language.source.advice import IN_PYTHON, SettingNames
from qdebug.language.source.diagnostics import InputError
from qdebug.language.source.limits import Limits
from qdebug.language.source.text import Source, Span
from qdebug.runtime.interpreter.execution import Execution
from qdebug.sdks.loading.inputs import RunSettings
from qdebug.sdks.loading.loader import load
from qdebug.session import expressions, frames
from qdebug.session.breakpoints import Breakpoint, DataBreakpoint, LineBreakpoint, Request, Triggers
from qdebug.session.expressions import Watcher
from qdebug.session.inspector import Inspector
from qdebug.session.interruption import Interrupter
from qdebug.session.motion import Motions, Navigator
from qdebug.session.outcomes import RunOutcomes, errors_since
from qdebug.session.places import File
from qdebug.session.results import Judged, Lane, NoiseError, Output, Stop, Variable
from qdebug.session.timeline import Timeline, UserStatement
from qdebug.session.verdicts import Verdicts, failing_path, quick_lead

if TYPE_CHECKING:
    from qdebug.comparison.lanes.lockstep import Lockstep


class Session(Inspector):
    """One run of a program, which can be walked forwards and backwards. It starts before the first statement.

    Each motion returns a `Stop`, and keeps it in `stop`. Going back crosses measurements and resets, and going forward
    again meets the same outcomes. `on_output` gets log points' messages and warnings. `on_progress` is called now and
    then during long work, and may call `pause` or change the breakpoints. Only `pause` is safe from another thread.

    `test` names a `def test…()` to run in place of the program. `compare` names lanes that run beside it, or is true
    for those of every SDK that is installed. With `verbose`, the choice of engine is output too.
    `noise` is as for `check`. The run is then one shot: its errors are output as they happen, and replayed.
    `spelling` is for other front ends: it says what advice calls a setting.

    >>> session = Session("qreg q[2]; h q[0]; cx q[0], q[1];")
    >>> session.resume().reason, session.ket()
    ('end', '0.707|00> + 0.707|11>')
    >>> session.step_back().span.text, session.evaluate("prob(q[1])").value
    ('cx q[0], q[1];', 0.0)
    """

    def __init__(
        self,
        program: object,
        *,
        engine: str = "auto",
        inputs: Mapping[Any, object] | None = None,
        seed: int | None = None,
        test: str | None = None,
        compare: str | Iterable[str] | bool = False,
        include_dirs: Iterable[str | os.PathLike[str]] = (),
        limits: Limits | None = None,
        noise: object = None,
        verbose: bool = False,
        on_output: Callable[[Output], None] | None = None,
        on_progress: Callable[[], None] | None = None,
        spelling: SettingNames = IN_PYTHON,
    ) -> None:
        self.on_output, self.on_progress, self._spelling = on_output, on_progress, spelling
        self._interrupter = Interrupter(lambda: self.on_progress() if self.on_progress else None)
        explain = cache(lambda sentence: self._say(Output("log", sentence)) if verbose else None)
        with spelling.in_errors():
            settings = RunSettings(engine, seed, limits, inputs, noise)
            self.program = load(program, include_dirs=[Path(folder) for folder in include_dirs], limits=limits)
            if test is not None:
                self.program, seed = _as_test(self.program, test, seed)
                settings.seed = seed or 0
            # `program` changes while a contract's failure is replayed.
            self._whole = self.program
            self._options = settings.options(self.program, strict=True, explain=explain, advance=self._interrupter.poll)
            self._is_noisy = self._options.is_noisy(self.program)
            if compare and self._is_noisy:
                raise InputError("usage", "lanes run the ideal circuit, so they cannot be compared with a noisy run")
            self._lockstep = self._start_lanes(compare) if compare else None
        self._triggers = Triggers(self.program)
        self._lead = cache(partial(quick_lead, self.program, self._options, self._interrupter))
        self._begin({}, frozenset({"fail"}))

    def __repr__(self) -> str:
        return f"<Session {self.stop.span or 'at the end of ' + self.program.source.name}>"

    @property
    def stop(self) -> Stop:
        """Where the last motion ended, and why."""
        return self._motions.stop

    # Motions

    def resume(self) -> Stop:
        """Runs forward until something stops it."""
        return self._motions.resume()

    def run(self) -> Stop:
        """As `resume`, but from the start, where a breakpoint on the first statement stops it too."""
        return self._motions.run_from_start()

    def step_in(self, *, line: bool = False) -> Stop:
        """Runs one statement, or with `line` the rest of its line; or enters a call."""
        return self._motions.step_in(line)

    def step_over(self, *, line: bool = False) -> Stop:
        """Runs one statement, or with `line` the rest of its line, with all that it calls."""
        return self._motions.step_over(line)

    def step_out(self) -> Stop:
        """Runs until the current call has returned."""
        return self._motions.step_out()

    def resume_back(self) -> Stop:
        """Runs backward until something stops it, or to the start."""
        return self._motions.back_to(lambda _: False)

    def step_back_in(self) -> Stop:
        """Undoes the last statement, even one inside a call that has returned."""
        return self._motions.back_to(lambda _: True)

    def step_back(self) -> Stop:
        """Undoes the last statement of this frame, with all that it called."""
        return self._motions.step_back()

    def step_back_out(self) -> Stop:
        """Goes back to just before the current call."""
        return self._motions.step_back_out()

    def restart_frame(self, frame: int = 0) -> Stop:
        """Goes back to the first statement of a call."""
        entry = self._call(frame).entry
        return self._motions.jump(self._timeline.position_after(entry.number) if entry else 0)

    def go_to(self, instruction: int, after: bool = False) -> Stop:
        """Goes to the statement that runs this instruction, or just past it. Breakpoints do not stop it."""
        if instruction < 0:
            raise InputError("usage", f"there is no instruction {instruction}")
        return self._motions.go_to_event(instruction, after)

    def revisit(self, position: int) -> Stop:
        """Goes to a `position` that this run has reached before. Breakpoints do not stop it."""
        if not 0 <= position <= self._timeline.frontier:
            raise InputError("usage", f"this run has not reached position {position}")
        return self._motions.jump(position)

    def restart(self, seed: int | None = None) -> Stop:
        """Starts afresh, without the user's changes and forced outcomes. Breakpoints stay."""
        if seed is not None:
            self._options = replace(self._options, seed=seed)
        self.program = self._whole
        self._begin({}, self._verdicts.stop_on)
        return self.stop

    def replay_failure(self, line: int | None = None, *, by_chance: bool = False) -> Span | None:
        """Restarts with the outcomes on which `check` sees its first failure, or its first on `line`.

        Gives that assertion's place, to which `resume` will lead. If none fails, it gives None and changes nothing.
        With `by_chance`, only an assertion that some runs pass counts. For a contract, `program` becomes its first
        block on the input that breaks it, until `restart`.
        """
        with self._looking():
            found = failing_path(self._whole, self._options, line, by_chance)
        if found is None:
            return None
        self.program = found.program
        self._begin(found.outcomes, self._verdicts.stop_on)
        return found.span

    def pause(self) -> None:
        """Ends the motion under way with a `pause` stop; a view under way raises `LimitError`."""
        self._interrupter.stopping = True

    # Changes. Each discards what was recorded after the current position.

    def force(self, outcome: int | str, qubits: str | None = None, frame: int = 0) -> None:
        """Makes the next measurement read 0 or 1; or the next of each of `qubits` read its bit of a bit string.

        An outcome that turns out to be impossible is not forced, and a warning says so. With noise, letters of IXYZ
        in place of the bits are errors: each qubit gets its own from the next channel that can give it. So is `K1`,
        which is a channel's second Kraus operator.
        """
        if isinstance(outcome, str) and re.fullmatch(r"[IXYZ]+|K\d+", outcome.upper()):
            self._force_error(outcome.upper(), qubits, frame)
            return
        targets: list[int | None] = [None] if qubits is None else list(self._qubit_numbers(qubits, frame))
        bits = format(outcome, f"0{len(targets)}b") if isinstance(outcome, int) else outcome
        if not re.fullmatch("[01]*", bits) or len(bits) != len(targets):
            wanted = "0 or 1" if len(targets) == 1 else f"{len(targets)} bits, the highest first"
            raise InputError("usage", f"the outcome must be {wanted}, not `{outcome}`")
        self._timeline.force(dict(zip(targets, map(int, reversed(bits)), strict=True)))
        self._navigator.forget_future(self.next_instruction)

    def _force_error(self, error: str, qubits: str | None, frame: int) -> None:
        if not self._is_noisy:
            hint = self._spelling.text("start it with --noise, or apply the gate yourself, as in `x q[0];`")
            raise InputError("usage", "this run has no noise, so it has no error to force", help=hint)
        targets = [] if qubits is None else list(self._qubit_numbers(qubits, frame))
        labels = [error] if error.startswith("K") else list(reversed(error))
        if len(labels) != len(targets):
            raise InputError("usage", "name one qubit for each letter, as in `force X q[0]`")
        self._timeline.force_errors(dict(zip(targets, labels, strict=True)))
        self._navigator.forget_future(self.next_instruction)

    def set(self, target: str, value: object, frame: int = 0) -> Variable:
        """Gives a classical variable, or a part of one, the value of an expression."""
        written = str(value).lower() if isinstance(value, bool) else str(value)
        with self._looking(frame) as run:
            self._change(expressions.assignment(run, target, written), frame)
        return self.evaluate(target, frame)

    def execute(self, statement: str, frame: int = 0) -> None:
        """Runs a gate, a measurement, a reset, an assignment or a call as if the program had it here."""
        with self._looking(frame) as run:
            self._change(expressions.parse_change(statement, run), frame)

    def is_statement(self, text: str) -> bool:
        """Whether a line typed at a prompt is for `execute`, and not for `evaluate`."""
        return expressions.is_change(text, self._timeline.run)

    # Breakpoints

    @property
    def breakpoints(self) -> list[Breakpoint]:
        return [trigger.breakpoint for trigger in self._triggers.active.values()]

    def add_breakpoint(self, request: Request | int) -> Breakpoint:
        """Adds a breakpoint; a number is a line of the main file. Raises `InputError` if it could never fire."""
        return self._triggers.add(LineBreakpoint(request) if isinstance(request, int) else request)

    def remove_breakpoint(self, id: int) -> None:
        self._triggers.remove(id)

    def set_condition(self, id: int, condition: str | None) -> Breakpoint:
        return self._triggers.add(replace(self._triggers.get(id).request, condition=condition), id)

    def data_breakpoint(self, expression: str, frame: int = 0) -> DataBreakpoint:
        """The request that watches what an expression means in a frame. A qubit is watched under its global name."""
        parsed = parse_expression(expression, self.program.version)
        self._triggers.places.require_declared(parsed)
        with self._looking(frame) as run:
            reader = Watcher(run)
            depths = [reader.locate(node.name) for node in all_nodes(parsed) if isinstance(node, Reference)]
            value = None if None in depths else reader.evaluate(parsed)
            if isinstance(value, Qubits) and value.scalar:
                register = run.qubits.register_of(value.indices[0])
                if register.name in run.global_variables:
                    return DataBreakpoint(run.qubits.name(value.indices[0]))
            return DataBreakpoint(expression, frames.frame_name(run.frame) if any(depths) else None)

    def breakpoint_places(self, first: int, last: int, file: File = None) -> list[Span]:
        """The statements that start on these lines."""
        return self._triggers.places.between(file, first, last)

    @property
    def stop_on(self) -> Collection[Verdict]:
        """The verdicts at which an assertion stops the run: `fail` by default, and perhaps `undecided`."""
        return self._verdicts.stop_on

    @stop_on.setter
    def stop_on(self, verdicts: Collection[Verdict]) -> None:
        self._verdicts.stop_on = frozenset(verdicts) - {"pass"}

    # The run as a whole

    @property
    def sources(self) -> list[Source]:
        """The main file first, then those that it includes."""
        return self._triggers.places.sources

    def source(self, file: File = None) -> Source:
        """One of `sources`, by its path or its name."""
        return self._triggers.places.source(file)

    @property
    def verdicts(self) -> list[Verdict]:
        """The verdicts of the assertions judged up to here, in order."""
        return [each.verdict for each in self.judged]

    @property
    def judged(self) -> list[Judged]:
        """The assertions judged up to here, in order, each with its position and its verdict."""
        return self._verdicts.until(self.position)

    @property
    def errors(self) -> list[NoiseError]:
        """The errors that noise has made up to here, in order."""
        return list(errors_since(self._timeline.run))

    @property
    def exit_code(self) -> int:
        """What `qdebug check` would give for this one path, up to here."""
        codes = [{"pass": OK, "fail": FINDING, "undecided": UNDECIDED}[verdict] for verdict in self.verdicts]
        lanes = self._navigator.lanes
        if lanes and any(position <= self.position for position in lanes.divergences):
            codes.append(FINDING)
        return worst_exit_code([*codes, self.stop.error.exit_code if self.stop.error else OK])

    @property
    def lane_names(self) -> list[str]:
        return [result.name for result in self._lockstep.results] if self._lockstep else []

    def lanes(self, amplitudes: int = 16) -> list[Lane]:
        """qdebug's state and then each lane's, if any are compared. At a divergence, those after its statement."""
        with self._looking():
            lanes = self._navigator.lanes
            if lanes is None:
                return []
            return lanes.views(amplitudes, at_divergence=self.position in lanes.divergences and bool(self.stop.lanes))

    @property
    def checkpoint_memory(self) -> int:
        """Bytes of simulated state that are held for going back."""
        return self._timeline.checkpoints.memory

    def _start_lanes(self, names: str | Iterable[str] | bool) -> Lockstep:
        from qdebug.comparison.lanes.lockstep import Lockstep

        def announce(sentence: str) -> None:
            self._say(Output("log", sentence))

        on = None if isinstance(names, bool) else names
        lockstep = Lockstep(self.program, on, options=self._options, announce=announce)
        for note in lockstep.notes:
            self._say(Output("warning", note))
        return lockstep

    def _begin(self, script: dict[int, int], stop_on: frozenset[Verdict]) -> None:
        """Starts a run that has these outcomes, by ordinal."""
        self._interrupter.begin()
        start, outcomes = self._new_execution(), RunOutcomes(self._options.seed, script)
        self._timeline = Timeline(start, outcomes, self._interrupter, lambda text: self._say(Output("warning", text)))
        self._verdicts = Verdicts(self._timeline, self._say, self._lead, stop_on)
        self._navigator = Navigator(self._timeline, self._triggers, self._verdicts, self._say)
        if self._lockstep and self.program is self._whole:
            from qdebug.session.lanes import Lanes

            self._navigator.lanes = Lanes(self._lockstep, self._timeline, self._say)
        self._triggers.forget_from(0)
        self._motions = Motions(self._timeline, self._navigator, self._triggers, self._say, self._spelling)
        self._motions.go_to_entry()

    def _new_execution(self) -> Execution:
        # A contract is about ideal gates.
        if not self._is_noisy or self.program is not self._whole:
            return Execution(self.program, self._options)
        from qdebug.runtime.noise.execution import NoisyExecution

        return NoisyExecution(self.program, self._options)

    def _change(self, statement: Statement, frame: int) -> None:
        unchanged = self.next_instruction
        self._timeline.change(UserStatement(statement, self._call(frame).depth))
        self._navigator.forget_future(unchanged)
        self._motions.after_change()

    def _say(self, output: Output) -> None:
        if output.kind != "log":
            output = replace(output, text=self._spelling.text(output.text))
        if self.on_output:
            self.on_output(output)


def _as_test(program: Program, name: str, seed: int | None) -> tuple[Program, int | None]:
    """The program that runs one test, and its seed: the test's own, unless one is given."""
    from qdebug.checks.testing.suite import program_of, read_suite

    test = read_suite(program).named(name)
    return replace(program_of(program, test), warnings=program.warnings), test.seed if seed is None else seed
