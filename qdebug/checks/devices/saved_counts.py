"""Reading counts from JSON, in the shapes that SDKs and other tools save them in."""

from __future__ import annotations

import base64
import io
import re
import zlib
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from qdebug.language.source.diagnostics import InputError
from qdebug.language.source.files import read_json
from qdebug.language.source.limits import Limits
from qdebug.language.source.prose import counted

# The size of each register, from that of an outcome's lowest bits.
Registers = Mapping[str, int]

_BIT = re.compile(r"(.+?)(?:\[(\d{1,9})\]|_(\d{1,9}))")
_SLICE_NAME = re.compile(r"(?:.*[/\\])?slice_(\d{1,9})(?:\.\w+)?")
_MOST_ARRAY_BYTES = 1 << 30
# The statistics are in floats, which count exactly only this far.
_MOST_SHOTS = 1 << 53


class _Misfit(Exception):
    """The argument says what is wrong with some counts."""


def read_saved_counts(path: Path, slices: Mapping[str, Registers]) -> dict[str, dict[int, int]]:
    """The counts of each slice, by the name of its file. `path` is one JSON file, or a folder with one for each."""
    found = {}
    for name, (place, saved) in zip(slices, _saved_results(path, slices), strict=True):
        try:
            found[name] = _counts_in(saved, slices[name])
        except _Misfit as misfit:
            raise InputError("invalid-counts", f"in `{place}`, for {name}: {misfit}") from None
    return found


def read_counts(path: Path, registers: Registers, limits: Limits) -> dict[int, int]:
    """The counts of one circuit, from a JSON file."""
    try:
        return _counts_in(_single(read_json(path, "invalid-counts", limits)), registers)
    except _Misfit as misfit:
        raise InputError("invalid-counts", f"in `{path}`: {misfit}") from None


def _saved_results(path: Path, files: Collection[str]) -> list[tuple[Path, Any]]:
    """The result of each slice, with the file that holds it."""
    if path.is_dir():
        named = _by_number({each.name: each for each in sorted(path.glob("slice_*.json"))}, path, files)
        return [(each, _single(read_json(each, "invalid-counts"))) for each in named]
    saved = read_json(path, "invalid-counts")
    if isinstance(saved, dict) and (not files or any(map(_SLICE_NAME.fullmatch, saved))):
        return [(path, _single(each)) for each in _by_number(saved, path, files)]
    if len(files) == 1:
        return [(path, _single(saved))]
    try:
        results = _results_in(saved)
    except _Misfit as misfit:
        raise InputError("invalid-counts", f"in `{path}`: {misfit}") from None
    if results is None or len(results) != len(files):
        hint = 'save a list with one result for each, in order, or an object such as {"slice_1": …, "slice_2": …}'
        raise InputError(
            "invalid-counts", f"`{path}` must hold the results of {counted(len(files), 'slice')}", help=hint
        )
    return [(path, each) for each in results]


def _single(saved: Any) -> Any:
    """Unwraps the result of a job that had one circuit. A longer list is one of shots."""
    with suppress(_Misfit):
        if (results := _results_in(saved)) is not None and len(results) == 1 and not isinstance(results[0], str):
            return results[0]
    return saved


def _by_number(named: dict[str, Any], path: Path, files: Collection[str]) -> list[Any]:
    numbered = [(int(match[1]), each) for name, each in named.items() if (match := _SLICE_NAME.fullmatch(name))]
    numbers = [number for number, _ in numbered]
    for number, file in enumerate(files, 1):
        if numbers.count(number) != 1:
            amount = "several results" if number in numbers else "no counts"
            raise InputError("invalid-counts", f"`{path}` has {amount} for {file}")
    if len(numbers) > len(files):
        message = f"`{path}` has counts for {len(numbers)} slices, but the program has {len(files)}"
        raise InputError("invalid-counts", message)
    return [each for _, each in sorted(numbered, key=lambda pair: pair[0])]


def _results_in(saved: Any) -> list[Any] | None:
    """The result of each circuit, if this is how an SDK saves those of one job."""
    if isinstance(saved, dict) and saved.get("__type__") == "PrimitiveResult":
        saved = _field(saved, "__value__", "pub_results")
    elif isinstance(saved, dict) and isinstance(saved.get("results"), list):
        saved = saved["results"]
    return saved if isinstance(saved, list) else None


def _counts_in(saved: Any, registers: Registers) -> dict[int, int]:
    """The counts of one circuit. Raises `_Misfit`."""
    counts = {outcome: count for outcome, count in _counts(saved, registers).items() if count}
    if not counts:
        raise _Misfit("there are no shots")
    if sum(counts.values()) > _MOST_SHOTS:
        raise _Misfit(f"there are more than {_MOST_SHOTS:,} shots")
    return counts


