"""Checks the harness: a translation or follow-up must mean what its source does, and its counts must be left whole."""

from __future__ import annotations

from contextlib import suppress
from itertools import zip_longest

from qdebug.campaigns.triage.circuits import RecordedGate, side_by_side
from qdebug.campaigns.triage.outcomes import BitWeights, CachedSimulator, find_order, fit, joint, same_state
from qdebug.campaigns.triage.records import Record, RecordedRun
from qdebug.campaigns.triage.results import HarnessFault
from qdebug.language.source.diagnostics import LimitError

CAUSES = {
    "empty-readout": "A program reads a register that nothing is measured into",
    "partition-lost": "A partition of the program is lost",
    "order-not-undone": "The changed qubit order is never undone",
    "order-on-unpermuted": "The qubit order is undone on a follow-up that was not permuted",
    "bits-permuted": "A program reads its qubits in another order than its source",
    "readout-differs": "A program measures other qubits than its source",
    "gates-differ": "A translation or follow-up does not mean what its source does",
    "counts-altered": "The harness altered a run's counts",
}


def qubit_order(record: Record, width: int) -> list[int] | None:
    """The record's order as a permutation of `width` bits, if it has one that fits."""
    if not record.order or max(record.order) >= width:
        return None
    return [record.order.get(bit, bit) for bit in range(width)]


def check_meaning(record: Record, run: RecordedRun, simulator: CachedSimulator) -> HarnessFault | None:
    """Checks a run against its source, or only its gates if it gave no counts. May raise `LimitError`."""
    whole = side_by_side(run.circuits)
    if run.counts and not all(circuit.measured for circuit in run.circuits):
        return _fault(run, "empty-readout", "it reads a register that nothing is measured into", whole.line)
    source = _source_of(record, run)
    if source is None:
        return None
    return _RunAgainstSource(record, run, source, simulator).fault()


def _source_of(record: Record, run: RecordedRun) -> RecordedRun | None:
    """The first source program that can be read; the Qiskit one, which all others are made from, comes first."""
    source = next((each for each in record.runs.values() if not each.is_followup and each.circuits), None)
    return None if source is run else source


def _fault(run: RecordedRun, cause: str, description: str, line: int | None = None) -> HarnessFault:
    return HarnessFault(run.name, cause, description, run.place(line) if line else None)


