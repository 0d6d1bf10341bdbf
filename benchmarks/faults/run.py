"""Seeds faults into working programs, and counts how often `qdebug fix` mends them, where, and how fast.

python benchmarks/faults/run.py random
python benchmarks/faults/run.py algorithms --qasmbench PATH/TO/QASMBench
"""

from __future__ import annotations

import argparse
import json
import os
import random
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import cycle
from pathlib import Path
from typing import Any

from circuits import Subject, mqt_bench, qasmbench, random_circuits
from judging import is_at_fault, leads_to_fault
from seeding import MIXED, Fault, Victim, as_in_the_paper, seeded, victims

import qdebug
from qdebug.checks.results import CheckResult

_RANDOM_CIRCUITS = 5
_TRIES = 200


@dataclass(frozen=True)
class Case:
    subject: Subject
    victim: Victim
    fault: Fault
    checked: CheckResult


@dataclass(frozen=True)
class Outcome:
    """`rank` is that of the first repair at the faulty place, from 1."""

    repairs: int
    rank: int | None
    failing_repairs: int
    time_ratio: float
    true_lead: bool
    false_leads: int


def cases(subjects: Sequence[Subject], count: int, mixed: bool, seed: int) -> Iterator[Case]:
    """Each program in turn gets a fault. One that changes nothing is drawn again."""
    chance = random.Random(seed)
    choices = {subject: victims(subject.text) for subject in subjects}
    for _, subject in zip(range(count), cycle(chance.sample(subjects, len(subjects))), strict=False):
        for _ in range(_TRIES):
            victim = chance.choice(choices[subject])
            fault = seeded(
                subject.text, victim, chance.choice(list(MIXED)) if mixed else as_in_the_paper(victim), chance
            )
            if fault and (checked := _checked(fault.text + subject.assertion)) is not None and checked.failures:
                yield Case(subject, victim, fault, checked)
                break


def _checked(text: str) -> CheckResult | None:
    try:
        result = qdebug.check(text)
    except qdebug.QdebugError:
        return None
    return None if result.errors else result


def timed(command: str, text: str, *flags: str) -> tuple[dict[str, Any], float]:
    """The command's JSON, and the CPU time of its whole process."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "program.qasm"
        path.write_text(text)
        arguments = [sys.executable, "-m", "qdebug", command, str(path), "--format", "json", *flags]
        with subprocess.Popen(arguments, stdout=subprocess.PIPE) as process:
            assert process.stdout
            output = process.stdout.read()
            usage = os.wait4(process.pid, 0)[2]
    return json.loads(output), usage.ru_utime + usage.ru_stime


def passing_time(subject: Subject) -> float:
    runs = [timed("check", subject.text + subject.assertion) for _ in range(2)]
    if [hit["verdict"] for hit in runs[0][0]["files"][0]["assertions"]] != ["pass"]:
        raise SystemExit(f"{subject.name} does not pass without a fault")
    return min(seconds for _, seconds in runs)


def rank_of_fault(case: Case, repairs: list[dict[str, Any]]) -> int | None:
    for rank, repair in enumerate(repairs, 1):
        mended = repair["source"].removesuffix(case.subject.assertion)
        if len(repair["changes"]) == 1 and is_at_fault(case.fault.text, mended, repair["line"], case.fault.line):
            return rank
    return None


def measure(case: Case, baseline: float) -> Outcome:
    # The limit is on the clock, so the default would count how busy the machine is.
    result, seconds = timed("fix", case.fault.text + case.subject.assertion, "--time-limit", "120")
    repairs = result["repairs"]
    failing = sum(not qdebug.check(repair["source"]).ok for repair in repairs)
    leads = [cause.line for cause in case.checked.failures[0].causes if cause.kind == "control-always-zero"]
    true = [leads_to_fault(case.fault.text, line, case.fault.line, set(case.victim.operands)) for line in leads]
    return Outcome(
        len(repairs), rank_of_fault(case, repairs), failing, seconds / baseline, any(true), true.count(False)
    )


def report(outcomes: list[Outcome], baselines: Sequence[float]) -> None:
    ratios = sorted(outcome.time_ratio for outcome in outcomes)
    rows = {
        "faults": len(outcomes),
        "with a verified repair": sum(outcome.repairs > 0 for outcome in outcomes),
        "first repair at the fault": sum(outcome.rank == 1 for outcome in outcomes),
        "one of the first three at the fault": sum(outcome.rank in (1, 2, 3) for outcome in outcomes),
        "repairs offered": sum(outcome.repairs for outcome in outcomes),
        "repairs that fail check": sum(outcome.failing_repairs for outcome in outcomes),
        "passing check, median CPU seconds": f"{statistics.median(baselines):.2f}",
        "fix / passing check, median": f"{statistics.median(ratios):.1f}",
        "fix / passing check, worst": f"{ratios[-1]:.1f}",
        "control values alone: a lead to the fault": sum(outcome.true_lead for outcome in outcomes),
        "control values alone: other leads, mean": f"{statistics.mean(each.false_leads for each in outcomes):.1f}",
    }
    print("\n".join(f"{name:<44}{value}" for name, value in rows.items()))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("suite", choices=["random", "algorithms"])
    parser.add_argument("--qasmbench", type=Path, help="a folder with QASMBench's small/ and medium/ as .qasm files")
    parser.add_argument("--amplitudes", action="store_true", help="expect amplitudes of the random circuits too")
    parser.add_argument("--faults", type=int, default=100)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--jobs", type=int, default=1)
    given = parser.parse_args()
    mixed = given.suite == "algorithms"
    subjects = list(mqt_bench() if mixed else random_circuits(_RANDOM_CIRCUITS, given.amplitudes))
    subjects += qasmbench(given.qasmbench) if mixed and given.qasmbench else []
    baselines: dict[Subject, float] = {}

    def logged(case: Case) -> Outcome:
        if case.subject not in baselines:
            baselines[case.subject] = passing_time(case.subject)
        outcome = measure(case, baselines[case.subject])
        print(f"{case.subject.name}:{case.fault.line} {case.fault.kind}: {outcome}", file=sys.stderr, flush=True)
        return outcome

    with ThreadPoolExecutor(given.jobs) as pool:
        outcomes = list(pool.map(logged, cases(subjects, given.faults, mixed, given.seed)))
    print(f"{'programs':<44}{len(baselines)}")
    report(outcomes, list(baselines.values()))


if __name__ == "__main__":
    main()