def _counts(saved: Any, registers: Registers) -> Mapping[int, int]:
    if isinstance(saved, list):
        # Cirq's `run_batch` puts each result in a list of its own.
        if len(saved) == 1 and isinstance(saved[0], dict) and "cirq_type" in saved[0]:
            return _counts(saved[0], registers)
        return Counter(_shot(each, registers) for each in saved)
    if not isinstance(saved, dict):
        raise _Misfit('expected counts such as {"00": 512, "11": 488}, or a list of shots')
    if "cirq_type" in saved or "__type__" in saved:
        columns = _cirq_columns(saved) if "cirq_type" in saved else _runtime_columns(saved)
        return _counts(columns, registers)
    for wrapper in ("counts", "data"):
        if isinstance(saved.get(wrapper), dict):
            return _counts(saved[wrapper], registers)
    if saved and all(isinstance(each, list) for each in saved.values()):
        if len({len(each) for each in saved.values()}) > 1:
            raise _Misfit("the registers have different numbers of shots")
        shots = zip(*saved.values(), strict=True)
        return Counter(_shot(dict(zip(saved, shot, strict=True)), registers) for shot in shots)
    counts = Counter[int]()
    for key, count in saved.items():
        outcome = _outcome(key, list(registers.values()))
        if isinstance(count, bool) or not isinstance(count, (int, float)) or count < 0 or count % 1:
            raise _Misfit(f'the count of "{key}" must be a whole number of shots, not {str(count)[:20]}')
        counts[outcome] += int(count)
    return counts


def _outcome(key: str, sizes: Sequence[int]) -> int:
    """Reads hexadecimal, or bits with the first one rightmost and perhaps a space between registers."""
    width, parts = sum(sizes), key.split()
    if re.fullmatch(r"0x[0-9a-fA-F]+", key) and not int(key, 16) >> width:
        return int(key, 16)
    lengths = [len(part) for part in reversed(parts)]
    if not re.fullmatch("[01]+", "".join(parts)) or lengths not in ([width], list(sizes)):
        example = " ".join("0" * size for size in reversed(sizes))
        raise _Misfit(f'"{key[:80]}" is no outcome of this circuit, whose outcomes are like "{example}"')
    return int("".join(parts), 2)


def _shot(saved: Any, registers: Registers) -> int:
    """Reads one shot, which is a string or has the value of each register or of each bit."""
    if isinstance(saved, str):
        return _outcome(saved, list(registers.values()))
    if not isinstance(saved, dict):
        raise _Misfit("a shot must be a string of bits, or give the value of each register")
    values = {name: _register(name, size, saved) for name, size in registers.items()}
    for key in saved:
        if key not in registers and not ((bit := _BIT.fullmatch(key)) and bit[1] in registers):
            raise _Misfit(f"this circuit has no register `{key[:80]}`")
    outcome = 0
    for name, size in reversed(list(registers.items())):
        outcome = outcome << size | values[name]
    return outcome


def _register(name: str, size: int, shot: Mapping[str, Any]) -> int:
    if name in shot:
        return _value(name, shot[name], size)
    keys = {place: key for place in range(size) for key in (f"{name}[{place}]", f"{name}_{place}") if key in shot}
    # Cirq has no key for a bit that is never measured, but it has one for each that is.
    if not keys or (name.startswith("check") and len(keys) < size):
        raise _Misfit(f"a shot has no value for all of `{name}`")
    return sum(_value(key, shot[key], 1) << place for place, key in keys.items())


def _value(name: str, saved: Any, size: int) -> int:
    if isinstance(saved, list) and len(saved) == 1 == size:
        saved = saved[0]
    if isinstance(saved, str):
        return _outcome(saved, [size])
    if not isinstance(saved, int) or not 0 <= saved < 1 << size:
        raise _Misfit(f"{str(saved)[:20]} is no value of `{name}`")
    return int(saved)


def _field(saved: Any, *keys: str) -> Any:
    for key in keys:
        if not isinstance(saved, dict) or key not in saved:
            raise _Misfit(f"this result has no `{key}`")
        saved = saved[key]
    return saved


def _cirq_columns(saved: Mapping[str, Any]) -> dict[str, list[str]]:
    """Reads a result as `cirq.to_json` writes it. A bit holds the last of its measurements."""
    columns = {}
    try:
        for key, record in _field(saved, "records").items():
            digits = np.unpackbits(np.frombuffer(bytes.fromhex(_field(record, "packed_digits")), np.uint8))
            shape = _field(record, "shape")
            rows = digits[: int(np.prod(shape))].reshape(shape)[:, -1]
            columns[key] = ["".join(map(str, row)) for row in rows.tolist()]
    except (AttributeError, IndexError, TypeError, ValueError):
        raise _Misfit("this Cirq result is damaged") from None
    return columns


def _runtime_columns(saved: Mapping[str, Any]) -> dict[str, list[int]]:
    """Reads a result as IBM's `RuntimeEncoder` writes it: each register is a compressed array of bytes."""
    columns = {}
    try:
        for name, field in _field(saved, "__value__", "data", "__value__", "fields").items():
            packed = base64.b64decode(_field(field, "__value__", "array", "__value__"))
            array = np.load(io.BytesIO(zlib.decompressobj().decompress(packed, _MOST_ARRAY_BYTES)), allow_pickle=False)
            columns[name] = [int.from_bytes(row.tobytes(), "big") for row in array.reshape(-1, array.shape[-1])]
    except (AttributeError, EOFError, IndexError, TypeError, ValueError, zlib.error):
        raise _Misfit("this sampler's result is damaged") from None
    return columns
