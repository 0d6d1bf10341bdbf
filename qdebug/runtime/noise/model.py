"""Noise models: which channels follow which operations."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from qdebug.language.gates.channel import Channel, depolarising, misreading
from qdebug.language.source.diagnostics import InputError, did_you_mean

_RATES = ("error_rate_1q", "error_rate_2q", "error_rate_measurement")
_SPECIFIC = "specific_gate_errors"


class NoiseModel:
    """The base of all models. It adds nothing, so a program runs with only the channels that are written in it.

    Operations have the names that the program calls them by, and qubits are numbered as a device numbers them.
    """

    # Whether a gate that it does not have is an error, as on a device, and not just free of noise.
    is_device = False

    @property
    def is_empty(self) -> bool:
        return type(self) is NoiseModel

    def of_gate(self, name: str, qubits: Sequence[int]) -> Channel | None:
        """What follows a gate, on its qubits."""
        return None

    def of_collapse(self, qubit: int, is_reset: bool) -> Channel | None:
        """What follows a reset, or comes just before a measurement."""
        return None

    def of_readout(self, qubit: int) -> Channel | None:
        """How a measurement of this qubit is misread, as a channel with a `confusion`."""
        return None

    def names(self, gate: str) -> bool:
        """Whether it speaks of a gate by name. If the program defines that gate, its body then counts as one gate."""
        return False

    def alternative(self) -> NoiseModel | None:
        """Another model that the same calibration can mean. Counts from a device may follow either."""
        return None

    def lacks(self, name: str, qubits: Sequence[int]) -> str | None:
        """The reason why the model does not know this operation, or None if it does."""
        return None


@dataclass(frozen=True)
class ErrorRates(NoiseModel):
    """Depolarising noise. A gate's rate is the probability that its qubits are replaced by the fully mixed state."""

    one_qubit: float = 0.0
    two_qubits: float = 0.0
    measurement: float = 0.0
    by_gate: Mapping[str, float] = field(default_factory=dict)

    @classmethod
    def read(cls, fields: Mapping[str, object]) -> ErrorRates:
        for key in fields:
            if key not in (*_RATES, _SPECIFIC):
                message = f"a noise model has no key `{key}`{did_you_mean(str(key), (*_RATES, _SPECIFIC))}"
                raise InputError("invalid-noise", message, help=f"its keys are {', '.join(_RATES)} and {_SPECIFIC}")
        by_gate = fields.get(_SPECIFIC, {})
        if not isinstance(by_gate, Mapping):
            raise InputError("invalid-noise", f'`{_SPECIFIC}` must give gates their rates, as in {{"cx": 0.01}}')
        one, two, measurement = (_rate(key, fields.get(key, 0)) for key in _RATES)
        return cls(one, two, measurement, {str(name): _rate(name, rate) for name, rate in by_gate.items()})

    @property
    def is_empty(self) -> bool:
        return not any([self.one_qubit, self.two_qubits, self.measurement, *self.by_gate.values()])

    def of_gate(self, name: str, qubits: Sequence[int]) -> Channel | None:
        rate = self.by_gate.get(name, self.one_qubit if len(qubits) == 1 else self.two_qubits)
        return depolarising(len(qubits), rate) if rate else None

    def of_collapse(self, qubit: int, is_reset: bool) -> Channel | None:
        return self.of_gate("reset", [qubit]) if is_reset and self.names("reset") else None

    def of_readout(self, qubit: int) -> Channel | None:
        rate = self.by_gate.get("measure", self.measurement)
        return misreading(rate, rate) if rate else None

    def names(self, gate: str) -> bool:
        return gate in self.by_gate


def _rate(key: object, value: object) -> float:
    if isinstance(value, bool) or not isinstance(value, (int, float)) or not 0 <= value <= 1:
        raise InputError("invalid-noise", f"the rate of `{key}` must be a number from 0 to 1, not {value!r}")
    return float(value)
