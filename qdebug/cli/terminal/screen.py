"""What the terminal debugger remembers between commands, and how it shows a stop."""

from __future__ import annotations

import re
import shutil
from collections.abc import Callable
from dataclasses import dataclass, field

from qdebug.cli.output import ProgressBar, emit
from qdebug.language.source.diagnostics import InputError, QdebugError
from qdebug.language.source.prose import rounded
from qdebug.report.debugger.circuit_text import render_circuit, shown_wires
from qdebug.report.debugger.session_text import (
    gauge,
    render_ending,
    render_frame,
    render_listing,
    render_output,
    render_problem,
)
from qdebug.report.formats.text import paint, printable
from qdebug.session.results import Output, Stop
from qdebug.session.session import Session

# Beyond this many qubits, probabilities are shown only when asked for: they may take long.
_QUICK_QUBITS = 20


@dataclass
class Screen:
    """The terminal's view of a session.

    `frame` is the selected one. `displays` are shown at each stop, and with `diagram` the circuit is too.
    """

    session: Session
    diagram: bool = False
    frame: int = 0
    displays: list[str] = field(default_factory=list)
    temporary: set[int] = field(default_factory=set)
    listed_until: int | None = None
    finished: bool = False
    interrupted: bool = False
    progress: ProgressBar | None = None
    _calls: list[str] = field(default_factory=list)

    def say(self, text: str) -> None:
        if text:
            self.clear_progress()
            emit(text)

    def interrupt(self) -> None:
        self.interrupted = True
        self.session.pause()

    def clear_progress(self) -> None:
        if self.progress:
            self.progress.__exit__()
            self.progress = None

    def complain(self, error: QdebugError) -> None:
        first = next(each for each in error.diagnostics if each.severity == "error")
        emit(f"{paint('error', 'error')}: {printable(first.message + (f'; {first.help}' if first.help else ''))}", True)

    def show_output(self, output: Output) -> None:
        self.say(render_output(output))

    def show_stop(self, stop: Stop) -> None:
        self.frame, self.listed_until = 0, None
        self._show_reason(stop)
        for number in self.temporary.intersection(stop.breakpoints):
            self.session.remove_breakpoint(number)
            self.temporary.remove(number)
        stack = self.session.stack()
        calls = [f"{frame.call} {frame.span.source.name}" for frame in stack]
        if stop.span is None:
            self.say(render_ending(self.session))
        elif calls != self._calls:
            self.say(render_frame(stack[0]))
        self._calls = calls
        if stop.span:
            self.say(render_listing(stop.span.source, range(stop.span.line, stop.span.line + 1), stop.span))
        self.say(self.diagram_at_stop())
        for number in range(len(self.displays)):
            self.show_display(number)

    def show_display(self, number: int) -> None:
        expression = self.displays[number]
        try:
            text = self.session.evaluate(expression, self.frame).text
        except QdebugError as error:
            text = f"<{error.diagnostics[0].message}>"
        self.say(printable(f"{number + 1}: {expression} = {text}"))

    def diagram_at_stop(self) -> str:
        return self.circuit(most_wires=6, with_bars=self.session.qubit_count <= _QUICK_QUBITS) if self.diagram else ""

    def circuit(self, most_wires: int, with_bars: bool) -> str:
        """The diagram round the current position. It is empty while no qubit is declared or about to be used."""
        session = self.session
        circuit, count = session.circuit(60, 60), session.qubit_count
        names = {qubit: circuit.qubit_names[qubit] for qubit in shown_wires(circuit, most_wires)}
        if len({*names, *range(min(count, most_wires + 1))}) <= most_wires:
            names |= {qubit: session.qubit_names([qubit]) for qubit in range(count)}
        if not names:
            return ""
        views = session.qubits([qubit for qubit in names if qubit < count]) if with_bars else []
        known = {view.index: view.probability for view in views if view.probability is not None}
        notes = {qubit: f"{gauge(one, 8)} P(1) = {rounded(one, 3)}" for qubit, one in known.items()}
        diagram = render_circuit(circuit, names, shutil.get_terminal_size().columns - 1, notes)
        hidden = count - sum(qubit < count for qubit in names)
        return diagram + (paint(f"\n({hidden:,} more qubits are not drawn)", "dim") if hidden else "")

    def _show_reason(self, stop: Stop) -> None:
        if stop.hit:
            what = "fails" if stop.hit.verdict == "fail" else "is undecided"
            self.say(f"{paint(f'assert-{stop.hit.kind} {what}', 'error')}: {printable(stop.message)}")
            self.say(paint("`why` gives the diagnosis; `reverse-next` goes back; `continue` goes on.", "dim"))
        elif stop.lanes:
            self.say(f"{paint('divergence', 'error')}: {printable(stop.message)}")
            self.say(paint("`lanes` shows the states after this statement; `why` gives the details.", "dim"))
        elif stop.error:
            self.say(render_problem(stop))
        elif stop.breakpoints and (stop.reason == "breakpoint" or stop.message):
            title = paint(f"Breakpoint {', '.join(map(str, stop.breakpoints))}", "warning")
            self.say(title + (f": {printable(stop.message)}" if stop.message else ""))
        elif stop.reason in ("pause", "entry"):
            self.say("Paused." if stop.reason == "pause" else "At the start of the program.")


@dataclass(frozen=True, slots=True)
class DebuggerCommand:
    """A command of the prompt. `names` has the full name first. One that `repeats` runs again on an empty line."""

    names: tuple[str, ...]
    arguments: str
    summary: str
    action: Callable[[Screen, str], None]
    details: str = ""
    repeats: bool = False


def whole_number(text: str, default: int | None = None) -> int:
    if not text and default is not None:
        return default
    if not re.fullmatch(r"[0-9]{1,200}", text):
        raise InputError("usage", f"expected a number{f', not `{text}`' if text else ''}")
    return int(text)


def required(text: str, what: str) -> str:
    if not text:
        raise InputError("usage", f"this command needs {what}")
    return text
