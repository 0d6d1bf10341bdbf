"""Reading counts from JSON, in the shapes that SDKs and other tools save them in."""

from __future__ import annotations

import base64
import io
import re
import zlib
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

# The size of each register, from that of an outcome's lowest bits.
Registers = Mapping[str, int]

_BIT = re.compile(r"(.+?)(?:\[(\d{1,9})\]|_(\d{1,9}))")
_MOST_ARRAY_BYTES = 1 << 30
# The statistics are in floats, which count exactly only this far.
_MOST_SHOTS = 1 << 53


class Misfit(Exception):
    """The argument says what is wrong with some counts."""


def results_in(saved: Any) -> list[Any] | None:
    """The result of each circuit, if this is how an SDK saves those of one job."""
    if isinstance(saved, dict) and saved.get("__type__") == "PrimitiveResult":
        saved = _field(saved, "__value__", "pub_results")
    elif isinstance(saved, dict) and isinstance(saved.get("results"), list):
        saved = saved["results"]
    return saved if isinstance(saved, list) else None


def counts_in(saved: Any, registers: Registers) -> dict[int, int]:
    """Of one circuit. Raises `Misfit`."""
    counts = {outcome: count for outcome, count in _counts(saved, registers).items() if count}
    if not counts:
        raise Misfit("there are no shots")
    if sum(counts.values()) > _MOST_SHOTS:
        raise Misfit(f"there are more than {_MOST_SHOTS:,} shots")
    return counts


def _counts(saved: Any, registers: Registers) -> Mapping[int, int]:
    if isinstance(saved, list):
        # Cirq's `run_batch` puts each result in a list of its own.
        if len(saved) == 1 and isinstance(saved[0], dict) and "cirq_type" in saved[0]:
            return _counts(saved[0], registers)
        return Counter(_shot(each, registers) for each in saved)
    if not isinstance(saved, dict):
        raise Misfit('expected counts such as {"00": 512, "11": 488}, or a list of shots')
    if "cirq_type" in saved or "__type__" in saved:
        columns = _cirq_columns(saved) if "cirq_type" in saved else _runtime_columns(saved)
        return _counts(columns, registers)
    for wrapper in ("counts", "data"):
        if isinstance(saved.get(wrapper), dict):
            return _counts(saved[wrapper], registers)
    if saved and all(isinstance(each, list) for each in saved.values()):
        if len({len(each) for each in saved.values()}) > 1:
            raise Misfit("the registers have different numbers of shots")
        shots = zip(*saved.values(), strict=True)
        return Counter(_shot(dict(zip(saved, shot, strict=True)), registers) for shot in shots)
    counts = Counter[int]()
    for key, count in saved.items():
        outcome = _outcome(key, list(registers.values()))
        if isinstance(count, bool) or not isinstance(count, (int, float)) or count < 0 or count % 1:
            raise Misfit(f'the count of "{key}" must be a whole number of shots, not {str(count)[:20]}')
        counts[outcome] += int(count)
    return counts


def _outcome(key: str, sizes: Sequence[int]) -> int:
    """Hexadecimal, or bits with the first one rightmost, and perhaps a space between registers."""
    width, parts = sum(sizes), key.split()
    if re.fullmatch(r"0x[0-9a-fA-F]+", key) and not int(key, 16) >> width:
        return int(key, 16)
    lengths = [len(part) for part in reversed(parts)]
    if not re.fullmatch("[01]+", "".join(parts)) or lengths not in ([width], list(sizes)):
        example = " ".join("0" * size for size in reversed(sizes))
        raise Misfit(f'"{key[:80]}" is no outcome of this circuit, whose outcomes are like "{example}"')
    return int("".join(parts), 2)


def _shot(saved: Any, registers: Registers) -> int:
    """A string, or the value of each register or of each bit."""
    if isinstance(saved, str):
        return _outcome(saved, list(registers.values()))
    if not isinstance(saved, dict):
        raise Misfit("a shot must be a string of bits, or give the value of each register")
    values = {name: _register(name, size, saved) for name, size in registers.items()}
    for key in saved:
        if key not in registers and not ((bit := _BIT.fullmatch(key)) and bit[1] in registers):
            raise Misfit(f"this circuit has no register `{key[:80]}`")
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
        raise Misfit(f"a shot has no value for all of `{name}`")
    return sum(_value(key, shot[key], 1) << place for place, key in keys.items())


def _value(name: str, saved: Any, size: int) -> int:
    if isinstance(saved, list) and len(saved) == 1 == size:
        saved = saved[0]
    if isinstance(saved, str):
        return _outcome(saved, [size])
    if not isinstance(saved, int) or not 0 <= saved < 1 << size:
        raise Misfit(f"{str(saved)[:20]} is no value of `{name}`")
    return int(saved)


def _field(saved: Any, *keys: str) -> Any:
    for key in keys:
        if not isinstance(saved, dict) or key not in saved:
            raise Misfit(f"this result has no `{key}`")
        saved = saved[key]
    return saved


def _cirq_columns(saved: Mapping[str, Any]) -> dict[str, list[str]]:
    """As `cirq.to_json` writes a result. A bit holds the last of its measurements."""
    columns = {}
    try:
        for key, record in _field(saved, "records").items():
            digits = np.unpackbits(np.frombuffer(bytes.fromhex(_field(record, "packed_digits")), np.uint8))
            shape = _field(record, "shape")
            rows = digits[: int(np.prod(shape))].reshape(shape)[:, -1]
            columns[key] = ["".join(map(str, row)) for row in rows.tolist()]
    except (AttributeError, IndexError, TypeError, ValueError):
        raise Misfit("this Cirq result is damaged") from None
    return columns


def _runtime_columns(saved: Mapping[str, Any]) -> dict[str, list[int]]:
    """As IBM's `RuntimeEncoder` writes a sampler's result: each register is a compressed array of bytes."""
    columns = {}
    try:
        for name, field in _field(saved, "__value__", "data", "__value__", "fields").items():
            packed = base64.b64decode(_field(field, "__value__", "array", "__value__"))
            array = np.load(io.BytesIO(zlib.decompressobj().decompress(packed, _MOST_ARRAY_BYTES)), allow_pickle=False)
            columns[name] = [int.from_bytes(row.tobytes(), "big") for row in array.reshape(-1, array.shape[-1])]
    except (AttributeError, EOFError, IndexError, TypeError, ValueError, zlib.error):
        raise Misfit("this sampler's result is damaged") from None
    return columns
