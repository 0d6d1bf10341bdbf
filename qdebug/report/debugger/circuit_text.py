"""A circuit diagram in text, with the current position marked."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from qdebug.language.source.prose import shortened
from qdebug.report.formats.text import paint, printable
from qdebug.session.results import Circuit, Instruction

_LONGEST_LABEL = 16


@dataclass(slots=True)
class _Column:
    """Gates that can be drawn one above another. Each takes up the qubits from its lowest to its highest."""

    gates: list[Instruction] = field(default_factory=list)

    @property
    def width(self) -> int:
        return max(len(_label(gate)) for gate in self.gates) + 1

    def has_room(self, gate: Instruction) -> bool:
        low, high = _reach(gate)
        return all(high < first or last < low for first, last in map(_reach, self.gates))


def shown_wires(circuit: Circuit, most: int) -> list[int]:
    """The qubits of the gates nearest to the current position, in order."""
    now = sum(gate.done for gate in circuit.instructions)
    nearest = sorted(enumerate(circuit.instructions), key=lambda item: abs(item[0] - now + 0.25))
    return sorted(list(dict.fromkeys(qubit for _, gate in nearest for qubit in _qubits(gate)))[:most])


def render_circuit(circuit: Circuit, names: Mapping[int, str], width: int, notes: Mapping[int, str]) -> str:
    """Draws the wires in `names`, with each one's note at its end, as far each way as fits in `width` characters.

    At a failed assertion, gates outside its cone are dim.
    """
    wires = sorted(names)
    drawn = [gate for gate in circuit.instructions if any(qubit in names for qubit in _qubits(gate))]
    past, future = _columns(gate for gate in drawn if gate.done), _columns(gate for gate in drawn if not gate.done)
    margin = max(map(len, names.values())) + 1
    room = width - margin - max(map(len, notes.values()), default=0) - 7
    shown_future = _fitting(future, max(room // 2, room - sum(column.width for column in past)))
    shown_past = _fitting(past[::-1], room - sum(column.width for column in shown_future))[::-1]
    left = "…" if circuit.more_before or len(shown_past) < len(past) else "─"
    right = "…" if circuit.more_after or len(shown_future) < len(future) else "─"
    lines = [" " * (margin + 1 + sum(column.width for column in shown_past)) + paint("▼ here", "warning")]
    for qubit, below in zip(wires, [*wires[1:], None], strict=True):
        before, after = ("".join(_on_wire(column, qubit) for column in side) for side in (shown_past, shown_future))
        name = printable(names[qubit]).ljust(margin)
        lines.append(f"{name}{left}{before}{paint('┊', 'warning')}─{after}{right} {notes.get(qubit, '')}".rstrip())
        if below is not None:
            before, after = ("".join(_between(c, qubit, below) for c in side) for side in (shown_past, shown_future))
            lines.append(f"{' ' * margin} {before}{paint('┊', 'warning')} {after}".rstrip())
    return "\n".join(lines)


def _qubits(gate: Instruction) -> tuple[int, ...]:
    return gate.targets + gate.controls


def _reach(gate: Instruction) -> tuple[int, int]:
    return min(_qubits(gate)), max(_qubits(gate))


def _columns(gates: Iterable[Instruction]) -> list[_Column]:
    """Puts each gate in the leftmost column that it can go in."""
    columns: list[_Column] = []
    for gate in gates:
        place = next((k + 1 for k in reversed(range(len(columns))) if not columns[k].has_room(gate)), 0)
        if place == len(columns):
            columns.append(_Column())
        columns[place].gates.append(gate)
    return columns


def _fitting(columns: list[_Column], room: int) -> list[_Column]:
    kept = []
    for column in columns:
        room -= column.width
        if room < 0:
            break
        kept.append(column)
    return kept


def _label(gate: Instruction) -> str:
    if gate.kind != "gate":
        return "|0>" if gate.kind == "reset" else "M" if gate.outcome is None else f"M={gate.outcome}"
    if gate.label == "swap" or (gate.label == "x" and gate.controls):
        return "×" if gate.label == "swap" else "⊕"
    label = printable(gate.label.upper() if len(gate.label) == 1 else gate.label.replace(" ", ""))
    return shortened(label, _LONGEST_LABEL)


def _cell(column: _Column, gate: Instruction, symbol: str, fill: str) -> str:
    left = (column.width - 2) // 2 - (len(symbol) - 1) // 2
    style = "dim" if gate.in_cone is False else "error" if gate.in_cone else "bold"
    return fill * left + paint(symbol, style) + fill * (column.width - left - len(symbol))


def _on_wire(column: _Column, qubit: int) -> str:
    for gate in column.gates:
        low, high = _reach(gate)
        if low <= qubit <= high:
            control = "○" if qubit in gate.negated else "●" if qubit in gate.controls else "┼"
            return _cell(column, gate, _label(gate) if qubit in gate.targets else control, "─")
    return "─" * column.width


def _between(column: _Column, above: int, below: int) -> str:
    for gate in column.gates:
        low, high = _reach(gate)
        if low <= above and below <= high:
            return _cell(column, gate, "│", " ")
    return " " * column.width
