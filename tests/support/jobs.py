"""Jobs that misbehave on request, and a local Dask cluster. Light to import, since worker processes do."""

import logging
import os
import signal
import sys
import time
from contextlib import contextmanager
from pathlib import Path


def perform(job):
    action, argument = job
    match action:
        case "pid":
            return os.getpid()
        case "sleep":
            time.sleep(argument)
        case "print":
            print(argument, flush=True)
        case "raise":
            raise ValueError(argument)
        case "exit":
            sys.exit(argument)
        case "lambda":
            return lambda: None
        case "die":
            os.kill(os.getpid(), signal.SIGKILL)
        case "die once":
            if not argument.exists():
                argument.touch()
                os.kill(os.getpid(), signal.SIGKILL)
            return "survived"
        case "hang":
            draft = argument.with_suffix(".draft")
            draft.write_text(str(os.getpid()))
            draft.replace(argument)
            time.sleep(600)
    return argument


def is_running(pid):
    """A zombie, which only waits to be reaped, is not."""
    try:
        os.kill(pid, 0)
        status = Path(f"/proc/{pid}/stat")
        return not Path("/proc/self").exists() or status.read_text().rpartition(")")[2].split()[0] != "Z"
    except (ProcessLookupError, FileNotFoundError):
        return False


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "it did not happen in time"
        time.sleep(0.02)


@contextmanager
def local_cluster(workers):
    """Worker processes of one thread each, on the loopback interface only and without a dashboard."""
    import pytest

    distributed = pytest.importorskip("distributed")
    with distributed.LocalCluster(
        n_workers=workers,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        # Without a dashboard, the scheduler's own HTTP server would still listen on every interface.
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        silence_logs=logging.CRITICAL,
    ) as cluster:
        yield cluster


def results_of(workers, function, items):
    """Every item's result, in the order of the items."""
    results = dict(workers.as_completed(function, items))
    return [results[index] for index in range(len(results))]
