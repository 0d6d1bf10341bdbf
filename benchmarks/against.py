"""This checkout beside another commit of qdebug. Exits with 1 if any work is more than a tenth slower.

python benchmarks/against.py OTHER/.venv/bin/python [--only PATTERN] [--qasmbench DIR]

Shared cores change their speed from minute to minute. So both sides run at the same time on one core, where each
change meets them alike, and their CPU times are compared. That needs Linux.
"""

from __future__ import annotations

import argparse
import compileall
import os
import re
import statistics
import sys
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

import programs as p
import workloads
from measuring import duration, heading, measure, row, succeeded

import qdebug

SLOWEST = 1.1
# Quick work is repeated until it has had this many CPU seconds, and the median ratio counts.
ENOUGH_SECONDS = 4
NOISY_TELEPORTATION = """def test_teleportation() {
  //% shots 2000
  //% seed 1
  //% backend noisy
  qubit[3] q; bit[2] m; bit found;
  ry(1.1) q[0]; h q[1]; cx q[1], q[2]; cx q[0], q[1]; h q[0];
  m[0] = measure q[0]; m[1] = measure q[1];
  if (m[1]) x q[2];
  if (m[0]) z q[2];
  ry(-1.1) q[2]; found = measure q[2];
  //% expect marginal found p0 ~= 1 atol=0.2
}
"""


class Work(NamedTuple):
    """A program, and the arguments of the Python that gets its path and must end with `code`."""

    name: str
    text: str
    arguments: tuple[str, ...] = ("-m", "qdebug", "check")
    code: int = 0


def all_work(qasmbench: Path | None) -> Iterator[Work]:
    yield Work("Checking a Bell pair", workloads.BELL)
    for name, text in {**workloads.small(), **workloads.wide()}.items():
        yield Work(name, text)
    for width in workloads.DENSE_WIDTHS:
        yield Work(f"Dense, {width} qubits", "".join(workloads.dense(width)))
    for count in (20_000, 200_000):
        yield Work(f"{count:,} gates", workloads.many_gates(count))
    for count in (1000, 10_000):
        yield Work(f"{count:,} assertions", workloads.many_assertions(count))
    yield Work("Reading 100,000 lines", workloads.many_lines(), ("-c", workloads.READ.format(module="qdebug")))
    yield Work("100 small tests", workloads.small_tests(), ("-m", "qdebug", "test"))
    yield Work("A noisy teleportation test", workloads.TEST_HEADER + NOISY_TELEPORTATION, ("-m", "qdebug", "test"))
    for width in (2, 24):
        *gates, _ = p.ghz(width)
        text = p.program(width, [*gates, f"assert-eq q {{ |{'0' * width}> + |{'1' * width}> }}"])
        yield Work(f"`fix` of a GHZ-{width} that lacks its last gate", text, ("-m", "qdebug", "fix"), code=1)
    if qasmbench:
        for name, gates, pair in workloads.large_qasmbench(qasmbench):
            yield Work(f"QASMBench {name}", workloads.asking_for(pair, gates))


def side_by_side(work: Work, other_python: str, path: Path) -> tuple[float, float, float]:
    """The medians of our CPU time, of theirs, and of the ratio."""
    path.write_text(work.text)

    def cpu_seconds(python: str) -> float:
        # -P keeps a checkout in the current folder from standing in for the other side's qdebug.
        return succeeded(measure([python, "-P", *work.arguments, path]), work.code).cpu_seconds

    rounds: list[tuple[float, float, float]] = []
    with ThreadPoolExecutor(2) as pool:
        while sum(each[0] for each in rounds) < ENOUGH_SECONDS:
            ours, theirs = pool.map(cpu_seconds, [sys.executable, other_python])
            rounds.append((ours, theirs, ours / theirs))
    ours, theirs, ratio = map(statistics.median, zip(*rounds, strict=True))
    return ours, theirs, ratio


def main() -> int:
    corpus = os.environ.get("QDEBUG_CORPUS")
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("python", help="a Python that has the other qdebug installed")
    parser.add_argument("--only", default="", metavar="PATTERN", help="run the work whose name has this pattern")
    parser.add_argument("--qasmbench", type=Path, default=corpus and Path(corpus, "corpus", "qasmbench"))
    given = parser.parse_args()
    chosen = [work for work in all_work(given.qasmbench) if re.search(given.only, work.name)]
    if not chosen:
        parser.error(f"no work's name has {given.only}")
    compileall.compile_dir(Path(qdebug.__file__).parent, quiet=1)  # As installing a wheel does.
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    heading("Work", "This checkout", "The other", "Ratio")
    worst = 0.0
    with tempfile.TemporaryDirectory() as folder:
        for work in chosen:
            ours, theirs, ratio = side_by_side(work, given.python, Path(folder, "program.qasm"))
            row(work.name, duration(ours), duration(theirs), f"{ratio:.2f}")
            worst = max(worst, ratio)
    return int(worst > SLOWEST)


if __name__ == "__main__":
    sys.exit(main())
