"""The methods of a session that only look: at the stack, the variables, the state and the circuit."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager

from qdebug.language.program.statements import Statement
from qdebug.language.program.values import Qubits
from qdebug.language.qasm.frontend import parse_expression
from qdebug.language.source.advice import SettingNames
from qdebug.language.source.diagnostics import InputError, LimitError, QdebugError
from qdebug.runtime.interpreter.execution import Execution
from qdebug.runtime.interpreter.stack import ActiveCall
from qdebug.session import expressions, frames, instructions, quantum
from qdebug.session.frames import Level
from qdebug.session.interruption import Interrupted
from qdebug.session.motion import Motions
from qdebug.session.results import Amplitude, Circuit, Instruction, Qubit, StackFrame, Variable
from qdebug.session.timeline import Timeline
from qdebug.session.verdicts import Verdicts

# Qubits by an expression (`q`, `q[0:3]`), or by their global numbers.
Which = str | Sequence[int]
# Seeing each of more qubits than this does not show that their joint state can be simulated: light cones may do.
_DENSE_QUBITS = 30


class Inspector:
    """The views of a session.

    `frame` is an index into `stack()`, or -1 for the global scope. A view that no engine can give raises `LimitError`.
    """

    _timeline: Timeline
    _motions: Motions
    _verdicts: Verdicts
    _spelling: SettingNames

    def _cone_events(self) -> Collection[int] | None:
        return self._verdicts.cone if self._motions.stop.hit else None

    def _level(self, frame: int) -> Level:
        if frame == frames.GLOBAL:
            return Level(frames.GLOBAL, None)
        levels = self._motions.levels()
        if not 0 <= frame < len(levels):
            raise InputError("no-such-frame", f"there is no frame {frame}: the outermost is {len(levels) - 1}")
        return levels[-1 - frame]

    def _call(self, frame: int) -> ActiveCall:
        return frames.call_at(self._timeline.run, self._level(frame).call)

    @contextmanager
    def _looking(self, frame: int = 0) -> Iterator[Execution]:
        self._timeline.interrupter.begin()
        try:
            yield self._timeline.run.seen_from(self._call(frame).depth)
        except Interrupted:
            raise LimitError("interrupted", "interrupted before it was done") from None
        except QdebugError as error:
            self._spelling.error(error)
            raise

    @contextmanager
    def _looking_at_all(self) -> Iterator[Execution]:
        with self._looking() as run:
            yield run
        self._timeline.note_whole_state()

    @property
    def position(self) -> int:
        """The number of statements that have run."""
        return self._timeline.position

    @property
    def next_statement(self) -> Statement | None:
        """The statement that runs next; None at the end of the program."""
        return self._timeline.run.statement

    @property
    def next_instruction(self) -> int:
        """The id of the first instruction that has not run."""
        return self._timeline.run.event_count

    @property
    def qubit_count(self) -> int:
        """The number of qubits declared so far."""
        return len(self._timeline.run.qubits)

    def stack(self) -> list[StackFrame]:
        """The frames of the call stack, the innermost first."""
        return frames.stack_frames(self._timeline.run, self._motions.levels()[::-1])

    def has_locals(self, frame: int = 0) -> bool:
        """Whether a frame has any `locals`. This does not work out their values."""
        level = self._level(frame)
        return bool((level.place and level.place.variables) or frames.local_names(self._timeline.run, level.call))

    def locals(self, frame: int = 0) -> list[Variable]:
        """The frame's parameters and what its blocks have declared, qubits included.

        In a script, its Python function's arguments and loop variables come first.
        """
        with self._looking(frame) as run:
            own = [expressions.named_variable(run, name).spelt(self._spelling) for name in frames.local_names(run, 0)]
            return [*frames.python_variables(self._level(frame).place), *own]

    def globals(self, qubits: bool = False) -> list[Variable]:
        """The classical variables of the program's top level; or, with `qubits`, its registers."""
        with self._looking(frames.GLOBAL) as top:
            names = (name for name, each in top.global_variables.items() if isinstance(each.value, Qubits) == qubits)
            return [expressions.named_variable(top, name).spelt(self._spelling) for name in names]

    def elements(self, variable: Variable, start: int = 0, count: int = 100) -> list[Variable]:
        """A page of the `length` items, bits or qubits in a variable of this stop."""
        with self._looking() as run:
            return [each.spelt(self._spelling) for each in expressions.elements(run, variable, start, count)]

    def evaluate(self, expression: str, frame: int = 0) -> Variable:
        """A classical expression, which may use `prob(…)`; qubits; or an assertion. It changes nothing."""
        with self._looking(frame) as run:
            place = self._level(frame).place
            for variable in frames.python_variables(place):
                if variable.name == expression.strip():
                    return variable
            text = frames.with_values(expression, place)
            try:
                return expressions.answer(run, expressions.parse_question(text, run.program.version)).spelt(
                    self._spelling
                )
            except InputError as error:
                problem = error.diagnostics[0]
                if place and problem.code == "undefined-name":
                    kept = "of Python's variables, only a function's arguments and loop variables are kept"
                    raise InputError(problem.code, f"{problem.message}; {kept}") from None
                raise

    def qubits(self, which: Which | None = None, frame: int = 0) -> list[Qubit]:
        """Each qubit on its own; all of them by default."""
        with self._looking(frame) as run:
            views = quantum.qubit_views(run, _numbers(run, which), list(frames.qubit_aliases(run, 0)))
            if len(views) == len(run.qubits) <= _DENSE_QUBITS and not any(view.unavailable for view in views):
                self._timeline.note_whole_state()
            return [view.spelt(self._spelling) for view in views]

    def qubit_names(self, which: Which, frame: int = 0) -> str:
        """Global names, in short: `q[0:7], flag`."""
        with self._looking(frame) as run:
            return run.qubits.names(_numbers(run, which))

    def entangled_with(self, qubit: int | str, frame: int = 0) -> list[int]:
        """The other qubits of the smallest group that holds this one and has a state of its own."""
        with self._looking(frame) as run:
            numbers = _numbers(run, qubit if isinstance(qubit, str) else [qubit])
            if len(numbers) != 1:
                raise InputError("type-mismatch", f"`{qubit}` is not one qubit")
            return quantum.entangled_with(run, numbers[0])

    def ket(self, terms: int = 8) -> str:
        """The whole state, largest amplitudes first and the highest qubit leftmost: `0.707|00> + 0.707|11>`."""
        with self._looking_at_all() as run:
            return quantum.ket(run, terms)

    def largest_amplitudes(self, count: int = 16) -> list[Amplitude]:
        with self._looking_at_all() as run:
            return quantum.largest_amplitudes(run, count)

    def amplitudes(self, start: int = 0, count: int = 64) -> list[Amplitude]:
        """A page of the state vector, zeros included."""
        with self._looking_at_all() as run:
            return quantum.amplitudes(run, start, count)

    def circuit(self, before: int = 20, after: int = 20, skipped: bool = False) -> Circuit:
        """That many gates, measurements and resets on each side of the current position.

        With `skipped`, a block that a measurement's outcome left out is among them, as a `branch` on its qubits.
        """
        with self._looking():
            return instructions.circuit(self._timeline, before, after, self._cone_events(), skipped)

    def instructions(self, start: int, count: int) -> list[Instruction]:
        """The instructions from the id `start` on, calls, branches and classical writes too, as far as is known."""
        with self._looking():
            return instructions.instructions(self._timeline, start, count, self._cone_events())

    def interactions(self) -> dict[tuple[int, int], int]:
        """The number of gates that have joined each pair of qubits since either was last measured or reset."""
        return instructions.interactions(self._timeline.run)

    def completions(self, prefix: str, frame: int = 0) -> dict[str, str]:
        """Names for an expression or a statement, each with its kind: variable, gate, function or keyword."""
        with self._looking(frame) as run:
            return expressions.completions(run, prefix)

    def _qubit_numbers(self, which: Which, frame: int) -> Sequence[int]:
        with self._looking(frame) as run:
            return _numbers(run, which)


def _numbers(run: Execution, which: Which | None) -> Sequence[int]:
    if which is None:
        return range(len(run.qubits))
    if isinstance(which, str):
        value = expressions.Watcher(run).evaluate(parse_expression(which, run.program.version))
        if not isinstance(value, Qubits):
            raise InputError("type-mismatch", f"`{which}` names no qubits")
        return value.indices
    for qubit in which:
        if not 0 <= qubit < len(run.qubits):
            raise InputError("undefined-name", f"there is no qubit {qubit}: {len(run.qubits):,} are declared so far")
    return which
