"""The outcomes of one run's measurements and resets: drawn once, then replayed."""

from __future__ import annotations

import random
from collections.abc import Iterator
from contextlib import suppress

from qdebug.engines.interface import BeyondEngine
from qdebug.runtime.interpreter import Execution
from qdebug.runtime.trace import Collapse, Outcome, events_until


class Outcomes:
    """An outcome is the one recorded, else the one forced, else the one in `script`, else drawn.

    A draw depends only on the seed and the collapse's ordinal, so looking at the state never changes a run.
    `forced` is by qubit; None stands for whichever is measured next.
    """

    def __init__(self, seed: int, script: dict[int, int]) -> None:
        self.seed, self.script = seed, script
        self.forced: dict[int | None, int] = {}
        self._recorded: dict[int, Outcome] = {}
        self._claimed: int | None = None

    def choose(self, collapse: Collapse, probability_of_one: float) -> int:
        ordinal = collapse.ordinal
        if ordinal in self._recorded:
            return self._recorded[ordinal].value
        if collapse.qubits[0] in self.forced:
            return self.forced[collapse.qubits[0]]
        if None in self.forced and not collapse.is_reset and self._claimed in (None, ordinal):
            self._claimed = ordinal
            return self.forced[None]
        if ordinal in self.script:
            return self.script[ordinal]
        return int(random.Random(f"{self.seed}:{ordinal}").random() < probability_of_one)

    def replay(self, run: Execution, after: int) -> None:
        """Gives the collapses since event `after` their recorded outcomes, which needs no simulation."""
        for collapse in _collapses(run, after):
            if collapse.ordinal in self._recorded and collapse not in run.state.outcomes:
                run.state.decide(collapse, self._recorded[collapse.ordinal])

    def record(self, run: Execution, after: int) -> list[str]:
        """Decides the collapses since event `after`, and says which of them could not be forced."""
        # What no engine can decide stays open: the rest of the program may not need it.
        with suppress(BeyondEngine):
            run.state.decide_all()
        decided = {each: run.state.outcomes[each] for each in _collapses(run, after) if each in run.state.outcomes}
        self._recorded.update((collapse.ordinal, outcome) for collapse, outcome in decided.items())
        return list(self._spend_forced(run, decided)) if self.forced else []

    def _spend_forced(self, run: Execution, decided: dict[Collapse, Outcome]) -> Iterator[str]:
        for collapse, outcome in decided.items():
            qubit = collapse.qubits[0]
            if collapse.is_reset and outcome.probability == 1:
                continue
            is_next = not collapse.is_reset and self._claimed in (None, collapse.ordinal)
            wanted = self.forced.pop(qubit if qubit in self.forced or not is_next else None, outcome.value)
            if wanted != outcome.value:
                yield f"{run.qubits.name(qubit)} cannot be forced to {wanted}: it is certain to read {outcome.value}"
        self._claimed = None

    def forget_from(self, ordinal: int) -> None:
        self._recorded = {k: outcome for k, outcome in self._recorded.items() if k < ordinal}
        self._claimed = None


def _collapses(run: Execution, after: int) -> list[Collapse]:
    return [event for event in events_until(run.state.last_event, after) if isinstance(event, Collapse)]
