"""The quantum state for a terminal: qubits and amplitudes as tables with bars."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from qdebug.checks.assertions.kets import format_amplitude
from qdebug.language.gates.pi import pi_fractions
from qdebug.language.source.prose import rounded
from qdebug.report.run_report import bar
from qdebug.report.snippets import printable
from qdebug.report.tables import Row, table
from qdebug.session.quantum import own_state
from qdebug.session.results import Amplitude, Lane, Qubit

_BAR = 10


def format_phase(radians: float) -> str:
    """`0`, `π`, `-3π/4`, or else the number."""
    fraction = next(pi_fractions(radians, range(1, 65), 1e-9), None)
    return fraction.text("π", times="") if fraction else f"{radians:.4g}"


def gauge(probability: float, width: int = _BAR) -> str:
    """A bar on a track, so that 0 can be seen too."""
    filled = bar(probability, width)
    return filled + "·" * (width - len(filled))


def render_qubits(qubits: Sequence[Qubit], partners: Mapping[int, str]) -> str:
    """`partners` names what a qubit is entangled with, where that is known."""
    rows = []
    for qubit in qubits:
        name = qubit.name + (f" ({', '.join(qubit.local_names)})" if qubit.local_names else "")
        if qubit.probability is None:
            rows.append([name, "?", "", f"unavailable: {qubit.unavailable}"])
            continue
        state = own_state(qubit) + (f" with {partners[qubit.index]}" if partners.get(qubit.index) else "")
        rows.append([name, rounded(qubit.probability, 4), gauge(qubit.probability), state])
    return _table(["qubit", "P(1)", "", "state"], rows)


def render_amplitudes(amplitudes: Sequence[Amplitude]) -> str:
    peak = max((each.probability for each in amplitudes), default=0)

    def row(each: Amplitude) -> list[str]:
        if each.probability <= 1e-24 * peak:
            return [f"|{each.bits}>", "0", "", "0", ""]
        value, phase = format_amplitude(each.value, 4), format_phase(each.phase)
        return [f"|{each.bits}>", value, phase, f"{each.probability:.4g}", bar(each.probability / peak, 2 * _BAR)]

    return table(["state", "amplitude", "phase", "probability", ""], [row(each) for each in amplitudes])


def lane_status(lane: Lane) -> str:
    """`agree`, `diverged at line 4` or `refused at line 4`."""
    result = lane.result
    return "expected" if result is None else result.status + (f" at line {result.line}" if result.line else "")


def render_lanes(lanes: Sequence[Lane]) -> str:
    def similarity(lane: Lane) -> str:
        return "" if lane.result is None or lane.result.similarity is None else rounded(lane.result.similarity, 4)

    rows = [[lane.name, lane_status(lane), similarity(lane), lane.ket] for lane in lanes]
    return _table(["lane", "status", "similarity", "state"], rows)


def _table(headings: Row, rows: Sequence[Row]) -> str:
    """For rows that hold the user's names."""
    return table(headings, [[printable(cell) for cell in row] for row in rows])
