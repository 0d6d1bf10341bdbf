"""How long a step takes, forwards and backwards. Run `python benchmarks/stepping.py`; it exits with 1 on a miss.

A step counts with all that an editor then asks for: the stack, the scopes and every scope's variables, as JSON.
Times are CPU times, so that other work on the machine does not count. The garbage collector's pauses are
reported on their own.
"""

from __future__ import annotations

import gc
import io
import json
import random
import statistics
import sys
import time
from collections.abc import Callable

from qdebug.language.program.program import Program
from qdebug.language.source.collector import collect_rarely
from qdebug.sdks.loading.loader import load
from qdebug.session.session import Session
from qdebug_dap.arguments import Arguments
from qdebug_dap.context import AdapterContext
from qdebug_dap.server import HANDLERS
from qdebug_dap.transport import Sender

STEP_SECONDS, BACK_SHARE = 0.1, 1 / 20


def random_program(qubits: int, gates: int) -> Program:
    """One gate a line, from line 2."""
    rng, lines = random.Random(1), [f"qreg q[{qubits}]; creg c[{qubits}];"]
    for _ in range(gates):
        a, b = rng.sample(range(qubits), 2)
        lines.append(rng.choice([f"cx q[{a}], q[{b}];", f"u3({rng.random():.3f}, 1, 2) q[{a}];", f"t q[{a}];"]))
    return load("\n".join([*lines, "measure q -> c;"]))


class Collector:
    """The pauses of Python's garbage collector, which fall on whichever step happens to be running."""

    def __init__(self) -> None:
        self.total = self.longest = self._start = 0.0

    def __call__(self, phase: str, _: object) -> None:
        if phase == "start":
            self._start = time.process_time()
            return
        pause = time.process_time() - self._start
        self.total, self.longest = self.total + pause, max(self.longest, pause)


COLLECTOR = Collector()


def timed(action: Callable[[], object]) -> float:
    start = time.process_time() - COLLECTOR.total
    action()
    return time.process_time() - COLLECTOR.total - start


def with_variables(session: Session, motion: Callable[[], object]) -> float:
    context = AdapterContext(Sender(io.BytesIO()), lambda: None, launched=session)

    def step() -> None:
        motion()
        HANDLERS["stackTrace"](context, Arguments(None))
        for scope in HANDLERS["scopes"](context, Arguments(None))["scopes"]:
            json.dumps(HANDLERS["variables"](context, Arguments(scope)))

    return timed(step)


def steps_at_16_qubits() -> bool:
    print("A step with its variables: 16 qubits, 1,000 random gates, the last 300 and a measurement of all")
    session = Session(random_program(16, 1000))
    session.add_breakpoint(702)
    session.resume()
    met = True
    for name, motion in (("forwards", session.step_over), ("backwards", session.step_back)):
        times = [with_variables(session, motion) for _ in range(301)]
        print(f"  {name:<10} median {statistics.median(times) * 1e3:5.1f} ms, worst {max(times) * 1e3:5.1f} ms")
        met &= max(times) <= STEP_SECONDS
    return met


def steps_back_in_a_long_program(qubits: int) -> bool:
    """The state is asked for at each stop, since otherwise nothing would have to be simulated.

    So many steps in a row cross checkpoints, which is when a step back costs most.
    """
    print(f"A step back against the run up to it: {qubits} qubits, 100,000 random gates, the worst of 1,200 in a row")
    program, met = random_program(qubits, 100_000), True
    for gates in (2_000, 10_000, 50_000, 100_000):
        session = Session(program)
        session.add_breakpoint(gates + 2)
        run = timed(lambda session=session: (session.resume(), session.ket()))
        worst = max(timed(lambda session=session: (session.step_back(), session.ket())) for _ in range(1200))
        kept = session.checkpoint_memory >> 20
        print(f"  gate {gates:>7,}: run {run:5.2f} s, back {worst * 1e3:4.1f} ms (1/{run / worst:.0f}), {kept} MB")
        met &= worst <= run * BACK_SHARE
    return met


if __name__ == "__main__":
    collect_rarely()  # As the commands do.
    gc.callbacks.append(COLLECTOR)
    results = [steps_at_16_qubits(), steps_back_in_a_long_program(10), steps_back_in_a_long_program(16)]
    print(f"The garbage collector's longest pause, left out above: {COLLECTOR.longest * 1e3:.0f} ms")
    sys.exit(0 if all(results) else 1)
