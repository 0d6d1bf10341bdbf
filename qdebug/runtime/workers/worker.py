"""Calling a function in another process, so that a crash or a hang costs that call alone."""

from __future__ import annotations

import os
import pickle
import queue
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Generator, Mapping
from contextlib import suppress
from typing import IO, Any, Literal, Self, TypeVar

from qdebug.runtime.workers import serving

Result = TypeVar("Result")
# The path of a Python file and the name of a function in it.
FileFunction = tuple[str, str]

ONE_THREAD = dict.fromkeys(("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS", "RAYON_NUM_THREADS"), "1")
_SERVE = f"import sys; sys.path[:] = sys.argv[1:]; del sys.argv[1:]; from {serving.__name__} import serve; serve()"
_LONGEST_TIMEOUT = 1e6
_SECONDS_TO_CANCEL = 0.5
_SECONDS_TO_DIE = 5
_POLL_SECONDS = 0.02
_LOG_TAIL_BYTES = 2000


class WorkerError(Exception):
    """A job raised (`error`), its process ended (`crash`), or it was killed for taking too long (`timeout`).

    After a crash, `status` is the exit status, negative for a signal, and `last_words` is the last line that a quiet
    worker wrote to stderr.
    """

    def __init__(
        self, kind: Literal["error", "crash", "timeout"], message: str, status: int | None = None, last_words: str = ""
    ) -> None:
        super().__init__(message)
        self.kind, self.message, self.status, self.last_words = kind, message, status, last_words


class Worker:
    """A process that starts with the first job, stays warm, and starts again after a crash or `stop`.

    By default it imports whatever this process could, and a job is a function that pickles by name. With `python`, it
    is that interpreter with its own packages only: a job is then a `FileFunction`, and its arguments and results are
    built-in values. `environment` holds defaults for variables that the user has not set.

    A job reads no input, and its stdout is dropped. Its stderr is ours, unless the worker is `quiet`. Any thread may
    give it a job; jobs take turns. The process never sees Ctrl-C, and never outlives this one.
    """

    def __init__(
        self, python: str | None = None, *, quiet: bool = False, environment: Mapping[str, str] = ONE_THREAD
    ) -> None:
        self._python, self._quiet, self._environment = python, quiet, environment
        self._process: _Process | None = None
        self._is_closed = False
        self._turn, self._process_lock = threading.RLock(), threading.Lock()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def pid(self) -> int | None:
        """The id of the process; None while none is running."""
        process = self._process
        return process.popen.pid if process and process.popen.poll() is None else None

    def call(
        self,
        function: Callable[..., Result] | FileFunction,
        *arguments: object,
        timeout: float,
        cancelled: threading.Event | None = None,
    ) -> Result:
        """`function(*arguments)`, or a `WorkerError`. Once `cancelled` is set, the job's `is_cancelled()` is true."""
        with self._turn:
            process = self._send(function, arguments, timeout, streams=False)
            result: Result = self._receive(process, timeout, cancelled)[1]
            return result

    def stream(
        self, function: Callable[..., object] | FileFunction, *arguments: object, timeout: float
    ) -> Generator[Any, None, None]:
        """What the job yields, as it comes. Each item has `timeout` seconds. Leaving early ends the process."""
        with self._turn:
            process = self._send(function, arguments, timeout, streams=True)
            while (reply := self._receive(process, timeout, None))[0] == "item":
                try:
                    yield reply[1]
                except GeneratorExit:
                    self.stop()
                    raise

    def stop(self) -> None:
        """Kills the process, from any thread. A job that is running fails as a crash."""
        with self._process_lock:
            process, self._process = self._process, None
            if process:
                process.kill()

    def close(self) -> None:
        """As `stop`, and no later job starts it again."""
        self._is_closed = True
        self.stop()

    def _send(self, function: object, arguments: tuple[object, ...], timeout: float, streams: bool) -> _Process:
        job = pickle.dumps((function, arguments), serving.PICKLE_PROTOCOL)
        with self._process_lock:
            if self._is_closed:
                raise WorkerError("crash", "its worker process was stopped")
            if self._process is None:
                try:
                    self._process = _Process(self._command(), {**self._environment, **os.environ}, self._quiet)
                except OSError as error:
                    raise WorkerError("crash", f"its worker process cannot be started: {error.strerror}") from None
            process = self._process
        process.requests.put(pickle.dumps((min(timeout, _LONGEST_TIMEOUT), streams, job), serving.PICKLE_PROTOCOL))
        return process

    def _command(self) -> list[str]:
        # -P keeps the current folder off the module path. -I also hides this environment's packages from another.
        if self._python is None:
            return [sys.executable, "-P", "-c", _SERVE, *map(str, sys.path)]
        return [self._python, "-P" if self._python == sys.executable else "-I", serving.__file__]

    def _receive(self, process: _Process, timeout: float, cancelled: threading.Event | None) -> tuple[str, Any]:
        try:
            reply = process.next_reply(min(timeout, _LONGEST_TIMEOUT), cancelled)
            if reply is None:
                raise process.death() if process is self._process else WorkerError("crash", "it was stopped")
        except BaseException as error:
            self.stop()  # A late reply would be taken for that of the next job.
            if isinstance(error, queue.Empty):
                raise WorkerError("timeout", f"it took more than {timeout:g} s") from None
            raise
        kind, value = pickle.loads(reply)
        if kind == "error":
            raise WorkerError("error", value)
        return kind, value


