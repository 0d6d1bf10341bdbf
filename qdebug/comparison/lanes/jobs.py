"""What a lane's worker runs. It is loaded by its path, in any environment that has numpy and the lane's SDK."""

from __future__ import annotations

import runpy
import warnings
from collections.abc import Iterator, Sequence
from functools import cache, lru_cache
from typing import Any

import numpy as np


@cache
def _load(path: str) -> dict[str, Any]:
    warnings.simplefilter("ignore")
    return runpy.run_path(path)


@lru_cache(maxsize=4096)
def _build(code: str, variable: str) -> Any:
    names: dict[str, Any] = {}
    exec(code, names)
    return names[variable]


def start(steppers: Sequence[str], distribution: str) -> str:
    """Imports the SDK, and gives the version of one of its distributions."""
    from importlib.metadata import version

    for path in steppers:
        _load(path)
    return version(distribution)


def run(
    steppers: Sequence[str], variable: str, amplitudes: bytes, jobs: Sequence[tuple[str, Sequence[int]]]
) -> Iterator[bytes | str]:
    """The state after each job, whose code leaves a circuit in `variable`. If that fails, the complaint comes last."""
    evolve = _load(steppers[-1])["evolve"]
    state = np.frombuffer(amplitudes, dtype=np.complex128)
    for code, qubits in jobs:
        try:
            circuit = _build(code, variable)
        except BaseException as error:  # A panic in an SDK's Rust code is no Exception.
            yield f"{type(error).__name__}: {error}"
            return
        state = np.ascontiguousarray(evolve(state.copy(), circuit, list(qubits)), dtype=np.complex128)
        yield state.tobytes()
