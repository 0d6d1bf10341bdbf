"""Programs that are beyond a state vector, beside the specialised tool for each. CPU time of whole processes.

python benchmarks/reach.py [ROW…] [--python PEER=PATH]…

Each module in reach_rows/ is one row of work. Its `run(bench)` calls `bench.compare` for each line of the table.
A peer that cannot share qdebug's environment gets its own interpreter, as in `--python clifft=/path/to/python`.
"""

from __future__ import annotations

import argparse
import compileall
import importlib
import os
import pkgutil
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

import reach_rows
from measuring import QDEBUG, duration, heading, measure, row, succeeded

import qdebug


class Bench:
    def __init__(self, folder: Path, interpreters: dict[str, str], repeats: int) -> None:
        self._folder, self._interpreters, self._repeats = folder, interpreters, repeats

    def file(self, name: str, text: str) -> Path:
        (self._folder / name).write_text(text)
        return self._folder / name

    def seconds(self, command: Sequence[object], code: int = 0) -> float:
        """The least of some runs. The process must end with `code`."""
        return min(succeeded(measure(command), code).cpu_seconds for _ in range(self._repeats))

    def check(self, path: Path, code: int = 0, *flags: object) -> float:
        return self.seconds([QDEBUG, "check", path, *flags], code)

    def run(self, path: Path, *flags: object) -> float:
        return self.seconds([QDEBUG, "run", path, *flags])

    def peer(self, module: str, script: str, *arguments: object) -> float | None:
        """Of a Python script that needs `module`. None if that is not installed."""
        python = self._interpreters.get(module, sys.executable)
        probe = f"import importlib.util, sys; sys.exit(importlib.util.find_spec({module!r}) is None)"
        if subprocess.run([python, "-c", probe], check=False).returncode:
            return None
        return self.seconds([python, "-c", script, *arguments])

    def compare(self, work: str, own: float, peer: str, theirs: float | None, target: float) -> None:
        """`target` is the ratio to stay within."""
        if theirs is None:
            row(work, duration(own), peer, "not installed", "", f"{target:g}")
        else:
            row(work, duration(own), peer, duration(theirs), f"{own / theirs:.2f}", f"{target:g}")


def main() -> None:
    names = [module.name for module in pkgutil.iter_modules(reach_rows.__path__)]
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("rows", nargs="*", metavar="ROW", help=", ".join(names))
    parser.add_argument("--python", action="append", default=[], metavar="PEER=PATH")
    parser.add_argument("--repeats", type=int, default=3)
    arguments = parser.parse_args()
    if unknown := set(arguments.rows) - set(names):
        parser.error(f"there is no row {', '.join(sorted(unknown))}")
    os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", RAYON_NUM_THREADS="1")
    compileall.compile_dir(Path(qdebug.__file__).parent, quiet=1)
    heading("Work", "qdebug", "Peer", "Its time", "Ratio", "Target")
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(Path(folder), dict(each.split("=", 1) for each in arguments.python), arguments.repeats)
        for name in arguments.rows or names:
            importlib.import_module(f"reach_rows.{name}").run(bench)


if __name__ == "__main__":
    main()
