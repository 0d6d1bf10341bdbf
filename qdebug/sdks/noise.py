"""From what a user gives as noise to a model."""

from __future__ import annotations

import os
from collections.abc import Mapping
from pathlib import Path

from qdebug.language.source.diagnostics import InputError
from qdebug.language.source.files import read_json
from qdebug.runtime.noise.model import ErrorRates, NoiseModel
from qdebug.sdks.registry import SDKS

# In place of a file: only the noise that is written in the program.
OWN = "own"


def noise_model(noise: object) -> NoiseModel:
    """Takes error rates, the path of a JSON file that has them, `"own"`, an Aer `NoiseModel` or a Qiskit backend."""
    if isinstance(noise, NoiseModel):
        return noise
    if isinstance(noise, Mapping):
        return ErrorRates.read(noise)
    if isinstance(noise, (str, os.PathLike)):
        return NoiseModel() if noise == OWN else _from_file(Path(noise))
    for sdk in SDKS.values():
        if sdk.defines_class_of(noise) and (model := sdk.noise_model(noise)):
            return model
    wanted = ", ".join(["error rates", *(sdk.noise_models for sdk in SDKS.values() if sdk.noise_models)])
    message = f"noise must be {wanted}, not a `{type(noise).__name__}`"
    hint = "for a Cirq noise model, check `circuit.with_noise(model)`"
    raise InputError("invalid-noise", message, help=hint)


def _from_file(path: Path) -> NoiseModel:
    fields = read_json(path, "invalid-noise")
    if not isinstance(fields, dict):
        raise InputError("invalid-noise", f'`{path}` must hold an object, such as {{"error_rate_2q": 0.01}}')
    try:
        return ErrorRates.read(fields)
    except InputError as error:
        found = error.diagnostics[0]
        raise InputError(found.code, f"in `{path}`: {found.message}", help=found.help) from None
