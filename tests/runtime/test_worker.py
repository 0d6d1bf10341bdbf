import os
import sys
import threading

import pytest

from qdebug.runtime.workers.worker import Worker, WorkerError

JOBS = """
import os, sys, time

def squares(count, then_hang):
    print("noise")
    yield from (k * k for k in range(count))
    time.sleep(600 * then_hang)

def die():
    print("out of luck", file=sys.stderr, flush=True)
    os._exit(7)

def has_qdebug():
    return "qdebug" in sys.modules

def wait_for_cancel():
    from qdebug.runtime.workers.serving import is_cancelled
    while not is_cancelled():
        time.sleep(0.01)
    return "cancelled"
"""


@pytest.fixture
def jobs(tmp_path):
    (tmp_path / "jobs.py").write_text(JOBS)
    return str(tmp_path / "jobs.py")


def test_another_interpreter_streams_from_a_file_and_comes_back_after_a_crash(jobs):
    with Worker(sys.executable, quiet=True) as worker:
        assert list(worker.stream((jobs, "squares"), 3, False, timeout=60)) == [0, 1, 4]
        with pytest.raises(WorkerError) as raised:
            worker.call((jobs, "die"), timeout=60)
        assert (raised.value.kind, raised.value.status, raised.value.last_words) == ("crash", 7, "out of luck")
        assert worker.call((jobs, "has_qdebug"), timeout=60) is False
        items = []
        with pytest.raises(WorkerError, match="took more than"):
            items.extend(worker.stream((jobs, "squares"), 2, True, timeout=0.5))
        assert (items, worker.pid) == ([0, 1], None)


def test_the_process_stays_warm_through_errors_and_cancelling_until_it_is_closed(jobs):
    cancelled = threading.Event()
    cancelled.set()
    with Worker() as worker:
        first = worker.call(os.getpid, timeout=60)
        with pytest.raises(WorkerError, match="ValueError"):
            worker.call(int, "one", timeout=60)
        assert worker.call((jobs, "wait_for_cancel"), timeout=60, cancelled=cancelled) == "cancelled"
        assert worker.call(os.getpid, timeout=60) == first != os.getpid()
    with pytest.raises(WorkerError, match="was stopped"):
        worker.call(os.getpid, timeout=60)
