"""What `import qdebug` does under IPython. The renderings are imported when something is first shown."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from qdebug.sdks.following.follower import note_lines

if TYPE_CHECKING:
    from qdebug.session.results import Circuit, Stop
    from qdebug.session.session import Session

_DIAGRAM_WIDTH = 120


def prepare_shell(shell: Any) -> None:
    """From now on, operations know their lines in the cells, and a session's results display as HTML."""
    note_lines()
    formatter = shell.display_formatter.formatters["text/html"]
    formatter.for_type_by_name("qdebug.session.session", "Session", _session_html)
    formatter.for_type_by_name("qdebug.session.results", "Stop", _stop_html)
    formatter.for_type_by_name("qdebug.session.results", "Circuit", _circuit_html)


def _session_html(session: Session) -> str:
    from qdebug.report.debugger.stepper import Stepper, StepRecording

    recording = StepRecording()
    recording.add_stop(session)
    return Stepper(recording)._repr_html_()


def _stop_html(stop: Stop) -> str | None:
    """Only a stop with a diagnosis has more to say than its `repr`."""
    from qdebug.report.checks.notebook import render_block
    from qdebug.report.debugger.session_text import render_problem

    problem = render_problem(stop)
    return render_block(problem) if problem else None


def _circuit_html(circuit: Circuit) -> str | None:
    from qdebug.report.checks.notebook import render_block
    from qdebug.report.debugger.circuit_text import render_circuit

    return (
        render_block(render_circuit(circuit, circuit.qubit_names, _DIAGRAM_WIDTH, {})) if circuit.instructions else None
    )
