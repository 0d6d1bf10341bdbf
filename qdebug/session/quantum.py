"""Views of the quantum state: single qubits, kets and amplitudes."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from qdebug.checks.assertions.kets import Terms, format_ket, largest_first, pure_terms, without_noise
from qdebug.engines.interface import BeyondEngine
from qdebug.language.program.values import Qubits
from qdebug.language.source.prose import rounded
from qdebug.runtime.interpreter.execution import Execution
from qdebug.session.results import Amplitude, Qubit

Bloch = tuple[float, float, float]

_NOISE = 1e-12
_NAMED_STATES = {(0, 0, 1): "0", (0, 0, -1): "1", (1, 0, 0): "+", (-1, 0, 0): "-", (0, 1, 0): "+i", (0, -1, 0): "-i"}
# The widest register that is summed up in words; a wider one is looked at qubit by qubit.
_DESCRIBED_QUBITS = 2048
# One pass over a state vector for this many qubits together is quicker than a pass for each.
_GROUP = 4


def bloch_vector(run: Execution, qubit: int) -> Bloch:
    return _bloch(_density(run, qubit))


def _density(run: Execution, qubit: int) -> np.ndarray:
    if qubit not in run.state.touched:
        return np.diag([1.0, 0.0])
    return run.state.engine_for([qubit]).reduced_state([qubit])


def _bloch(density: np.ndarray) -> Bloch:
    x, y, z = 2 * density[1, 0].real, 2 * density[1, 0].imag, (density[0, 0] - density[1, 1]).real
    return _clean(x), _clean(y), _clean(z)


def _clean(number: float) -> float:
    return float(round(number)) if abs(number - round(number)) < _NOISE else float(f"{number:.14g}")


def qubit_views(run: Execution, qubits: Sequence[int], aliases: Sequence[tuple[str, Qubits]] = ()) -> list[Qubit]:
    densities = _densities_in_groups(run, qubits) if run.state.is_narrow else {}
    views = []
    for qubit in qubits:
        names = tuple(
            name if group.scalar else f"{name}[{group.indices.index(qubit)}]"
            for name, group in aliases
            if qubit in group.indices
        )
        try:
            density = densities[qubit] if qubit in densities else _density(run, qubit)
        except BeyondEngine as refusal:
            views.append(Qubit(qubit, run.qubits.name(qubit), names, unavailable=refusal.diagnostics[0].message))
            continue
        bloch = _bloch(density)
        purity = _clean((1 + sum(part * part for part in bloch)) / 2)
        views.append(Qubit(qubit, run.qubits.name(qubit), names, _clean(density[1, 1].real), bloch, purity))
    return views


def _densities_in_groups(run: Execution, qubits: Sequence[int]) -> dict[int, np.ndarray]:
    """The densities of a narrow state's qubits, as far as they can be had more quickly than one by one."""
    state, found = run.state, {}
    touched = [qubit for qubit in dict.fromkeys(qubits) if qubit in state.touched]
    with suppress(BeyondEngine):
        # One batch of gates fuses better than a batch for each qubit's cone.
        state.cone_engine(qubits)
        if run.options.engine not in ("auto", "dense"):
            return {}
        for start in range(0, len(touched), _GROUP):
            group = touched[start : start + _GROUP]
            joint = state.engine_for(group).reduced_state(group)
            for place, qubit in enumerate(group):
                found[qubit] = np.einsum("aibajb->ij", joint.reshape((len(joint) >> place + 1, 2, 1 << place) * 2))
    return found


def describe_qubit(qubit: Qubit) -> str:
    """`P(1) = 0.5, |+>`, or `P(1) = 0.5, entangled (purity 0.5)`."""
    if qubit.probability is None or qubit.bloch is None or qubit.purity is None:
        return f"unavailable: {qubit.unavailable}"
    return f"P(1) = {rounded(qubit.probability, 4)}, {own_state(qubit)}"


def own_state(qubit: Qubit) -> str:
    assert qubit.bloch is not None and qubit.purity is not None
    if qubit.purity < 1 - 1e-10:
        return f"entangled (purity {rounded(qubit.purity, 4)})"
    name = _NAMED_STATES.get(tuple(round(part, 8) for part in qubit.bloch))  # type: ignore[arg-type]
    return f"|{name}>" if name else f"Bloch {format_bloch(qubit.bloch)}"


def format_bloch(bloch: Bloch) -> str:
    return f"({', '.join(f'{part:.4g}' for part in bloch)})"


def describe_qubits(run: Execution, qubits: Sequence[int]) -> str:
    """The state of a register in a few words. Never raises `BeyondEngine`."""
    if len(qubits) == 1:
        return describe_qubit(qubit_views(run, qubits)[0])
    if not 0 < len(qubits) <= _DESCRIBED_QUBITS:
        return f"{len(qubits):,} qubits"
    try:
        terms = _terms(run, qubits, 5)
    except BeyondEngine as refusal:
        return f"unavailable: {refusal.diagnostics[0].message}"
    return "entangled with other qubits" if terms is None else format_ket(terms, len(qubits))


def _terms(run: Execution, qubits: Sequence[int], count: int) -> Terms | None:
    if qubits == range(len(run.qubits)):
        return _whole_terms(run, count)
    return pure_terms(run.state.engine_for(qubits), list(qubits), count)


def _whole_terms(run: Execution, count: int) -> Terms:
    terms = run.state.whole_engine().largest_amplitudes(list(range(len(run.qubits))), count)
    return largest_first(without_noise([(index, complex(value * run.state.phase)) for index, value in terms]))


def ket(run: Execution, terms: int) -> str:
    return format_ket(_whole_terms(run, terms + 1), len(run.qubits), terms) if len(run.qubits) else ""


def largest_amplitudes(run: Execution, count: int) -> list[Amplitude]:
    return [_amplitude(run, *term) for term in _whole_terms(run, count)] if len(run.qubits) and count > 0 else []


def amplitudes(run: Execution, start: int, count: int) -> list[Amplitude]:
    qubits = list(range(len(run.qubits)))
    engine, indices = run.state.whole_engine(), range(max(start, 0), min(start + count, 1 << len(qubits)))
    return [_amplitude(run, k, engine.amplitude(qubits, k) * run.state.phase) for k in indices] if qubits else []


def _amplitude(run: Execution, index: int, value: complex) -> Amplitude:
    return Amplitude(index, format(index, f"0{len(run.qubits)}b"), complex(value))


def entangled_with(run: Execution, qubit: int) -> list[int]:
    if qubit not in run.state.touched or qubit_views(run, [qubit])[0].purity == 1:
        return []
    return run.state.whole_engine().entangled_with(qubit)
