"""The channels of Braket's `noise` pragma."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from itertools import product

import numpy as np

from qdebug.language.gates.channel import Channel, kraus_channel, pauli_channel

_PAIRS = ["".join(pair) for pair in product("IXYZ", repeat=2)][1:]


def _even(name: str, errors: Sequence[str]) -> Callable[[float], Channel]:
    return lambda probability: pauli_channel(name, [(letters, probability / len(errors)) for letters in errors])


def _damping(gamma: float, to_zero: float = 1.0) -> Channel:
    down = np.sqrt(np.array([[[1, 0], [0, 1 - gamma]], [[0, gamma], [0, 0]]]))
    return kraus_channel("damping", [*down * np.sqrt(to_zero), *down[:, ::-1, ::-1] * np.sqrt(1 - to_zero)])


def _phase_damping(gamma: float) -> Channel:
    return kraus_channel("phase damping", np.sqrt(np.array([[[1, 0], [0, 1 - gamma]], [[0, 0], [0, gamma]]])))


# name: how many probabilities it takes, and the channel for them
CHANNELS: dict[str, tuple[int, Callable[..., Channel]]] = {
    "bit_flip": (1, _even("bit flip", "X")),
    "phase_flip": (1, _even("phase flip", "Z")),
    "depolarizing": (1, _even("depolarising", "XYZ")),
    "two_qubit_depolarizing": (1, _even("depolarising", _PAIRS)),
    "two_qubit_dephasing": (1, _even("dephasing", ["IZ", "ZI", "ZZ"])),
    "pauli_channel": (3, lambda *odds: pauli_channel("Pauli noise", list(zip("XYZ", odds, strict=True)))),
    "amplitude_damping": (1, _damping),
    "generalized_amplitude_damping": (2, _damping),
    "phase_damping": (1, _phase_damping),
}
