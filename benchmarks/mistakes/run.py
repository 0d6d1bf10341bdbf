"""How well `qdebug check` and `qdebug fix` do on Python scripts with one ordinary mistake each.

A folder holds scripts/NAME.py, which is right, and mistakes.toml. Its table [NAME] has the mistake's `kind`, the whole
lines that are `right` and occur once in the script, and the `wrong` text that takes their place in the faulty version.
"""

from __future__ import annotations

import argparse
import ast
import json
import os
import re
import resource
import statistics
import subprocess
import sys
import tempfile
import tomllib
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from difflib import SequenceMatcher
from pathlib import Path

from qdebug.runtime.workers.worker import ONE_THREAD
from qdebug.sdks.loading.loader import script_argument

_TIMEOUT = 900
History = dict[str, list[str]]


@dataclass
class Mistake:
    name: str
    kind: str
    right: str
    faulty: str


@dataclass
class Outcome:
    mistake: Mistake
    is_caught: bool = False
    twin_passes: bool = False
    # For each offer, whether it mends the faulty statement.
    offers: list[bool] = field(default_factory=list)
    descriptions: list[str] = field(default_factory=list)
    failing_offers: int = 0
    ratio: float = 0.0


def read_mistakes(folder: Path) -> list[Mistake]:
    found = []
    for name, table in tomllib.loads((folder / "mistakes.toml").read_text(encoding="utf-8")).items():
        script = (folder / "scripts" / f"{name}.py").read_text(encoding="utf-8")
        if script.count(table["right"]) != 1:
            sys.exit(f"{name}: `right` occurs {script.count(table['right'])} times in the script, not once")
        found.append(Mistake(name, table["kind"], script, script.replace(table["right"], table["wrong"])))
    return found


def timed(folder: Path, *arguments: str) -> tuple[subprocess.CompletedProcess[str], float]:
    """With the CPU time of the process and of all that it started."""

    def spent() -> float:
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    before, environment = spent(), ONE_THREAD | dict(os.environ)
    command = [sys.executable, *arguments]
    done = subprocess.run(
        command, cwd=folder, env=environment, capture_output=True, text=True, timeout=_TIMEOUT, check=False
    )
    return done, spent() - before


def check(path: Path, text: str) -> int:
    path.write_text(text, encoding="utf-8")
    return timed(path.parent, "-m", "qdebug", "check", path.name)[0].returncode


def changes(old: str, new: str) -> tuple[set[int], set[int]]:
    """The statements of `old` that are changed, by first line, and the lines that new ones go above. No imports."""
    before, after = old.splitlines(), new.splitlines()
    statements = sorted(
        (each for each in ast.walk(ast.parse(old)) if isinstance(each, ast.stmt)), key=lambda s: s.lineno
    )

    def start_of(line: int, is_gap: bool = False) -> int | None:
        around = [each for each in statements if each.lineno + is_gap <= line <= (each.end_lineno or 0)]
        return around[-1].lineno if around and not hasattr(around[-1], "body") else None

    def is_code(line: str) -> bool:
        return bool(line.strip()) and not line.lstrip().startswith(("#", "import ", "from "))

    changed, gaps = set(), set()
    for kind, start, stop, new_start, new_stop in SequenceMatcher(None, before, after, autojunk=False).get_opcodes():
        if kind == "equal":
            continue
        lines = [line + 1 for line in range(start, stop) if is_code(before[line])]
        changed |= {start_of(line) or line for line in lines}
        if not lines and any(map(is_code, after[new_start:new_stop])):
            if inside := start_of(start + 1, is_gap=True):
                changed.add(inside)
            else:
                gaps.add(start + 1)
    return changed, gaps


def histories(path: Path, texts: list[str]) -> list[list[History]]:
    """For each text, the operations on each qubit of each circuit, in order. Those on other qubits commute."""
    script = script_argument(str(path), is_rerun=True)
    assert script
    found = []
    with script:
        for text in texts:
            circuits: list[History] = []
            for circuit in script.run(edits={script.source: text}, captures_output=True).judged:
                history, listing = defaultdict(list), circuit.own_listing
                for line in listing.text.splitlines() if listing else ():
                    operation = re.sub(r"(?<=\.\d{8})\d+| //.*", "", line.strip())
                    for qubit in re.findall(r"\w+\[\d+\]", operation) or ["elsewhere"]:
                        history[qubit].append(operation)
                circuits.append(history)
            found.append(circuits)
    return found


