"""Lanes by name: `sdk[:route][@version]`."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

from qdebug import sdks
from qdebug.language.source.diagnostics import InputError, did_you_mean
from qdebug.language.source.prose import listed

# The files of `qdebug.sdks` that a worker loads for each; the last has the `evolve` function.
_STEPPERS = {
    "qiskit": ("qiskit/step.py",),
    "qiskit:qasm": ("qiskit/step.py",),
    "qiskit:aer": ("qiskit/step_aer.py",),
    "cirq": ("cirq/step.py",),
    "cirq:qasm": ("cirq/step_importer.py", "cirq/step.py"),
    "cirq:bloqs": ("cirq/step.py",),
    "pyquil": ("pyquil/step.py",),
    "pyquil:numpy": ("pyquil/step_numpy.py",),
    "pyquil:bloqs": ("pyquil/step.py",),
}
LANE_NAMES = tuple(_STEPPERS)
_NEEDED_MODULES = {"qiskit:aer": "qiskit_aer", "qiskit:qasm": "qiskit_qasm3_import", "cirq:qasm": "ply"}
_VERSION = re.compile(r"[0-9]{1,4}(\.[0-9]{1,4}){1,2}((a|b|rc)[0-9]{1,3}|\.post[0-9]{1,3}|\.dev[0-9]{1,14})?")


@dataclass(frozen=True, slots=True)
class Lane:
    """An empty `route` is the native one. The `version` of `qiskit:aer` is Aer's; any other is the SDK's."""

    sdk: str
    route: str = ""
    version: str | None = None

    def __post_init__(self) -> None:
        if self.kind not in _STEPPERS:
            message = f"there is no lane `{self.kind}`{did_you_mean(self.kind, LANE_NAMES)}"
            raise InputError("unknown-lane", message, help=f"the lanes are {listed(LANE_NAMES)}")
        if self.version is not None and not _VERSION.fullmatch(self.version):
            raise InputError("invalid-version", f"`{self.version}` is not a version number such as 1.1.0")

    @property
    def kind(self) -> str:
        return f"{self.sdk}:{self.route}" if self.route else self.sdk

    @property
    def name(self) -> str:
        return f"{self.kind}@{self.version}" if self.version else self.kind

    @property
    def steppers(self) -> tuple[str, ...]:
        return tuple(str(Path(sdks.__file__).parent / file) for file in _STEPPERS[self.kind])

    @property
    def missing_module(self) -> str | None:
        """What this interpreter lacks to run the lane."""
        needed = (self.sdk, "bloqs" if self.route == "bloqs" else _NEEDED_MODULES.get(self.kind, self.sdk))
        return next((module for module in needed if find_spec(module) is None), None)


def parse_lanes(given: str | Iterable[str]) -> list[Lane]:
    """Names, or lists of them with commas. Each lane comes once."""
    words = [word.strip() for each in ([given] if isinstance(given, str) else given) for word in str(each).split(",")]
    lanes = []
    for word in filter(None, words):
        kind, at, version = word.partition("@")
        sdk, _, route = kind.lower().partition(":")
        lanes.append(Lane(sdk, route, version if at else None))
    if not lanes:
        raise InputError("unknown-lane", "no lane is named", help=f"the lanes are {listed(LANE_NAMES)}")
    return list(dict.fromkeys(lanes))


def default_lanes(is_openqasm: bool) -> list[Lane]:
    """Whether or not their SDKs are installed."""
    return parse_lanes("qiskit,cirq,pyquil" + ",qiskit:qasm,cirq:qasm" * is_openqasm)
