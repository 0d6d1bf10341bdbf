"""Timing whole processes side by side."""

from __future__ import annotations

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

QDEBUG = str(Path(sys.executable).with_name("qdebug"))


@dataclass(frozen=True)
class Measured:
    seconds: float
    megabytes: float
    code: int
    out: str
    cpu_seconds: float = 0.0


def measure(command: Sequence[object], repeats: int = 1) -> Measured:
    """The fastest of some runs, which is the one that other work disturbed least."""
    return min((_once([str(word) for word in command]) for _ in range(repeats)), key=lambda run: run.seconds)


def _once(command: list[str]) -> Measured:
    with tempfile.TemporaryFile("w+") as out:
        started = time.perf_counter()
        process = subprocess.Popen(command, stdout=out, stderr=subprocess.STDOUT)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - started
        process.returncode = os.waitstatus_to_exitcode(status)
        out.seek(0)
        return Measured(
            seconds, usage.ru_maxrss / 1024, process.returncode, out.read(), usage.ru_utime + usage.ru_stime
        )


def succeeded(run: Measured, code: int = 0) -> Measured:
    """A time counts only if the run gave its answer."""
    if run.code != code:
        sys.exit(f"a benchmarked process ended with {run.code}, not {code}:\n{run.out[-2000:]}")
    return run


def duration(seconds: float) -> str:
    return f"{seconds:.2f} s" if seconds < 10 else f"{seconds:.0f} s"


def row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def heading(*cells: str) -> None:
    print()
    row(*cells)
    print("|" + "---|" * len(cells))
