"""The errors that noise has made in one run."""

from __future__ import annotations

from collections.abc import Iterator

from qdebug.language.source.prose import listed
from qdebug.runtime.interpreter import Execution
from qdebug.runtime.noise.questions import place_of_noise
from qdebug.runtime.trace import Event, Noise, events_until
from qdebug.session.results import NoiseError


def errors_since(run: Execution, after: int = -1) -> Iterator[NoiseError]:
    """Those after the event with this number."""
    return (error for event in events_until(run.last_event, after) if (error := error_at(run, event)))


def error_at(run: Execution, event: Event) -> NoiseError | None:
    outcome = run.backend.outcomes.get(event) if isinstance(event, Noise) else None
    if not isinstance(event, Noise) or outcome is None or not outcome.value:
        return None
    channel, qubits, names = event.channel, event.qubits, run.qubits.names(event.qubits)
    label = channel.label(outcome.value)
    if channel.confusion:
        label, text = "misread", f"the measurement of {names} is misread"
    elif channel.paulis:
        struck = [(letter, qubit) for letter, qubit in zip(label, qubits, strict=True) if letter != "I"]
        label, qubits = label.replace("I", "") or "I", tuple(qubit for _, qubit in struck) or qubits
        text = listed([f"{letter} on {run.qubits.name(qubit)}" for letter, qubit in struck]) or f"I on {names}"
    elif channel.mixing:
        label, text = "random", f"random Paulis on {names}"
    else:
        text = f"{label} of `{channel.name}` on {names}"
    return NoiseError(event.number, place_of_noise(event), label, qubits, text)
