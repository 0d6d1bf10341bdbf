"""The limits that keep a bad program from hanging or exhausting the machine."""

from __future__ import annotations

import os
import re
import sys
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from qdebug.language.source.diagnostics import LimitError
from qdebug.language.source.text import Span

_CONTAINER_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")
SIZE_LIMITS = ("max_source_size", "max_memory")


def usable_cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


@cache
def default_memory() -> int:
    """Half of what this process may use: the least of the machine's memory, the container's and the ulimits."""
    if sys.platform == "win32":
        import psutil

        return int(psutil.virtual_memory().total) // 2
    import resource

    bounds = [os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")]
    bounds += [resource.getrlimit(kind)[0] for kind in (resource.RLIMIT_AS, resource.RLIMIT_DATA)]
    for name in _CONTAINER_LIMITS:
        with suppress(ValueError, OSError):
            bounds.append(int(Path(name).read_bytes()))
    return min(bound for bound in bounds if bound > 0) // 2


def cap_memory(size: int) -> None:
    """Where the system allows it, this process gets a `MemoryError` when its data would pass `size` bytes."""
    if sys.platform != "win32":
        import resource

        with suppress(ValueError, OSError):
            resource.setrlimit(resource.RLIMIT_DATA, (size, resource.getrlimit(resource.RLIMIT_DATA)[1]))


@dataclass(frozen=True, slots=True)
class Limits:
    """Each field has a command-line flag of the same name: `max_qubits` is `--max-qubits`. Sizes are in bytes."""

    max_source_size: int = 64 << 20
    max_nesting: int = 200
    max_operations: int = 10_000_000
    max_iterations: int = 100_000
    max_qubits: int = 1_000_000
    max_memory: int = field(default_factory=default_memory)
    max_work: int = 300_000_000_000
    max_paths: int = 1024
    max_outcomes: int = 1 << 20

    def exceeded(self, limit: str, what: str, span: Span | None = None) -> LimitError:
        """The error for passing the field named `limit`; `what` says what passed it."""
        value = getattr(self, limit)
        shown = format_size(value) if limit in SIZE_LIMITS else f"{value:,}"
        flag = limit.replace("_", "-")
        return LimitError(flag, f"{what}; the limit is {shown} (raise it with --{flag})", span)


def parse_limit(limit: str, text: str) -> int:
    """A value for the field named `limit`: a count such as 10000, 1e6 or 10M, or a size such as 512MB."""
    base, example = (1024, "512MB") if limit in SIZE_LIMITS else (1000, "10000")
    word = text.lower().replace("_", "").replace(",", "")
    match = re.fullmatch(r"(\d{1,30}(?:\.\d+)?(?:e\d\d?)?) ?([kmgt]?)(?:i?b)?", word)
    amount = int(float(match[1]) * base ** " kmgt".index(match[2] or " ")) if match else 0
    if amount < 1:
        raise ValueError(f"`{text}` is not a positive amount such as {example}")
    return amount


def format_size(size: int) -> str:
    if size >= 1 << 60:
        return f"2^{size.bit_length() - 1} bytes"
    for shift, unit in ((50, "PB"), (40, "TB"), (30, "GB"), (20, "MB"), (10, "KB")):
        if size >= 1 << shift:
            return f"{size / (1 << shift):.1f}".removesuffix(".0") + f" {unit}"
    return f"{size} bytes"