def mends_the_statement(path: Path, mistake: Mistake, offer: str) -> bool:
    """It edits a statement that the mistake changed, or puts what is missing at the same or an equivalent place."""
    faulty_lines, faulty_gaps = changes(mistake.faulty, mistake.right)
    lines, gaps = changes(mistake.faulty, offer)
    if lines & faulty_lines:
        return True
    if not gaps or not faulty_gaps:
        return False
    text = mistake.faulty.splitlines()
    right, offered = histories(path, [mistake.right, offer])
    if any(not "".join(text[min(a, b) - 1 : max(a, b) - 1]).strip() for a in gaps for b in faulty_gaps):
        return gate_counts(right) == gate_counts(offered)
    return bool(right) and right == offered


def gate_counts(circuits: list[History]) -> Counter[tuple[str, str]]:
    """For an insertion in the right place, which may be spelled in another way but must bring the same gates."""
    rows = (row for history in circuits for row in history.items() if row[0] != "elsewhere")
    return Counter(
        (qubit, re.split(r"[ (]", each)[0])
        for qubit, operations in rows
        for each in operations
        if not each.startswith("if")
    )


def measure(mistake: Mistake, time_limit: float | None) -> Outcome:
    outcome = Outcome(mistake)
    with tempfile.TemporaryDirectory() as name:
        path = Path(name, f"{mistake.name}.py")
        outcome.twin_passes = check(path, mistake.right) == 0
        outcome.is_caught = check(path, mistake.faulty) == 1
        own_seconds = timed(path.parent, path.name)[1]
        limit = ["--time-limit", str(time_limit)] if time_limit else []
        done, seconds = timed(path.parent, "-m", "qdebug", "fix", path.name, "--format", "json", *limit)
        outcome.ratio = seconds / own_seconds
        for repair in json.loads(done.stdout or "{}").get("repairs", []):
            outcome.offers.append(mends_the_statement(path, mistake, repair["source"]))
            outcome.descriptions.append(f"line {repair['line']}: {repair['description']}")
            outcome.failing_offers += check(path, repair["source"]) != 0
    return outcome


def row(outcome: Outcome) -> str:
    place = (
        f"offer {outcome.offers.index(True) + 1}" if any(outcome.offers) else "elsewhere" if outcome.offers else "none"
    )
    problems = {"NOT CAUGHT": not outcome.is_caught, "TWIN FAILS": not outcome.twin_passes}
    problems["OFFER FAILS"] = outcome.failing_offers > 0
    flags = " ".join(word for word, applies in problems.items() if applies)
    return f"{outcome.mistake.name:32} {place:10} {outcome.ratio:5.1f}x  {outcome.mistake.kind}  {flags}".rstrip()


def summary(outcomes: list[Outcome]) -> str:
    def share(count: int) -> str:
        return f"{count} of {len(outcomes)} ({count / len(outcomes):.0%})"

    ratios = [each.ratio for each in outcomes]
    offers = sum(len(each.offers) for each in outcomes)
    rows = {
        "Caught by `check`": share(sum(each.is_caught for each in outcomes)),
        "Right versions that pass": share(sum(each.twin_passes for each in outcomes)),
        "With a verified repair": share(sum(bool(each.offers) for each in outcomes)),
        "First offer mends the faulty statement": share(sum(any(each.offers[:1]) for each in outcomes)),
        "One of the first three does": share(sum(any(each.offers[:3]) for each in outcomes)),
        "Offers that fail a fresh `check`": f"{sum(each.failing_offers for each in outcomes)} of {offers}",
        "CPU time of `fix` over the script's own: median, worst": f"{statistics.median(ratios):.1f}, {max(ratios):.1f}",
    }
    return "\n".join(f"| {name} | {value} |" for name, value in rows.items())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", nargs="?", type=Path, default=Path(__file__).parent)
    parser.add_argument("--only", nargs="+", metavar="NAME", help="measure just these scripts")
    parser.add_argument("--time-limit", type=float, help="for `fix`, whose limit is on the clock")
    parser.add_argument("--verbose", action="store_true", help="show each offer")
    arguments = parser.parse_args()
    outcomes = []
    for mistake in read_mistakes(arguments.folder):
        if not arguments.only or mistake.name in arguments.only:
            outcomes.append(measure(mistake, arguments.time_limit))
            print(row(outcomes[-1]), flush=True)
            for description in outcomes[-1].descriptions if arguments.verbose else ():
                print(f"    {description}")
    print(f"\n{summary(outcomes)}" if outcomes else "no script was measured")


if __name__ == "__main__":
    main()
