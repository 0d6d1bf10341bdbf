"""`qdebug/snapshot`: all that a state panel draws at one stop, bounded in size."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import asdict

from qdebug.checks.assertions.kets import format_ket
from qdebug.language.source.diagnostics import LimitError
from qdebug.session.results import Amplitude, Instruction, Lane, Qubit
from qdebug.session.session import Session
from qdebug_dap.arguments import Arguments
from qdebug_dap.context import Context, Handler
from qdebug_dap.transport import Json
from qdebug_dap.variables import reason_for

_MOST_GATES, _MOST_AMPLITUDES, _MOST_QUBITS, _MOST_EDGES = 500, 256, 512, 4096
_KET_TERMS = 8


def snapshot(context: Context, arguments: Arguments) -> Json:
    session = context.session
    stop, amplitudes = session.stop, arguments.count("amplitudes", 16, _MOST_AMPLITUDES)
    failure = stop.hit and {"kind": stop.hit.kind, "verdict": stop.hit.verdict, "message": stop.hit.message}
    return {
        "reason": stop.reason,
        "position": session.position,
        "atEnd": stop.span is None,
        "place": context.coordinates.extent(session.stack()[0].span),
        "failure": failure,
        "replayed": context.coordinates.extent(context.replayed) if context.replayed else None,
        "qubitCount": session.qubit_count,
        "circuit": _circuit(context, arguments),
        "state": _state(session, amplitudes),
        "lanes": _lanes(context, amplitudes),
        "qubits": _qubits(session, arguments),
        "interactions": _interactions(session, arguments.count("edges", 1024, _MOST_EDGES)),
    }


def _circuit(context: Context, arguments: Arguments) -> Json:
    session = context.session
    before, after = (arguments.count(side, 30, _MOST_GATES) for side in ("before", "after"))
    circuit = session.circuit(before, after, skipped=arguments.flag("skipped"))

    def gate(each: Instruction) -> Json:
        return {
            **{name: getattr(each, name) for name in ("id", "name", "label", "depth", "done", "outcome")},
            **{name: getattr(each, name) for name in ("targets", "controls", "negated", "bit", "forced")},
            "kind": "skipped" if each.kind == "branch" else each.kind,
            "condition": asdict(each.condition) if each.condition else None,
            "text": each.text if len(each.text) <= 200 else each.text[:200] + "…",
            "inCone": each.in_cone,
            "place": context.coordinates.extent(each.span),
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


def _lanes(context: Context, count: int) -> Json:
    def lane(each: Lane) -> Json:
        result = each.result
        return {
            "name": each.name,
            "status": result.status if result else "expected",
            "similarity": result and result.similarity,
            "reason": result.reason if result else "",
            "place": context.coordinates.extent(result.span) if result and result.span else None,
            "ket": each.ket,
            "amplitudes": [_amplitude(amplitude) for amplitude in each.amplitudes],
        }

    return _or_else(
        lambda: {"items": list(map(lane, context.session.lanes(count))), "unavailable": None}, {"items": []}
    )


def _or_else(view: Callable[[], Json], empty: Json) -> Json:
    try:
        return view()
    except LimitError as error:
        return {**empty, "unavailable": reason_for(error)}


def _qubits(session: Session, arguments: Arguments) -> Json:
    def qubit(each: Qubit) -> Json:
        numbers = {"probability": each.probability, "bloch": each.bloch, "purity": each.purity}
        names = {"index": each.index, "name": each.name, "localNames": each.local_names}
        return {**names, **numbers, "unavailable": each.unavailable or None}

    start, count = arguments.count("qubitStart", 0), arguments.count("qubitCount", 32, _MOST_QUBITS)
    page = session.qubits(range(session.qubit_count)[start : start + count], arguments.frame)
    return {"start": start, "items": [qubit(each) for each in page]}


def _interactions(session: Session, most: int) -> Json:
    counts = list(session.interactions().items())
    edges = [{"a": first, "b": second, "gates": gates} for (first, second), gates in counts[:most]]
    nodes = sorted({qubit for pair, _ in counts[:most] for qubit in pair})
    named = [{"index": qubit, "name": session.qubit_names([qubit])} for qubit in nodes]
    return {"nodes": named, "edges": edges, "more": len(counts) > most}


HANDLERS: dict[str, Handler] = {"qdebug/snapshot": snapshot}
