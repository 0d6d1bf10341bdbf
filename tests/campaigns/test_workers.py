import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from qdebug.campaigns.workers import JobFailure, Workers
from qdebug.language.source.diagnostics import InputError, LimitError
from tests.support.jobs import is_running, local_cluster, perform, results_of, wait_until

ROOT = Path(__file__).parents[2]
pytestmark = pytest.mark.skipif(os.name != "posix", reason="sends signals")


@pytest.fixture(scope="module")
def scheduler():
    with local_cluster(2) as cluster:
        yield cluster.scheduler_address


@pytest.fixture(params=["pool", "dask"])
def place(request):
    return {"jobs": 2} if request.param == "pool" else {"scheduler": request.getfixturevalue("scheduler")}


def test_in_this_process_an_exception_costs_one_item():
    results = results_of(Workers(jobs=0), perform, [("pid", 0), ("raise", "no"), ("echo", 3)])
    assert results == [os.getpid(), JobFailure("error", "ValueError: no"), 3]


def test_results_keep_the_order_of_the_items(place):
    jobs = [("sleep", 0.3), *(("echo", k) for k in range(60))]
    assert results_of(Workers(**place), perform, iter(jobs)) == [0.3, *range(60)]
    assert results_of(Workers(**place), perform, []) == []


def test_a_job_that_fails_in_any_way_costs_only_itself(place):
    jobs = [("raise", "no"), ("die", 0), ("echo", 1), ("exit", 4), ("print", "noise"), ("lambda", 0), ("echo", 2)]
    results = results_of(Workers(**place), perform, jobs)
    assert [getattr(each, "kind", each) for each in results] == ["error", "crash", 1, "error", "noise", "error", 2]
    assert "signal 9" in results[1].message


def test_a_hung_job_is_ended(place, tmp_path):
    hung, other = results_of(Workers(**place, timeout=4), perform, [("hang", tmp_path / "pid"), ("echo", 1)])
    assert (hung.kind, other) == ("timeout", 1)
    assert not is_running(int((tmp_path / "pid").read_text()))


def test_a_job_whose_process_is_killed_runs_again(place, tmp_path):
    assert results_of(Workers(**place), perform, [("die once", tmp_path / "died"), ("echo", 1)]) == ["survived", 1]


def test_no_process_outlives_the_work_even_if_it_is_cut_short(place, tmp_path):
    finished = Workers(**place).as_completed(perform, [("pid", 0), ("hang", tmp_path / "pid")])
    _, idle = next(finished)
    wait_until((tmp_path / "pid").exists)
    finished.close()
    assert not is_running(idle) and not is_running(int((tmp_path / "pid").read_text()))


@pytest.mark.parametrize("sent", ["SIGINT", "SIGKILL"])
def test_workers_end_quietly_with_their_parent(tmp_path, sent):
    script = (
        "import pathlib, signal, sys; from qdebug.campaigns.workers import Workers\n"
        "from tests.support.jobs import perform, results_of\n"
        "signal.signal(signal.SIGINT, signal.default_int_handler)\n"
        "try: results_of(Workers(1), perform, [('hang', pathlib.Path(sys.argv[1]))] * 50)\n"
        "except KeyboardInterrupt: sys.exit(130)"
    )
    command = [sys.executable, "-c", script, tmp_path / "pid"]
    with subprocess.Popen(command, cwd=ROOT, stderr=subprocess.PIPE, start_new_session=True) as parent:
        try:
            wait_until((tmp_path / "pid").exists)
            os.killpg(parent.pid, getattr(signal, sent))
            assert parent.communicate(timeout=30)[1] == b""
        finally:
            parent.kill()
    assert parent.returncode == (130 if sent == "SIGINT" else -9)
    wait_until(lambda: not is_running(int((tmp_path / "pid").read_text())))


def test_a_cluster_without_workers_is_not_waited_for_for_ever():
    with local_cluster(0) as cluster, pytest.raises(LimitError, match="had no worker"):
        results_of(Workers(scheduler=cluster.scheduler_address, timeout=0.5), time.sleep, [0])


def test_an_address_that_is_none_is_an_input_error():
    pytest.importorskip("distributed")
    with pytest.raises(InputError, match="cannot reach a Dask scheduler"):
        results_of(Workers(scheduler="nonsense://127.0.0.1"), abs, [1])
