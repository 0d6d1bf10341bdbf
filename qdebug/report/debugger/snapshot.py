"""All that the state panel draws at one stop, as JSON. The editor and the notebook stepper both show it."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import asdict, dataclass

from qdebug.checks.assertions.kets import format_ket
from qdebug.language.source.diagnostics import LimitError
from qdebug.language.source.prose import shortened
from qdebug.language.source.text import Span
from qdebug.report.formats.json_output import Json
from qdebug.session.interruption import reason_for
from qdebug.session.results import Amplitude, Instruction, Lane, Qubit
from qdebug.session.session import Session

# Gives a span in the form in which the viewer counts lines and names files.
Locate = Callable[[Span], Json]
_KET_TERMS = 8


@dataclass(frozen=True, slots=True)
class Extent:
    """How much a snapshot holds. `before` and `after` count gates, and `frame` gives qubits their local names."""

    before: int
    after: int
    amplitudes: int
    qubit_start: int
    qubit_count: int
    edges: int
    skipped: bool
    frame: int = 0


def snapshot(session: Session, extent: Extent, locate: Locate, replayed: Span | None = None) -> Json:
    """`replayed` is the assertion whose failing outcomes the run takes."""
    stop = session.stop
    failure = stop.hit and {"kind": stop.hit.kind, "verdict": stop.hit.verdict, "message": stop.hit.message}
    return {
        "reason": stop.reason,
        "position": session.position,
        "atEnd": stop.span is None,
        "place": locate(session.stack()[0].span),
        "failure": failure,
        "replayed": locate(replayed) if replayed else None,
        "qubitCount": session.qubit_count,
        "circuit": _circuit(session, extent, locate),
        "state": _state(session, extent.amplitudes),
        "lanes": _lanes(session, extent.amplitudes, locate),
        "qubits": _qubits(session, extent),
        "interactions": _interactions(session, extent.edges),
    }


def _circuit(session: Session, extent: Extent, locate: Locate) -> Json:
    circuit = session.circuit(extent.before, extent.after, skipped=extent.skipped)

    def gate(each: Instruction) -> Json:
        return {
            **{name: getattr(each, name) for name in ("id", "name", "label", "depth", "done", "outcome")},
            **{name: getattr(each, name) for name in ("targets", "controls", "negated", "bit", "forced")},
            "kind": "skipped" if each.kind == "branch" else each.kind,
            "condition": asdict(each.condition) if each.condition else None,
            "text": shortened(each.text, 200),
            "inCone": each.in_cone,
            "place": locate(each.span),
        }

    return {
        "next": session.next_instruction,
        "gates": [gate(each) for each in circuit.instructions],
        "wires": [{"index": index, "name": name} for index, name in circuit.qubit_names.items()],
        "forced": [{"qubit": qubit, "outcome": outcome} for qubit, outcome in circuit.forced.items()],
        "moreBefore": circuit.more_before,
        "moreAfter": circuit.more_after,
    }


def _amplitude(amplitude: Amplitude) -> Json:
    parts = {"re": amplitude.value.real, "im": amplitude.value.imag}
    return {"bits": amplitude.bits, **parts, "probability": amplitude.probability, "phase": amplitude.phase}


def _state(session: Session, count: int) -> Json:
    def state() -> Json:
        largest = session.largest_amplitudes(max(count, _KET_TERMS) + 1)
        ket = format_ket([(each.index, each.value) for each in largest], session.qubit_count, _KET_TERMS)
        shown = [_amplitude(each) for each in largest[:count]]
        return {"ket": ket, "amplitudes": shown, "more": len(largest) > count, "unavailable": None}

    return _or_else(state, {"ket": "", "amplitudes": [], "more": False})


def _lanes(session: Session, count: int, locate: Locate) -> Json:
    def lane(each: Lane) -> Json:
        result = each.result
        return {
            "name": each.name,
            "status": result.status if result else "expected",
            "similarity": result and result.similarity,
            "reason": result.reason if result else "",
            "place": locate(result.span) if result and result.span else None,
            "ket": each.ket,
            "amplitudes": [_amplitude(amplitude) for amplitude in each.amplitudes],
        }

    return _or_else(lambda: {"items": list(map(lane, session.lanes(count))), "unavailable": None}, {"items": []})


def _or_else(view: Callable[[], Json], empty: Json) -> Json:
    try:
        return view()
    except LimitError as error:
        return {**empty, "unavailable": reason_for(error)}


def _qubits(session: Session, extent: Extent) -> Json:
    def qubit(each: Qubit) -> Json:
        numbers = {"probability": each.probability, "bloch": each.bloch, "purity": each.purity}
        names = {"index": each.index, "name": each.name, "localNames": each.local_names}
        return {**names, **numbers, "unavailable": each.unavailable or None}

    start, count = extent.qubit_start, extent.qubit_count
    page = session.qubits(range(session.qubit_count)[start : start + count], extent.frame)
    return {"start": start, "items": [qubit(each) for each in page]}


def _interactions(session: Session, most: int) -> Json:
    counts = list(session.interactions().items())
    edges = [{"a": first, "b": second, "gates": gates} for (first, second), gates in counts[:most]]
    nodes = sorted({qubit for pair, _ in counts[:most] for qubit in pair})
    named = [{"index": qubit, "name": session.qubit_names([qubit])} for qubit in nodes]
    return {"nodes": named, "edges": edges, "more": len(counts) > most}