class _Process:
    """One started process. Either pipe can block for good, so each has a thread, and only a reply is waited for."""

    def __init__(self, command: list[str], environment: Mapping[str, str], quiet: bool) -> None:
        self._log = tempfile.TemporaryFile() if quiet else None  # noqa: SIM115
        self.popen = subprocess.Popen(
            command,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._log,
            env=environment,
            start_new_session=True,
        )
        self.requests: queue.SimpleQueue[bytes | None] = queue.SimpleQueue()
        self._replies: queue.SimpleQueue[bytes | None] = queue.SimpleQueue()
        threading.Thread(target=self._write, args=(self.popen.stdin,), daemon=True).start()
        threading.Thread(target=self._read, args=(self.popen.stdout,), daemon=True).start()

    def next_reply(self, timeout: float, cancelled: threading.Event | None) -> bytes | None:
        """The next message, or None if the process has ended. Raises `queue.Empty` when the time is up."""
        deadline = time.monotonic() + timeout
        while cancelled and time.monotonic() < deadline:
            if cancelled.is_set():
                self.requests.put(b"")
                return self._replies.get(timeout=_SECONDS_TO_CANCEL)
            with suppress(queue.Empty):
                return self._replies.get(timeout=_POLL_SECONDS)
        return self._replies.get(timeout=max(0, deadline - time.monotonic()))

    def death(self) -> WorkerError:
        with suppress(subprocess.TimeoutExpired):
            self.popen.wait(_SECONDS_TO_DIE)
        status = self.popen.returncode or 0
        ending = f"signal {-status}" if status < 0 else f"exit code {status}"
        return WorkerError("crash", f"its worker process ended with {ending}", status, self._last_words())

    def kill(self) -> None:
        self.requests.put(None)
        if sys.platform != "win32" and self.popen.returncode is None:
            # Its whole group, which holds the processes that a job started.
            with suppress(OSError):
                os.killpg(self.popen.pid, signal.SIGKILL)
        self.popen.kill()
        self.popen.wait()
        self._replies.put(None)
        if self._log:
            self._log.close()

    def _last_words(self) -> str:
        if self._log is None or self._log.closed:
            return ""
        self._log.seek(max(0, self._log.seek(0, os.SEEK_END) - _LOG_TAIL_BYTES))
        return self._log.read().decode(errors="replace").strip().rpartition("\n")[2]

    def _write(self, pipe: IO[bytes]) -> None:
        with suppress(OSError), pipe:
            while (request := self.requests.get()) is not None:
                serving.send(pipe, request)

    def _read(self, pipe: IO[bytes]) -> None:
        with suppress(OSError), pipe:
            for reply in serving.messages(pipe):
                self._replies.put(reply)
        self._replies.put(None)
