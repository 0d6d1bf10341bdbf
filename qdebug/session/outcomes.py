"""The outcomes of one run's measurements, resets and errors: drawn once, then replayed, and put into words."""

from __future__ import annotations

import random
from collections.abc import Iterator
from contextlib import suppress

from qdebug.engines.interface import BeyondEngine
from qdebug.language.source.prose import listed
from qdebug.runtime.explorer import Forced, drawn
from qdebug.runtime.interpreter.execution import Execution
from qdebug.runtime.trace import Choice, Collapse, Event, Noise, Odds, Outcome, events_until
from qdebug.session.results import NoiseError


class RunOutcomes(Forced):
    """The debugger's policy. An outcome is the one recorded, else that forced, else that in `script`, else drawn.

    A draw depends only on the seed and the choice's ordinal, so looking at the state never changes a run.
    `forced` is by qubit; None stands for whichever is measured next. `forced_errors` has, by qubit, a Pauli or the
    label of a Kraus operator, which waits for the first channel there that can give it.
    """

    def __init__(self, seed: int, script: dict[int, int]) -> None:
        super().__init__(script, self._draw)
        self.seed = seed
        self.forced: dict[int | None, int] = {}
        self.forced_errors: dict[int, str] = {}
        self._recorded: dict[int, Outcome] = {}
        self._claimed: int | None = None

    def choose(self, choice: Choice, odds: Odds) -> int:
        ordinal = choice.ordinal
        if ordinal in self._recorded:
            return self._recorded[ordinal].value
        if isinstance(choice, Collapse):
            if choice.qubits[0] in self.forced:
                return self.forced[choice.qubits[0]]
            if None in self.forced and not choice.is_reset and self._claimed in (None, ordinal):
                self._claimed = ordinal
                return self.forced[None]
        if isinstance(choice, Noise) and (value := self._forced_error(choice, odds)) is not None:
            self._recorded[ordinal] = Outcome(value, odds[value])
            return value
        return super().choose(choice, odds)

    def _forced_error(self, noise: Noise, odds: Odds) -> int | None:
        forced, channel = self.forced_errors, noise.channel
        if channel.confusion or forced.keys().isdisjoint(noise.qubits):
            return None
        wanted = "".join(forced.get(qubit, "I" if channel.paulis else "") for qubit in noise.qubits)
        for value, probability in enumerate(odds):
            if probability and wanted in (channel.label(value), "I" if value == 0 else None):
                self.forced_errors = {qubit: each for qubit, each in forced.items() if qubit not in noise.qubits}
                return value
        return None

    def _draw(self, choice: Choice, odds: Odds) -> int:
        return drawn(odds, random.Random(f"{self.seed}:{choice.ordinal}").random())

    def replay(self, run: Execution, after: int) -> None:
        """Gives the choices since event `after` their recorded outcomes, which needs no simulation."""
        for choice in _choices(run, after):
            if choice.ordinal in self._recorded and choice not in run.state.outcomes:
                run.state.decide(choice, self._recorded[choice.ordinal])

    def record(self, run: Execution, after: int) -> list[str]:
        """Decides the choices since event `after`, and says which of them could not be forced."""
        # What no engine can decide stays open: the rest of the program may not need it.
        with suppress(BeyondEngine):
            run.state.decide_all()
        decided = {each: run.state.outcomes[each] for each in _choices(run, after) if each in run.state.outcomes}
        self._recorded.update((choice.ordinal, outcome) for choice, outcome in decided.items())
        return list(self._use_up_forced(run, decided)) if self.forced else []

    def _use_up_forced(self, run: Execution, decided: dict[Choice, Outcome]) -> Iterator[str]:
        for collapse, outcome in decided.items():
            qubit = collapse.qubits[0]
            if not isinstance(collapse, Collapse) or (collapse.is_reset and outcome.probability == 1):
                continue
            is_next = not collapse.is_reset and self._claimed in (None, collapse.ordinal)
            wanted = self.forced.pop(qubit if qubit in self.forced or not is_next else None, outcome.value)
            if wanted != outcome.value:
                yield f"{run.qubits.name(qubit)} cannot be forced to {wanted}: it is certain to read {outcome.value}"
        self._claimed = None

    def forget_from(self, ordinal: int) -> None:
        self._recorded = {k: outcome for k, outcome in self._recorded.items() if k < ordinal}
        self._claimed = None


def _choices(run: Execution, after: int) -> list[Choice]:
    return [event for event in events_until(run.last_event, after) if isinstance(event, Choice)]


def errors_since(run: Execution, after: int = -1) -> Iterator[NoiseError]:
    """The errors that noise has made after the event with this number."""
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
    return NoiseError(event.number, event.place, label, qubits, text)
