"""The server's workers: they stop when told, come back when lost, and run nothing from the workspace."""

import asyncio
import os
import signal
import sys
from pathlib import Path

import pytest

from qdebug_lsp.settings import EditorSettings
from qdebug_lsp.simulation.background import JobQueue, NoResult
from qdebug_lsp.simulation.job import SimulationJob
from tests.support.editor import ENDLESS, eventually, started_editor
from tests.support.stuck_jobs import hoard, process_id, sleep_without_looking

pytestmark = [pytest.mark.asyncio, pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")]
JOB = SimulationJob([], [], EditorSettings(max_memory=16), 60)


def children_of(pid):
    return [
        int(each) for task in Path(f"/proc/{pid}/task").iterdir() for each in (task / "children").read_text().split()
    ]


def is_gone(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] == "Z"
    except (FileNotFoundError, ProcessLookupError):
        return True


async def test_a_stuck_job_is_killed_and_a_greedy_one_refused():
    worker = JobQueue()
    first = await worker.run(process_id, JOB)
    with pytest.raises(NoResult, match="ran out of memory"):
        await worker.run(hoard, JOB)
    with pytest.raises(TimeoutError):
        await asyncio.wait_for(worker.run(sleep_without_looking, JOB), 0.2)
    second = await worker.run(process_id, JOB)
    await worker.close()
    assert (is_gone(first), is_gone(second), first != second) == (True, True, True)


async def test_workers_are_replaced_run_nothing_of_the_workspace_and_die_with_the_server(tmp_path):
    for name in ("numpy", "click", "pickle", "sitecustomize", "script"):
        (tmp_path / f"{name}.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    async with started_editor(tmp_path, cwd=tmp_path) as editor:
        await editor.open((tmp_path / "script.py").read_text(), "script.py").diagnostics()
        file = editor.open("qubit q; h q; assert-sup q;")
        assert await file.verdicts() == ["✓ passes"]
        file.change(f"qubit q; h q; {ENDLESS} assert-sup q;")
        await file.diagnostics()
        await asyncio.sleep(0.3)
        os.kill(*children_of(editor.pid), signal.SIGKILL)
        assert await file.verdicts() == ["? undecided"]

        file.change("qubit q; h q; assert-sup q;")
        assert await file.verdicts() == ["✓ passes"]
        file.change(f"qubit q; h q; {ENDLESS} assert-sup q;")
        (worker,) = children_of(editor.pid)
        os.kill(editor.pid, signal.SIGKILL)
        await eventually(lambda: is_gone(worker) and editor.client.stopped)
    assert not (tmp_path / "ran").exists()


async def test_shutting_down_in_the_middle_of_a_check(tmp_path):
    async with started_editor(tmp_path) as editor:
        file = editor.open("qubit q; h q; assert-sup q;")
        await file.verdicts()
        file.change(f"qubit q; {ENDLESS} assert-sup q;")
        await asyncio.sleep(0.2)
        (worker,) = children_of(editor.pid)
    assert (editor.client._server.returncode, is_gone(worker)) == (0, True)