class _RunAgainstSource:
    """Compares the source's exact distribution with a run's, after what the harness does to that run's counts."""

    def __init__(self, record: Record, run: RecordedRun, source: RecordedRun, simulator: CachedSimulator) -> None:
        self.record, self.run, self.source = record, run, source
        self.circuit, self.source_circuit = side_by_side(run.circuits), side_by_side(source.circuits)
        self.own = joint(map(simulator.distribution, run.circuits))
        self.wanted = joint(map(simulator.distribution, source.circuits))
        self.order = qubit_order(record, self.own.width) if run.is_followup else None
        self.undone = self.order is not None and (record.undoes_order or self._counts_were_reordered())
        # QCross does not store how partitions map to qubits, and a damaged record stores nothing.
        unknown = run.is_followup and (record.relations is None or "ChangeQubitOrder" in record.relations)
        self.any_order = self.order is None and (len(run.circuits) > 1 or unknown)

    def fault(self) -> HarnessFault | None:
        if not self.run.counts:
            return self._wrong_state() if self.own.width == self.wanted.width else None
        if self.own.width != self.wanted.width:
            return self._wrong_width()
        compared = self.own.select(self.order) if self.order and self.undone else self.own
        if not compared.same(self.wanted) and not (self.any_order and self._order_to(compared)):
            return self._wrong_distribution(compared)
        return self._altered_counts() or self._wrong_state()

    def _counts_were_reordered(self) -> bool:
        reported, counts = self.run.reported, self.run.counts
        return bool(reported and self.order and reported.same(joint(counts).select(self.order)))

    def _order_to(self, compared: BitWeights) -> list[int] | None:
        return find_order(compared, self.wanted, BitWeights.same)

    def _wrong_width(self) -> HarnessFault:
        partitioned = self.run.is_followup and any(len(run.circuits) > 1 for run in self.record.runs.values())
        lost = partitioned and self.own.width < self.wanted.width
        description = f"it reads {self.own.width} bits, and {self.source.name} reads {self.wanted.width}"
        if lost:
            return _fault(self.run, "partition-lost", f"a partition is lost: {description}", self.circuit.line)
        return _fault(self.run, "readout-differs", description, self.circuit.line)

    def _wrong_distribution(self, compared: BitWeights) -> HarnessFault:
        run, order, line = self.run, self.order, self.circuit.line
        unmoved = same_state(self.circuit.steps, self.source_circuit.steps)
        if order and compared.same(self.wanted.select(order)) and unmoved:
            description = "its gates are on the source's qubits, yet its bits were moved back as if they were not"
            return _fault(run, "order-on-unpermuted", description, line)
        if order and compared.select(order).same(self.wanted):
            description = "its qubits were moved, and its counts were compared without moving them back"
            return _fault(run, "order-not-undone", description, line)
        if fault := self._wrong_state():
            return fault
        with suppress(LimitError):
            if not self.any_order and self._order_to(compared):
                return _fault(run, "bits-permuted", f"it gives the bits of {self.source.name} in another order", line)
        distance = f" (total variation {compared.distance(self.wanted):.2g})" if not self.any_order else ""
        cause = "gates-differ" if self.any_order else "readout-differs"
        return _fault(run, cause, f"its exact distribution differs from that of {self.source.name}{distance}", line)

    def _altered_counts(self) -> HarnessFault | None:
        """Finds counts that the harness changed. If the platform's own do not fit, it has only passed a fault on."""
        reported = self.run.reported
        if reported is None or self.undone:
            return None
        shots = min(part.total for part in self.run.counts)
        if not fit(self.own, joint(self.run.counts).scaled_to(shots)).holds:
            return None
        if reported.width == self.wanted.width and fit(self.wanted, reported.scaled_to(shots)).holds:
            return None
        description = "the platform's counts fit, but what the harness made of them does not"
        return _fault(self.run, "counts-altered", description)

    def _wrong_state(self) -> HarnessFault | None:
        """Compares the states, since gates can differ in ways that the measurements do not show."""
        original = self.record.runs.get(self.run.original or "")
        if original and len(original.circuits) == len(self.run.circuits) and original.sdk != self.run.sdk:
            # A follow-up's translation inherits whatever is wrong with the follow-up, which has its own check.
            if all(same_state(a.steps, b.steps) for a, b in zip(self.run.circuits, original.circuits, strict=True)):
                return None
        elif self.any_order:
            return None
        else:
            original = self.source
        versions = self._source_versions()
        if any(same_state(self.circuit.steps, version) for version in versions):
            return None
        return self._first_difference(original, [side_by_side(original.circuits).steps, *versions])

    def _source_versions(self) -> list[tuple[RecordedGate, ...]]:
        """The source's gates on the qubits where this run should have them, and on their original qubits."""
        steps = self.source_circuit.steps
        moved = [self.record.order.get(qubit, qubit) for qubit in range(self.source_circuit.width)]
        return [tuple(step.on(moved) for step in steps), steps] if self.order else [steps]

    def _first_difference(self, original: RecordedRun, versions: list[tuple[RecordedGate, ...]]) -> HarnessFault:
        """The place where the run departs from whichever version of the source it follows longest."""
        splits = (_split(self.circuit.steps, version) for version in versions)
        _, own, other = max(splits, key=lambda split: split[0])
        description = (
            f"it prepares another state than {original.name}: it has {_shown(own)} in place of {_shown(other)}"
        )
        place = self.run.place(own.line, own.kind) if own else self.run.place(self.circuit.line)
        return HarnessFault(self.run.name, "gates-differ", description, place)


def _split(
    own: tuple[RecordedGate, ...], other: tuple[RecordedGate, ...]
) -> tuple[int, RecordedGate | None, RecordedGate | None]:
    for position, (first, second) in enumerate(zip_longest(own, other)):
        if first is None or second is None or first.meaning != second.meaning:
            return position, first, second
    return -1, None, None


def _shown(step: RecordedGate | None) -> str:
    if step is None:
        return "no further gate"
    parameters = f"({', '.join(f'{value:.6g}' for value in step.parameters)})" if step.parameters else ""
    kind = f"inverse {step.kind}" if step.inverted else step.kind
    return f"{kind}{parameters} on {', '.join(map(str, step.qubits))}"
