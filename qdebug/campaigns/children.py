"""Running a job in a child process that runs nothing else at the time.

So a crash or a hang is pinned on one job, and that child can be replaced without disturbing the others.
"""

from __future__ import annotations

import faulthandler
import os
import pickle
import queue
import subprocess
import sys
import threading
from contextlib import suppress
from dataclasses import dataclass
from typing import IO, Literal

# A job whose process died runs once more, since the death may have been none of its doing.
_ATTEMPTS = 2
_GRACE_SECONDS = 10
_ONE_THREAD = dict.fromkeys(("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS", "RAYON_NUM_THREADS"), "1")
_CHILD = f"import sys; sys.path[:] = sys.argv[1:]; from {__name__} import _serve; _serve()"


@dataclass(frozen=True, slots=True)
class JobFailure:
    """Stands in for the result of a job that raised, ended its process or ran out of time."""

    kind: Literal["error", "crash", "timeout"]
    message: str


def failure_of(error: Exception) -> JobFailure:
    return JobFailure("error", f"{type(error).__name__}: {error}")


class _Child:
    """A process that answers one job at a time, and ends when its parent does."""

    def __init__(self) -> None:
        # In a session of its own it never sees Ctrl-C; its parent ends it.
        self._process = subprocess.Popen(
            [sys.executable, "-c", _CHILD, *sys.path],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=_ONE_THREAD | dict(os.environ),
            start_new_session=True,
        )
        self.overdue = False

    def ask(self, job: bytes, timeout: float) -> bytes | None:
        """None if the process ended before it answered."""
        assert self._process.stdin and self._process.stdout
        alarm = threading.Timer(timeout, self._expire)
        alarm.daemon = True
        alarm.start()
        try:
            _send(self._process.stdin, pickle.dumps((job, timeout)))
            return _receive(self._process.stdout)
        except (OSError, ValueError):
            return None
        finally:
            alarm.cancel()

    def _expire(self) -> None:
        self.overdue = True
        self._process.kill()

    def end(self) -> int:
        """Its exit status."""
        self._process.kill()
        status = self._process.wait()
        for pipe in filter(None, (self._process.stdin, self._process.stdout)):
            with suppress(OSError):
                pipe.close()
        return status


# The children of each call of `as_completed`, by thread. None marks a call that is over.
_crews: dict[str, dict[int, _Child] | None] = {}
_crews_lock = threading.Lock()


def run_in_child(crew: str, job: bytes, timeout: float) -> bytes:
    thread, status = threading.get_ident(), 0
    for _ in range(_ATTEMPTS):
        with _crews_lock:
            children = _crews.setdefault(crew, {})
            if children is None:
                break
            child = children[thread] = children.get(thread) or _Child()
        if (answer := child.ask(job, timeout)) is not None:
            return answer
        with _crews_lock:
            del children[thread]
        status = child.end()
        if child.overdue:
            return pickle.dumps(JobFailure("timeout", f"it took more than {timeout:g} s (raise that with --timeout)"))
    ending = f"signal {-status}" if status < 0 else f"exit code {status}"
    return pickle.dumps(JobFailure("crash", f"its worker process ended with {ending}"))


def dismiss(crew: str) -> None:
    with _crews_lock:
        children = list((_crews.get(crew) or {}).values())
        _crews[crew] = None
    for child in children:
        child.end()


def _send(pipe: IO[bytes], message: bytes) -> None:
    pipe.write(len(message).to_bytes(8) + message)
    pipe.flush()


def _receive(pipe: IO[bytes]) -> bytes | None:
    header = pipe.read(8)
    message = pipe.read(int.from_bytes(header))
    return message if len(header) == 8 and len(message) == int.from_bytes(header) else None


def _serve() -> None:
    """The child's side. It moves the pipes aside, so that what a job prints or reads cannot touch them."""
    requests, answers = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    nowhere = os.open(os.devnull, os.O_RDWR)
    os.dup2(nowhere, 0)
    os.dup2(nowhere, 1)
    jobs: queue.SimpleQueue[bytes] = queue.SimpleQueue()

    def listen() -> None:
        while (job := _receive(requests)) is not None:
            jobs.put(job)
        os._exit(0)

    threading.Thread(target=listen, daemon=True).start()
    while True:
        job, timeout = pickle.loads(jobs.get())
        # Native code that hangs can starve `listen`, and would then outlive a parent that was killed.
        faulthandler.dump_traceback_later(timeout + _GRACE_SECONDS, file=nowhere, exit=True)
        try:
            function, item = pickle.loads(job)
            answer = pickle.dumps(function(item))
        except SystemExit as error:
            answer = pickle.dumps(JobFailure("error", f"it called exit({error.code!r})"))
        except Exception as error:
            answer = pickle.dumps(failure_of(error))
        faulthandler.cancel_dump_traceback_later()
        try:
            _send(answers, answer)
        except OSError:
            os._exit(0)
